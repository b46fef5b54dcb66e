/* Which blocks the reads and writes met: how many different ones, and whether they held data. */
#ifndef RECORD_COVERAGE_H
#define RECORD_COVERAGE_H

#include "base/rng.h"
#include "base/shift.h"

#define COVERAGE_BLOCK 4096
#define COVERAGE_BITS 12

struct coverage {
	/* HyperLogLog (Flajolet and others, 2007): the standard error is 1.6%. */
	uint8_t ranks[1 << COVERAGE_BITS];
	uint64_t reads, unwritten_reads; /* for which the samples stand */
	uint64_t room; /* bytes that a job may use, in all its volumes; of several, the most */
	uint64_t shift;
	struct reach reach;
};

/* `volume` is any number that tells it from others, in all jobs alike. `length` is above 0. */
static inline void coverage_touch(struct coverage *coverage, uint64_t volume, uint64_t offset,
				  uint64_t length)
{
	uint64_t block = offset / COVERAGE_BLOCK, last = (offset + length - 1) / COVERAGE_BLOCK;
	struct rng hashes = {volume + block * GOLDEN_64};

	for (; block <= last; block++) {
		uint64_t hash = rng_next(&hashes);
		uint8_t *highest = &coverage->ranks[hash >> (64 - COVERAGE_BITS)];
		uint8_t rank = (uint8_t)__builtin_clzll(hash << COVERAGE_BITS | 1) + 1;

		*highest = rank > *highest ? rank : *highest;
	}
}

/* Data that came back, as a sample that stands for so many `reads`. */
void coverage_sample(struct coverage *coverage, const void *data, uint64_t length, uint64_t reads);

void coverage_merge(struct coverage *coverage, const struct coverage *other);
double coverage_touched_bytes(const struct coverage *coverage);

/* NAN without samples. */
double coverage_unwritten_share(const struct coverage *coverage);

#endif
