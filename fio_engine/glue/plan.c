#include "glue/plan.h"

#include "backend/bdev_config.h"
#include "base/text.h"
#include "glue/check.h"
#include "glue/data.h"
#include "glue/interrupt.h"
#include "glue/options.h"
#include "glue/outputs.h"
#include "glue/parts.h"
#include "glue/refusals.h"
#include "glue/steer.h"
#include "glue/targets.h"
#include "glue/workload.h"
#include "job/listing.h"
#include "job/message.h"
#include "job/patterns.h"
#include "job/results.h"
#include "job/volumes.h"

#define DEFAULT_IO_TIMEOUT_NS (30 * SECOND)
#define MAX_BUFFER_BYTES (UINT64_C(1) << 40)
#define NOTABLE_BUFFER_BYTES 250e6

/* A process has one. Addresses point into its configuration. */
static struct nvme_env env = {.hugepages = -1, .zero_copy = -1, .shm_id = -1};

static void enlist(struct plan *plan, struct thread_data *td)
{
	struct worker *worker = &plan->workers[plan->count];
	struct job *job = &plan->jobs[plan->count];
	bool is_in_group = plan->count++ && worker[-1].td->groupid == td->groupid;

	/* A section's clones follow it. */
	plan->section_count += !td->subjob_number;
	job->name = td->o.name;
	job->section = &plan->sections[plan->section_count - 1];
	job->rank = job->section->job_count++;
	job->leader = is_in_group ? job[-1].leader : job;
	job->reporting.reports_with_previous = is_in_group && td->o.group_reporting;
	job->flight.queue.stop = &interrupted;
	worker->td = td;
	worker->job = job;
	steer_attach(worker);
	options_hide_keys(td);
}

static int gather(struct plan *plan, const struct ioengine_ops *ops, struct cause *cause)
{
	*plan = (struct plan){.workers = calloc(thread_number, sizeof(*plan->workers)),
			      .jobs = calloc(thread_number, sizeof(*plan->jobs)),
			      .sections = calloc(thread_number, sizeof(*plan->sections))};
	if (!plan->workers || !plan->jobs || !plan->sections)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (unsigned i = 0; i < thread_number; i++)
		if (tnumber_to_td(i)->io_ops == ops)
			enlist(plan, tnumber_to_td(i));
	return 0;
}

static int read_spread(const struct worker *worker, struct cause *cause)
{
	static const char *const words[] = {"even", "independent", NULL};
	const struct engine_options *options = worker->td->eo;
	int choice = 0;

	if (option_choice(&choice, "stream_spread", options->spread, words, cause))
		return -EINVAL;
	if (choice && !options->workload)
		return cause_set(
			cause, -EINVAL,
			"stream_spread=independent: without a mix, fio chooses the target; "
			"write the load as in stream_mix=4k:randread:100");
	worker->job->flight.spreads_by_load = choice;
	return 0;
}

static int read_options(struct worker *worker, struct cause *cause)
{
	const struct engine_options *options = worker->td->eo;
	struct job *job = worker->job;

	job->flight.queue.timeout_ns = DEFAULT_IO_TIMEOUT_NS;
	if (option_duration(&job->flight.queue.timeout_ns, "nvmf_io_timeout", options->io_timeout,
			    false, cause))
		return -EINVAL;
	if (read_spread(worker, cause) || outputs_read(worker, cause) ||
	    check_read_options(worker, cause))
		return -EINVAL;
	if (job->rank)
		return 0;

	int error = options_to_env(options, &env, cause) ?: workload_load(worker, cause);

	return error ?: data_read_options(worker, cause);
}

void plan_queue(const struct worker *worker)
{
	struct thread_data *td = worker->td;
	const struct engine_options *options = td->eo;
	const struct section *section = worker->job->section;
	struct flight *flight = &worker->job->flight;
	struct queue *queue = &flight->queue;

	queue->depth = td->o.iodepth;
	queue->mix = section->mix;
	queue->reads = td_read(td);
	queue->may_drop_reads = td_read(td) && td->o.verify == VERIFY_NONE && !options->copy_reads;
	queue->writes = td_write(td);
	queue->trims = td_trim(td);
	queue->largest_io = max(td->o.max_bs[DDIR_READ], td->o.max_bs[DDIR_WRITE]);
	/* Only read_iolog, zones and a gap in rw= can misalign one: the rest is checked here. */
	flight->checks_alignment =
		section->kind == WORKLOAD_PLAIN && (!flight->backend->has_files || flight->checker);
}

/* A job that outgrows the host's memory would be killed, or have others killed, without a word. */
static int check_buffers(const struct worker *worker, uint64_t bytes, struct cause *cause)
{
	const struct job *job = worker->job;
	const struct queue *queue = &job->flight.queue;
	double all_bytes = (double)bytes * job->section->job_count;
	double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);

	if (bytes > MAX_BUFFER_BYTES)
		return cause_set(cause, -ENOMEM, "the depth times the largest I/O is over 1 TiB");
	if (!queue->reads && !queue->writes)
		return 0;
	if (all_bytes > host_bytes)
		return cause_set(
			cause, -ENOMEM,
			"numjobs times the depth times the largest I/O is %.0f MB, and this "
			"host has %.0f MB of memory; lower one of them",
			all_bytes / 1e6, host_bytes / 1e6);
	if (all_bytes >= NOTABLE_BUFFER_BYTES && !job->rank)
		say_note("job %s needs %.0f MB of buffers, which may take some seconds to get",
			 job->name, all_bytes / 1e6);
	return 0;
}

static int find_targets(struct worker *worker, struct cause *cause)
{
	const struct flight *flight = &worker->job->flight;
	int error = targets_parse(worker, env.config, cause);

	if (error)
		return error;
	steer_job(worker);
	plan_queue(worker);

	uint64_t buffer_bytes = flight->queue.depth * flight->queue.largest_io +
				large_buffers_bytes(&flight->large);

	if (flight->checker)
		buffer_bytes += checker_buffer_bytes(&flight->queue);
	if (check_buffers(worker, buffer_bytes, cause))
		return -ENOMEM;
	if (flight->backend->needs_spdk)
		nvme_env_count(&env, &flight->queue, buffer_bytes);
	return refuse_options(worker, cause) ?: workload_check_pace(worker, cause);
}

static int open_targets(struct worker *worker, struct cause *cause)
{
	const struct engine_options *options = worker->td->eo;
	char *listed = options->listed ? pieces_join(options->listed) : NULL;
	int error = options->listed && !listed ? cause_set(cause, -ENOMEM, "out of memory")
					       : patterns_open(worker->job, listed, cause);

	free(listed);
	return error;
}

static int join_targets(struct worker *worker, struct cause *cause)
{
	int error = volumes_join(worker->job, cause);

	if (!error)
		steer_files(worker);
	return error;
}

static int fit_streams(struct worker *worker, struct cause *cause)
{
	int error = worker->job->rank ? 0 : workload_fit(worker, cause);

	if (error)
		return error;
	steer_job(worker);
	plan_queue(worker);
	return worker->job->section->kind == WORKLOAD_PLAIN ? refuse_block_sizes(worker, cause) : 0;
}

static int name_job(const struct plan *plan, unsigned index, int error, struct cause *cause)
{
	if (error && plan->section_count > 1)
		cause_prepend(cause, "job %s: ", excerpt(plan->jobs[index].name).text);
	return error;
}

static int for_all(struct plan *plan, int (*action)(struct worker *, struct cause *),
		   struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < plan->count && !error; i++)
		error = name_job(plan, i, action(&plan->workers[i], cause), cause);
	return error;
}

static void say_how_spdk_runs(void)
{
	bool has_hugepages = strcmp(nvme_env_memory(), "hugepages") == 0;

	say_note("SPDK %s, on %s", nvme_env_version(),
		 has_hugepages ? "hugepages" : "ordinary memory");
	if (env.config && bdev_config_unused(env.config)[0])
		say_note_on_input("the engine has no bdev layer, so these in %s have no effect: %s",
				  env.config_path, bdev_config_unused(env.config));
}

/* It always fails, as fio has no other way to leave out every job. */
static int list_targets(const struct plan *plan, const char *text, struct cause *cause)
{
	static const char *const words[] = {[LISTING_TAKEN] = "taken",
					    [LISTING_ALL] = "all",
					    [LISTING_CONTENTS] = "contents",
					    NULL};
	int listing = LISTING_TAKEN;

	if (option_choice(&listing, "nvmf_list", text, words, cause) ||
	    listing_say(plan->jobs, plan->count, listing, cause))
		return -EINVAL;
	return cause_set(cause, -ECANCELED, "nvmf_list is set, so no job runs");
}

int plan_make(struct plan *plan, const struct ioengine_ops *ops, struct cause *cause)
{
	int error = gather(plan, ops, cause);

	error = error ?: for_all(plan, outputs_open_messages, cause);
	error = error ?: for_all(plan, read_options, cause);
	error = error ?: results_check_groups(plan->jobs, plan->count, cause);
	if (!error && env.config_path)
		error = bdev_config_load(&env.config, env.config_path, cause);
	error = error ?: for_all(plan, find_targets, cause);
	plan->error_kind = error ? ERROR_KIND_INPUT : ERROR_KIND_TARGET;
	if (!error && env.command_bytes)
		error = nvme_env_start(&env, cause);
	for (unsigned i = 0; i < plan->count && !error; i++) {
		const struct engine_options *options = plan->workers[i].td->eo;

		error = options->list ? list_targets(plan, options->list, cause) : 0;
	}
	error = error ?: for_all(plan, open_targets, cause);
	error = error ?: for_all(plan, join_targets, cause);
	plan->error_kind = error ? plan->error_kind : ERROR_KIND_INPUT;
	error = error ?: for_all(plan, fit_streams, cause);
	error = error ?: results_plan(plan->jobs, plan->count, cause);
	for (unsigned i = 0; error && i < plan->count; i++)
		volumes_close(&plan->jobs[i]);
	if (!error && env.command_bytes)
		say_how_spdk_runs();
	return error;
}

int plan_sources(struct plan *plan, struct cause *cause)
{
	int error = parts_place(plan->workers, plan->count, cause);

	for (unsigned i = 0; i < plan->count && !error; i++) {
		const struct worker *worker = &plan->workers[i];

		/* fio has refused this one itself. */
		if (worker->td->runstate == TD_REAPED)
			continue;
		if (worker->job->section->kind == WORKLOAD_PLAIN)
			error = refuse_offsets(worker, cause);
		error = error ?: workload_place(worker, plan->workers, plan->count, cause);
		error = error ?: check_place(worker, plan->workers, plan->count, cause);
		if (!name_job(plan, i, error, cause))
			worker->job->group->is_paced |= worker->job->source->is_paced;
	}
	return error;
}
