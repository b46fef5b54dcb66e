/* The report, with all that a group has beside its figures, and messages. */
#include <math.h>

#include "base/clock.h"
#include "record/json_span.h"
#include "record/report.h"

int message_write_json(const struct message *message, FILE *file)
{
	writer *json = begin_object(file, 0);

	if (!json)
		return -ENOMEM;
	write_text(json, "level", message->level);
	write_text(json, "kind", message->kind);
	write_text(json, "errno", message->error ? strerrorname_np(abs(message->error)) : NULL);
	write_text(json, "text", message->text);
	return end_line(json, file);
}

static void write_network(writer *json, const struct network_counts *network)
{
	double samples = (double)network->samples;

	if (!samples) {
		spdk_json_write_named_null(json, "network");
		return;
	}
	spdk_json_write_named_object_begin(json, "network");
	write_number(json, "min_rtt_us", (double)network->least_rtt_ns / MICROSECOND);
	write_number(json, "rtt_us", (double)network->rtt_sum_ns / samples / MICROSECOND);
	spdk_json_write_named_uint64(json, "retransmits", network->retransmits);
	spdk_json_write_named_uint64(json, "out_of_order", network->out_of_order);
	write_number(json, "window_limited_s", ns_seconds(network->window_limited_ns));
	write_number(json, "saturated_share", (double)network->saturated_samples / samples);
	spdk_json_write_object_end(json);
}

static void write_paths(writer *json, const struct group *group, const char *target)
{
	spdk_json_write_named_array_begin(json, "paths");
	for (unsigned i = 0; i < group->paths.path_count; i++) {
		const struct path_result *path = &group->paths.paths[i];

		if (strcmp(path->target, target) != 0)
			continue;
		spdk_json_write_object_begin(json);
		write_text(json, "address", path->address);
		write_text(json, "ana_state", path->ana_state);
		spdk_json_write_named_bool(json, "spdk", path->is_on_spdk);
		spdk_json_write_named_bool(json, "connected", path->is_connected);
		write_figures(json, group, path->tally, group->run.seconds, false);
		write_slow_ios(json, group, path->tally);
		write_network(json, &path->network);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
}

static void write_failovers(writer *json, const struct group *group)
{
	spdk_json_write_named_array_begin(json, "failovers");
	for (unsigned i = 0; i < group->paths.failover_count; i++) {
		const struct failover_result *failover = &group->paths.failovers[i];

		spdk_json_write_object_begin(json);
		write_text(json, "target", failover->target);
		write_number(json, "start_s", failover->start_s);
		write_number(json, "stall_s", failover->stall_s);
		write_text(json, "from", failover->from);
		write_text(json, "to", failover->to);
		write_text(json, "cause", failover->cause);
		write_number(json, "wait_s", failover->wait_s);
		write_number(json, "fence_s", failover->fence_s);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
}

static void write_recovery(writer *json, const struct path_results *paths)
{
	spdk_json_write_named_uint64(json, "retries", paths->retries);
	spdk_json_write_named_object_begin(json, "fence");
	spdk_json_write_named_uint64(json, "moved_writes", paths->fence.moved_writes);
	spdk_json_write_named_uint64(json, "held_writes", paths->fence.held_writes);
	write_number(json, "wait_s", paths->fence.wait_s);
	write_number(json, "pause_s", paths->fence.pause_s);
	spdk_json_write_object_end(json);
}

static void write_volumes(writer *json, const struct group *group)
{
	spdk_json_write_named_array_begin(json, "namespaces");
	for (unsigned i = 0; i < group->volume_count; i++) {
		const struct volume_result *volume = &group->volumes[i];

		spdk_json_write_object_begin(json);
		write_text(json, "name", volume->name);
		spdk_json_write_named_uint32(json, "block_size", volume->block_size);
		spdk_json_write_named_uint64(json, "capacity", volume->capacity);
		write_figures(json, group, volume->tally, group->run.seconds, false);
		write_slow_ios(json, group, volume->tally);
		write_paths(json, group, volume->name);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
}

static void write_replay(writer *json, const struct replay_result *replay)
{
	if (!replay->ios) {
		spdk_json_write_named_null(json, "replay");
		return;
	}
	spdk_json_write_named_object_begin(json, "replay");
	spdk_json_write_named_uint64(json, "ios", replay->ios);
	write_number(json, "seconds", replay->seconds);
	write_number(json, "speed", replay->speed);
	write_text(json, "addresses", replay->addresses);
	spdk_json_write_object_end(json);
}

static void write_coverage(writer *json, const struct coverage *coverage)
{
	const struct reach *reach = &coverage->reach;

	spdk_json_write_named_object_begin(json, "coverage");
	write_digits(json, "touched_bytes", 20, coverage_touched_bytes(coverage));
	write_digits(json, "unwritten_share", 3, coverage_unwritten_share(coverage));
	spdk_json_write_named_bool(json, "too_small", reach->is_cramped);
	spdk_json_write_named_uint64(json, "room", coverage->room);
	spdk_json_write_named_uint64(json, "shift", coverage->shift);
	spdk_json_write_named_uint64(json, "advance", reach->advance);
	spdk_json_write_named_uint64(json, "lap", reach->advance ? reach->lap : 0);
	spdk_json_write_object_end(json);
}

static void write_data(writer *json, const struct group *group)
{
	if (!group->writes_data) {
		spdk_json_write_named_null(json, "data");
		return;
	}
	spdk_json_write_named_object_begin(json, "data");
	write_number(json, "compress", group->ratios.compress ?: NAN);
	write_number(json, "dedupe", group->ratios.dedupe ?: NAN);
	write_number(json, "dedupe_unit", (double)group->ratios.dedupe_unit ?: NAN);
	spdk_json_write_object_end(json);
}

static void write_fault(writer *json, const struct fault_result *fault)
{
	spdk_json_write_object_begin(json);
	write_text(json, "kind", fault->kind);
	write_text(json, "target", fault->target);
	spdk_json_write_named_uint64(json, "offset", fault->offset);
	spdk_json_write_named_uint64(json, "bytes", fault->bytes);
	write_number(json, "written_s", fault->written_s);
	write_number(json, "acknowledged_s", fault->acknowledged_s);
	spdk_json_write_named_bool(json, "exact_times", fault->has_exact_times);
	write_number(json, "found_s", fault->found_s);
	write_text(json, "path", fault->path);
	write_number(json, "failover_s", fault->failover ? fault->failover->start_s : NAN);
	spdk_json_write_object_end(json);
}

static void write_check(writer *json, const struct group *group)
{
	const struct check_counts *counts = &group->check.counts;
	struct fault_cursor cursor = {0};
	struct fault_result fault;

	if (!group->check.is_on) {
		spdk_json_write_named_null(json, "check");
		return;
	}
	spdk_json_write_named_object_begin(json, "check");
	spdk_json_write_named_uint64(json, "writes", counts->writes);
	spdk_json_write_named_uint64(json, "blocks_checked", counts->blocks_checked);
	spdk_json_write_named_uint64(json, "bad_blocks", counts->bad_blocks);
	spdk_json_write_named_uint64(json, "unchecked", counts->unchecked);
	spdk_json_write_named_uint64(json, "overwritten", counts->overwritten);
	spdk_json_write_named_uint64(json, "unflushed_gone", counts->unflushed_gone);
	spdk_json_write_named_uint64(json, "early_reads", counts->early_reads);
	write_number(json, "read_back_s", group->check.read_back_s);
	spdk_json_write_named_array_begin(json, "faults");
	while (check_results_next_fault(&group->check, &group->paths, group_start_ns(group),
					&cursor, &fault))
		write_fault(json, &fault);
	spdk_json_write_array_end(json);
	spdk_json_write_object_end(json);
}

static void write_verified(writer *json, const struct verify_results *verified)
{
	if (!verified->is_on) {
		spdk_json_write_named_null(json, "verified");
		return;
	}
	spdk_json_write_named_object_begin(json, "verified");
	spdk_json_write_named_uint64(json, "blocks", verified->blocks);
	spdk_json_write_named_bool(json, "age_checked",
				   verified->blocks && !verified->has_unknown_ages);
	spdk_json_write_named_bool(json, "has_idle_job", verified->has_idle_job);
	spdk_json_write_named_uint64(json, "bad_blocks", verified->mismatch_count);
	spdk_json_write_named_array_begin(json, "faults");
	for (unsigned i = 0; i < verified->listed; i++) {
		const struct mismatch *mismatch = &verified->mismatches[i];

		spdk_json_write_object_begin(json);
		write_text(json, "kind", mismatch->is_stale ? "stale" : "mismatch");
		write_text(json, "target", mismatch->target);
		spdk_json_write_named_uint64(json, "offset", mismatch->offset);
		spdk_json_write_named_uint64(json, "bytes", mismatch->bytes);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
	spdk_json_write_object_end(json);
}

static void write_outages(writer *json, const struct group *group)
{
	spdk_json_write_named_array_begin(json, "outages");
	for (unsigned i = 0; i < group->outage_count; i++) {
		spdk_json_write_object_begin(json);
		write_text(json, "target", group->outages[i].target);
		write_number(json, "start_s", group->outages[i].start_s);
		write_number(json, "seconds", group->outages[i].seconds);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
}

static void write_extra(writer *json, const char *name, const struct group *group,
			const struct tally *tally)
{
	if (tally_is_empty(tally))
		return;
	spdk_json_write_named_object_begin(json, name);
	write_figures(json, group, tally, NAN, true);
	spdk_json_write_object_end(json);
}

/* An element on each line, so that a reader can take a long report piece by piece. */
static int copy_span_writer(const char *name, const struct span_writer *span_writer, FILE *file)
{
	char *line = NULL;
	size_t room = 0;
	ssize_t length;

	if (!span_writer || !span_writer->json)
		return 0;
	fprintf(file, ",\n  \"%s\": [", name);
	rewind(span_writer->json);
	for (const char *comma = ""; (length = getline(&line, &room, span_writer->json)) > 0;
	     comma = ",")
		fprintf(file, "%s\n%.*s", comma, (int)length - 1, line);
	free(line);
	fputs("\n  ]", file);
	return feof(span_writer->json) ? 0 : -errno;
}

static int write_group(const struct group *group, FILE *file)
{
	writer *json = begin_object(file, SPDK_JSON_WRITE_FLAG_FORMATTED);

	if (!json)
		return -ENOMEM;
	write_text(json, "name", group->name);
	spdk_json_write_named_uint32(json, "group_index", group->index);
	write_wall_time(json, group, 0);
	write_number(json, "runtime_s", group->run.seconds);
	write_number(json, "elapsed_s", group->elapsed_s);
	write_number(json, "asked_iops", group->asked_ios / group->run.offered_s);
	write_number(json, "period_s", group->period_s ?: NAN);
	spdk_json_write_named_uint64(json, "ramp_backlog", group->ramp_backlog);
	write_text(json, "latency_off", group->latency_off);
	spdk_json_write_named_uint64(json, "errors", group_errors(group));
	write_text(json, "error", group->error);
	spdk_json_write_named_bool(json, "interrupted", group->interrupted);
	spdk_json_write_named_uint32(json, "jobs", group->jobs);
	spdk_json_write_named_uint32(json, "connections", group->connections);
	spdk_json_write_named_uint32(json, "asked_qd", group->asked_qd);
	spdk_json_write_named_uint32(json, "wire_qd", group->wire_qd);
	spdk_json_write_named_bool(json, "reads_copied", !group->drops_reads);
	write_text(json, "kernel_io", group->kernel_io);
	write_text(json, "congestion", group->tcp.send ? group->tcp.congestion : NULL);
	write_text(json, "send", group->tcp.send);
	write_text(json, "spread", group->spread);
	write_replay(json, &group->replay);
	write_coverage(json, &group->coverage);
	write_data(json, group);
	write_check(json, group);
	write_verified(json, &group->verified);
	write_outages(json, group);
	write_failovers(json, group);
	write_recovery(json, &group->paths);
	write_stall(json, group, &group->run);
	write_span(json, group, &group->run,
		   WITH_SHARES | WITH_TOTAL_HISTOGRAMS | WITH_STREAM_HISTOGRAMS);
	if (group->is_paced)
		write_histogram(json, "send_lag_histogram", &group->run.counters->lag);
	write_volumes(json, group);
	write_extra(json, "verify", group, &group->verify);
	write_extra(json, "flushes", group, &group->flushes);

	/* The object stays open for the span writers, which are JSON already. */
	int error = end_writing(json);

	error = error ?: copy_span_writer("steps", group->steps, file);
	error = error ?: copy_span_writer("intervals", group->intervals, file);
	fputs("\n}", file);
	return error;
}

int report_write_json(const struct report *report, FILE *file)
{
	writer *json = begin_object(file, SPDK_JSON_WRITE_FLAG_FORMATTED);

	if (!json)
		return -ENOMEM;
	spdk_json_write_named_uint32(json, "format", REPORT_FORMAT);
	write_text(json, "streammix", STREAMMIX_VERSION);
	write_text(json, "fio", report->fio);
	write_text(json, "spdk", report->spdk);
	write_text(json, "memory", report->memory);

	int error = end_writing(json);

	fputs(",\n  \"groups\": [", file);
	for (unsigned i = 0; i < report->group_count && !error; i++) {
		fputs(i ? ",\n" : "\n", file);
		error = write_group(report->groups[i], file);
	}
	fputs("\n  ]\n}\n", file);
	return error;
}
