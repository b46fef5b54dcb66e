/* What fio's verify= has done in a job, or in a group. Empty when zeroed. */
#ifndef RECORD_VERIFY_H
#define RECORD_VERIFY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MISMATCHES_LISTED 16

struct mismatch {
	const char *target;
	uint64_t offset, bytes; /* of the read */
	bool is_stale;		/* intact, but older than the last write */
};

struct verify_results {
	bool is_on; /* it was to verify */
	bool has_unknown_ages;
	bool has_idle_job; /* one that was to verify, and verified nothing */
	uint64_t blocks, mismatch_count;
	unsigned listed;
	struct mismatch mismatches[MISMATCHES_LISTED];
};

void verify_results_add_mismatch(struct verify_results *results, struct mismatch mismatch);
void verify_results_merge(struct verify_results *sum, const struct verify_results *job);

/* A line for the table. */
void verify_results_write(const struct verify_results *results, FILE *file);

#endif
