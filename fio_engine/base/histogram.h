/*
 * Latencies in nanoseconds, in bins with fixed edges: exact below 128 ns, then
 * 64 an octave, so that a bin's middle is within 0.8% of all that it holds. The
 * last bin ends at 73 minutes and takes anything longer too.
 *
 * Both forms are empty when zeroed. Work on a dense one touches only the bins
 * from its minimum to its maximum, so most of one from calloc() is never resident.
 */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include <stdbool.h>
#include <stdint.h>

#define HISTOGRAM_OCTAVE_BITS 6
#define HISTOGRAM_RANGE_BITS 42
#define HISTOGRAM_BINS ((HISTOGRAM_RANGE_BITS - HISTOGRAM_OCTAVE_BITS + 1) << HISTOGRAM_OCTAVE_BITS)

/* Exact. Without samples all are 0. */
struct latency_totals {
	__uint128_t sum_ns; /* the waits of a backlog of minutes overflow 64 bits */
	uint64_t count, min_ns, max_ns;
};

struct histogram {
	struct latency_totals totals;
	uint64_t bins[HISTOGRAM_BINS];
};

/* For keeping many: 8 bytes for each bin in use. Its owner frees `entries`. */
struct sparse_histogram {
	struct latency_totals totals;
	unsigned used;
	uint64_t *entries;
};

static inline unsigned histogram_bin(uint64_t ns)
{
	if (ns >> HISTOGRAM_RANGE_BITS)
		return HISTOGRAM_BINS - 1;

	unsigned top_bit = 63 - (unsigned)__builtin_clzll(ns | 1U << HISTOGRAM_OCTAVE_BITS);
	unsigned shift = top_bit - HISTOGRAM_OCTAVE_BITS;

	return (shift << HISTOGRAM_OCTAVE_BITS) + (unsigned)(ns >> shift);
}

static inline void histogram_add_many(struct histogram *histogram, uint64_t ns, uint64_t count)
{
	struct latency_totals *totals = &histogram->totals;

	if (ns < totals->min_ns || !totals->count)
		totals->min_ns = ns;
	if (ns > totals->max_ns)
		totals->max_ns = ns;
	totals->count += count;
	totals->sum_ns += (__uint128_t)ns * count;
	histogram->bins[histogram_bin(ns)] += count;
}

static inline void histogram_add(struct histogram *histogram, uint64_t ns)
{
	histogram_add_many(histogram, ns, 1);
}

/* A bin holds [histogram_bin_low(bin), histogram_bin_low(bin + 1)). */
uint64_t histogram_bin_low(unsigned bin);

/* Every sample is in a bin of [first, end). */
unsigned histogram_first_bin(const struct histogram *histogram);
unsigned histogram_end_bin(const struct histogram *histogram);

void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_reset(struct histogram *histogram);

/*
 * The middle of the bin that holds sample number ceil(percent / 100 * count),
 * kept within the minimum and maximum. False if less than one sample would lie
 * above it. `percent` counts to six decimal places.
 */
bool histogram_percentile(const struct histogram *histogram, double percent, double *ns);

/* The samples in the bins after that of `ns`. */
uint64_t histogram_count_above(const struct histogram *histogram, uint64_t ns);

/* Add a dense histogram to a sparse one. Allocates; on -ENOMEM `into` is as it was. */
int sparse_histogram_merge(struct sparse_histogram *into, const struct histogram *from);

/* Add a sparse histogram to a dense one. */
void sparse_histogram_expand(struct histogram *into, const struct sparse_histogram *from);

#endif
