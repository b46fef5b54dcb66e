#include "record/verify.h"

#include <inttypes.h>

void verify_results_add_mismatch(struct verify_results *results, struct mismatch mismatch)
{
	results->mismatch_count++;
	if (results->listed < MISMATCHES_LISTED)
		results->mismatches[results->listed++] = mismatch;
}

void verify_results_merge(struct verify_results *sum, const struct verify_results *job)
{
	sum->is_on |= job->is_on;
	sum->has_unknown_ages |= job->has_unknown_ages;
	sum->has_idle_job |= job->is_on && !job->blocks;
	sum->blocks += job->blocks;
	sum->mismatch_count += job->mismatch_count - job->listed;
	for (unsigned i = 0; i < job->listed; i++)
		verify_results_add_mismatch(sum, job->mismatches[i]);
}

void verify_results_write(const struct verify_results *results, FILE *file)
{
	if (!results->is_on)
		return;
	if (!results->blocks) {
		fputs("  verify: no block was verified; set verify_backlog, or use stream_check\n",
		      file);
		return;
	}
	fprintf(file, "  verify: %" PRIu64 " blocks, of which %" PRIu64 " did not match%s\n",
		results->blocks, results->mismatch_count,
		results->has_unknown_ages ? "; their age was not checked" : "");
}
