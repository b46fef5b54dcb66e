/* One of fio's threads, and the job that it works for. */
#ifndef GLUE_WORKER_H
#define GLUE_WORKER_H

#include "base/clock.h"
#include "glue/fio_compat.h"
#include "job/job.h"

/* fio's clock, which is cheap but drifts, kept in step with clock_ns(). */
struct worker_clock {
	struct timespec fios; /* the last reading */
	uint64_t now_ns;      /* the same by clock_ns() */
	uint64_t skew_ns;
};

/* What ->prep needs to make fio's I/Os those of a source. */
struct chooser {
	bool is_on; /* else fio chooses, and the source has at most a say in when */
	bool avoids_overlap, has_ended;
	uint64_t number_ios;
	unsigned flush_every, unflushed;
	struct fio_file *last_written;
};

/* Between fio's ->queue and its ->event. */
struct io_path {
	unsigned batch;		 /* iodepth_batch */
	uint64_t refilled_bytes; /* of the I/Os that have not left yet */
	uint64_t max_wait_ns;	 /* for a poll while ->prep waits */
	bool is_full;		 /* that wait is for room */
	struct timespec reaped;	 /* when the events were found, by fio's clock */
	uint64_t yield_after_ns; /* without an answer, other threads then get the core */
	bool has_neighbours;	 /* other jobs may run on its cores */
	struct io **events;
};

struct worker {
	struct thread_data *td;
	struct job *job;
	struct timespec epoch; /* fio's, when counting began */
	uint64_t ramp_end_ns;  /* NEVER unless it is in a ramp that ends by the clock */
	uint64_t think_blocks; /* fio's count when it last paused for thinktime */
	struct worker_clock clock;
	struct chooser chooser;
	enum {
		DATA_BY_OTHERS, /* by fio, or by the checker */
		DATA_GENERATED,
		DATA_REFILLED,
		DATA_SCRAMBLED
	} data;
	int (*fio_verifier)(struct thread_data *td, struct io_u **io_u);
	uint64_t generation; /* of the next write's data */
	struct io_path io_path;

	size_t buffer_size;
	cpu_set_t cores; /* that it may run on */
	_Atomic enum {
		WORKER_PLANNED,
		WORKER_READY,
		WORKER_DONE
	} state;
	bool failed_to_start, has_started;
	atomic_bool has_ended_io;
};

static inline uint64_t worker_now(struct worker *worker)
{
	struct worker_clock *clock = &worker->clock;

	fio_gettime(&clock->fios, NULL);

	uint64_t now_ns = timespec_ns(&clock->fios) + clock->skew_ns;

	return clock->now_ns = max(clock->now_ns, now_ns);
}

static inline struct io_u *io_u_of(const struct worker *worker, const struct io *io)
{
	return worker->td->io_u_all.io_us[io->request.tag];
}

static inline bool files_overlap(const struct fio_file *a, const struct fio_file *b)
{
	return a->file_offset < b->file_offset + b->io_size &&
	       b->file_offset < a->file_offset + a->io_size;
}

static inline unsigned volume_of_file(const struct fio_file *file)
{
	return file->engine_pos;
}

#endif
