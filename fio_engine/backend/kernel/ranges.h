/*
 * Trims and zeroes that the kernel offers only as calls that block. Meanwhile the job could not
 * reap its other I/Os, so threads make the calls.
 */
#ifndef BACKEND_KERNEL_RANGES_H
#define BACKEND_KERNEL_RANGES_H

#include <fcntl.h>

#include "backend/kernel/files.h"

struct range_threads {
	int orders;
	int results; /* readable when ranges_collect() has something to finish */
};

/* The mode of fallocate() for a trim of a file, or a zero. */
static inline int range_mode(enum request_op op)
{
	return FALLOC_FL_KEEP_SIZE |
	       (op == REQUEST_ZERO ? FALLOC_FL_ZERO_RANGE : FALLOC_FL_PUNCH_HOLE);
}

int ranges_start(struct range_threads *threads, unsigned depth, struct cause *cause);

/* Does not wait: each thread ends when its call returns. Harmless if they never started. */
void ranges_stop(struct range_threads *threads);

void ranges_submit(struct range_threads *threads, struct queue *queue,
		   const struct request *request);

/* Finishes the requests that are done. Never waits. */
void ranges_collect(struct range_threads *threads, struct queue *queue);

#endif
