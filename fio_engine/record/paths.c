#include "record/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOGETHER_S 0.1 /* jobs notice one fault within this of each other */
#define MOST_LINES 5

struct tally *path_results_path(struct path_results *results, struct path_result path)
{
	for (unsigned i = results->path_count; i--;) {
		struct path_result *known = &results->paths[i];

		if (strcmp(known->address, path.address) != 0 ||
		    strcmp(known->target, path.target) != 0)
			continue;
		network_counts_merge(&known->network, &path.network);
		return known->tally;
	}

	struct path_result *paths =
		reallocarray(results->paths, results->path_count + 1, sizeof(*paths));

	if (!paths)
		return NULL;
	results->paths = paths;
	path.tally = calloc(1, sizeof(*path.tally));
	if (path.tally)
		paths[results->path_count++] = path;
	return path.tally;
}

static double end_of(const struct failover_result *failover)
{
	return failover->start_s + failover->stall_s;
}

static bool comes_before(const struct failover_result *one, const struct failover_result *other)
{
	return fmax(end_of(one), one->noticed_s) + TOGETHER_S <
	       fmin(other->start_s, other->noticed_s);
}

static bool is_same(const struct failover_result *one, const struct failover_result *other)
{
	return one->job != other->job && !comes_before(one, other) && !comes_before(other, one) &&
	       strcmp(one->target, other->target) == 0;
}

/* The namespace had no completion while neither job had one. */
static void merge(struct failover_result *into, const struct failover_result *from)
{
	double start_s = fmax(into->start_s, from->start_s);
	double end_s = fmin(end_of(into), end_of(from));

	if (end_s > start_s) {
		into->start_s = start_s;
		into->stall_s = end_s - start_s;
	} else if (from->stall_s < into->stall_s) {
		into->start_s = from->start_s;
		into->stall_s = from->stall_s;
	}
	into->to = into->to ?: from->to;
	into->wait_s = fmax(into->wait_s, from->wait_s);
	into->fence_s = fmax(into->fence_s, from->fence_s);
	into->job = from->job;
}

int path_results_add_failover(struct path_results *results, struct failover_result failover)
{
	for (unsigned i = 0; i < results->failover_count; i++)
		if (is_same(&results->failovers[i], &failover)) {
			merge(&results->failovers[i], &failover);
			return 0;
		}

	struct failover_result *failovers =
		reallocarray(results->failovers, results->failover_count + 1, sizeof(*failovers));

	if (!failovers)
		return -ENOMEM;
	results->failovers = failovers;
	failovers[results->failover_count++] = failover;
	return 0;
}

static int compare_starts(const void *one, const void *other)
{
	const struct failover_result *a = one, *b = other;

	return (a->start_s > b->start_s) - (a->start_s < b->start_s);
}

void path_results_sort(struct path_results *results)
{
	if (results->failover_count)
		qsort(results->failovers, results->failover_count, sizeof(*results->failovers),
		      compare_starts);
}

static void write_fence(const struct fence_result *fence, FILE *file)
{
	if (!fence->moved_writes && !fence->held_writes)
		return;
	fprintf(file,
		"  nvmf_fence, in none of the figures: %" PRIu64
		" writes went elsewhere, and %" PRIu64
		" waited for up to %.1f s; a job stood still for %.1f s\n",
		fence->moved_writes, fence->held_writes, fence->wait_s, fence->pause_s);
}

void path_results_write(const struct path_results *results, FILE *file)
{
	double longest_s = 0;

	for (unsigned i = 0; i < results->failover_count; i++) {
		const struct failover_result *failover = &results->failovers[i];

		longest_s = fmax(longest_s, failover->stall_s);
		if (i >= MOST_LINES)
			continue;
		fprintf(file, "  failover at %.1f s (%s): a stall of %.1f ms; from %s to %s\n",
			failover->start_s, failover->cause, failover->stall_s * 1e3, failover->from,
			failover->to ?: "none");
	}
	if (results->failover_count > MOST_LINES)
		fprintf(file, "  %u failovers in all; the longest stall was %.1f ms\n",
			results->failover_count, longest_s * 1e3);
	if (results->retries)
		fprintf(file, "  retries after errors: %" PRIu64 "\n", results->retries);
	write_fence(&results->fence, file);
}
