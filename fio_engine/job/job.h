/*
 * A job's life, apart from fio: it asks its source for I/Os, sends them through its flight, and
 * counts them in its recorder. Times are by clock_ns(), and handed in. It is kept for the report.
 */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "job/demand.h"
#include "job/flight.h"
#include "job/message.h"
#include "job/section.h"
#include "record/group.h"
#include "record/recorder.h"
#include "record/verify.h"

/* What the user wants of a job's results. */
struct reporting {
	char *report_path, *log_path;
	uint64_t interval_ns; /* 0: none */
	bool reports_intervals, reports_with_previous;
	bool has_no_figures;
	const char *latency_off; /* the option by which fio takes no latencies, or NULL */
	struct percentiles percentiles;
};

/* Each from the job's start. */
enum job_length {
	LENGTH_BY_FIO,
	LENGTH_OF_IO,	 /* to its deadline or its last completion, whichever is later */
	LENGTH_OF_LOAD,	 /* to its deadline, or else to its last send */
	LENGTH_OF_OFFER, /* in which I/Os fell due */
	JOB_LENGTHS
};

struct amount {
	uint64_t ios, bytes;
};

struct outcome {
	bool has_run, is_to_come, was_interrupted;
	double seconds[JOB_LENGTHS];
	struct amount late;	     /* that finished after its load */
	double asked_iops, period_s; /* as its source has them */
	uint64_t ramp_backlog;	     /* I/Os that were waiting for their turn when the ramp ended */
	char *error;
	unsigned error_order;
};

struct job {
	struct flight flight;
	struct source *source;
	bool is_paced;	  /* or reported with a job that is: its own I/Os are then due at once */
	bool needs_time;  /* else job_next() may be handed 0 */
	uint64_t turn_ns; /* when the step or the interval ends */
	uint64_t start_ns, deadline_ns; /* of what is measured; 0 until then */
	uint64_t progress_ns;		/* when an I/O last finished, or left an empty queue */
	uint64_t sent_ns;		/* when the last I/O left */
	struct amount since_sent;	/* that have finished since then */
	bool has_begun;
	bool is_behind_fence; /* at the last poll, all that was unfinished was */
	uint64_t pause_by_deadline_ns, pause_when_sent_ns; /* parts of its recovery's */
	struct demand demand;
	struct service service;
	struct recorder recorder;

	/* Set while planning. */
	const char *name;
	struct section *section;
	unsigned rank;	    /* in the section, whose jobs are side by side */
	struct job *leader; /* the first of the jobs that fio runs as one group */
	bool pauses;	    /* of its own accord, as with thinktime: its queue is not always full */
	bool flushes_at_end; /* that is part of its work, and no straggler */
	struct reporting reporting;
	struct group *group; /* in the report */
	struct membership membership;

	struct outcome outcome;
	struct verify_results verified;
	atomic_bool group_has_failed; /* the leader's counts */
};

/* The I/Os that it may have outstanding. A timeline may leave a job none. */
unsigned job_depth(const struct job *job);

/* On the job's own thread, once it has a source. job_end() and job_stop() always follow. */
int job_start(struct job *job, struct cause *cause);

/* `is_cut`: it ends by the clock or by a fault, and not because it has done all its I/Os. */
void job_end(struct job *job, uint64_t end_ns, bool is_cut);
void job_stop(struct job *job);

/*
 * Before the first I/O, and again when the ramp ends: counting then starts afresh, but the load
 * goes on, with its backlog. `runtime_ns` may be 0: none.
 */
void job_begin(struct job *job, uint64_t now_ns, bool is_ramp, uint64_t runtime_ns);

/* While fio verifies nothing falls due, until the next job_next(). */
void job_rest(struct job *job);

/* The job stood still of its own accord. That is in no I/O's wait. */
void job_pause(struct job *job, uint64_t from_ns, uint64_t to_ns);

/* For the next two. */
void job_turn(struct job *job, uint64_t now_ns);
void job_pace(struct job *job, uint64_t now_ns, uint64_t due_ns, struct io *io);
void job_wake(struct job *job, uint64_t now_ns);

/* Ends the steps and intervals that are over. Before completions are counted, and in any wait. */
static inline void job_follow(struct job *job, uint64_t now_ns)
{
	if (now_ns >= job->turn_ns)
		job_turn(job, now_ns);
}

/* Asks the source. With an I/O, `io` has all that it needs but its buffer. */
static inline enum source_answer job_next(struct job *job, uint64_t now_ns, struct source_io *next,
					  struct io *io)
{
	static const uint8_t requests[] = {
		[STREAM_READ] = REQUEST_READ, [STREAM_WRITE] = REQUEST_WRITE,
		[STREAM_TRIM] = REQUEST_TRIM, [STREAM_FLUSH] = REQUEST_FLUSH,
		[STREAM_ZERO] = REQUEST_ZERO,
	};
	struct source *source = job->source;

	job_follow(job, now_ns);
	if (demand_is_resting(&job->demand))
		job_wake(job, now_ns);
	next->due_ns = now_ns;

	enum source_answer answer = source->ops->next(source, now_ns, next);

	if (answer == SOURCE_EARLY)
		demand_release(&job->demand);
	if (answer != SOURCE_IO)
		return answer;
	if (job->is_paced)
		job_pace(job, now_ns, next->due_ns, io);
	io->stream = next->stream;
	io->step = source->step;
	io->request.op = requests[next->op];
	io->request.fua = next->fua;
	io->request.volume = next->volume;
	io->request.offset = next->offset;
	io->request.length = next->length;
	return SOURCE_IO;
}

/* As the flight's. `is_full`: the job has no room for another I/O. */
unsigned job_send(struct job *job, uint64_t now_ns, bool is_full);
unsigned job_poll(struct job *job, uint64_t now_ns, uint64_t max_wait_ns, bool is_full);
unsigned job_take(struct job *job, uint64_t now_ns, struct io **taken, unsigned most);

/* An I/O of the last job_take(), whether it succeeded or not. */
void job_count(struct job *job, struct io *io, bool has_latency, uint64_t latency_ns);

void job_describe_failure(const struct job *job, const struct io *io, struct cause *cause);

/* Keeps a job's first fault for the report, and says it if it is the first in the job's group. */
void job_fail(struct job *job, enum error_kind error_kind, int error, const char *text);

#endif
