#include "record/json_span.h"

#include <math.h>

#include "base/clock.h"
#include "record/initiator.h"
#include "record/report.h"

#define PERCENTILE_KEY "p%.9g"

void write_wall_time(writer *json, const struct group *group, double start_s)
{
	uint64_t start_ns = group_start_ns(group);

	write_digits(json, "start_unix_s", 16,
		     start_ns ? group->unix_offset_s + ns_seconds(start_ns) + start_s : 0);
}

void write_histogram(writer *json, const char *name, const struct histogram *histogram)
{
	char *text = NULL;
	size_t length = 0;
	FILE *bins = open_memstream(&text, &length); /* to keep them on one line */
	const char *comma = "";

	if (!bins)
		return;
	fputs("{\"unit\": \"ns\", \"bins\": [", bins);
	for (unsigned bin = histogram_first_bin(histogram); bin < histogram_end_bin(histogram);
	     bin++) {
		if (!histogram->bins[bin])
			continue;
		fprintf(bins, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", comma,
			histogram_bin_low(bin), histogram_bin_low(bin + 1), histogram->bins[bin]);
		comma = ",";
	}
	fputs("]}", bins);
	if (fclose(bins) == 0) {
		spdk_json_write_name(json, name);
		spdk_json_write_val_raw(json, text, length);
	}
	free(text);
}

/* null for a NULL histogram. */
static void write_latency(writer *json, const char *name, const struct group *group,
			  const struct histogram *histogram)
{
	if (!histogram) {
		spdk_json_write_named_null(json, name);
		return;
	}
	spdk_json_write_named_object_begin(json, name);
	write_number(json, "mean", mean_us(histogram));
	write_number(json, "min", min_us(histogram));
	write_number(json, "max", max_us(histogram));
	for (unsigned i = 0; i < group->percentiles.count; i++) {
		double percent = group->percentiles.values[i];
		char key[32];

		snprintf(key, sizeof(key), PERCENTILE_KEY, percent);
		write_number(json, key, percentile_us(histogram, percent));
	}
	spdk_json_write_object_end(json);
}

void write_figures(writer *json, const struct group *group, const struct tally *tally,
		   double seconds, bool with_histograms)
{
	bool is_paced = group->is_paced && !isnan(seconds);

	spdk_json_write_named_uint64(json, "ios", tally->ios);
	spdk_json_write_named_uint64(json, "bytes", tally->bytes);
	spdk_json_write_named_uint64(json, "errors", tally->errors);
	if (!isnan(seconds)) {
		write_number(json, "iops", per_second((double)tally->ios, seconds));
		write_number(json, "bytes_per_s", per_second((double)tally->bytes, seconds));
	}
	write_latency(json, "lat_us", group, &tally->latency);
	write_latency(json, "due_lat_us", group, is_paced ? &tally->due : NULL);
	if (with_histograms)
		write_histogram(json, "histogram", &tally->latency);
	if (with_histograms && is_paced)
		write_histogram(json, "due_histogram", &tally->due);
}

void write_slow_ios(writer *json, const struct group *group, const struct tally *tally)
{
	double tail_ns;
	bool has_tail = histogram_percentile(&group->run.total.latency, TAIL_PERCENT, &tail_ns);

	write_digits(json, "slow_ios", 20,
		     has_tail ? (double)histogram_count_above(&tally->latency, (uint64_t)tail_ns)
			      : NAN);
}

static void write_stream(writer *json, const struct group *group, const struct span *span,
			 unsigned index, unsigned details)
{
	const struct stream *stream = group->streams[index].stream;
	const struct tally *tally = &span->counters->tallies[index];

	spdk_json_write_object_begin(json);
	write_text(json, "name", stream->name);
	if (details & WITH_SHARES) {
		write_number(json, "size", stream->size ? (double)stream->size : NAN);
		write_number(json, "asked_size", stream->size ? (double)stream->asked_size : NAN);
		write_text(json, "pattern", stream_pattern(stream));
		spdk_json_write_named_bool(json, "fua", stream->fua);
		write_number(json, "asked_share", span_asked_share(group, span, index));
		write_number(json, "share", tally_share(tally, &span->total));
	}
	write_figures(json, group, tally, span->seconds, details & WITH_STREAM_HISTOGRAMS);
	if (span == &group->run)
		write_slow_ios(json, group, tally);
	spdk_json_write_object_end(json);
}

static void write_initiator(writer *json, const struct group *group, const struct span *span)
{
	spdk_json_write_name(json, "initiator_limited");
	if (group->is_paced || !group->latency_off)
		spdk_json_write_bool(json, initiator_limits_span(group, span));
	else
		spdk_json_write_null(json);
	spdk_json_write_named_array_begin(json, "initiator_limits");
	if (initiator_limits_iops(group, span))
		spdk_json_write_string(json, "iops");
	if (initiator_limits_mean(group, span))
		spdk_json_write_string(json, "mean");
	for (unsigned i = 0; i < group->percentiles.count; i++)
		if (initiator_limits_percentile(group, span, group->percentiles.values[i]))
			spdk_json_write_string_fmt(json, PERCENTILE_KEY,
						   group->percentiles.values[i]);
	if (initiator_limits_percentile(group, span, 100))
		spdk_json_write_string(json, "max");
	spdk_json_write_array_end(json);
}

static void write_stages(writer *json, const struct stages *stages)
{
	struct stage_sums all = stages_between(stages, 0, 100);
	struct stage_sums tail = stages_between(stages, TAIL_PERCENT, 100);

	if (!all.count) {
		spdk_json_write_named_null(json, "stages");
		spdk_json_write_named_null(json, "backlog_us");
		return;
	}
	spdk_json_write_named_array_begin(json, "stages");
	for (unsigned stage = 0; stage < STAGES; stage++) {
		spdk_json_write_object_begin(json);
		write_text(json, "stage", stage_names[stage]);
		write_number(json, "mean_us", all.ns[stage] / all.count / MICROSECOND);
		write_number(json, "tail_us", tail.ns[stage] / tail.count / MICROSECOND);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
	spdk_json_write_named_object_begin(json, "backlog_us");
	write_number(json, "mean", all.backlog_ns / all.count / MICROSECOND);
	write_number(json, "tail", tail.backlog_ns / tail.count / MICROSECOND);
	spdk_json_write_object_end(json);
}

void write_span(writer *json, const struct group *group, const struct span *span, unsigned details)
{
	write_number(json, "offered_iops", span_offered_iops(group, span));
	write_digits(json, "unsent", 20, group->is_paced ? (double)span->total.unsent : NAN);
	write_latency(json, "send_lag_us", group, group->is_paced ? &span->counters->lag : NULL);
	write_initiator(json, group, span);
	write_stages(json, &span->counters->stages);
	spdk_json_write_named_array_begin(json, "streams");
	for (unsigned i = 0; i < group->stream_count; i++)
		if (span_shows(group, span, i))
			write_stream(json, group, span, i, details);
	spdk_json_write_array_end(json);
	spdk_json_write_named_object_begin(json, "total");
	write_figures(json, group, &span->total, span->seconds, details & WITH_TOTAL_HISTOGRAMS);
	spdk_json_write_object_end(json);
}

void write_stall(writer *json, const struct group *group, const struct span *span)
{
	write_number(json, "stall_s", ns_seconds(span->counters->stall.length_ns));
	write_digits(json, "stall_end_s", 10, span_stall_end_s(group, span));
}

int step_write_json(const struct group *group, const struct span *step, FILE *file)
{
	struct step_figures figures = step_figures(group, step);
	writer *json = begin_object(file, 0);

	if (!json)
		return -ENOMEM;
	write_number(json, "start_s", step->start_s);
	write_number(json, "seconds", step->seconds);
	write_number(json, "asked_qd", figures.asked_qd);
	write_number(json, "qd", figures.qd);
	write_number(json, "asked_iops", figures.asked_iops);
	write_number(json, "iops", per_second((double)step->total.ios, step->seconds));
	spdk_json_write_named_bool(json, "behind", figures.behind);
	write_span(json, group, step, WITH_SHARES | WITH_TOTAL_HISTOGRAMS);
	return end_line(json, file);
}

int interval_write_json(const struct group *group, const struct span *interval, bool is_for_log,
			FILE *file)
{
	writer *json = begin_object(file, 0);

	if (!json)
		return -ENOMEM;
	if (is_for_log) {
		write_text(json, "group", group->name);
		spdk_json_write_named_uint32(json, "group_index", group->index);
	}
	write_wall_time(json, group, interval->start_s);
	write_number(json, "start_s", interval->start_s);
	write_number(json, "seconds", interval->seconds);
	write_stall(json, group, interval);
	write_span(json, group, interval, is_for_log ? WITH_TOTAL_HISTOGRAMS : 0);
	return end_line(json, file);
}
