#include "job/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/nvme/env.h"
#include "base/clock.h"
#include "job/paths.h"
#include "job/replaying.h"
#include "job/runtime.h"
#include "job/writer.h"
#include "record/report.h"

static struct report_group *report_groups, *report_groups_end;
static struct percentiles columns; /* of all groups */

static bool joins(const struct job *job, const struct job *before)
{
	enum workload_kind kind = job->section->kind;

	return job->reporting.reports_with_previous ||
	       (job->section == before->section &&
		(kind == WORKLOAD_TIMELINE || kind == WORKLOAD_REPLAY));
}

static bool is_same_timeline(const struct timeline *a, const struct timeline *b)
{
	if (a->count != b->count || a->mix.count != b->mix.count)
		return false;
	for (unsigned i = 0; i < a->mix.count; i++)
		if (strcmp(a->mix.streams[i].name, b->mix.streams[i].name) != 0)
			return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->steps[i].length_ns != b->steps[i].length_ns ||
		    a->steps[i].qd != b->steps[i].qd || a->steps[i].iops != b->steps[i].iops)
			return false;
	for (size_t i = 0; i < a->count * a->mix.count; i++)
		if (a->shares[i] != b->shares[i])
			return false;
	return true;
}

int results_check_groups(const struct job *jobs, unsigned count, struct cause *cause)
{
	for (const struct job *job = jobs + 1; job < jobs + count; job++) {
		const struct job *before = job - 1;

		if (job->section != before->section && joins(job, before) &&
		    !is_same_timeline(&job->section->timeline, &before->section->timeline))
			return cause_set(
				cause, -EINVAL,
				"jobs %s and %s are reported together, but do not play the "
				"same timeline; set new_group in the second",
				before->name, job->name);
	}
	return 0;
}

static int add_member(struct group *group, struct job *job)
{
	const struct section *section = job->section;
	const struct mix *mix = section->mix;
	bool is_plain = section->kind == WORKLOAD_PLAIN;

	job->group = group;
	for (unsigned i = 0; i < job->reporting.percentiles.count; i++)
		percentiles_add(&group->percentiles, job->reporting.percentiles.values[i]);
	if (job->reporting.has_no_figures)
		return 0;
	group->latency_off = group->latency_off ?: job->reporting.latency_off;
	if (section->kind == WORKLOAD_TIMELINE && !job->rank) {
		group->timeline = &section->timeline;
		group->sections++;
	}
	if (job->rank && job->membership.member) {
		job->membership.places = job[-1].membership.places;
		return 0;
	}
	job->membership.places = calloc(mix->count, sizeof(unsigned));
	for (unsigned i = 0; job->membership.places && i < mix->count; i++) {
		int place = group_place_stream(group, &mix->streams[i],
					       !is_plain || mix->streams[i].share);

		if (place < 0)
			return place;
		job->membership.places[i] = place;
	}
	return job->membership.places ? 0 : -ENOMEM;
}

static int form_group(struct report_group *report_group, double unix_offset_s)
{
	struct group *group = &report_group->group;
	int error = 0;

	group->name = report_group->first->name;
	group->index = report_group - report_groups;
	group->keeps_queue_full = true;
	group->percentiles = usual_percentiles;
	group->coverage.reach = REACH_NONE;
	group->unix_offset_s = unix_offset_s;
	for (struct job *job = report_group->first; job < report_group->end && !error; job++)
		error = add_member(group, job);
	for (unsigned i = 0; i < group->percentiles.count; i++)
		percentiles_add(&columns, group->percentiles.values[i]);
	group->run.counters = counters_new(group->stream_count);
	return error ?: group->run.counters ? 0 : -ENOMEM;
}

static void join_series(struct job *job, struct series **membership,
			struct span_writer *span_writer)
{
	if (span_writer && job->reporting.has_no_figures)
		series_leave(&span_writer->series, job->membership.member, 0, 0);
	else if (span_writer)
		*membership = &span_writer->series;
}

int results_plan(struct job *jobs, unsigned count, struct cause *cause)
{
	struct timespec wall;

	report_groups = report_groups_end = calloc(count, sizeof(*report_groups));
	for (struct job *job = jobs; report_groups && job < jobs + count; job++) {
		if (job == jobs || !joins(job, job - 1))
			(report_groups_end++)->first = job;
		report_groups_end[-1].end = job + 1;
		job->membership.member = job - report_groups_end[-1].first;
	}
	clock_gettime(CLOCK_REALTIME, &wall);

	double unix_offset_s = ns_seconds(timespec_ns(&wall)) - ns_seconds(clock_ns());
	int error = report_groups ? 0 : -ENOMEM;

	for (struct report_group *report_group = report_groups;
	     !error && report_group < report_groups_end; report_group++)
		error = form_group(report_group, unix_offset_s);
	if (error)
		return cause_set(cause, error, "out of memory");
	error = writer_start(report_groups, report_groups_end - report_groups, &columns, cause);
	for (struct job *job = jobs; job < jobs + count && !error; job++) {
		join_series(job, &job->membership.steps, job->group->steps);
		join_series(job, &job->membership.intervals, job->group->intervals);
	}
	return error;
}

static void add_streams(struct group *group, const struct job *job)
{
	const struct section *section = job->section;
	const struct mix *mix = section->mix;
	const struct tally *tallies = job->recorder.whole->tallies;
	double ios = 0;

	for (unsigned i = 0; i < mix->count; i++)
		ios += (double)tallies[i].ios;
	/* A timeline's are added step by step. */
	for (unsigned i = 0; i < mix->count && section->kind != WORKLOAD_TIMELINE; i++)
		group->streams[job->membership.places[i]].asked_ios +=
			section->kind == WORKLOAD_PLAIN ? NAN : mix->streams[i].share * ios;
	counters_merge(group->run.counters, job->recorder.whole, mix->count,
		       job->membership.places);
	counters_sum(group->run.counters, &group->run.total);
	tally_merge(&group->verify, &tallies[mix->count + TALLY_VERIFY]);
	tally_merge(&group->flushes, &tallies[mix->count + TALLY_FLUSH]);
}

static int add_volumes(struct group *group, const struct job *job)
{
	const struct queue *queue = &job->flight.queue;
	int error = 0;

	for (unsigned i = 0; i < queue->volume_count; i++) {
		const struct volume *volume = &queue->volumes[i];
		struct tally *tally =
			group_volume(group, volume->name, volume->block_size, volume->capacity);

		if (!tally)
			return -ENOMEM;
		recorder_merge_volume(&job->recorder, i, tally);
	}
	for (unsigned i = 0; i < queue->outage_count && !error; i++) {
		const struct outage *outage = &queue->outages[i];
		uint64_t start_ns =
			outage->start_ns > job->start_ns ? outage->start_ns : job->start_ns;

		if (job->start_ns && outage->end_ns > start_ns)
			error = group_add_outage(
				group,
				(struct outage_result){queue->volumes[outage->volume].name,
						       ns_seconds(start_ns - job->start_ns),
						       ns_seconds(outage->end_ns - start_ns)});
	}
	return error;
}

static void add_ratios(struct group *group, const struct section *section)
{
	const struct mix *mix = section->mix;
	struct ratios *all = &group->ratios, own = section->ratios;
	bool writes = false;

	for (unsigned i = 0; i < mix->count; i++)
		writes |= mix->streams[i].op == STREAM_WRITE && mix->streams[i].share;
	if (writes && !group->writes_data)
		*all = own;
	else if (writes)
		*all = (struct ratios){all->compress == own.compress ? own.compress : 0,
				       all->dedupe == own.dedupe ? own.dedupe : 0,
				       all->dedupe_unit == own.dedupe_unit ? own.dedupe_unit : 0};
	group->writes_data |= writes;
}

static int add_job(struct group *group, const struct job *job)
{
	const struct queue *queue = &job->flight.queue;
	unsigned depth = job_depth(job);

	group->jobs++;
	if (job->start_ns && (!group->start_ns || job->start_ns < group->start_ns))
		group->start_ns = job->start_ns;
	group->asked_ios +=
		(job->outcome.asked_iops ?: NAN) * job->outcome.seconds[LENGTH_OF_OFFER];
	group->period_s = fmax(group->period_s, job->outcome.period_s);
	group->ramp_backlog += job->outcome.ramp_backlog;
	group->connections += queue->connections;
	if (queue->volume_count > 1 && (!group->spread || job->flight.spreads_by_load))
		group->spread = job->flight.spreads_by_load ? "independent" : "even";
	if (job->section->kind == WORKLOAD_REPLAY && !group->replay.ios)
		group->replay = replaying_result(&job->section->replay);
	group->kernel_io = group->kernel_io ?: job->flight.backend->kernel_io;
	group->tcp = group->tcp.send ? group->tcp : queue->tcp;
	group->drops_reads |= queue->drops_reads;
	group->asked_qd += depth;
	group->wire_qd += depth < queue->wire_depth ? depth : queue->wire_depth;
	coverage_merge(&group->coverage, &job->flight.sampler.coverage);
	add_ratios(group, job->section);
	add_streams(group, job);
	return add_volumes(group, job) ?: paths_hand_in(&group->paths, job);
}

static int add_check(struct group *group, const struct job *job)
{
	const struct checker *checker = job->flight.checker;
	int error = 0;

	verify_results_merge(&group->verified, &job->verified);
	if (!checker)
		return 0;
	check_results_add(&group->check, &checker->counts, checker->read_back_ns);
	for (unsigned i = 0; i < job->flight.queue.volume_count && !error; i++) {
		const struct shared_ledger *shared = checker->ledgers[i];

		error = check_results_add_source(
			&group->check,
			(struct fault_source){&shared->ledger.known.faults, &checker->counts,
					      job->flight.queue.volumes[i].name, shared->paths});
	}
	return error;
}

int results_add(struct job *job)
{
	int error = job->outcome.has_run && !job->reporting.has_no_figures
			    ? add_job(job->group, job)
			    : 0;

	if (!error && job->outcome.has_run)
		error = add_check(job->group, job);
	recorder_free(&job->recorder);
	if (error)
		say_error(ERROR_KIND_OUTPUT, error, "out of memory for the results");
	return error;
}

static void add_outcome(struct group *group, const struct report_group *report_group)
{
	const struct outcome *first_to_fail = NULL;

	for (const struct job *job = report_group->first; job < report_group->end; job++) {
		const struct outcome *outcome = &job->outcome;

		if (outcome->error &&
		    (!first_to_fail || outcome->error_order < first_to_fail->error_order))
			first_to_fail = outcome;
		group->interrupted |= outcome->was_interrupted;
	}
	group->error = first_to_fail ? first_to_fail->error : NULL;
}

static bool has_ended(const struct report_group *report_group)
{
	for (const struct job *job = report_group->first; job < report_group->end; job++)
		if (job->outcome.is_to_come)
			return false;
	return true;
}

static void show_table(struct report_group *report_group)
{
	char *text = NULL;
	size_t length;

	if (!report_group->group.jobs || report_group->is_shown || !has_ended(report_group))
		return;
	report_group->is_shown = true;

	FILE *file = open_memstream(&text, &length);

	if (!file)
		return;
	report_write_table(&report_group->group, file);
	if (fclose(file) == 0)
		say_lines(text);
	free(text);
}

static int say_json(const struct report *report, struct cause *cause)
{
	FILE *file = say_open("report");
	int error = file ? report_write_json(report, file) : -ENOMEM;

	if (file)
		fclose(file);
	return error ? cause_set(cause, error, "cannot send the report: %s", strerror(-error)) : 0;
}

static bool wants_path(const struct job *first, const struct job *end, const char *path)
{
	for (const struct job *job = first; job < end; job++)
		if (job->reporting.report_path && strcmp(job->reporting.report_path, path) == 0)
			return true;
	return false;
}

/* A job with stats=0 has no figures, but what it checks counts. */
static bool has_news(const struct group *group)
{
	return group->jobs || group->error || group->check.is_on || group->verified.is_on;
}

static int write_report(const char *path, const char *fio, struct cause *cause)
{
	struct report report = {fio,
				nvme_env_version(),
				nvme_env_memory(),
				calloc(report_groups_end - report_groups, sizeof(struct group *)),
				0,
				&columns};
	unsigned jobs = 0;
	int error = 0;

	if (!report.groups)
		return cause_set(cause, -ENOMEM, "out of memory for the report");
	for (const struct report_group *report_group = report_groups;
	     report_group < report_groups_end; report_group++)
		if (has_news(&report_group->group) &&
		    wants_path(report_group->first, report_group->end, path)) {
			report.groups[report.group_count++] = &report_group->group;
			jobs += report_group->group.jobs;
		}
	if (jobs)
		error = strcmp(path, "-") == 0 ? say_json(&report, cause)
					       : report_save(&report, path, cause);
	free(report.groups);
	return error;
}

static int write_reports(const char *fio)
{
	const struct job *jobs = report_groups->first;
	struct cause cause;
	int last_error = 0;

	for (const struct job *job = jobs; job < report_groups_end[-1].end; job++) {
		const char *path = job->reporting.report_path;
		int error =
			path && !wants_path(jobs, job, path) ? write_report(path, fio, &cause) : 0;

		if (error)
			say_error(ERROR_KIND_OUTPUT, error, "%s", cause.text);
		last_error = error ?: last_error;
	}
	return last_error;
}

int results_publish(const char *fio)
{
	for (struct report_group *report_group = report_groups; report_group < report_groups_end;
	     report_group++) {
		struct group *group = &report_group->group;

		runtime_settle(group, report_group->first, report_group->end);
		add_outcome(group, report_group);
		if (group->steps && has_ended(report_group))
			series_end(&group->steps->series);
		if (group->intervals && has_ended(report_group))
			series_end(&group->intervals->series);
	}

	int error = writer_pause();

	for (struct report_group *report_group = report_groups; report_group < report_groups_end;
	     report_group++)
		show_table(report_group);
	error = write_reports(fio) ?: error;
	writer_resume();
	return error;
}
