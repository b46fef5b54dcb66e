#include "job/job.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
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

static void plan_turn(struct job *job)
{
	job->turn_ns = ns_min(job->source->step_end_ns, interval_turn_ns(job));
}

static bool is_offering(const struct job *job)
{
	return job->source->is_paced && !demand_is_resting(&job->demand);
}

static double backlog_at(struct job *job, uint64_t at_ns)
{
	return is_offering(job) ? job->source->ops->backlog(job->source, at_ns) : 0;
}

/* Of the ramp's I/Os, those that still wait. */
static double ramp_backlog(struct job *job)
{
	uint64_t ramp_end_ns = demand_counts_from_ns(&job->demand);

	return ramp_end_ns ? backlog_at(job, ramp_end_ns) : 0;
}

void job_begin(struct job *job, uint64_t now_ns, bool is_ramp, uint64_t runtime_ns)
{
	const struct section *section = job->section;
	/* A timeline's ramp is a step of its own, before the first. */
	bool goes_on = job->has_begun && !has_timeline(job);

	recorder_forget(&job->recorder);
	if (!job->has_begun) {
		demand_begin(&job->demand, now_ns);
		job->progress_ns = now_ns;
	}
	job->has_begun = true;
	if (!goes_on)
		job->source->ops->begin(job->source, now_ns, is_ramp);
	demand_recount(&job->demand, goes_on ? now_ns : 0);
	job->outcome.ramp_backlog = (uint64_t)ramp_backlog(job);
	job->outcome.late = (struct amount){0};
	for (unsigned i = 0; i < job->flight.queue.path_count; i++)
		job->flight.queue.paths[i].network = (struct network_counts){0};
	job->flight.queue.recovery = (struct recovery){0};
	job->pause_by_deadline_ns = job->pause_when_sent_ns = 0;
	job->start_ns = is_ramp ? 0 : now_ns;
	job->deadline_ns = now_ns + (runtime_ns && !is_ramp ? runtime_ns : TIMELINE_MAX_NS);
	if (!is_ramp && has_timeline(job))
		job->deadline_ns = ns_min(job->deadline_ns, section->playback.main.start_ns +
								    section->timeline.length_ns);
	if (!is_ramp)
		recorder_begin(&job->recorder, now_ns);
	plan_turn(job);
}

void job_rest(struct job *job)
{
	if (job->source->is_paced)
		demand_rest(&job->demand);
}

void job_wake(struct job *job, uint64_t now_ns)
{
	job->source->ops->begin(job->source, now_ns, !job->start_ns);
	demand_wake(&job->demand, now_ns);
}

void job_pause(struct job *job, uint64_t from_ns, uint64_t to_ns)
{
	demand_pause(&job->demand, from_ns, to_ns);
}

void job_pace(struct job *job, uint64_t now_ns, uint64_t due_ns, struct io *io)
{
	io->wait = demand_take(&job->demand, ns_min(due_ns, now_ns), now_ns,
			       service_prompt_ns(&job->service));
	io->network_share = service_network_share(&job->service, &io->wait);
}

static double offered_by(struct job *job, uint64_t at_ns)
{
	return (double)demand_count(&job->demand) +
	       backlog_at(job, ns_min(at_ns, job->deadline_ns)) - ramp_backlog(job);
}

static void expire_backlog(struct job *job, uint64_t at_ns, bool is_end)
{
	struct source *source = job->source;
	struct source_unsent unsent;
	struct wait wait;

	while (is_offering(job) && source->ops->expire(source, at_ns, is_end, &unsent)) {
		if (!demand_expire(&job->demand, unsent.count, unsent.due_ns, at_ns,
				   service_prompt_ns(&job->service), &wait))
			continue;

		uint64_t wait_ns = at_ns - wait.due_ns;
		struct stage_times times = service_split_wait(
			&wait, service_network_share(&job->service, &wait), wait_ns);

		recorder_add_unsent(&job->recorder, unsent.stream, unsent.count, wait_ns, &times);
	}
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
		expire_backlog(job, ns_min(at_ns, job->deadline_ns), false);
		recorder_turn_step(recorder, offered_by(job, at_ns), oldest);
		source->ops->turn(source);
	}
}

unsigned job_send(struct job *job, uint64_t now_ns, bool is_full)
{
	struct flight *flight = &job->flight;

	if (flight_outstanding(flight) == flight->unsent_count)
		job->progress_ns = now_ns;

	unsigned count = flight_send(flight, now_ns);

	/* Such as a trim that fio adds of its own accord. */
	for (unsigned i = 0; job->is_paced && i < count; i++)
		if (!flight->unsent[i]->wait.due_ns &&
		    flight->unsent[i]->stream < job->recorder.streams)
			flight->unsent[i]->wait = (struct wait){.due_ns = now_ns};
	job->sent_ns = now_ns;
	job->pause_when_sent_ns = job->pause_by_deadline_ns;
	job->since_sent = (struct amount){0};
	job_poll(job, now_ns, 0, is_full);
	return count;
}

unsigned job_poll(struct job *job, uint64_t now_ns, uint64_t max_wait_ns, bool is_full)
{
	struct flight *flight = &job->flight;
	unsigned done = flight_poll(flight, now_ns, max_wait_ns);

	if (job->is_paced && is_full && !flight->queue.may_have_more && !job->is_behind_fence)
		demand_hold(&job->demand, now_ns, !done, flight_outstanding(flight),
			    job->sent_ns + job->service.usual_ns);
	return done;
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
	job->is_behind_fence = false;
	return count;
}

static struct stage_times split_time(struct job *job, struct io *io, uint64_t latency_ns)
{
	struct flight *flight = &job->flight;
	struct stage_times times = service_split_wait(&io->wait, io->network_share, latency_ns);
	struct network_state network = {0};

	io->trip.reaped_ns = job->progress_ns;
	if (flight->backend->network)
		flight->backend->network(&flight->queue, &io->request, job->progress_ns,
					 service_is_slow(&job->service, &io->trip), &network);
	service_split_trip(&job->service, &io->trip, &network, &times);
	return times;
}

static void add_io(struct amount *amount, const struct io *io)
{
	amount->ios++;
	amount->bytes += io->request.length;
}

void job_count(struct job *job, struct io *io, bool has_latency, uint64_t latency_ns)
{
	struct sample sample = {.stream = io->stream,
				.volume = io->request.volume,
				.path = io->request.path,
				.step = io->step,
				.bytes = io->request.length,
				.latency_ns = latency_ns,
				.due_ns = has_latency ? latency_ns : 0,
				.has_failed = io->request.error,
				.has_latency = has_latency,
				.is_paced = io->wait.due_ns};

	if (sample.is_paced) {
		sample.due_ns = ns_max(sample.due_ns, job->progress_ns - io->wait.due_ns);
		sample.lag_ns = ns_between(io->wait.due_ns + io->wait.held_ns, io->trip.sent_ns);
	}
	sample.has_stages = !sample.has_failed && io->stream < job->recorder.streams &&
			    (sample.is_paced || has_latency);
	if (sample.has_stages)
		sample.times = split_time(job, io, sample.due_ns);
	add_io(&job->since_sent, io);
	if (job->progress_ns > job->deadline_ns)
		add_io(&job->outcome.late, io);
	recorder_add(&job->recorder, &sample);
	io->wait = (struct wait){0};
}

/* Returns the time in which I/Os fell due. */
static uint64_t stop_offering(struct job *job, uint64_t end_ns, bool is_cut)
{
	end_ns = ns_min(end_ns, job->deadline_ns);
	if (is_cut && backlog_at(job, end_ns - LAST_MOMENT_NS) > 0)
		expire_backlog(job, end_ns, true);
	return demand_length_ns(&job->demand, job->start_ns, is_cut ? end_ns : 0);
}

static void shorten(double *seconds, uint64_t by_ns)
{
	*seconds = fmax(*seconds - ns_seconds(by_ns), 0);
}

static void note_lengths(struct job *job, uint64_t end_ns, bool is_cut)
{
	struct outcome *outcome = &job->outcome;
	uint64_t load_end_ns = ns_min(end_ns, job->deadline_ns);
	uint64_t load_pause_ns = job->pause_by_deadline_ns;

	/* Not if it only had to get through its size: then it is done when its last I/O is. */
	if (end_ns < job->deadline_ns && (is_cut || job->source->is_paced)) {
		load_end_ns = job->sent_ns;
		load_pause_ns = job->pause_when_sent_ns;
		outcome->late = job->since_sent;
	}
	if (job->flushes_at_end) {
		load_end_ns = end_ns;
		outcome->late = (struct amount){0};
	}
	outcome->seconds[LENGTH_OF_IO] = ns_seconds(end_ns - job->start_ns);
	outcome->seconds[LENGTH_OF_LOAD] = ns_seconds(ns_between(job->start_ns, load_end_ns));
	outcome->seconds[LENGTH_OF_OFFER] = ns_seconds(stop_offering(job, end_ns, is_cut));
	/* The time for which it stood still behind the fence is in none of them. */
	shorten(&outcome->seconds[LENGTH_BY_FIO], job->flight.queue.recovery.pause_ns);
	shorten(&outcome->seconds[LENGTH_OF_IO], job->flight.queue.recovery.pause_ns);
	shorten(&outcome->seconds[LENGTH_OF_LOAD], load_pause_ns);
	shorten(&outcome->seconds[LENGTH_OF_OFFER],
		is_cut ? job->pause_by_deadline_ns : job->pause_when_sent_ns);
	outcome->asked_iops = job->pauses ? 0 : job->source->asked_iops;
	outcome->period_s = job->source->period_s;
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
		note_lengths(job, end_ns, is_cut);
	}
	if (job->start_ns && has_timeline(job)) {
		steps = ns_min(job->source->step + 1, section->timeline.count);
		played_ns = ns_min(end_ns - section->playback.main.start_ns,
				   section->timeline.length_ns);
	}
	recorder_finish(&job->recorder, job->start_ns ? (double)demand_count(&job->demand) : 0,
			end_ns, steps, played_ns);
}

void job_end(struct job *job, uint64_t end_ns, bool is_cut)
{
	if (job->outcome.has_run)
		finish_recording(job, end_ns, is_cut);
}

void job_stop(struct job *job)
{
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
