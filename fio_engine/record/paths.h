/* A group's paths and failovers, from those of its jobs. Empty when zeroed. */
#ifndef RECORD_PATHS_H
#define RECORD_PATHS_H

#include <stdio.h>

#include "base/network.h"
#include "record/tally.h"

struct path_result {
	const char *target, *address;
	const char *ana_state; /* NULL: the target reports none */
	bool is_connected, is_on_spdk;
	struct network_counts network;
	struct tally *tally;
};

struct failover_result {
	const char *target, *from, *to; /* `to` is NULL if the I/O found no path */
	const char *cause;
	double noticed_s; /* the last completion before the job left the path */
	double start_s, stall_s;
	double wait_s, fence_s;
	const void *job; /* that saw it; the last of them, once merged */
};

/* What nvmf_fence did, which is in none of the target's figures. */
struct fence_result {
	uint64_t moved_writes, held_writes;
	double wait_s, pause_s; /* the longest of a write; of a job, in all */
};

struct path_results {
	uint64_t retries;
	struct fence_result fence;
	struct path_result *paths;
	struct failover_result *failovers; /* by start */
	unsigned path_count, failover_count;
};

/* The path's tally, to add to; NULL if memory runs out. The results borrow the texts. */
struct tally *path_results_path(struct path_results *results, struct path_result path);

/* Job by job, each job's in the order of time. What several saw together is one failover. */
int path_results_add_failover(struct path_results *results, struct failover_result failover);

/* After each job. */
void path_results_sort(struct path_results *results);

/* Lines for the table, if there was a failover or a retry. */
void path_results_write(const struct path_results *results, FILE *file);

#endif
