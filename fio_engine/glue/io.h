/* The I/O path between fio and a job, and all of a job's waiting. */
#ifndef GLUE_IO_H
#define GLUE_IO_H

#include "glue/worker.h"

int io_start(struct worker *worker, struct cause *cause);
void io_stop(struct worker *worker);

/* So many jobs, with this one, run on its cores. If they are too many, each gives way at once. */
void io_share_cores(struct worker *worker, int jobs, int cores);

/* fio's callbacks. */
enum fio_q_status io_queue(struct thread_data *td, struct io_u *io_u);
int io_commit(struct thread_data *td);
int io_reap(struct thread_data *td, unsigned least, unsigned most, const struct timespec *limit);
struct io_u *io_event(struct thread_data *td, int index);

/* For io_follow_epoch(). */
void io_begin(struct worker *worker);

/* fio starts its statistics afresh after the ramp. So does the job. */
static inline void io_follow_epoch(struct worker *worker)
{
	const struct timespec *epoch = &worker->td->epoch;

	if (fio_unlikely(epoch->tv_nsec != worker->epoch.tv_nsec ||
			 epoch->tv_sec != worker->epoch.tv_sec))
		io_begin(worker);
}

/* If fio has paused for thinktime since the clock was last read, tells the job so. */
void io_follow_thinktime(struct worker *worker);

/*
 * For ->prep, which runs before fio starts an I/O's clock: reap completions and do fio's
 * housekeeping for a moment, but not beyond `until_ns`. `is_full`: it waits for room. False if the
 * job has to end.
 */
bool io_wait(struct worker *worker, uint64_t until_ns, bool is_full);

#endif
