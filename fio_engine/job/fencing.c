#include "job/fencing.h"

#include "base/clock.h"

#define MOST_DRAWS 32

bool fencing_bars(const struct job *job, const struct request *request)
{
	return job->flight.backend->is_fenced(&job->flight.queue, request);
}

void fencing_move(struct job *job, struct source_io *next, struct io *io)
{
	struct source *source = job->source;

	if (!source->ops->move || !fencing_bars(job, &io->request))
		return;
	for (unsigned i = 0; i < MOST_DRAWS && source->ops->move(source, next); i++) {
		io->request.offset = next->offset;
		if (!fencing_bars(job, &io->request)) {
			job->flight.queue.recovery.moved_writes++;
			return;
		}
	}
}

/* To send them afterwards would be a burst that nobody asked for. */
static void drop_backlog(struct source *source, uint64_t now_ns)
{
	struct source_unsent unsent;

	while (source->is_paced && source->ops->expire(source, now_ns, true, &unsent))
		continue;
}

static void stand_still(struct job *job, uint64_t from_ns, uint64_t to_ns)
{
	struct flight *flight = &job->flight;
	uint64_t span_ns = to_ns - from_ns;

	job_pause(job, from_ns, to_ns);
	drop_backlog(job->source, to_ns);
	flight->queue.recovery.pause_ns += span_ns;
	job->pause_by_deadline_ns += ns_between(from_ns, ns_min(to_ns, job->deadline_ns));
	/* Those that fio takes only with the fenced ones, and one that waits to be sent. */
	for (unsigned i = 0; i < flight->queue.done_count; i++)
		flight->queue.done[i]->fenced_ns += span_ns;
	for (struct io *io = flight->ios; io < flight->ios + flight->queue.depth; io++)
		if (!io->is_outstanding && io->wait.due_ns)
			io->wait.due_ns += span_ns;
}

void fencing_follow(struct job *job, uint64_t now_ns, bool is_full)
{
	const struct queue *queue = &job->flight.queue;
	bool was_alone = job->is_behind_fence;

	job->is_behind_fence = queue->fenced_count && queue->fenced_count + queue->done_count ==
							      flight_outstanding(&job->flight);
	if (now_ns <= job->progress_ns || (!was_alone && !job->is_behind_fence))
		return;
	if (!was_alone)
		stall_merge(&job->recorder.current->stall,
			    (struct stall){now_ns - job->progress_ns, now_ns});
	else if (is_full && job->is_behind_fence)
		stand_still(job, job->progress_ns, now_ns);
	job->progress_ns = now_ns;
}

uint64_t fencing_excuse(struct io *io)
{
	uint64_t fenced_ns = io->request.fenced_ns;

	io->request.fenced_ns = 0;
	io->trip.sent_ns += fenced_ns;
	if (io->wait.due_ns)
		io->wait.due_ns += fenced_ns;
	return fenced_ns;
}

void fencing_outlast(const struct job *job)
{
	const struct queue *queue = &job->flight.queue;

	if (!queue->unanswered_writes || !fence_stands(job) || job->outcome.error ||
	    job->outcome.was_interrupted)
		return;
	say_note("waiting until the writes that got no answer can no longer land (nvmf_fence)");
	while (fence_stands(job) && !*queue->stop)
		sleep_ns(10 * MILLISECOND);
}
