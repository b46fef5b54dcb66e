/*
 * Queued I/Os are kept until fio asks for completions, which it does as soon as its queue is
 * full. So those that replace a batch of completions leave together, and at depth 1 at once.
 */
#include "glue/io.h"

#include <sched.h>
#include <sys/prctl.h>

#include "glue/client.h"
#include "glue/fault.h"
#include "glue/steer.h"
#include "glue/verify.h"
#include "job/fencing.h"

#define LONGEST_NAP_NS (10 * MILLISECOND)
#define SHORTEST_NAP_NS (100 * MICROSECOND)
/* Other threads on this core, the target's among them, get it when no answer comes for so long. */
#define YIELD_AFTER_NS (100 * MICROSECOND)
/* Refilling this much takes long enough that the first I/O should not wait for the last. */
#define FULL_BATCH_BYTES (256 << 10)

static void set_clock(struct worker_clock *clock)
{
	uint64_t before_ns = clock_ns();
	struct timespec fios;

	fio_gettime(&fios, NULL);

	uint64_t span_ns = clock_ns() - before_ns;

	/* A thread that lost its core in between would set it wrong. */
	if (span_ns < MICROSECOND || !clock->skew_ns)
		clock->skew_ns = before_ns + span_ns / 2 - timespec_ns(&fios);
}

int io_start(struct worker *worker, struct cause *cause)
{
	struct thread_options *o = &worker->td->o;

	steer_ramp_time(worker);
	worker->ramp_end_ns = NEVER;
	worker->io_path.batch = o->iodepth_batch;
	worker->io_path.yield_after_ns = YIELD_AFTER_NS;
	worker->io_path.events = calloc(o->iodepth, sizeof(struct io *));
	set_clock(&worker->clock);
	/* The kernel would add 50 us to each nap. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	return worker->io_path.events ? 0 : cause_set(cause, -ENOMEM, "out of memory");
}

void io_share_cores(struct worker *worker, int jobs, int cores)
{
	worker->io_path.has_neighbours = jobs > 1;
	if (jobs > cores)
		worker->io_path.yield_after_ns = 0;
}

void io_stop(struct worker *worker)
{
	free(worker->io_path.events);
}

void io_begin(struct worker *worker)
{
	struct thread_data *td = worker->td;

	bool is_first = !timespec_ns(&worker->epoch);

	worker->epoch = td->epoch;
	set_clock(&worker->clock);
	job_begin(worker->job, worker_now(worker), in_ramp_time(td), td->o.timeout * MICROSECOND);
	worker->ramp_end_ns = NEVER;
	if (in_ramp_time(td) && td->o.ramp_time)
		worker->ramp_end_ns = worker->clock.now_ns + td->o.ramp_time * MICROSECOND;
	if (td->runstate < TD_FINISHING && !is_first)
		steer_recount(td);
}

void io_follow_thinktime(struct worker *worker)
{
	uint64_t before_ns = worker->clock.now_ns;

	if (worker->think_blocks == (uint64_t)worker->td->last_thinktime_blocks)
		return;
	worker->think_blocks = worker->td->last_thinktime_blocks;
	job_pause(worker->job, before_ns, worker_now(worker));
}

/* An I/O that fio chose. */
static void adopt(const struct job *job, struct io *io, struct io_u *io_u)
{
	struct request *request = &io->request;

	request->volume = volume_of_file(io_u->file);
	request->fua = false;
	if (ddir_rw(io_u->ddir)) {
		request->op = (enum request_op)io_u->ddir;
		request->offset = io_u->offset;
		request->length = io_u->xfer_buflen;
		io->stream = io_u->flags & IO_U_F_VER_LIST ? job->recorder.streams + TALLY_VERIFY
							   : (unsigned)io_u->ddir;
	} else {
		request->op = io_u->ddir == DDIR_DATASYNC ? REQUEST_FLUSH_DATA : REQUEST_FLUSH;
		request->offset = request->length = 0;
		io->stream = job->recorder.streams + TALLY_FLUSH;
		fio_gettime(&io_u->start_time, NULL); /* fio does not for end_fsync */
	}
}

enum fio_q_status io_queue(struct thread_data *td, struct io_u *io_u)
{
	struct worker *worker = td->io_ops_data;
	struct flight *flight = &worker->job->flight;
	struct io *io = &flight->ios[io_u->index];
	struct request *request = &io->request;

	if (!io->is_chosen)
		adopt(worker->job, io, io_u);
	request->buffer = io_u->xfer_buf;
	request->unwanted =
		request->op == REQUEST_READ && td->o.verify == VERIFY_NONE && !flight->checker;
	if (fio_unlikely(td->o.verify != VERIFY_NONE) && request->op == REQUEST_WRITE)
		verify_send_write(worker, io_u);
	flight_add(flight, io);
	if ((td->o.refill_buffers || td->o.verify != VERIFY_NONE) && request->op == REQUEST_WRITE &&
	    (worker->io_path.refilled_bytes += request->length) >= FULL_BATCH_BYTES)
		steer_batch(td, 1);
	return FIO_Q_QUEUED;
}

int io_commit(struct thread_data *td)
{
	struct worker *worker = td->io_ops_data;
	struct flight *flight = &worker->job->flight;

	if (!flight->unsent_count)
		return 0;

	bool is_full = worker->io_path.is_full || flight_outstanding(flight) == flight->queue.depth;
	unsigned count = job_send(worker->job, worker_now(worker), is_full);

	/* fio's statistics, while the target is at work. */
	for (unsigned i = 0; i < count; i++) {
		struct io_u *io_u = io_u_of(worker, flight->unsent[i]);

		io_u->issue_time = worker->clock.fios;
		if (ddir_rw(io_u->ddir))
			io_u_queued(td, io_u);
	}
	io_u_mark_submit(td, count);
	steer_last_issue(td, &worker->clock.fios);
	steer_batch(td, worker->io_path.batch);
	worker->io_path.refilled_bytes = 0;
	return 0;
}

static void watch(struct worker *worker)
{
	struct thread_data *td = worker->td;

	flight_watch(&worker->job->flight, worker->clock.now_ns, fault_is_interrupted(worker),
		     !td->terminate && !fio_runtime_is_over(td));
	set_clock(&worker->clock);
	client_flush();
}

static uint64_t watched_now(struct worker *worker)
{
	uint64_t now_ns = worker_now(worker);

	if (fio_unlikely(now_ns - worker->job->flight.watched_ns >= WATCH_PERIOD_NS))
		watch(worker);
	if (fio_unlikely(now_ns >= worker->ramp_end_ns)) {
		steer_end_ramp(worker->td);
		io_follow_epoch(worker);
	}
	return worker->clock.now_ns;
}

/* A paced job has to know for how long the target keeps it waiting, so it never naps here. */
static void poll_until(struct worker *worker, unsigned least)
{
	struct job *job = worker->job;
	struct flight *flight = &job->flight;
	uint64_t since_ns = 0;

	while (flight->queue.done_count < least) {
		uint64_t now_ns = watched_now(worker);

		job_follow(job, now_ns);
		if (fencing_poll(job, now_ns, job->is_paced ? 0 : LONGEST_NAP_NS, true) >= least)
			break;
		since_ns = since_ns ?: now_ns;
		if (now_ns - since_ns >= worker->io_path.yield_after_ns)
			sched_yield();
	}
}

/* fio's `lat`, as of the last poll. */
static uint64_t latency_of(const struct worker *worker, const struct io_u *io_u)
{
	uint64_t start_ns = timespec_ns(&io_u->start_time);
	uint64_t end_ns = timespec_ns(&worker->io_path.reaped);

	return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* Successes become events. Returns their number. */
static unsigned take_done(struct worker *worker, unsigned most)
{
	struct job *job = worker->job;
	struct io **ios = worker->io_path.events;
	unsigned taken = job_take(job, worker->clock.now_ns, ios, most), events = 0;

	for (unsigned i = 0; i < taken; i++) {
		struct io *io = ios[i];

		if (fio_unlikely(io->request.fenced_ns))
			steer_postpone(io_u_of(worker, io), fencing_excuse(io));
		if (fio_unlikely(io->request.is_withdrawn)) {
			steer_drop(worker->td, io_u_of(worker, io), 0);
		} else if (fio_unlikely(io->request.error)) {
			io_follow_epoch(worker);
			job_count(job, io, false, 0);
			fault_retire(worker, io);
		} else {
			recorder_prefetch(&job->recorder, io->stream,
					  latency_of(worker, io_u_of(worker, io)));
			ios[events++] = io;
		}
	}
	return events;
}

/* At its end a job asks for all its I/Os at once, which would give each the time of the last. */
static void reap_one_by_one(struct thread_data *td, const struct flight *flight)
{
	while (flight_outstanding(flight) && io_u_queued_complete(td, 1) >= 0)
		continue;
}

int io_reap(struct thread_data *td, unsigned least, unsigned most, const struct timespec *limit)
{
	struct worker *worker = td->io_ops_data;
	struct flight *flight = &worker->job->flight;

	(void)limit; /* fio gives one only with a `least` of 0, and it is 0 */
	if (fio_unlikely(least > max(td->o.iodepth_batch_complete_min, 1U)))
		reap_one_by_one(td, flight);
	if (!least && !flight->unsent_count && !flight->queue.done_count)
		fencing_poll(worker->job, worker->clock.now_ns, worker->io_path.max_wait_ns,
			     worker->io_path.is_full);
	td_io_commit(td);
	poll_until(worker, min(least, flight_outstanding(flight)));
	watched_now(worker);
	worker->io_path.reaped = worker->clock.fios;
	return (int)take_done(worker, most);
}

struct io_u *io_event(struct thread_data *td, int index)
{
	struct worker *worker = td->io_ops_data;
	struct io *io = worker->io_path.events[index];
	struct io_u *io_u = io_u_of(worker, io);

	io_follow_epoch(worker);
	job_count(worker->job, io, !td->o.disable_lat, latency_of(worker, io_u));
	if (fio_unlikely(td->o.verify != VERIFY_NONE) && io_u->ddir == DDIR_READ)
		verify_take_read(worker, io_u);
	return io_u;
}

bool io_wait(struct worker *worker, uint64_t until_ns, bool is_full)
{
	struct thread_data *td = worker->td;
	struct job *job = worker->job;
	struct io_path *io_path = &worker->io_path;
	uint64_t now_ns = watched_now(worker);
	uint64_t left_ns =
		min(ns_between(now_ns, min(until_ns, worker->ramp_end_ns)), LONGEST_NAP_NS);
	/* Waking takes a while. */
	uint64_t nap_ns = left_ns > 2 * SHORTEST_NAP_NS ? left_ns - SHORTEST_NAP_NS : 0;

	if (flight_outstanding(&job->flight)) {
		io_path->max_wait_ns = is_full && job->is_paced ? 0 : nap_ns;
		io_path->is_full = is_full;

		bool is_in_vain = !io_u_queued_complete(td, 0);

		io_path->max_wait_ns = 0;
		io_path->is_full = false;
		if (is_in_vain && now_ns >= job->progress_ns + io_path->yield_after_ns)
			sched_yield();
	} else if (nap_ns) {
		sleep_ns(nap_ns);
	} else if (io_path->has_neighbours) {
		/* Not otherwise: any other thread would keep the core for milliseconds. */
		sched_yield();
	}
	steer_housekeeping(td);
	io_follow_epoch(worker);
	return !td->terminate && !td->error;
}
