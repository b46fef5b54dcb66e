/*
 * Where the counters of a group's jobs meet: a slot for each step, or for each interval. A slot is
 * kept only until all jobs have passed it and it is taken, so memory does not grow with the run.
 * Any thread may call these; they take a lock.
 */
#ifndef RECORD_SERIES_H
#define RECORD_SERIES_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

#include "record/tally.h"

struct series {
	uint64_t interval_ns; /* 0: the slots are steps */
	sem_t *wakeup;	      /* posted when a slot may have become ready; may be NULL */

	pthread_mutex_t lock;
	uint64_t start_ns; /* of the intervals */
	size_t *passed;	   /* by member: it has nothing more for the slots below this */
	unsigned members, gone;
	struct cell **slots; /* from `base` on */
	size_t base, room, taken;
	size_t count;	    /* of slots that were begun, by the members that have left */
	uint64_t played_ns; /* how far those got */
	bool lacks_memory;
};

/* A slot that was taken. */
struct slot {
	size_t index;
	uint64_t played_ns; /* for the last: where it ends, from the start of the first; else 0 */
};

int series_init(struct series *series, unsigned members, uint64_t interval_ns, sem_t *wakeup);
void series_free(struct series *series);

/* For intervals, whose clock starts with the first to join. Returns the slot of `now_ns`. */
size_t series_join(struct series *series, unsigned member, uint64_t now_ns);

/* Adds the first `count` tallies to a slot, each at its place. Allocates. */
void series_add(struct series *series, size_t slot, const struct counters *counters, unsigned count,
		const unsigned *places);

void series_pass(struct series *series, unsigned member, size_t slot);

/* The member began `count` slots, and played so long from the start of the first. */
void series_leave(struct series *series, unsigned member, size_t count, uint64_t played_ns);

/* As if all members had left. */
void series_end(struct series *series);

/* Sets the counters to the next slot, if that is ready. */
bool series_take(struct series *series, struct slot *slot, struct counters *counters);

#endif
