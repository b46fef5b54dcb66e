#include "stopwatch.h"

#include <stdlib.h>

#define MAX_LAPS 4096
#define SLOT_BITS 10

/* A timed request takes six reads of the clock, so only this many a second are. */
#define SAMPLES_PER_SECOND 10000
#define RATE_WINDOWS_PER_SECOND 50
#define RATE_WINDOW_MIN_ARRIVALS 32

/* One timed request. */
struct lap {
	struct lap *next; /* in its slot, among the answered or among the spare */
	const void *request, *queue;
	uint64_t last, executed, bdev_ticks, ticks[TUNE_STAGE_COUNT];
	uint32_t weight, kind;
	uint32_t place; /* among the arrivals of the poll under way, from 1; 0 afterwards */
};

struct tune_stopwatch {
	struct tune_clock clock;

	/* The poll under way, or the last one. */
	bool is_in_poll;
	uint32_t arrivals, fresh_count;
	uint64_t began, began_before;
	uint64_t looked, looked_before; /* its first arrival; without one, its start */

	uint32_t skip, weight, stride, random;
	uint64_t window_began, window_arrivals, arrival_gap;
	uint64_t usual_backend;

	struct lap *answered, *spare;
	uint32_t laps_made;
	struct lap *slots[1 << SLOT_BITS], *fresh[MAX_LAPS], laps[MAX_LAPS];
	struct tune_histograms histograms;
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t most(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Never negative, as a thread can move to a core whose clock is a little behind. */
static uint64_t between(uint64_t from, uint64_t to)
{
	return to - least(from, to);
}

struct tune_stopwatch *tune_stopwatch_create(struct tune_clock clock)
{
	struct tune_stopwatch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return NULL;
	watch->clock = clock;
	watch->skip = watch->weight = watch->stride = watch->random = 1;
	watch->began = watch->began_before = watch->looked = watch->window_began = clock.now();
	return watch;
}

/* The link that leads to the request's lap, or a NULL link if it has none. */
static struct lap **find(struct tune_stopwatch *watch, const void *request)
{
	struct lap **link = &watch->slots[(uintptr_t)request * UINT64_C(0x9e3779b97f4a7c15) >>
					  (64 - SLOT_BITS)];

	while (*link && (*link)->request != request)
		link = &(*link)->next;
	return link;
}

static void move(struct lap **from, struct lap **to)
{
	struct lap *lap = *from;

	*from = lap->next;
	lap->next = *to;
	*to = lap;
}

static void credit(struct lap *lap, enum tune_stage stage, uint64_t until)
{
	lap->ticks[stage] += between(lap->last, until);
	lap->last = most(lap->last, until);
}

static unsigned int bucket_of(uint64_t ticks)
{
	unsigned int shift = 60 - __builtin_clzll(ticks | 8);

	return least(8 * shift + (ticks >> shift), TUNE_BUCKETS - 1);
}

static void record_answered(struct tune_stopwatch *watch, uint64_t now)
{
	for (; watch->answered; move(&watch->answered, &watch->spare)) {
		struct lap *lap = watch->answered;
		struct tune_bucket *bucket;
		uint64_t total = 0;

		credit(lap, TUNE_STAGE_CPU, now);
		for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
			total += lap->ticks[stage];
		bucket = &watch->histograms.buckets[lap->kind][bucket_of(total)];
		watch->histograms.is_used[lap->kind] = true;
		bucket->ios += lap->weight;
		bucket->bdev_ticks += (double)lap->bdev_ticks * lap->weight;
		for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
			bucket->ticks[stage] += (double)lap->ticks[stage] * lap->weight;
	}
}

void tune_stopwatch_begin_poll(struct tune_stopwatch *watch)
{
	watch->began_before = watch->began;
	watch->looked_before = watch->looked;
	watch->began = watch->looked = watch->clock.now();
	watch->arrivals = 0;
	watch->is_in_poll = true;
}

/*
 * What a poll finds has come since the look before, evenly over that gap. But if it is far less
 * than the usual rate would bring, the hosts had filled their queues early in the gap, and waited.
 */
static void add_waits_in_sockets(struct tune_stopwatch *watch)
{
	uint64_t gap = between(most(watch->looked_before, watch->clock.last_woke()), watch->looked);
	uint64_t span = watch->arrival_gap * watch->arrivals;

	if (!span || 2 * span > gap)
		span = gap;
	while (watch->fresh_count) {
		struct lap *lap = watch->fresh[--watch->fresh_count];

		if (lap->place)
			lap->ticks[TUNE_STAGE_CPU] +=
				gap - span * (2 * lap->place - 1) / (2 * (uint64_t)watch->arrivals);
		lap->place = 0;
	}
}

void tune_stopwatch_end_poll(struct tune_stopwatch *watch)
{
	watch->is_in_poll = false;
	if (watch->fresh_count)
		add_waits_in_sockets(watch);
	if (watch->answered)
		record_answered(watch, watch->clock.now());
}

/* The skip is random, as a fixed one could fall in step with a pattern in the load. */
static void choose_next_sample(struct tune_stopwatch *watch, uint64_t now)
{
	uint64_t elapsed = between(watch->window_began, now);

	watch->window_arrivals += watch->weight;
	if (elapsed > watch->clock.hz / RATE_WINDOWS_PER_SECOND &&
	    watch->window_arrivals >= RATE_WINDOW_MIN_ARRIVALS) {
		watch->arrival_gap = most(elapsed / watch->window_arrivals, 1);
		watch->stride = 1 + watch->clock.hz / SAMPLES_PER_SECOND / watch->arrival_gap;
		watch->window_began = now;
		watch->window_arrivals = 0;
	}
	watch->random = watch->random * 1664525 + 1013904223;
	watch->skip = watch->weight = 1 + (watch->random >> 8) % (2 * watch->stride - 1);
}

static bool start_lap(struct tune_stopwatch *watch, const void *request, const void *queue,
		      uint64_t now)
{
	struct lap **stale = find(watch, request), *lap;

	/* A request that the transport itself refused or aborted is never completed. */
	if (*stale)
		move(stale, &watch->spare);
	lap = watch->spare;
	if ((!lap && watch->laps_made == MAX_LAPS) || watch->fresh_count == MAX_LAPS) {
		watch->histograms.missed += watch->weight;
		return false;
	}
	if (lap)
		watch->spare = lap->next;
	else
		lap = &watch->laps[watch->laps_made++];
	*lap = (struct lap){
		.request = request, .queue = queue, .last = now, .weight = watch->weight};
	*find(watch, request) = lap;
	if (watch->is_in_poll) {
		lap->ticks[TUNE_STAGE_CPU] = between(watch->looked, now);
		lap->place = watch->arrivals;
		watch->fresh[watch->fresh_count++] = lap;
	}
	return true;
}

bool tune_stopwatch_arrive(struct tune_stopwatch *watch, const void *request, const void *queue)
{
	bool is_timed;
	uint64_t now;

	if (watch->is_in_poll && !watch->arrivals++) {
		watch->looked = watch->clock.now();
		record_answered(watch, watch->looked);
	}
	if (--watch->skip)
		return false;
	now = watch->clock.now();
	is_timed = start_lap(watch, request, queue, now);
	choose_next_sample(watch, now);
	return is_timed;
}

void tune_stopwatch_leave(struct tune_stopwatch *watch, const void *request, enum tune_stage stage)
{
	struct lap *lap = *find(watch, request);

	if (lap)
		credit(lap, stage, watch->clock.now());
}

/* Buffers that come within the poll that read the command were there at once. */
void tune_stopwatch_get_buffers(struct tune_stopwatch *watch, const void *request)
{
	struct lap *lap = *find(watch, request);

	if (lap)
		credit(lap, lap->place ? TUNE_STAGE_CPU : TUNE_STAGE_BUFFERS, watch->clock.now());
}

void tune_stopwatch_execute(struct tune_stopwatch *watch, const void *request)
{
	struct lap *lap = *find(watch, request);
	uint64_t now, unseen_since;

	if (!lap)
		return;
	now = watch->clock.now();
	unseen_since =
		watch->is_in_poll ? most(watch->looked_before, watch->clock.last_woke()) : now;
	credit(lap, TUNE_STAGE_NETWORK, unseen_since);
	credit(lap, TUNE_STAGE_CPU, now);
	lap->executed = now;
}

/*
 * The back end finished at some time since its poller last ran: halfway, unless it usually takes
 * less than that. After an empty poll, that poller may well have run before it.
 */
static uint64_t backend_finished(struct tune_stopwatch *watch, const struct lap *lap, uint64_t now)
{
	uint64_t pass_began = watch->arrivals ? watch->began : watch->began_before;
	uint64_t from = most(most(pass_began, watch->clock.last_woke()), lap->last);
	uint64_t finished = from + least(between(from, now) / 2, watch->usual_backend);

	watch->usual_backend = (15 * watch->usual_backend + finished - lap->last) / 16;
	return finished;
}

void tune_stopwatch_complete(struct tune_stopwatch *watch, const void *request, unsigned int kind)
{
	struct lap **link = find(watch, request), *lap = *link;
	uint64_t now;

	if (!lap)
		return;
	now = watch->clock.now();
	lap->kind = kind;
	lap->bdev_ticks = between(lap->executed ? lap->executed : lap->last, now);
	credit(lap, TUNE_STAGE_BACKEND,
	       watch->clock.is_polled ? backend_finished(watch, lap, now) : now);
	move(link, &watch->answered);
	if (!watch->clock.is_polled)
		record_answered(watch, now);
}

void tune_stopwatch_close_queue(struct tune_stopwatch *watch, const void *queue)
{
	for (int slot = 0; slot < 1 << SLOT_BITS; slot++) {
		struct lap **link = &watch->slots[slot];

		while (*link) {
			if ((*link)->queue == queue)
				move(link, &watch->spare);
			else
				link = &(*link)->next;
		}
	}
}

void tune_stopwatch_add_to(const struct tune_stopwatch *watch, struct tune_histograms *sum)
{
	sum->missed += watch->histograms.missed;
	for (int kind = 0; kind < TUNE_KINDS; kind++) {
		if (!watch->histograms.is_used[kind])
			continue;
		sum->is_used[kind] = true;
		for (int index = 0; index < TUNE_BUCKETS; index++) {
			const struct tune_bucket *from = &watch->histograms.buckets[kind][index];
			struct tune_bucket *to = &sum->buckets[kind][index];

			if (!from->ios)
				continue;
			to->ios += from->ios;
			to->bdev_ticks += from->bdev_ticks;
			for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
				to->ticks[stage] += from->ticks[stage];
		}
	}
}
