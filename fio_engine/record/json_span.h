/* The figures of a run, a step or an interval, as JSON. */
#ifndef RECORD_JSON_SPAN_H
#define RECORD_JSON_SPAN_H

#include "record/group.h"
#include "record/json_value.h"

/* What to write of a span. */
enum {
	WITH_SHARES = 1,
	WITH_TOTAL_HISTOGRAMS = 2,
	WITH_STREAM_HISTOGRAMS = 4
};

void write_wall_time(writer *json, const struct group *group, double start_s);
void write_histogram(writer *json, const char *name, const struct histogram *histogram);

/* `seconds` is NAN for I/Os that are in no stream: they have no rate, and are never due. */
void write_figures(writer *json, const struct group *group, const struct tally *tally,
		   double seconds, bool with_histograms);

/* A part that stands out has more of the slowest I/Os than its share. */
void write_slow_ios(writer *json, const struct group *group, const struct tally *tally);

void write_span(writer *json, const struct group *group, const struct span *span, unsigned details);
void write_stall(writer *json, const struct group *group, const struct span *span);

#endif
