#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "record/initiator.h"
#include "record/report.h"

/* A run's outcome is not known while its steps are written: a spool has this in its place. */
#define OUTCOME_MARK '\0'

struct sheet {
	FILE *file;
	const struct percentiles *percentiles;
	const struct group *group;
	bool is_spool;
};

/* What a row may have; the rest of its cells are empty. */
struct row {
	const char *kind, *name;
	const struct tally *tally;
	double seconds;
	const struct span *span;
	const struct stream_result *stream;
};

/* A spreadsheet would run a cell that starts like a formula. */
static void put_text(FILE *file, const char *text)
{
	bool is_quoted = strpbrk(text, ",\"\r\n");

	fputs(is_quoted ? "\"" : "", file);
	fputs(text[0] && strchr("=+-@\t\r", text[0]) ? "'" : "", file);
	for (; *text; text++)
		fputs(*text == '"' ? "\"\"" : (char[]){*text, '\0'}, file);
	fputs(is_quoted ? "\"" : "", file);
}

static void add_text(FILE *file, const char *text)
{
	fputc(',', file);
	put_text(file, text ?: "");
}

static void add_number(FILE *file, double value)
{
	fputc(',', file);
	if (isfinite(value))
		fprintf(file, "%.12g", value);
}

static void add_stream(FILE *file, const struct group *group, const struct row *row)
{
	if (!row->stream) {
		fputs(",,,,,", file);
		return;
	}

	const struct stream *stream = row->stream->stream;

	add_number(file, stream->size ? (double)stream->size : NAN);
	add_number(file, stream->size ? (double)stream->asked_size : NAN);
	add_text(file, stream_pattern(stream));
	add_number(file, span_asked_share(group, row->span, row->stream - group->streams));
	add_number(file, tally_share(row->tally, &row->span->total));
}

static void add_latency(const struct sheet *sheet, const struct histogram *histogram)
{
	add_number(sheet->file, mean_us(histogram));
	add_number(sheet->file, min_us(histogram));
	add_number(sheet->file, max_us(histogram));
	for (unsigned i = 0; i < sheet->percentiles->count; i++)
		add_number(sheet->file, percentile_us(histogram, sheet->percentiles->values[i]));
}

static void add_step(FILE *file, const struct group *group, const struct span *span)
{
	if (!group->steps || span != &group->steps->span) {
		fputc(',', file);
		add_number(file, span && span != &group->run ? span->start_s : NAN);
		fputs(",,,,", file);
		return;
	}

	struct step_figures figures = step_figures(group, span);

	fprintf(file, ",%zu", span->index + 1);
	add_number(file, span->start_s);
	add_number(file, figures.asked_qd);
	add_number(file, figures.qd);
	add_number(file, figures.asked_iops);
	add_number(file, figures.behind);
}

static void add_outcome(FILE *file, const struct group *group)
{
	add_text(file, group->error ?: group->interrupted ? "interrupted" : "");
}

static void add_load(FILE *file, const struct group *group, const struct row *row)
{
	if (!group->is_paced || !row->span || row->stream) {
		fputs(",,,,", file);
		return;
	}
	add_number(file, span_offered_iops(group, row->span));
	fprintf(file, ",%" PRIu64, row->tally->unsent);
	add_number(file, percentile_us(&row->span->counters->lag, 99));
	add_number(file, initiator_limits_span(group, row->span));
}

static void write_row(const struct sheet *sheet, struct row row)
{
	FILE *file = sheet->file;
	const struct group *group = sheet->group;
	const struct tally *tally = row.tally;
	bool has_rates = !isnan(row.seconds);

	put_text(file, group->name);
	add_text(file, row.kind);
	add_text(file, row.name);
	add_stream(file, group, &row);
	fprintf(file, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, tally->ios, tally->bytes, tally->errors);
	add_number(file, row.seconds);
	add_number(file, has_rates ? per_second((double)tally->ios, row.seconds) : NAN);
	add_number(file, has_rates ? per_second((double)tally->bytes, row.seconds) : NAN);
	add_latency(sheet, &tally->latency);
	add_step(file, group, row.span);
	if (sheet->is_spool)
		fputc(OUTCOME_MARK, file);
	else
		add_outcome(file, group);
	add_latency(sheet, &tally->due);
	add_load(file, group, &row);
	fputc('\n', file);
}

static void write_span(const struct sheet *sheet, const struct span *span, const char *stream_kind,
		       const char *total_kind)
{
	const struct group *group = sheet->group;

	for (unsigned i = 0; i < group->stream_count; i++)
		if (span_shows(group, span, i))
			write_row(sheet, (struct row){stream_kind, group->streams[i].stream->name,
						      &span->counters->tallies[i], span->seconds,
						      span, &group->streams[i]});
	write_row(sheet,
		  (struct row){total_kind, "total", &span->total, span->seconds, span, NULL});
}

void span_writer_write_csv(const struct group *group, const struct span_writer *span_writer,
			   const struct percentiles *columns)
{
	struct sheet sheet = {span_writer->csv, columns, group, true};

	if (span_writer == group->steps)
		write_span(&sheet, &span_writer->span, "step_stream", "step_total");
	else
		write_span(&sheet, &span_writer->span, "interval_stream", "interval_total");
}

static int copy_span_writer(const struct sheet *sheet, const struct span_writer *span_writer)
{
	char *piece = NULL;
	size_t room = 0;
	ssize_t length;

	if (!span_writer || !span_writer->csv)
		return 0;
	rewind(span_writer->csv);
	while ((length = getdelim(&piece, &room, OUTCOME_MARK, span_writer->csv)) > 0) {
		fputs(piece, sheet->file);
		if (piece[length - 1] == OUTCOME_MARK)
			add_outcome(sheet->file, sheet->group);
	}
	free(piece);
	return feof(span_writer->csv) ? 0 : -errno;
}

static int write_group(const struct sheet *sheet)
{
	const struct group *group = sheet->group;

	write_span(sheet, &group->run, "stream", "total");
	for (unsigned i = 0; group->volume_count > 1 && i < group->volume_count; i++)
		write_row(sheet,
			  (struct row){"namespace", group->volumes[i].name, group->volumes[i].tally,
				       .seconds = group->run.seconds});
	if (!tally_is_empty(&group->verify))
		write_row(sheet, (struct row){"verify", "verify", &group->verify, .seconds = NAN});
	if (!tally_is_empty(&group->flushes))
		write_row(sheet,
			  (struct row){"flushes", "flushes", &group->flushes, .seconds = NAN});
	return copy_span_writer(sheet, group->steps) ?: copy_span_writer(sheet, group->intervals);
}

static void name_latency(FILE *file, const char *name, const struct percentiles *percentiles)
{
	fprintf(file, ",%s_mean_us,%s_min_us,%s_max_us", name, name, name);
	for (unsigned i = 0; i < percentiles->count; i++)
		fprintf(file, ",%s_p%.9g_us", name, percentiles->values[i]);
}

int report_write_csv(const struct report *report, FILE *file)
{
	int error = 0;

	fputs("group,kind,name,size,asked_size,pattern,asked_share,share,ios,bytes,errors,seconds,"
	      "iops,bytes_per_s",
	      file);
	name_latency(file, "lat", report->columns);
	fputs(",step,start_s,asked_qd,qd,asked_iops,behind,error", file);
	name_latency(file, "due_lat", report->columns);
	fputs(",offered_iops,unsent,send_lag_p99_us,initiator_limited\n", file);
	for (unsigned i = 0; i < report->group_count && !error; i++)
		error = write_group(
			&(struct sheet){file, report->columns, report->groups[i], false});
	return error;
}
