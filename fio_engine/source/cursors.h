/* Where each stream of one job goes next in one namespace. */
#ifndef SOURCE_CURSORS_H
#define SOURCE_CURSORS_H

#include "mix/mix.h"
#include "source/loops.h"
#include "source/skew.h"

/* The part of a namespace that a job may use, and the job's place among those that share it. */
struct window {
	const char *label; /* for messages: "namespace 1" */
	uint32_t block_size;
	uint64_t start, length; /* bytes */
	unsigned job, jobs;	/* job < jobs */
	struct loops *loops;	/* for a mix with footprint=; they must outlive the cursors */
	uint64_t shift;		/* see base/shift.h */
	enum warm_up warm_up;	/* for the loops */
};

/* Sets window->loops, for the `part` of the mix's I/Os that go there. The caller closes them. */
int window_open_loops(struct window *window, const struct mix *mix, double part,
		      struct cause *cause);

/* An I/O starts at first + slot * step, for a slot below `slots`. */
struct cursor {
	uint64_t first;
	uint64_t slots;
	uint64_t next; /* a sequential stream's slot */
	uint64_t taken;
	uint32_t step;
	bool random;
	bool skewed;
	bool looped;
	bool has_data;
	bool grows; /* its range does, with the window */
};

struct cursors {
	struct cursor *streams;
	unsigned count;
	uint64_t lap;	     /* from one sequential stream's start to the next one's */
	struct skew *skews;  /* by stream; NULL if none has dist= */
	struct loops *loops; /* NULL without footprint= */
};

/*
 * Check every stream of a fitted mix against the window, and place its cursor.
 * Keeps no pointer to `mix` or `window`. A failure leaves nothing to free.
 */
int cursors_init(struct cursors *cursors, const struct mix *mix, const struct window *window,
		 struct cause *cause);

/* Of the I/Os so far. */
struct reach cursors_reach(const struct cursors *cursors);

/* Also takes zeroed or already freed cursors. */
void cursors_free(struct cursors *cursors);

#endif
