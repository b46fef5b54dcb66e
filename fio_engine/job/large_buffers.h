/*
 * Each of a job's I/Os has a buffer for the largest, which one huge I/O in a trace would multiply
 * beyond any host's memory. Rare I/Os of such a size take turns on a few buffers instead.
 */
#ifndef JOB_LARGE_BUFFERS_H
#define JOB_LARGE_BUFFERS_H

#include "mix/mix.h"

struct io;

/* None when zeroed. */
struct large_buffers {
	uint64_t above_bytes; /* for the I/Os that are larger than this */
	uint64_t bytes;	      /* of each */
	unsigned count;
	char *memory;
	const struct io **users;
};

/* `ios` is how many the job has in all, if it plays a trace; else 0. Allocates nothing. */
struct large_buffers large_buffers_plan(const struct mix *mix, unsigned depth, uint64_t ios);

static inline uint64_t large_buffers_bytes(const struct large_buffers *large)
{
	return large->count * large->bytes;
}

static inline bool large_buffers_serve(const struct large_buffers *large, uint64_t length)
{
	return large->count && length > large->above_bytes;
}

/* NULL if all are taken. */
void *large_buffers_take(struct large_buffers *large, const struct io *io);

/* Does nothing if that I/O has none. */
void large_buffers_release(struct large_buffers *large, const struct io *io);

#endif
