#include "base/histogram.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A sparse entry has its bin above its count, so entries sort by bin. */
#define COUNT_BITS 52
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

/* Percentages are counted in millionths: in floating point, 1000 * (1 - 0.999) is below 1. */
#define PARTS_PER_PERCENT UINT64_C(1000000)
#define PARTS (100 * PARTS_PER_PERCENT)

uint64_t histogram_bin_low(unsigned bin)
{
	unsigned octave = bin >> HISTOGRAM_OCTAVE_BITS;
	unsigned shift = octave ? octave - 1 : 0;

	return (uint64_t)(bin - (shift << HISTOGRAM_OCTAVE_BITS)) << shift;
}

unsigned histogram_first_bin(const struct histogram *histogram)
{
	return histogram_bin(histogram->totals.min_ns);
}

unsigned histogram_end_bin(const struct histogram *histogram)
{
	return histogram->totals.count ? histogram_bin(histogram->totals.max_ns) + 1 : 0;
}

static void totals_merge(struct latency_totals *into, const struct latency_totals *from)
{
	if (!from->count)
		return;
	if (!into->count || from->min_ns < into->min_ns)
		into->min_ns = from->min_ns;
	if (from->max_ns > into->max_ns)
		into->max_ns = from->max_ns;
	into->count += from->count;
	into->sum_ns += from->sum_ns;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	for (unsigned bin = histogram_first_bin(from), end = histogram_end_bin(from); bin < end;
	     bin++)
		into->bins[bin] += from->bins[bin];
	totals_merge(&into->totals, &from->totals);
}

void histogram_reset(struct histogram *histogram)
{
	unsigned first = histogram_first_bin(histogram);

	memset(&histogram->bins[first], 0,
	       (histogram_end_bin(histogram) - first) * sizeof(histogram->bins[0]));
	histogram->totals = (struct latency_totals){0};
}

bool histogram_percentile(const struct histogram *histogram, double percent, double *ns)
{
	const struct latency_totals *totals = &histogram->totals;
	uint64_t parts = (uint64_t)llround(fmin(fmax(percent, 0), 100) * PARTS_PER_PERCENT);

	if ((__uint128_t)totals->count * (PARTS - parts) < PARTS)
		return false;

	uint64_t sample = (uint64_t)(((__uint128_t)totals->count * parts + PARTS - 1) / PARTS);
	unsigned bin = histogram_first_bin(histogram), last = histogram_end_bin(histogram) - 1;

	for (uint64_t seen = histogram->bins[bin]; seen < sample && bin < last;)
		seen += histogram->bins[++bin];

	double middle = (double)(histogram_bin_low(bin) + histogram_bin_low(bin + 1)) / 2;

	*ns = fmin(fmax(middle, (double)totals->min_ns), (double)totals->max_ns);
	return true;
}

static unsigned entry_bin(uint64_t entry)
{
	return (unsigned)(entry >> COUNT_BITS);
}

/* Writes the entries of both histograms, in order and each bin once, and counts them. */
static unsigned join_entries(uint64_t *joined, const struct sparse_histogram *sparse,
			     const struct histogram *dense)
{
	unsigned used = 0, old = 0;

	for (unsigned bin = histogram_first_bin(dense), end = histogram_end_bin(dense); bin < end;
	     bin++) {
		uint64_t count = dense->bins[bin];

		while (old < sparse->used && entry_bin(sparse->entries[old]) < bin)
			joined[used++] = sparse->entries[old++];
		if (old < sparse->used && entry_bin(sparse->entries[old]) == bin)
			count += sparse->entries[old++] & COUNT_MASK;
		if (count)
			joined[used++] = (uint64_t)bin << COUNT_BITS | count;
	}
	while (old < sparse->used)
		joined[used++] = sparse->entries[old++];
	return used;
}

uint64_t histogram_count_above(const struct histogram *histogram, uint64_t ns)
{
	uint64_t count = 0;

	for (unsigned bin = histogram_bin(ns) + 1; bin < histogram_end_bin(histogram); bin++)
		count += histogram->bins[bin];
	return count;
}

int sparse_histogram_merge(struct sparse_histogram *into, const struct histogram *from)
{
	uint64_t joined[HISTOGRAM_BINS];
	unsigned used = join_entries(joined, into, from);

	if (!used)
		return 0;
	if (used > into->used) {
		uint64_t *grown = reallocarray(into->entries, used, sizeof(*grown));

		if (!grown)
			return -ENOMEM;
		into->entries = grown;
	}
	memcpy(into->entries, joined, used * sizeof(*joined));
	into->used = used;
	totals_merge(&into->totals, &from->totals);
	return 0;
}

void sparse_histogram_expand(struct histogram *into, const struct sparse_histogram *from)
{
	for (unsigned i = 0; i < from->used; i++)
		into->bins[entry_bin(from->entries[i])] += from->entries[i] & COUNT_MASK;
	totals_merge(&into->totals, &from->totals);
}
