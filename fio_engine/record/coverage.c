#include "record/coverage.h"

#include <math.h>
#include <string.h>

#define RANKS (1 << COVERAGE_BITS)

/* NVMe lets a block that was never written, or was trimmed, read as all 00h or as all FFh. */
static bool is_blank(const uint8_t *data, size_t length)
{
	return (data[0] == 0 || data[0] == 0xff) && memcmp(data, data + 1, length - 1) == 0;
}

/* Of a large read one block will do, as long as each has its turn. */
void coverage_sample(struct coverage *coverage, const void *data, uint64_t length, uint64_t reads)
{
	uint64_t block = rng_below(&(struct rng){coverage->reads}, length / COVERAGE_BLOCK);

	coverage->reads += reads;
	if (is_blank((const uint8_t *)data + block * COVERAGE_BLOCK,
		     length < COVERAGE_BLOCK ? length : COVERAGE_BLOCK))
		coverage->unwritten_reads += reads;
}

void coverage_merge(struct coverage *coverage, const struct coverage *other)
{
	for (unsigned i = 0; i < RANKS; i++)
		if (other->ranks[i] > coverage->ranks[i])
			coverage->ranks[i] = other->ranks[i];
	coverage->reads += other->reads;
	coverage->unwritten_reads += other->unwritten_reads;
	if (other->room > coverage->room)
		coverage->room = other->room;
	coverage->shift = other->shift;
	reach_merge(&coverage->reach, other->reach);
}

double coverage_touched_bytes(const struct coverage *coverage)
{
	double sum = 0, empty = 0;

	for (unsigned i = 0; i < RANKS; i++) {
		sum += ldexp(1, -coverage->ranks[i]);
		empty += !coverage->ranks[i];
	}

	double blocks = RANKS / (2 * M_LN2) * RANKS / sum;

	/* Few blocks are better counted by the ranks that none of them has reached. */
	if (empty && blocks < 3 * RANKS)
		blocks = RANKS * log(RANKS / empty);
	return round(blocks) * COVERAGE_BLOCK;
}

double coverage_unwritten_share(const struct coverage *coverage)
{
	return coverage->reads ? (double)coverage->unwritten_reads / (double)coverage->reads : NAN;
}
