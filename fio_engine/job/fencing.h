/*
 * The fence keeps a job's writes off the blocks that a lost path may still write. No other host
 * waits so, and this keeps the wait out of the target's figures.
 */
#ifndef JOB_FENCING_H
#define JOB_FENCING_H

#include "job/job.h"

static inline bool fence_stands(const struct job *job)
{
	const atomic_uint *ranges = job->flight.queue.fenced_ranges;

	return ranges && atomic_load_explicit(ranges, memory_order_relaxed);
}

bool fencing_bars(const struct job *job, const struct request *request);

/* After job_next(): if the fence bars the I/O and its stream is random, draws another place. */
void fencing_move(struct job *job, struct source_io *next, struct io *io);

/* For the next one. */
void fencing_follow(struct job *job, uint64_t now_ns, bool is_full);

/* job_poll() for a job that waits. It stands still while all that it waits for is fenced. */
static inline unsigned fencing_poll(struct job *job, uint64_t now_ns, uint64_t max_wait_ns,
				    bool is_full)
{
	unsigned done = job_poll(job, now_ns, max_wait_ns, is_full);

	if (job->flight.queue.fenced_count || job->is_behind_fence)
		fencing_follow(job, now_ns, is_full);
	return done;
}

/* Takes a finished I/O's wait out of its times, and returns it. */
uint64_t fencing_excuse(struct io *io);

/* For a job that has ended: waits until its old writes cannot land on those of a later run. */
void fencing_outlast(const struct job *job);

#endif
