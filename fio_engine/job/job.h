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

/* What the user wants of a job's results. */
struct reporting {
	char *report_path, *log_path;
	uint64_t interval_ns; /* 0: none */
	bool reports_intervals, reports_with_previous;
	bool has_no_figures;
	struct percentiles percentiles;
};

struct outcome {
	bool has_run, is_to_come, was_interrupted;
	double runtime_s;
	double offered_s; /* the time in which its I/Os fell due */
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
	struct demand demand;
	struct recorder recorder;

	/* Set while planning. */
	const char *name;
	struct section *section;
	unsigned rank;	    /* in the section, whose jobs are side by side */
	struct job *leader; /* the first of the jobs that fio runs as one group */
	struct reporting reporting;
	struct group *group; /* in the report */
	struct membership membership;

	struct outcome outcome;
	atomic_bool group_has_failed; /* the leader's counts */
};

/* The I/Os that it may have outstanding. A timeline may leave a job none. */
unsigned job_depth(const struct job *job);

/* On the job's own thread, once it has a source. job_stop() follows in any case. */
int job_start(struct job *job, struct cause *cause);

/* `is_cut`: it ends by the clock or by a fault, and not because it has done all its I/Os. */
void job_stop(struct job *job, uint64_t end_ns, bool is_cut);

/* Before the first I/O, and again when counting starts afresh. `runtime_ns` may be 0: none. */
void job_begin(struct job *job, uint64_t now_ns, bool is_ramp, uint64_t runtime_ns);

/* While fio verifies nothing falls due, until the next job_next(). */
void job_rest(struct job *job);

/* For the next two. */
void job_turn(struct job *job, uint64_t now_ns);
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
	if (job->demand.rest_ns)
		job_wake(job, now_ns);
	next->due_ns = now_ns;

	enum source_answer answer = source->ops->next(source, now_ns, next);

	if (answer != SOURCE_IO)
		return answer;
	if (job->is_paced) {
		demand_release(&job->demand);
		io->due_ns = next->due_ns < now_ns ? next->due_ns : now_ns;
		io->held_ns = demand_take(&job->demand, 1, io->due_ns, now_ns);
	}
	io->stream = next->stream;
	io->step = source->step;
	io->request.op = requests[next->op];
	io->request.fua = next->fua;
	io->request.volume = next->volume;
	io->request.offset = next->offset;
	io->request.length = next->length;
	return SOURCE_IO;
}

/* As flight_send() and flight_take(). */
unsigned job_send(struct job *job, uint64_t now_ns);
unsigned job_take(struct job *job, uint64_t now_ns, struct io **taken, unsigned most);

/* An I/O of the last job_take(), whether it succeeded or not. */
static inline void job_count(struct job *job, struct io *io, bool has_latency, uint64_t latency_ns)
{
	uint64_t due_ns = io->due_ns ? job->progress_ns - io->due_ns : 0;

	recorder_add(
		&job->recorder,
		&(struct sample){.stream = io->stream,
				 .volume = io->request.volume,
				 .path = io->request.path,
				 .step = io->step,
				 .bytes = io->request.length,
				 .latency_ns = latency_ns,
				 .due_ns = has_latency && latency_ns > due_ns ? latency_ns : due_ns,
				 .lag_ns = io->lag_ns,
				 .has_failed = io->request.error,
				 .has_latency = has_latency,
				 .is_paced = io->due_ns});
	io->due_ns = 0;
}

void job_describe_failure(const struct job *job, const struct io *io, struct cause *cause);

/* Keeps a job's first fault for the report, and says it if it is the first in the job's group. */
void job_fail(struct job *job, enum error_kind error_kind, int error, const char *text);

#endif
