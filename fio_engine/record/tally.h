/* The count of a kind of I/O, and all the counters of a span. Both are empty when zeroed. */
#ifndef RECORD_TALLY_H
#define RECORD_TALLY_H

#include "record/stages.h"

struct tally {
	uint64_t ios, bytes; /* that succeeded */
	uint64_t errors, unsent;
	struct histogram latency; /* empty if fio takes no latencies */
	struct histogram due;	  /* from when they were due, with the unsent; empty if not paced */
};

/* The longest time with I/O outstanding and no completion. */
struct stall {
	uint64_t length_ns, end_ns;
};

/* All that is counted for a span of time: a run, a step or an interval. */
struct counters {
	unsigned count;
	double offered;
	struct stall stall;
	struct histogram lag; /* the part of each wait before sending that was the initiator's */
	struct stages stages; /* of `due` in a paced group, else of `latency` */
	struct tally tallies[];
};

void tally_merge(struct tally *into, const struct tally *from);
void tally_reset(struct tally *tally);

static inline bool tally_is_empty(const struct tally *tally)
{
	return !tally->ios && !tally->errors && !tally->unsent;
}

/* NULL if memory runs out; free() it. */
struct counters *counters_new(unsigned count);
void counters_reset(struct counters *counters);

/* Adds the first `count` tallies, each at its place (NULL: the same), and all the rest. */
void counters_merge(struct counters *into, const struct counters *from, unsigned count,
		    const unsigned *places);

/* Sets `total` to the sum of the tallies. */
void counters_sum(const struct counters *counters, struct tally *total);

static inline void stall_merge(struct stall *into, struct stall from)
{
	if (from.length_ns > into->length_ns)
		*into = from;
}

/* Figures. Each is NAN where there is nothing to base it on. */
double per_second(double count, double seconds);
double tally_share(const struct tally *part, const struct tally *whole);
double mean_us(const struct histogram *histogram);
double min_us(const struct histogram *histogram);
double max_us(const struct histogram *histogram);
double percentile_us(const struct histogram *histogram, double percent);

#endif
