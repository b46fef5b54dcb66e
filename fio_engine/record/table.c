#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "record/initiator.h"
#include "record/report.h"

#define MEGABYTE 1e6
#define NOTABLE_UNWRITTEN 0.01
#define NOTABLE_STALL_NS (100 * MILLISECOND)

static void put_cell(FILE *file, int width, int decimals, double value)
{
	if (isnan(value))
		fprintf(file, " %*s", width, "-");
	else
		fprintf(file, " %*.*f", width, decimals, value);
}

static void put_latency(FILE *file, double microseconds)
{
	put_cell(file, 8, microseconds < 10 ? 2 : microseconds < 1000, microseconds);
}

static int characters(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static void put_heading(FILE *file, int width, bool is_due)
{
	if (is_due)
		fprintf(file, "  %-*s", width + 36, "from when each I/O was due");
	else
		fprintf(file, "  %-*s %7s %7s %9s %9s", width, "stream", "asked %", "share %",
			"IOPS", "MB/s");
	fprintf(file, " %8s", "mean");
	for (unsigned i = 0; i < usual_percentiles.count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "p%g", usual_percentiles.values[i]);
		fprintf(file, " %8s", name);
	}
	fprintf(file, " %8s\n", "max");
}

static void put_row(FILE *file, const struct span *run, int width, const char *name,
		    double asked_share, const struct tally *tally, bool is_due)
{
	const struct histogram *histogram = is_due ? &tally->due : &tally->latency;

	fprintf(file, "  %s%*s", name, width - characters(name) + 36 * is_due, "");
	if (!is_due) {
		put_cell(file, 7, 2, 100 * asked_share);
		put_cell(file, 7, 2, 100 * tally_share(tally, &run->total));
		put_cell(file, 9, 0, per_second((double)tally->ios, run->seconds));
		put_cell(file, 9, 1, per_second((double)tally->bytes, run->seconds) / MEGABYTE);
	}
	put_latency(file, mean_us(histogram));
	for (unsigned i = 0; i < usual_percentiles.count; i++)
		put_latency(file, percentile_us(histogram, usual_percentiles.values[i]));
	put_latency(file, max_us(histogram));
	fputc('\n', file);
}

static void put_rows(FILE *file, const struct group *group, int width, bool is_due)
{
	const struct span *run = &group->run;

	put_heading(file, width, is_due);
	for (unsigned i = 0; i < group->stream_count; i++)
		if (span_shows(group, run, i))
			put_row(file, run, width, group->streams[i].stream->name,
				span_asked_share(group, run, i), &run->counters->tallies[i],
				is_due);
	put_row(file, run, width, "total", NAN, &run->total, is_due);
}

static void put_load(FILE *file, const struct group *group)
{
	const struct span *run = &group->run;

	fprintf(file, "  load: %.0f IOPS offered, %.0f served", span_offered_iops(group, run),
		per_second((double)run->total.ios, run->seconds));
	if (run->total.unsent)
		fprintf(file, "; %" PRIu64 " I/Os were never sent", run->total.unsent);
	fputc('\n', file);
}

static void put_stages(FILE *file, const char *whose, const struct stage_sums *sums)
{
	fprintf(file, "  %s:", whose);
	for (unsigned stage = 0; stage < STAGES; stage++)
		fprintf(file, "%s %s %.1f", stage ? "," : "", stage_names[stage],
			sums->ns[stage] / sums->count / MICROSECOND);
	fputc('\n', file);
}

static void put_time(FILE *file, const struct group *group)
{
	const struct stages *stages = &group->run.counters->stages;
	struct stage_sums all = stages_between(stages, 0, 100);
	struct stage_sums tail = stages_between(stages, TAIL_PERCENT, 100);

	if (group->latency_off)
		fprintf(file, "  latency: fio takes none under %s\n", group->latency_off);
	if (!all.count)
		return;
	put_stages(file, "time of the mean I/O", &all);
	put_stages(file, "time of the slowest 1%", &tail);
	if (initiator_limits_span(group, &group->run))
		fputs("  the initiator limited this run: it was late to send or to reap, so these "
		      "figures are not the target's; give each job a free core, or add jobs\n",
		      file);
}

static void put_timeline(FILE *file, const struct group *group)
{
	const struct series *steps = &group->steps->series;
	double lag = group->elapsed_s - ns_seconds(group->timeline->length_ns);

	fprintf(file, "  timeline: %zu of %zu steps", steps->taken, group->timeline->count);
	if (group->steps_behind)
		fprintf(file, "; it fell behind in %zu", group->steps_behind);
	if (steps->played_ns == group->timeline->length_ns)
		fprintf(file, "; it ended %.0f ms after its length", fmax(lag, 0) * 1000);
	fputc('\n', file);
}

static void put_coverage(FILE *file, const struct group *group)
{
	double touched = coverage_touched_bytes(&group->coverage), capacity = 0;
	double unwritten = coverage_unwritten_share(&group->coverage);

	for (unsigned i = 0; i < group->volume_count; i++)
		capacity += (double)group->volumes[i].capacity;
	if (!touched || !capacity)
		return;
	fprintf(file, "  touched: about %.1f MB, %.3g%% of the capacity", touched / 1e6,
		100 * fmin(touched / capacity, 1));
	if (group->coverage.reach.is_cramped)
		fputs("; for lack of room, blocks were used again that should be new", file);
	if (unwritten >= NOTABLE_UNWRITTEN)
		fprintf(file, "; %.0f%% of the reads met unwritten blocks", 100 * unwritten);
	fputc('\n', file);
}

static void put_messages(FILE *file, const struct group *group)
{
	uint64_t stall_ns = group->run.counters->stall.length_ns;

	if (group->is_paced)
		put_load(file, group);
	put_time(file, group);
	if (group->steps)
		put_timeline(file, group);
	if (stall_ns >= NOTABLE_STALL_NS)
		fprintf(file, "  longest stall: a job had no answer for %.2f s, from %.1f s\n",
			ns_seconds(stall_ns),
			fmax(span_stall_end_s(group, &group->run) - ns_seconds(stall_ns), 0));
	put_coverage(file, group);
	if (group->spread)
		fprintf(file, "  targets: %s (stream_spread=%s)\n",
			strcmp(group->spread, "even") == 0 ? "in step, so the slowest sets the pace"
							   : "each at its own pace",
			group->spread);
	if (ratios_reduce(&group->ratios) && group->ratios.compress && group->ratios.dedupe &&
	    group->ratios.dedupe_unit)
		fprintf(file, "  data: deduplicates %g:1 in units of %s, and compresses %g:1\n",
			group->ratios.dedupe, size_format(group->ratios.dedupe_unit).text,
			group->ratios.compress);
	verify_results_write(&group->verified, file);
	check_results_write(&group->check, &group->paths, group_start_ns(group), file);
	if (group->flushes.ios)
		fprintf(file, "  besides: %" PRIu64 " flushes\n", group->flushes.ios);
	if (group->drops_reads)
		fprintf(file, "  reads: their data was received, but not copied out of the kernel "
			      "(nvmf_copy_reads)\n");
	path_results_write(&group->paths, file);
	for (unsigned i = 0; i < group->outage_count; i++)
		fprintf(file, "  outage: %s, for %.1f s from %.1f s\n", group->outages[i].target,
			group->outages[i].seconds, group->outages[i].start_s);
	if (group_errors(group))
		fprintf(file, "  errors: %" PRIu64 " I/Os failed, and are in no figure above\n",
			group_errors(group));
	if (group->error || group->interrupted)
		fprintf(file, "  incomplete: the run %s\n",
			group->error ? "failed" : "was interrupted");
}

void report_write_table(const struct group *group, FILE *file)
{
	int width = (int)strlen("stream");

	for (unsigned i = 0; i < group->stream_count; i++)
		if (span_shows(group, &group->run, i) &&
		    characters(group->streams[i].stream->name) > width)
			width = characters(group->streams[i].stream->name);
	fprintf(file, "\nStreams of %s: %.1f s, %u job%s, depth %u, latency in microseconds\n",
		excerpt(group->name).text, group->run.seconds, group->jobs,
		group->jobs == 1 ? "" : "s", group->wire_qd);
	put_rows(file, group, width, false);
	if (group->is_paced)
		put_rows(file, group, width, true);
	put_messages(file, group);
}
