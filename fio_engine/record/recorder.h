/* What one job counts. It belongs to the job's thread. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "record/series.h"

/* Tallies after those of the streams. */
enum {
	TALLY_VERIFY,
	TALLY_FLUSH,
	EXTRA_TALLIES
};

/* Results gather away from the shared series, for this step and the one before. */
#define OPEN_STEPS 2

/* A finished I/O. */
struct sample {
	unsigned stream, volume, path;
	size_t step; /* that issued it */
	uint64_t bytes, latency_ns, lag_ns;
	uint64_t due_ns;	  /* from when it was due; if it is not paced, `latency_ns` */
	struct stage_times times; /* of that */
	bool has_failed, has_latency, is_paced, has_stages;
};

/* A job's place in its group. */
struct membership {
	struct series *steps, *intervals; /* each may be NULL */
	unsigned member;
	unsigned *places; /* of its streams among the group's */
};

struct recorder {
	struct counters *current; /* the interval's, or without intervals the whole */
	unsigned streams, volumes, paths;
	struct tally *volume_tallies; /* NULL for a single volume */
	struct tally *path_tallies;   /* NULL unless a volume has several paths */
	struct membership membership;
	struct counters *whole;

	size_t interval;
	uint64_t interval_end_ns; /* UINT64_MAX while there is none */
	size_t step;
	struct counters *step_counters[OPEN_STEPS], *late_counters;
	double offered_by_interval, offered_by_step; /* until these began */
};

/* recorder_free() follows in any case. */
int recorder_init(struct recorder *recorder, unsigned streams, unsigned volumes,
		  struct membership membership);
void recorder_free(struct recorder *recorder);

/* Count by path too, if that is not the same as by volume. */
int recorder_add_paths(struct recorder *recorder, unsigned paths);

void recorder_merge_volume(const struct recorder *recorder, unsigned volume, struct tally *into);

/* Drops all that was counted, such as a ramp. */
void recorder_forget(struct recorder *recorder);

/* Starts the intervals, unless they run. */
void recorder_begin(struct recorder *recorder, uint64_t now_ns);

void recorder_add(struct recorder *recorder, const struct sample *sample);

/* Ahead of recorder_add(): the histograms of hundreds of streams do not stay in the cache. */
static inline void recorder_prefetch(const struct recorder *recorder, unsigned stream,
				     uint64_t latency_ns)
{
	const struct tally *tally = &recorder->current->tallies[stream];

	__builtin_prefetch(tally, 1);
	__builtin_prefetch(&tally->latency.bins[histogram_bin(latency_ns)], 1);
}

/* I/Os that were never sent, with the wait that they had and its stages. */
void recorder_add_unsent(struct recorder *recorder, unsigned stream, uint64_t count,
			 uint64_t wait_ns, const struct stage_times *times);

/*
 * For the next three, `offered` counts the I/Os that have fallen due since the beginning. They
 * allocate, and take a lock.
 */
void recorder_turn_interval(struct recorder *recorder, double offered);

/* No I/O of a step before `oldest` is outstanding. */
void recorder_turn_step(struct recorder *recorder, double offered, size_t oldest);

/* Completes `whole`. A timeline began `steps` steps, and played so long. */
void recorder_finish(struct recorder *recorder, double offered, uint64_t end_ns, size_t steps,
		     uint64_t played_ns);

#endif
