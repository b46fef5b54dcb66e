/* What a group's jobs found with stream_check. Empty when zeroed. */
#ifndef RECORD_CHECK_H
#define RECORD_CHECK_H

#include <stdio.h>

#include "check/judge.h"
#include "record/paths.h"

/* The faults that one job found on one volume. A later read may yet give one a better name. */
struct fault_source {
	const struct faults *faults;
	const struct check_counts *finder;
	const char *target;
	const char *const *paths; /* by the numbers in its stamps */
};

struct check_results {
	bool is_on;
	struct check_counts counts;
	double read_back_s;
	struct fault_source *sources;
	unsigned source_count;
};

/* A fault as it is reported. Times are from the start of what is measured, and NAN if unknown. */
struct fault_result {
	const char *kind, *target, *path;
	uint64_t offset, bytes;
	double written_s, acknowledged_s, found_s;
	bool has_exact_times;
	const struct failover_result *failover; /* the nearest to the write, or NULL */
};

struct fault_cursor {
	unsigned source;
	size_t fault;
};

void check_results_add(struct check_results *results, const struct check_counts *counts,
		       uint64_t read_back_ns);
int check_results_add_source(struct check_results *results, struct fault_source source);

/* Only while no job runs. The cursor starts zeroed. False after the last. */
bool check_results_next_fault(const struct check_results *results, const struct path_results *paths,
			      uint64_t start_ns, struct fault_cursor *cursor,
			      struct fault_result *result);

/* Lines for the table. */
void check_results_write(const struct check_results *results, const struct path_results *paths,
			 uint64_t start_ns, FILE *file);

#endif
