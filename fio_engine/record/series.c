#include "record/series.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ABSENT SIZE_MAX
#define WHOLE_SPAN (~0U)

/* One tally of one job; or, with its lag in `due`, the rest of its counters. */
struct cell {
	struct cell *next;
	unsigned place;
	uint64_t ios, bytes, errors, unsent;
	struct sparse_histogram latency, due;
	double offered;
	struct stall stall;
	struct packed_stages stages;
};

int series_init(struct series *series, unsigned members, uint64_t interval_ns, sem_t *wakeup)
{
	*series = (struct series){.interval_ns = interval_ns,
				  .wakeup = wakeup,
				  .passed = calloc(members, sizeof(size_t)),
				  .members = members};
	pthread_mutex_init(&series->lock, NULL);
	/* A job that starts late joins the intervals where they are, but plays every step. */
	for (unsigned i = 0; series->passed && interval_ns && i < members; i++)
		series->passed[i] = ABSENT;
	return series->passed ? 0 : -ENOMEM;
}

static void free_cells(struct cell *cell)
{
	while (cell) {
		struct cell *next = cell->next;

		free(cell->latency.entries);
		free(cell->due.entries);
		free(cell->stages.bins);
		free(cell);
		cell = next;
	}
}

void series_free(struct series *series)
{
	for (size_t i = 0; i < series->room; i++)
		free_cells(series->slots[i]);
	free(series->slots);
	free(series->passed);
}

size_t series_join(struct series *series, unsigned member, uint64_t now_ns)
{
	pthread_mutex_lock(&series->lock);
	series->start_ns = series->start_ns ?: now_ns;

	size_t slot =
		now_ns > series->start_ns ? (now_ns - series->start_ns) / series->interval_ns : 0;

	slot = series->passed[member] = slot > series->taken ? slot : series->taken;
	pthread_mutex_unlock(&series->lock);
	return slot;
}

/* Slots that were taken make way first. */
static bool make_room(struct series *series, size_t slot)
{
	if (slot - series->base < series->room)
		return true;

	size_t room = 2 * (slot - series->taken) + 16;
	size_t end = series->base + series->room;
	struct cell **slots = calloc(room, sizeof(struct cell *));

	if (!slots)
		return false;
	for (size_t i = series->taken; i < end; i++)
		slots[i - series->taken] = series->slots[i - series->base];
	free(series->slots);
	series->slots = slots;
	series->base = series->taken;
	series->room = room;
	return true;
}

static bool add_cell(struct cell **list, struct cell cell, const struct histogram *latency,
		     const struct histogram *due)
{
	cell.next = *list;
	*list = malloc(sizeof(cell));
	if (!*list) {
		*list = cell.next;
		return false;
	}
	**list = cell;
	return !(latency && sparse_histogram_merge(&(*list)->latency, latency)) &&
	       !sparse_histogram_merge(&(*list)->due, due);
}

void series_add(struct series *series, size_t slot, const struct counters *counters, unsigned count,
		const unsigned *places)
{
	struct cell *list = NULL;
	bool fits = add_cell(&list,
			     (struct cell){.place = WHOLE_SPAN,
					   .offered = counters->offered,
					   .stall = counters->stall},
			     NULL, &counters->lag);
	struct cell *last = list;

	fits = fits && stages_pack(&last->stages, &counters->stages);
	for (unsigned i = 0; i < count && fits; i++) {
		const struct tally *tally = &counters->tallies[i];

		if (!tally_is_empty(tally))
			fits = add_cell(&list,
					(struct cell){.place = places[i],
						      .ios = tally->ios,
						      .bytes = tally->bytes,
						      .errors = tally->errors,
						      .unsent = tally->unsent},
					&tally->latency, &tally->due);
	}
	pthread_mutex_lock(&series->lock);
	if (fits && slot >= series->taken && make_room(series, slot)) {
		last->next = series->slots[slot - series->base];
		series->slots[slot - series->base] = list;
	} else {
		series->lacks_memory = true;
		free_cells(list);
	}
	pthread_mutex_unlock(&series->lock);
}

/* The slots below this are ready. */
static size_t ready_end(const struct series *series)
{
	size_t end = ABSENT;

	if (series->gone == series->members)
		return series->count;
	for (unsigned i = 0; i < series->members; i++)
		if (series->passed[i] < end)
			end = series->passed[i];
	/* One that is yet to join may still add to the last. */
	return end != ABSENT ? end : series->count ? series->count - 1 : 0;
}

static void unlock_and_notify(struct series *series)
{
	bool is_ready = series->taken < ready_end(series);

	pthread_mutex_unlock(&series->lock);
	if (is_ready && series->wakeup)
		sem_post(series->wakeup);
}

void series_pass(struct series *series, unsigned member, size_t slot)
{
	pthread_mutex_lock(&series->lock);
	series->passed[member] = slot;
	unlock_and_notify(series);
}

void series_leave(struct series *series, unsigned member, size_t count, uint64_t played_ns)
{
	pthread_mutex_lock(&series->lock);
	series->passed[member] = ABSENT;
	series->gone += series->gone < series->members;
	if (count > series->count)
		series->count = count;
	if (played_ns > series->played_ns)
		series->played_ns = played_ns;
	unlock_and_notify(series);
}

void series_end(struct series *series)
{
	pthread_mutex_lock(&series->lock);
	series->gone = series->members;
	unlock_and_notify(series);
}

static void expand(struct counters *counters, const struct cell *cell)
{
	if (cell->place == WHOLE_SPAN) {
		counters->offered += cell->offered;
		stall_merge(&counters->stall, cell->stall);
		sparse_histogram_expand(&counters->lag, &cell->due);
		stages_merge_packed(&counters->stages, &cell->stages);
		return;
	}

	struct tally *tally = &counters->tallies[cell->place];

	tally->ios += cell->ios;
	tally->bytes += cell->bytes;
	tally->errors += cell->errors;
	tally->unsent += cell->unsent;
	sparse_histogram_expand(&tally->latency, &cell->latency);
	sparse_histogram_expand(&tally->due, &cell->due);
}

bool series_take(struct series *series, struct slot *slot, struct counters *counters)
{
	struct cell *list = NULL;

	pthread_mutex_lock(&series->lock);

	bool is_ready = series->taken < ready_end(series);

	if (is_ready) {
		size_t index = series->taken++;
		bool is_last = series->gone == series->members && series->taken == series->count;

		*slot = (struct slot){index, is_last ? series->played_ns : 0};
		if (index - series->base < series->room) {
			list = series->slots[index - series->base];
			series->slots[index - series->base] = NULL;
		}
	}
	pthread_mutex_unlock(&series->lock);
	if (is_ready)
		counters_reset(counters);
	for (const struct cell *cell = list; cell; cell = cell->next)
		expand(counters, cell);
	free_cells(list);
	return is_ready;
}
