#include "glue/run.h"

#include "glue/check.h"
#include "glue/choose.h"
#include "glue/client.h"
#include "glue/fault.h"
#include "glue/gate.h"
#include "glue/interrupt.h"
#include "glue/io.h"
#include "glue/options.h"
#include "glue/plan.h"
#include "glue/steer.h"
#include "job/fencing.h"
#include "glue/verify.h"
#include "job/message.h"
#include "job/results.h"
#include "job/volumes.h"

static struct plan plan;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Something that is done once for all jobs. */
struct once {
	bool is_done;
	int error;
};

static struct once planning, placing;

/* fio's status is its number of failed jobs, of which a process keeps 8 bits. */
static void keep_failure(int status, void *unused)
{
	(void)unused;
	if (!status || status % 256)
		return;
	fflush(NULL);
	_exit(EXIT_FAILURE);
}

int run_setup_job(struct thread_data *td)
{
	struct cause cause = {""};

	if (!planning.is_done) {
		planning.is_done = true;
		client_adopt_thread();
		interrupt_watch();
		planning.error = plan_make(&plan, td->io_ops, &cause);
		if (!planning.error)
			gate_pass(GATE_PLANNED, &interrupted);
		/* After SPDK has started, so that it runs before any handler that ends the process.
		 */
		on_exit(keep_failure, NULL);
		if (planning.error) {
			say_error(plan.error_kind, planning.error, "%s", cause.text);
			steer_error(td, EINVAL);
		}
	}
	if (!planning.error)
		steer_file_sizes(td->io_ops_data);
	return planning.error != 0;
}

static int place_streams(void)
{
	struct cause cause = {""};

	pthread_mutex_lock(&lock);
	if (!placing.is_done) {
		placing.is_done = true;
		placing.error = plan_sources(&plan, &cause);
		if (placing.error)
			say_error(ERROR_KIND_INPUT, placing.error, "%s", cause.text);
	}
	pthread_mutex_unlock(&lock);
	return placing.error;
}

static bool is_launched(const struct worker *worker)
{
	return worker->td->runstate != TD_NOT_CREATED && worker->td->runstate != TD_REAPED;
}

/*
 * Jobs that fio starts together begin their I/O together, however long each takes to connect.
 * False if one of the same group could not: the rest would measure a lighter load than was asked.
 */
static bool meet_peers(const struct worker *worker)
{
	bool all_started = true;

	for (const struct worker *peer = plan.workers; peer < plan.workers + plan.count; peer++) {
		while (is_launched(peer) && peer->state == WORKER_PLANNED && !worker->td->terminate)
			sleep_ns(200 * MICROSECOND);
		all_started &= !peer->failed_to_start || peer->job->leader != worker->job->leader;
	}
	return all_started;
}

static int jobs_on_cores_of(const struct worker *worker)
{
	int jobs = 0;

	for (const struct worker *peer = plan.workers; peer < plan.workers + plan.count; peer++) {
		cpu_set_t both;

		if (peer->state != WORKER_READY)
			continue;
		CPU_AND(&both, &peer->cores, &worker->cores);
		jobs += CPU_COUNT(&both) > 0;
	}
	return jobs;
}

static void print_queue_ids(const struct worker *worker)
{
	const struct backend *backend = worker->job->flight.backend;
	const struct queue *queue = &worker->job->flight.queue;

	for (unsigned i = 0; backend->queue_id && i < queue->volume_count; i++)
		for (unsigned k = 0; k < queue->volumes[i].address.link.queue_pairs; k++)
			say_note("job %s (%d) has queue %u of %s", worker->job->name,
				 worker->td->thread_number, backend->queue_id(queue, i, k),
				 queue->volumes[i].name);
}

int run_start_job(struct thread_data *td)
{
	struct worker *worker = td->io_ops_data;
	const struct engine_options *options = td->eo;
	struct cause cause = {""};

	client_adopt_thread();
	if (place_streams()) {
		steer_error(td, EINVAL);
		return 1;
	}
	plan_queue(worker);
	choose_start(worker);
	verify_start(worker);

	/* fio goes on without its buffers. */
	int error = worker->failed_to_start ? -td->error : io_start(worker, &cause) ?: job_start(worker->job, &cause);

	worker->failed_to_start = error;
	if (error)
		fault_end_job(worker, ERROR_KIND_TARGET, -error, cause.text);
	else if (options->stock.print_queue_ids)
		print_queue_ids(worker);
	sched_getaffinity(0, sizeof(worker->cores), &worker->cores);
	worker->state = WORKER_READY;
	worker->has_started = !error && meet_peers(worker);
	if (worker->has_started)
		gate_pass(GATE_CONNECTED, &interrupted);
	if (!worker->has_started)
		steer_error(td, ECANCELED);
	else
		io_share_cores(worker, jobs_on_cores_of(worker), CPU_COUNT(&worker->cores));
	return !worker->has_started;
}

/* fio's, so that both give the same IOPS. It adds the time spent verifying to that of reads. */
static double runtime_s(const struct thread_data *td)
{
	const uint64_t *ms = td->ts.runtime;

	if (td->o.verify != VERIFY_NONE && ms[DDIR_WRITE])
		return (double)ms[DDIR_WRITE] / 1000;
	return (double)(max(max(ms[DDIR_READ], ms[DDIR_WRITE]), ms[DDIR_TRIM])
				?: td->ts.total_run_time) /
	       1000;
}

static void sum_up(struct worker *worker)
{
	struct thread_data *td = worker->td;
	struct outcome *outcome = &worker->job->outcome;

	if (worker->has_started && !worker->job->start_ns) {
		steer_forget(td);
		if (!td->error && !outcome->was_interrupted)
			say_warning(
				"job %s ended within its ramp_time, so nothing was measured; set "
				"time_based and runtime, or shorten the ramp",
				worker->job->name);
	}
	/* One of fio's own, such as a failed verify. It goes behind ours. */
	if (td->error && !outcome->error && worker->has_started) {
		outcome->error = td->verror;
		outcome->error_order = UINT_MAX;
	}
}

/* Once no job runs. */
static int publish(void)
{
	for (const struct worker *peer = plan.workers; peer < plan.workers + plan.count; peer++) {
		if (is_launched(peer) && peer->state != WORKER_DONE)
			return 0;
		peer->job->outcome.is_to_come =
			peer->td->runstate == TD_NOT_CREATED && !peer->td->terminate;
	}
	return results_publish(fio_version_string);
}

/* A job that has a size, and has done it, leaves nothing unsent. */
static bool is_cut(const struct worker *worker)
{
	struct thread_data *td = worker->td;

	if (worker->chooser.has_ended)
		return worker->job->section->kind == WORKLOAD_TIMELINE;
	return td->error || worker->job->outcome.was_interrupted ||
	       (td->terminate && (td->o.time_based || fio_runtime_is_over(td)));
}

/* A job that had no core when its time ran out has not seen the clock since. */
static uint64_t end_of_io(const struct worker *worker, uint64_t last_ns)
{
	const struct thread_data *td = worker->td;
	bool is_over = td->o.timeout && td->ts.total_run_time >= td->o.timeout / 1000;
	uint64_t least_ns =
		is_over ? worker->job->deadline_ns : worker->job->start_ns + MICROSECOND;

	return max(last_ns, least_ns);
}

void run_end_job(struct thread_data *td)
{
	struct worker *worker = td->io_ops_data;

	if (!worker || planning.error)
		return;

	client_adopt_thread();
	worker->job->outcome.was_interrupted = fault_is_interrupted(worker);
	worker->job->outcome.has_run = worker->has_started;

	uint64_t last_ns = worker->clock.now_ns;

	if (worker->has_started) {
		io_follow_thinktime(worker);
		io_follow_epoch(worker);
	}
	worker->job->outcome.seconds[LENGTH_BY_FIO] = runtime_s(td);
	if (worker->job->source && worker->job->source->ops->reach)
		worker->job->flight.sampler.coverage.reach =
			worker->job->source->ops->reach(worker->job->source);
	job_end(worker->job, end_of_io(worker, last_ns), is_cut(worker));
	verify_end(worker);
	check_read_back(worker, plan.workers, plan.count);
	job_stop(worker->job);
	io_stop(worker);
	volumes_close(worker->job);
	pthread_mutex_lock(&lock);
	sum_up(worker);
	worker->state = WORKER_DONE;

	int error = results_add(worker->job);

	if (publish() || error)
		steer_error(td, EIO);
	check_conclude(worker, plan.workers, plan.count);
	client_flush();
	pthread_mutex_unlock(&lock);
	fencing_outlast(worker->job);
}
