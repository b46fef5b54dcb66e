#include "job/job.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* At any moment a few I/Os have only just fallen due. They are not left unsent. */
#define LAST_MOMENT_NS MILLISECOND
/* An interval takes in a tail of up to this part of its length. */
#define TAIL_PARTS 10

static bool has_timeline(const struct job *job)
{
	return job->section->kind == WORKLOAD_TIMELINE;
}

unsigned job_depth(const struct job *job)
{
	const struct section *section = job->section;

	return has_timeline(job)
		       ? playback_share(&section->playback, job->rank, section->timeline.max_qd)
		       : job->flight.queue.depth;
}

int job_start(struct job *job, struct cause *cause)
{
	struct section *section = job->section;
	const struct timeline *timeline = &section->timeline;
	const struct queue *queue = &job->flight.queue;

	job->is_paced = job->group->is_paced;
	job->needs_time = job->is_paced || job->source->needs_time;
	job->turn_ns = NEVER;
	if (recorder_init(&job->recorder, section->mix->count, queue->volume_count,
			  job->membership))
		return cause_set(cause, -ENOMEM, "out of memory");
	if (has_timeline(job))
		say_note("job %s plays %zu step%s in %.6g s", job->name, timeline->count,
			 timeline->count == 1 ? "" : "s", ns_seconds(timeline->length_ns));

	int error = flight_start(&job->flight, cause);

	if (!error && recorder_add_paths(&job->recorder, queue->path_count))
		return cause_set(cause, -ENOMEM, "out of memory");
	if (!error && queue->bottleneck)
		say_warning("job %s: %s; the wait counts as latency", job->name, queue->bottleneck);
	else if (!error && queue->wire_depth < queue->depth)
		say_warning("job %s: of its depth of %u, the queues of %s let %u I/Os through, and "
			    "the rest wait here, which counts as latency; raise the target's queue "
			    "size, nvmf_queue_pairs or numjobs",
			    job->name, queue->depth, queue->volumes[0].name, queue->wire_depth);
	return error;
}

/* The last I/Os end after the runtime does, and would make an interval of next to no length. */
static uint64_t interval_turn_ns(const struct job *job)
{
	uint64_t end_ns = job->recorder.interval_end_ns;

	if (end_ns == NEVER)
		return NEVER;

	uint64_t tail_ns = job->membership.intervals->interval_ns / TAIL_PARTS;
	bool is_last = job->deadline_ns < end_ns + tail_ns && job->deadline_ns + tail_ns > end_ns;

	return is_last ? job->deadline_ns + tail_ns : end_ns;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns < b_ns ? a_ns : b_ns;
}

static void plan_turn(struct job *job)
{
	job->turn_ns = earlier(job->source->step_end_ns, interval_turn_ns(job));
}

void job_begin(struct job *job, uint64_t now_ns, bool is_ramp, uint64_t runtime_ns)
{
	const struct section *section = job->section;
	struct flight *flight = &job->flight;

	recorder_forget(&job->recorder);
	job->source->ops->begin(job->source, now_ns, is_ramp);
	job->demand = (struct demand){0};
	job->progress_ns = now_ns;
	job->start_ns = is_ramp ? 0 : now_ns;
	job->deadline_ns = now_ns + (runtime_ns ?: TIMELINE_MAX_NS);
	if (!is_ramp && has_timeline(job))
		job->deadline_ns = earlier(job->deadline_ns, section->playback.main.start_ns +
								     section->timeline.length_ns);
	if (!is_ramp)
		recorder_begin(&job->recorder, now_ns);
	plan_turn(job);
	/* I/Os of the ramp count if they complete after it, but its backlog does not. */
	for (struct io *io = flight->ios; io < flight->ios + flight->queue.depth; io++)
		if (io->due_ns) {
			io->due_ns = now_ns;
			io->held_ns = io->lag_ns = 0;
		}
}

void job_rest(struct job *job)
{
	if (job->source->is_paced)
		job->demand.rest_ns = job->demand.last_due_ns;
}

void job_wake(struct job *job, uint64_t now_ns)
{
	job->source->ops->begin(job->source, now_ns, !job->start_ns);
	job->demand.rested_ns += now_ns - job->demand.rest_ns;
	job->demand.rest_ns = 0;
}

static bool is_offering(const struct job *job)
{
	return job->source->is_paced && !job->demand.rest_ns;
}

static double backlog_at(struct job *job, uint64_t at_ns)
{
	return is_offering(job) ? job->source->ops->backlog(job->source, at_ns) : 0;
}

static double offered_by(struct job *job, uint64_t at_ns)
{
	return (double)job->demand.count + backlog_at(job, earlier(at_ns, job->deadline_ns));
}

static void expire_backlog(struct job *job, uint64_t at_ns, bool is_end)
{
	struct source *source = job->source;
	struct demand *demand = &job->demand;
	struct source_unsent unsent;
	/* What the target has held up since then is for the I/Os after these. */
	uint64_t later_ns = demand->held_until_ns > at_ns
				    ? earlier(demand->held_until_ns - at_ns, demand->held_ns)
				    : 0;

	demand->held_ns -= later_ns;
	while (is_offering(job) && source->ops->expire(source, at_ns, is_end, &unsent)) {
		uint64_t wait_ns = at_ns - unsent.due_ns;

		recorder_add_unsent(
			&job->recorder, unsent.stream, unsent.count, wait_ns,
			wait_ns - demand_take(demand, unsent.count, unsent.due_ns, at_ns));
	}
	demand->held_ns += later_ns;
}

static size_t oldest_step(const struct job *job)
{
	const struct flight *flight = &job->flight;
	size_t oldest = SIZE_MAX;

	for (const struct io *io = flight->ios; io < flight->ios + flight->queue.depth; io++)
		if (io->is_outstanding && io->step < oldest)
			oldest = io->step;
	return oldest;
}

void job_turn(struct job *job, uint64_t now_ns)
{
	struct source *source = job->source;
	struct recorder *recorder = &job->recorder;
	size_t oldest = oldest_step(job);

	for (; now_ns >= job->turn_ns; plan_turn(job)) {
		uint64_t at_ns = job->turn_ns;

		if (at_ns != source->step_end_ns) {
			recorder_turn_interval(recorder, offered_by(job, at_ns));
			continue;
		}
		expire_backlog(job, earlier(at_ns, job->deadline_ns), false);
		recorder_turn_step(recorder, offered_by(job, at_ns), oldest);
		source->ops->turn(source);
	}
}

unsigned job_send(struct job *job, uint64_t now_ns)
{
	struct flight *flight = &job->flight;

	if (flight_outstanding(flight) == flight->unsent_count)
		job->progress_ns = now_ns;

	unsigned count = flight_send(flight, now_ns);

	for (unsigned i = 0; job->is_paced && i < count; i++) {
		struct io *io = flight->unsent[i];

		/* Such as a trim that fio adds of its own accord. */
		if (!io->due_ns && io->stream < job->recorder.streams) {
			io->due_ns = now_ns;
			io->held_ns = 0;
		}
		io->lag_ns = now_ns - io->due_ns - io->held_ns;
	}
	return count;
}

unsigned job_take(struct job *job, uint64_t now_ns, struct io **taken, unsigned most)
{
	job_follow(job, now_ns);

	unsigned count = flight_take(&job->flight, taken, most);

	if (!count)
		return 0;
	stall_merge(&job->recorder.current->stall,
		    (struct stall){now_ns - job->progress_ns, now_ns});
	job->progress_ns = now_ns;
	demand_release(&job->demand);
	return count;
}

/* Returns the time in which I/Os fell due. */
static uint64_t stop_offering(struct job *job, uint64_t end_ns, bool is_cut)
{
	const struct demand *demand = &job->demand;
	uint64_t last_ns = demand->last_due_ns;

	end_ns = earlier(end_ns, job->deadline_ns);
	if (is_cut && backlog_at(job, end_ns - LAST_MOMENT_NS) > 0)
		expire_backlog(job, end_ns, true);
	if (is_cut && !demand->rest_ns && last_ns < end_ns)
		last_ns = end_ns;
	last_ns -= earlier(last_ns, demand->rested_ns);
	return last_ns > job->start_ns ? last_ns - job->start_ns : 0;
}

static void finish_recording(struct job *job, uint64_t end_ns, bool is_cut)
{
	const struct section *section = job->section;
	uint64_t played_ns = 0;
	size_t steps = 0;

	if (!job->start_ns) {
		recorder_forget(&job->recorder);
	} else {
		job_follow(job, end_ns);
		job->outcome.offered_s = ns_seconds(stop_offering(job, end_ns, is_cut));
	}
	if (job->start_ns && has_timeline(job)) {
		steps = earlier(job->source->step + 1, section->timeline.count);
		played_ns = earlier(end_ns - section->playback.main.start_ns,
				    section->timeline.length_ns);
	}
	recorder_finish(&job->recorder, job->start_ns ? (double)job->demand.count : 0, end_ns,
			steps, played_ns);
}

void job_stop(struct job *job, uint64_t end_ns, bool is_cut)
{
	if (job->outcome.has_run)
		finish_recording(job, end_ns, is_cut);
	flight_stop(&job->flight);
	if (job->source)
		job->source->ops->free(job->source);
}

void job_describe_failure(const struct job *job, const struct io *io, struct cause *cause)
{
	const struct request *request = &io->request;
	const struct mix *mix = job->section->mix;

	cause_write(cause, "%s: ", job->flight.queue.volumes[request->volume].name);
	if (io->stream == mix->count + TALLY_FLUSH)
		cause_append(cause, "a flush");
	else if (io->stream == mix->count + TALLY_VERIFY)
		cause_append(cause, "a read to verify offset %" PRIu64, request->offset);
	else
		cause_append(cause, "an I/O of stream %s at offset %" PRIu64,
			     mix->streams[io->stream].name, request->offset);
	cause_append(cause, " failed: %s", request->why);
}

void job_fail(struct job *job, enum error_kind error_kind, int error, const char *text)
{
	static atomic_uint faults;

	if (job->outcome.error)
		return;
	job->outcome.error_order = faults++;
	job->outcome.error = strdup(text);
	if (!atomic_exchange(&job->leader->group_has_failed, true))
		say_error(error_kind, error, "%s", text);
}
