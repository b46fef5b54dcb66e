/* Reads a timeline's CSV. */
#include "mix/timeline.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/number.h"

#define HEADER_EXAMPLE "seconds,qd,iops,4k:randread,64k:write"
#define ABSENT (-1)

enum figure {
	SECONDS,
	QD,
	IOPS,
	FIGURES
};

/* One more than a header may have, so that mix_add() sees the stream that is too many. */
#define MAX_COLUMNS (FIGURES + MIX_MAX_STREAMS + 1)

static const struct figure_column {
	const char *name;
	double low, high;
	const char *usage;
} figure_columns[FIGURES] = {
	[SECONDS] = {"seconds", 1e-6, TIMELINE_MAX_NS / 1e9,
		     "the step's length, from 0.000001 seconds to ten years"},
	[QD] = {"qd", 0, TIMELINE_MAX_QD, "a whole number from 0 (idle) to 65536"},
	[IOPS] = {"iops", 0, 1e12, "a number from 0 to 1e12, or nothing for no cap"},
};

struct reader {
	struct timeline *timeline;
	struct text text;
	char delimiter;
	const char *origin;
	unsigned kb_base;
	int columns; /* up to the last figure or stream */
	int figure_at[FIGURES];
	int stream_at[MIX_MAX_STREAMS];
	bool named[MAX_COLUMNS];
	char *cells[MAX_COLUMNS];
	int cell_count;
	size_t room; /* steps allocated */
	unsigned stopped_steps, first_stopped_line;
};

static enum figure figure_named(const char *cell)
{
	enum figure figure = 0;

	while (figure < FIGURES && !text_is(cell, figure_columns[figure].name))
		figure++;
	return figure;
}

/* With the right delimiter, a header has cells for at least two of the three figures. */
static bool is_header(struct reader *reader, const char *line, char delimiter)
{
	char *copy = strchr(line, delimiter) ? strdup(line) : NULL;
	int count = copy ? csv_split(copy, delimiter, reader->cells, MAX_COLUMNS) : 0;
	unsigned figures = 0;

	for (int i = 0; i < count && i < MAX_COLUMNS; i++)
		figures += figure_named(reader->cells[i]) < FIGURES;
	free(copy);
	return figures >= 2;
}

static bool looks_like_a_step(const char *line)
{
	unsigned numbers = 0;

	while (*(line += strspn(line, CSV_DELIMITERS " \""))) {
		size_t length = strspn(line, "0123456789.%");

		if (!length)
			return false;
		line += length;
		numbers++;
	}
	return numbers >= 2;
}

/* A row that starts with a spreadsheet's #N/A or #REF! is a broken step, not a comment. */
static bool is_comment(const char *line)
{
	line += strspn(line, " \t\"");
	if (*line != '#')
		return false;
	return strchr(" .0123456789", line[1]) ||
	       !looks_like_a_step(line + strcspn(line, CSV_DELIMITERS));
}

static bool names_notes(const char *cell)
{
	static const char *const names[] = {"note", "notes", "comment", "comments", "remarks"};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (text_is(cell, names[i]))
			return true;
	}
	return false;
}

static int take_column(struct reader *reader, int column, struct cause *cause)
{
	struct mix *mix = &reader->timeline->mix;
	char *cell = reader->cells[column];
	enum figure figure = figure_named(cell);

	reader->named[column] = *cell;
	if (!*cell || names_notes(cell))
		return 0;
	reader->columns = column + 1;
	if (figure == FIGURES) {
		int error = mix_add(mix, cell, false, reader->kb_base, cause);

		if (!error)
			reader->stream_at[mix->count - 1] = column;
		return error;
	}
	if (reader->figure_at[figure] != ABSENT)
		return cause_set(cause, -EINVAL, "the header has %s twice; keep one",
				 figure_columns[figure].name);
	reader->figure_at[figure] = column;
	return 0;
}

static int take_header(struct reader *reader, char *line, struct cause *cause)
{
	int count = csv_split(line, reader->delimiter, reader->cells, MAX_COLUMNS);
	const char *lacking = NULL;

	for (int column = 0; column < count; column++) {
		if (column == MAX_COLUMNS)
			return cause_set(cause, -E2BIG, "there are more than %d columns",
					 MAX_COLUMNS - 1);

		int error = take_column(reader, column, cause);

		if (error)
			return error;
	}
	if (reader->figure_at[SECONDS] == ABSENT)
		lacking = "seconds";
	else if (reader->figure_at[QD] == ABSENT)
		lacking = "qd";
	else if (!reader->timeline->mix.count)
		lacking = "stream";
	if (lacking)
		return cause_set(cause, -EINVAL,
				 "the header has no %s column; write one such as " HEADER_EXAMPLE,
				 lacking);
	return mix_finish(&reader->timeline->mix, cause);
}

/* A spreadsheet pads a setting's row with empty cells, and may quote it. */
static int take_settings(struct reader *reader, char *line, struct cause *cause)
{
	int error = 0;

	for (char *cell; !error && (cell = text_next_field(&line, CSV_DELIMITERS "\""));) {
		if (*cell == '#')
			break;
		if (mix_is_setting(cell))
			error = mix_set(&reader->timeline->mix, cell, reader->kb_base, cause);
	}
	return error;
}

/* Passes over titles and comments, but never over a step. */
static int read_header(struct reader *reader, struct cause *cause)
{
	for (char *line; (line = text_next_line(&reader->text)) && !looks_like_a_step(line);) {
		for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
			reader->delimiter = *delimiter;
			if (!is_comment(line) && is_header(reader, line, *delimiter))
				return take_header(reader, line, cause);
		}
		if (take_settings(reader, line, cause))
			return -EINVAL;
	}
	return cause_set(
		cause, -EINVAL,
		"no header so far; the steps need one above them, such as " HEADER_EXAMPLE);
}

/* Whatever a row does not have reads as empty. */
static char *cell_at(const struct reader *reader, int column)
{
	return column != ABSENT && column < reader->cell_count ? reader->cells[column] : "";
}

static int bad_figure(const struct reader *reader, enum figure figure, struct cause *cause)
{
	return cause_set(cause, -EINVAL, "%s is \"%s\"; write %s", figure_columns[figure].name,
			 excerpt(cell_at(reader, reader->figure_at[figure])).text,
			 figure_columns[figure].usage);
}

/* An empty iops gives infinity. */
static int read_figures(struct reader *reader, double figures[FIGURES], struct cause *cause)
{
	for (enum figure figure = 0; figure < FIGURES; figure++) {
		const struct figure_column *column = &figure_columns[figure];
		const char *cell = cell_at(reader, reader->figure_at[figure]);
		double *value = &figures[figure];

		if (figure == IOPS && !*cell)
			*value = INFINITY;
		else if (!csv_number(cell, reader->delimiter, value, cause) ||
			 *value < column->low || *value > column->high ||
			 (figure == QD && *value != floor(*value)))
			return cause->text[0] ? -EINVAL : bad_figure(reader, figure, cause);
	}
	return 0;
}

static int read_weights(struct reader *reader, double *weights, struct cause *cause)
{
	const struct mix *mix = &reader->timeline->mix;

	for (unsigned i = 0; i < mix->count; i++) {
		char *cell = cell_at(reader, reader->stream_at[i]);

		weights[i] = 0;
		if (number_strip_percent(cell))
			cell = text_trim(cell);
		if (!*cell ||
		    (csv_number(cell, reader->delimiter, &weights[i], cause) && weights[i] >= 0))
			continue;
		if (!cause->text[0])
			cause_write(cause,
				    "its weight is \"%s\"; write a number, 0 or more, or nothing",
				    excerpt(cell).text);
		mix_name_stream(mix, i, cause);
		return -EINVAL;
	}
	return 0;
}

static int make_room(struct reader *reader, struct cause *cause)
{
	struct timeline *timeline = reader->timeline;
	size_t streams = timeline->mix.count, limit = TIMELINE_MAX_CELLS / streams;

	if (limit > TIMELINE_MAX_STEPS)
		limit = TIMELINE_MAX_STEPS;
	if (timeline->count == limit)
		return cause_set(cause, -E2BIG,
				 "the limit is %zu steps of %zu streams; use fewer, longer steps",
				 limit, streams);
	if (timeline->count < reader->room)
		return 0;
	reader->room = reader->room ? 2 * reader->room : 16;

	struct step *steps = reallocarray(timeline->steps, reader->room, sizeof(*steps));

	if (steps)
		timeline->steps = steps;

	double *shares = reallocarray(timeline->shares, reader->room * streams, sizeof(*shares));

	if (shares)
		timeline->shares = shares;
	return steps && shares ? 0 : cause_set(cause, -ENOMEM, "out of memory");
}

static int add_step(struct reader *reader, struct cause *cause)
{
	struct timeline *timeline = reader->timeline;
	double figures[FIGURES];
	int error = make_room(reader, cause);

	if (error)
		return error;

	double *shares = &timeline->shares[timeline->count * timeline->mix.count];

	error = read_figures(reader, figures, cause);
	if (!error)
		error = read_weights(reader, shares, cause);
	if (error)
		return error;

	struct step step = {.length_ns = (uint64_t)llround(figures[SECONDS] * 1e9)};

	if (figures[QD] && figures[IOPS]) {
		step.qd = (unsigned)figures[QD];
		step.iops = isinf(figures[IOPS]) ? 0 : figures[IOPS];
		if (!weights_normalise(shares, timeline->mix.count))
			return cause_set(
				cause, -EINVAL,
				"no stream has a weight; give one some, or set qd to 0 for "
				"an idle step");
	} else {
		memset(shares, 0, timeline->mix.count * sizeof(*shares));
		if (figures[QD] && !reader->stopped_steps++)
			reader->first_stopped_line = reader->text.line;
	}
	timeline->steps[timeline->count++] = step;
	return 0;
}

static struct cause *new_warning(struct timeline *timeline)
{
	return &timeline->warnings[timeline->warning_count++];
}

static bool row_is_blank(const struct reader *reader)
{
	for (int column = 0; column < reader->cell_count; column++) {
		if (column == MAX_COLUMNS || *reader->cells[column])
			return false;
	}
	return reader->cell_count >= 0;
}

/* Only an idle step may stop early: in any other, a lost cell would shift the weights. */
static bool row_is_short(const struct reader *reader)
{
	return reader->cell_count < reader->columns &&
	       strcmp(cell_at(reader, reader->figure_at[QD]), "0") != 0;
}

static int check_shape(const struct reader *reader, struct cause *cause)
{
	if (reader->cell_count < 0)
		return cause_set(
			cause, -EINVAL,
			"a quote is left open or out of place; put quotes around whole cells");
	if (row_is_short(reader))
		return cause_set(
			cause, -EINVAL,
			"the row has %d cells and the header %d; add the rest, even if empty",
			reader->cell_count, reader->columns);
	for (int column = 0; column < reader->cell_count; column++) {
		if (column == MAX_COLUMNS || (*reader->cells[column] && !reader->named[column]))
			return cause_set(
				cause, -EINVAL, "cell %d has no column in the header; remove it%s",
				column + 1,
				reader->delimiter == ',' ? ", and write 0.5, not 0,5" : "");
	}
	return 0;
}

static int read_row(struct reader *reader, char *line, struct cause *cause)
{
	if (is_comment(line))
		return 0;
	reader->cell_count = csv_split(line, reader->delimiter, reader->cells, MAX_COLUMNS);
	if (row_is_blank(reader))
		return 0;
	if (reader->text.unterminated && reader->timeline->count && row_is_short(reader)) {
		cause_write(new_warning(reader->timeline),
			    "%s, line %u: the last row is cut off; 1 row left out, %zu kept",
			    reader->origin, reader->text.line, reader->timeline->count);
		return 0;
	}

	int error = check_shape(reader, cause);

	return error ? error : add_step(reader, cause);
}

/* Sets `line` to the one at fault, or to 0 for the whole file. */
static int read_steps(struct reader *reader, unsigned *line, struct cause *cause)
{
	int error = read_header(reader, cause);

	for (char *row; !error && (row = text_next_line(&reader->text));)
		error = read_row(reader, row, cause);
	*line = reader->text.line;
	if (error)
		return error;
	*line = 0;
	if (!reader->timeline->count)
		return cause_set(cause, -EINVAL,
				 "it has no steps; add a row for each below the header");
	if (reader->stopped_steps)
		cause_write(
			new_warning(reader->timeline),
			"%s, line %u: iops 0 makes a step idle (%u in all); leave iops empty for "
			"no cap",
			reader->origin, reader->first_stopped_line, reader->stopped_steps);
	return timeline_sum_up(reader->timeline, cause);
}

/* `error` is that of loading the reader's text. */
static int parse(struct reader *reader, int error, struct cause *cause)
{
	unsigned line = 0;

	*reader->timeline = (struct timeline){0};
	for (enum figure figure = 0; figure < FIGURES; figure++)
		reader->figure_at[figure] = ABSENT;
	if (!error)
		error = read_steps(reader, &line, cause);
	text_free(&reader->text);
	if (!error)
		return 0;
	if (line)
		cause_prepend(cause, "%s, line %u: ", reader->origin, line);
	else
		cause_prepend(cause, "%s: ", reader->origin);
	timeline_free(reader->timeline);
	return error;
}

int timeline_parse_buffer(struct timeline *timeline, const void *data, size_t length,
			  const char *origin, unsigned kb_base, struct cause *cause)
{
	struct reader reader = {.timeline = timeline, .origin = origin, .kb_base = kb_base};

	return parse(&reader,
		     text_from_buffer(&reader.text, data, length, TIMELINE_MAX_BYTES, cause),
		     cause);
}

int timeline_parse_file(struct timeline *timeline, const char *path, unsigned kb_base,
			struct cause *cause)
{
	struct reader reader = {.timeline = timeline, .origin = path, .kb_base = kb_base};

	return parse(&reader, text_from_file(&reader.text, path, TIMELINE_MAX_BYTES, cause), cause);
}
