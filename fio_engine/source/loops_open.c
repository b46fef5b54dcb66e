/* Lays a fitted mix's loops out in their room. */
#include "source/loops.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/rng.h"
#include "source/loop.h"

#define FEWEST_SLOTS 4	  /* with fewer, rounding would move the distance too far */
#define SHARED_RUN 16	  /* I/Os in a row to one loop, with runs=shared */
#define NEGLIGIBLE 0.003  /* of the footprint, as an error in a distance */
#define OUT_OF_REACH 1.05 /* footprints, after which data counts as new again */
#define SMALLEST_SCALE 1e-9

/* Streams too rare for a loop of their own have one with their like; so do shared runs. */
enum common {
	COMMON_READS = STREAM_READ,
	COMMON_WRITES = STREAM_WRITE,
	COMMON_RANDOM,
	COMMONS
};

struct layout {
	struct loops *loops;
	const struct mix *mix;
	const struct reuse_plan *plan;
	const struct loops_room *room;
	double footprint; /* blocks */
	bool spaced;	  /* no random I/O starts where another ends */
};

static uint64_t points(double part)
{
	return part < 1 ? (uint64_t)(part * 0x1p64) : UINT64_MAX;
}

static struct loop *loop_at(const struct layout *layout, unsigned row, unsigned column)
{
	return &layout->loops->all[(size_t)row * (layout->plan->distances + 1) + column];
}

static uint64_t page_size(const struct layout *layout)
{
	return round_up_to(REUSE_BLOCK, layout->room->sector);
}

static bool shares_runs(const struct layout *layout, unsigned row)
{
	return layout->mix->fitted.shares_runs && !layout->mix->streams[row].random;
}

static struct choice own_loop(const struct layout *layout, unsigned row, unsigned column,
			      const double slots[PHASES])
{
	const struct stream *stream = &layout->mix->streams[row];
	struct loop *loop = loop_at(layout, row, column);
	uint64_t page = page_size(layout);

	memcpy(loop->wanted, slots, sizeof(loop->wanted));
	loop->is_random = stream->random;
	loop->tail = stream->size + (stream->unaligned ? layout->loops->skid : 0);
	loop->pitch = !stream->random  ? stream->size
		      : layout->spaced ? 2 * round_up_to(stream->size, page)
				       : round_up_to(loop->tail, page);
	return (struct choice){.loop = loop, .slots = 1};
}

static struct choice common_loop(const struct layout *layout, unsigned row, unsigned column,
				 const double ios[PHASES])
{
	const struct stream *stream = &layout->mix->streams[row];
	enum common kind = stream->random	      ? COMMON_RANDOM
			   : shares_runs(layout, row) ? COMMON_READS
						      : (enum common)stream->op;
	struct loop *loop = loop_at(layout, layout->mix->count + kind, column);

	loop->is_common = true;
	loop->is_random = stream->random;
	loop->pitch = stream->random ? page_size(layout) : layout->room->sector;
	if (loop->tail < stream->size + layout->loops->skid)
		loop->tail = stream->size + layout->loops->skid;

	uint64_t slots = round_up_to(stream->size, loop->pitch) / loop->pitch;

	for (enum phase phase = 0; phase < PHASES; phase++)
		loop->wanted[phase] += ios[phase] * (double)slots;
	return (struct choice){.loop = loop, .slots = slots};
}

/* A loop may be longer than planned if its distance stays negligible: runs are then longer too. */
static struct choice reuse_loop(const struct layout *layout, unsigned row, unsigned column)
{
	const struct reuse_row *planned = &layout->plan->rows[row];
	double fewest = layout->mix->streams[row].random ? 1 : RUN_SLOTS, ios[PHASES];
	bool can_stretch = false;

	for (enum phase phase = 0; phase < PHASES; phase++) {
		double per_time =
			planned->rates[phase][column] * layout->footprint / planned->blocks;

		ios[phase] = fmax(per_time * layout->plan->round_times[phase][column],
				  fmin(per_time * NEGLIGIBLE, fewest));
		can_stretch |= per_time * NEGLIGIBLE >= 1;
	}
	if (!shares_runs(layout, row) &&
	    (can_stretch || fmax(ios[OPENING], ios[STEADY]) >= FEWEST_SLOTS))
		return own_loop(layout, row, column, ios);
	return common_loop(layout, row, column, ios);
}

/* The time that new data must last before it comes round again. */
static double fresh_time(const struct reuse_plan *plan, unsigned rows)
{
	double looped = 0;

	for (unsigned row = 0; row < rows; row++) {
		for (unsigned column = 0; column < plan->distances; column++)
			looped += plan->rows[row].rates[STEADY][column] *
				  plan->round_times[STEADY][column];
	}
	return (OUT_OF_REACH - looped) * plan->opening_time;
}

static double longest_round(const struct reuse_plan *plan)
{
	return plan->distances ? plan->round_times[STEADY][plan->distances - 1] : 0;
}

static void choose_loops(const struct layout *layout, unsigned row, double fresh)
{
	const struct reuse_plan *plan = layout->plan;
	const struct reuse_row *planned = &plan->rows[row];
	struct chooser *chooser = &layout->loops->choosers[row];
	double rate = 0, so_far[PHASES] = {0}, ios = layout->footprint / planned->blocks;
	double slots = ios * fmax(planned->rates[OPENING][plan->distances] * plan->opening_time,
				  planned->rates[STEADY][plan->distances] * fresh);

	for (unsigned column = 0; column <= plan->distances; column++)
		rate += planned->rates[STEADY][column];
	chooser->opening_turns = (uint64_t)fmin(ceil(rate * ios * plan->opening_time), 0x1p62);
	chooser->warm_turns = (uint64_t)fmin(ceil(rate * ios * longest_round(plan)), 0x1p62);
	chooser->size = layout->mix->streams[row].size;
	chooser->run_bits = 0;
	if (shares_runs(layout, row))
		chooser->run_bits =
			(unsigned)log2(fmin(1 + (double)chooser->opening_turns / 512, SHARED_RUN));
	chooser->unaligned = points(layout->mix->streams[row].unaligned);
	for (unsigned column = 0; column < plan->distances; column++) {
		chooser->choices[column] = reuse_loop(layout, row, column);
		for (enum phase phase = 0; phase < PHASES; phase++) {
			so_far[phase] += planned->rates[phase][column];
			chooser->choices[column].up_to[phase] =
				rate ? points(so_far[phase] / rate) : 0;
		}
	}

	struct choice *last = &chooser->choices[plan->distances];

	*last = own_loop(layout, row, plan->distances, (double[]){ceil(slots), ceil(slots)});
	last->loop->is_fresh = true;
	last->up_to[OPENING] = last->up_to[STEADY] = UINT64_MAX;
}

/* Gives the byte at which the loops end, if those of new data are `growth` times their least. */
static double place_loops(const struct layout *layout, double growth)
{
	uint64_t end = layout->room->start, page = page_size(layout);

	for (struct loop *loop = layout->loops->all;
	     loop < layout->loops->all + layout->loops->count; loop++) {
		if (!loop->pitch)
			continue;
		loop->slots = 1;
		for (enum phase phase = 0; phase < PHASES; phase++) {
			double slots = loop->wanted[phase] * (loop->is_fresh ? growth : 1);

			if (slots * (double)loop->pitch > (double)layout->room->end)
				return INFINITY;
			loop->used[phase] = (uint64_t)fmax(round(slots), 1);
			if (loop->slots < loop->used[phase])
				loop->slots = loop->used[phase];
		}
		loop->first = round_up_to(end, round_up_to(loop->pitch & -loop->pitch, page));
		end = loop->first + (loop->slots - 1) * loop->pitch + loop->tail;
		if (end > layout->room->end)
			return INFINITY;
	}
	return (double)end;
}

static bool lay_out(struct layout *layout)
{
	struct loops *loops = layout->loops;
	double fresh = fresh_time(layout->plan, layout->mix->count);

	layout->footprint = loops->scale * layout->room->part *
			    (double)layout->mix->fitted.footprint / REUSE_BLOCK;
	memset(loops->all, 0, loops->count * sizeof(*loops->all));
	for (unsigned row = 0; row < layout->mix->count; row++) {
		if (layout->plan->rows[row].blocks)
			choose_loops(layout, row, fresh);
	}
	return isfinite(place_loops(layout, 1));
}

/* New data gets all the room that is left. */
static void grow_fresh_loops(const struct layout *layout)
{
	double growth = 1;

	for (int halvings = 0; halvings < 12; halvings++) {
		double more = growth * exp2(ldexp(32, -halvings));

		if (isfinite(place_loops(layout, more)))
			growth = more;
	}
	place_loops(layout, growth);
}

/* Random I/Os of several sizes cannot be scattered, so they go downwards. */
static void set_order(struct loop *loop, uint64_t shift)
{
	bool is_scattered = loop->is_random && !loop->is_common;

	loop->run = is_scattered ? 1 : loop->slots / 256 + (loop->is_common ? 1024 : RUN_SLOTS);
	if (loop->is_random)
		loop->stride = is_scattered ? scatter_stride(loop->slots) : 2 * loop->slots - 1;
	/* With one stride, a run would now and then fall into step with an earlier one. */
	if (is_scattered && loop->is_fresh && shift) {
		loop->stride += rng_below(&(struct rng){shift}, loop->slots / 1024 + 1);
		while (greatest_common_divisor(loop->stride, loop->slots) != 1)
			loop->stride++;
	}
}

static int fit_in_room(struct layout *layout, struct cause *cause)
{
	struct loops *loops = layout->loops;

	while (!lay_out(layout)) {
		if (layout->spaced)
			layout->spaced = false;
		else if ((loops->scale *= 0.9) < SMALLEST_SCALE)
			return cause_set(
				cause, -ERANGE,
				"the streams need more room to keep their reuse apart; use "
				"a larger namespace or size, or fewer streams");
	}
	grow_fresh_loops(layout);
	for (struct loop *loop = loops->all; loop < loops->all + loops->count; loop++) {
		if (loop->pitch)
			set_order(loop, layout->room->shift);
	}
	return 0;
}

/* Goes on from where a warm-up ended, and for new data from a little further. */
static void skip_warm_up(struct chooser *chooser, unsigned distances)
{
	uint64_t below = 0;

	chooser->turns = chooser->warm_turns;
	for (struct choice *choice = chooser->choices; choice <= chooser->choices + distances;
	     choice++) {
		double turns =
			(double)chooser->turns * (double)(choice->up_to[STEADY] - below) * 0x1p-64;

		choice->loop->taken[STEADY] +=
			(uint64_t)turns * choice->slots + (choice->loop->is_fresh ? SHARED_RUN : 0);
		below = choice->up_to[STEADY];
	}
}

/* With a warm-up there is no opening. */
static void set_warm_up(const struct layout *layout)
{
	struct loops *loops = layout->loops;

	loops->busiest = loops->choosers;
	for (unsigned row = 0; layout->room->warm_up && row < layout->mix->count; row++) {
		struct chooser *chooser = &loops->choosers[row];

		chooser->opening_turns = 0;
		if (chooser->warm_turns > loops->busiest->warm_turns)
			loops->busiest = chooser;
		if (layout->room->warm_up == WARM_UP_DONE && chooser->warm_turns)
			skip_warm_up(chooser, layout->plan->distances);
	}
}

/* A shifted room is whole units long, so that what goes round its end keeps its alignment. */
static void set_shift(struct loops *loops, struct loops_room *room)
{
	uint64_t length = room->end - room->start;
	uint64_t unit =
		round_up_to(length < 64 * SHIFT_UNIT ? REUSE_BLOCK : SHIFT_UNIT, room->sector);

	if (room->shift && length >= unit) {
		length -= length % unit;
		loops->shift = room->shift / unit * unit % length;
	}
	loops->start = room->start;
	loops->room = length;
	room->end = room->start + length;
}

int loops_open(struct loops **opened, const struct mix *mix, const struct loops_room *room,
	       struct cause *cause)
{
	struct reuse_plan *plan = reuse_plan_make(mix, room->sector);
	struct loops *loops = calloc(1, sizeof(*loops) + mix->count * sizeof(*loops->choosers));
	struct loops_room used = *room;
	struct layout layout = {loops, mix, plan, &used, .spaced = true};

	if (plan && loops) {
		loops->scale = 1;
		loops->skid = reuse_shift(room->sector);
		set_shift(loops, &used);
		loops->count = (size_t)(mix->count + COMMONS) * (plan->distances + 1);
		loops->all = calloc(loops->count, sizeof(*loops->all));
	}

	int error = plan && loops && loops->all ? fit_in_room(&layout, cause)
						: cause_set(cause, -ENOMEM, "out of memory");

	if (!error)
		set_warm_up(&layout);
	free(plan);
	if (error)
		loops_close(loops);
	*opened = error ? NULL : loops;
	return error;
}

void loops_close(struct loops *loops)
{
	if (!loops)
		return;
	free(loops->all);
	free(loops);
}
