/* Groups' results as JSON, as CSV and as a table. docs/engine-report.md has the formats. */
#ifndef RECORD_REPORT_H
#define RECORD_REPORT_H

#include <stdio.h>

#include "record/group.h"

#define REPORT_FORMAT 1

struct report {
	const char *fio, *spdk; /* versions */
	const char *memory;	/* SPDK's kind, or NULL */
	const struct group **groups;
	unsigned group_count;
	const struct percentiles *columns; /* of a CSV file */
};

/* One thing that the engine said. */
struct message {
	const char *level, *kind, *text;
	int error;
};

/* A line each. */
int step_write_json(const struct group *group, const struct span *step, FILE *file);
int interval_write_json(const struct group *group, const struct span *interval, bool is_for_log,
			FILE *file);
int message_write_json(const struct message *message, FILE *file);

/* The rows of a span writer's present span, to its spool. */
void span_writer_write_csv(const struct group *group, const struct span_writer *span_writer,
			   const struct percentiles *columns);

int report_write_json(const struct report *report, FILE *file);
int report_write_csv(const struct report *report, FILE *file);
void report_write_table(const struct group *group, FILE *file);

bool report_is_csv(const char *path);

/* Whether report_save() may be expected to work. Leaves nothing behind. */
int report_check_path(const char *path, struct cause *cause);

/* CSV or JSON, by the extension. A file appears whole or not at all. */
int report_save(const struct report *report, const char *path, struct cause *cause);

/* For lines that are written as they come. `option` is for the message. */
int log_open(FILE **file, const char *option, const char *path, struct cause *cause);

/* A temporary file without a name. */
int spool_open(FILE **file, struct cause *cause);

#endif
