#include "source/loops.h"

#include <stdatomic.h>

#include "base/rng.h"
#include "source/loop.h"

bool loops_are_warm(const struct loops *loops)
{
	return loops->busiest->turns >= loops->busiest->warm_turns;
}

double loops_scale(const struct loops *loops)
{
	return loops->scale;
}

/* The loops of reuse are dense, and so is the track of a sequential stream's new data. */
struct reach loops_reach(const struct loops *loops)
{
	struct reach reach = {.is_cramped = loops->scale < 1};
	uint64_t reused = 0, longest = 0;

	for (const struct loop *loop = loops->all; loop < loops->all + loops->count; loop++) {
		uint64_t taken = loop->taken[OPENING] + loop->taken[STEADY];

		if (!loop->is_fresh)
			reused += loop->slots * loop->pitch;
		else if (!loop->is_random && taken * loop->pitch > longest)
			longest = taken * loop->pitch;
		/* A rare stream's few slots may come round early, by rounding. */
		reach.is_cramped |= loop->is_fresh && taken > loop->slots + RUN_SLOTS;
	}
	reach.advance = shift_past(reused + longest);
	return reach;
}

static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over)
{
	return times == over ? value : (uint64_t)((__uint128_t)value * times / over);
}

/* The steady phase goes on from where the opening's round was. */
static uint64_t take_slot(struct loop *loop, enum phase phase, uint64_t count)
{
	uint64_t used = loop->used[phase];
	uint64_t place =
		atomic_fetch_add_explicit(&loop->taken[phase], count, memory_order_relaxed);

	if (phase == STEADY)
		place += scaled(loop->taken[OPENING], used, loop->used[OPENING]);
	place = (place + (loop->is_random ? count : 0)) % used;
	if (used == loop->slots)
		return place;

	uint64_t in_run = place % loop->run;

	return scaled(place - in_run, loop->slots, used) + in_run;
}

uint64_t loops_next(struct loops *loops, unsigned stream)
{
	struct chooser *chooser = &loops->choosers[stream];
	uint64_t turn = atomic_fetch_add_explicit(&chooser->turns, 1, memory_order_relaxed);
	enum phase phase = turn < chooser->opening_turns ? OPENING : STEADY;
	uint64_t point = ((turn >> chooser->run_bits) + stream) * GOLDEN_64 | 1;
	const struct choice *choice = chooser->choices;

	while (point > choice->up_to[phase])
		choice++;

	struct loop *loop = choice->loop;
	uint64_t slot = take_slot(loop, phase, choice->slots);
	uint64_t group = loop->is_random ? slot : slot / RUN_SLOTS;
	uint64_t place = (group + (uint64_t)(loop - loops->all)) * SILVER_64;
	bool is_unaligned = loop->is_common
				    ? !loop->is_random && chooser->unaligned > UINT64_MAX / 2
				    : place < chooser->unaligned;

	if (loop->is_random)
		slot = (uint64_t)((__uint128_t)slot * loop->stride % loop->slots);

	uint64_t at = loop->first + slot * loop->pitch + (is_unaligned ? loops->skid : 0);

	return loops->start +
	       shift_within(loops->room, at - loops->start, chooser->size, loops->shift);
}
