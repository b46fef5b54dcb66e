#include "job/paths.h"

#include <errno.h>
#include <math.h>

static int add_path(struct path_results *results, const struct job *job, unsigned index)
{
	const struct recorder *recorder = &job->recorder;
	const struct queue *queue = &job->flight.queue;
	const struct path *path = &queue->paths[index];
	struct tally *tally = path_results_path(
		results, (struct path_result){.target = queue->volumes[path->volume].name,
					      .address = path->address,
					      .ana_state = path->ana_state,
					      .is_connected = path->is_connected,
					      .is_on_spdk = path->is_on_spdk,
					      .network = path->network});

	if (!tally)
		return -ENOMEM;
	if (recorder->path_tallies)
		tally_merge(tally, &recorder->path_tallies[index]);
	else
		recorder_merge_volume(recorder, path->volume, tally);
	return 0;
}

/* A time of the ramp counts as the start. */
static double since_start(const struct job *job, uint64_t ns)
{
	return job->start_ns && ns > job->start_ns ? ns_seconds(ns - job->start_ns) : 0;
}

static int add_failover(struct path_results *results, const struct job *job,
			const struct failover *failover)
{
	const struct queue *queue = &job->flight.queue;
	double start_s = since_start(job, failover->start_ns);
	double end_s = since_start(job, failover->start_ns + failover->stall_ns);

	if (end_s == 0)
		return 0;
	return path_results_add_failover(
		results,
		(struct failover_result){
			.target = queue->volumes[failover->volume].name,
			.from = queue->paths[failover->from].address,
			.to = failover->to == NO_PATH ? NULL : queue->paths[failover->to].address,
			.cause = failover->cause,
			.noticed_s = since_start(job, failover->noticed_ns),
			.start_s = start_s,
			.stall_s = end_s - start_s,
			.wait_s = ns_seconds(failover->wait_ns),
			.fence_s = ns_seconds(failover->fence_ns),
			.job = job,
		});
}

static void add_recovery(struct path_results *results, const struct recovery *recovery)
{
	struct fence_result *fence = &results->fence;

	results->retries += recovery->retries;
	fence->moved_writes += recovery->moved_writes;
	fence->held_writes += recovery->held_writes;
	fence->wait_s = fmax(fence->wait_s, ns_seconds(recovery->wait_ns));
	fence->pause_s = fmax(fence->pause_s, ns_seconds(recovery->pause_ns));
}

int paths_hand_in(struct path_results *results, const struct job *job)
{
	const struct queue *queue = &job->flight.queue;
	int error = 0;

	for (unsigned i = 0; i < queue->path_count && !error; i++)
		error = add_path(results, job, i);
	for (unsigned i = 0; i < queue->failover_count && !error; i++)
		error = add_failover(results, job, &queue->failovers[i]);
	add_recovery(results, &queue->recovery);
	path_results_sort(results);
	return error;
}
