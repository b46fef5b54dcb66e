/*
 * Where the I/Os' time went. The times are summed in bins of the whole latency, so the stages of
 * any part of the I/Os, such as the slowest 1%, can be had afterwards. Empty when zeroed.
 */
#ifndef RECORD_STAGES_H
#define RECORD_STAGES_H

#include <stddef.h>

#include "base/histogram.h"

/* 16 bins an octave. */
#define STAGE_BIN_SHIFT 2
#define STAGE_BINS (HISTOGRAM_BINS >> STAGE_BIN_SHIFT)

/* The tail is the I/Os above this percentile. */
#define TAIL_PERCENT 99

enum stage {
	STAGE_INITIATOR, /* being late to send or to reap */
	STAGE_QUEUE,	 /* waiting for room in a depth that is too low */
	STAGE_NETWORK,
	STAGE_TARGET,
	STAGES
};

extern const char *const stage_names[STAGES];

/* Of one I/O. The stages add up to its latency. */
struct stage_times {
	int64_t ns[STAGES];
	int64_t backlog_ns; /* of the last two, the part that it waited here behind slow I/Os */
};

struct stage_sums {
	double count, ns[STAGES], backlog_ns;
};

struct stages {
	unsigned first, end; /* the bins in use */
	struct stage_sums bins[STAGE_BINS];
};

/* For keeping many. Its owner frees `bins`. */
struct packed_stages {
	unsigned first, end;
	struct stage_sums *bins;
};

static inline void stages_cover(struct stages *stages, unsigned first, unsigned end)
{
	if (first < stages->first || !stages->end)
		stages->first = first;
	if (end > stages->end)
		stages->end = end;
}

static inline void stages_add(struct stages *stages, const struct stage_times *times,
			      uint64_t latency_ns, double count)
{
	unsigned bin = histogram_bin(latency_ns) >> STAGE_BIN_SHIFT;
	struct stage_sums *sums = &stages->bins[bin];

	if (!sums->count)
		stages_cover(stages, bin, bin + 1);
	sums->count += count;
	for (unsigned stage = 0; stage < STAGES; stage++)
		sums->ns[stage] += (double)times->ns[stage] * count;
	sums->backlog_ns += (double)times->backlog_ns * count;
}

void stages_merge(struct stages *into, const struct stages *from);
void stages_reset(struct stages *stages);

/* False if memory runs out. */
bool stages_pack(struct packed_stages *packed, const struct stages *stages);
void stages_merge_packed(struct stages *into, const struct packed_stages *from);

/*
 * The sums over the I/Os between two percentiles of the latency, and over one I/O at least if
 * there are any.
 */
struct stage_sums stages_between(const struct stages *stages, double low_percent,
				 double high_percent);

/* A stage's part of the whole time, from 0 to 1. */
double stage_share(const struct stage_sums *sums, enum stage stage);

#endif
