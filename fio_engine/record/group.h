/* The results of the jobs that are reported together. Includes neither fio nor SPDK. */
#ifndef RECORD_GROUP_H
#define RECORD_GROUP_H

#include <stdio.h>

#include "mix/timeline.h"
#include "record/check.h"
#include "record/coverage.h"
#include "record/paths.h"
#include "record/series.h"
#include "record/verify.h"

#define MAX_PERCENTILES 64

/* Ascending. */
struct percentiles {
	unsigned count;
	double values[MAX_PERCENTILES];
};

extern const struct percentiles usual_percentiles;

void percentiles_add(struct percentiles *percentiles, double percent);

struct stream_result {
	const struct stream *stream; /* its size is 0 if that varies */
	double asked_ios;	     /* NAN without a mix */
	bool is_expected;	     /* else it is shown only where it had I/O */
};

struct volume_result {
	const char *name;
	uint32_t block_size;
	uint64_t capacity;
	struct tally *tally;
};

struct outage_result {
	const char *target;
	double start_s, seconds;
};

/* The run, a step or an interval. */
struct span {
	size_t index;
	double start_s, seconds;
	double offered_s;	   /* the part of it in which I/Os could fall due */
	struct counters *counters; /* by stream */
	struct tally total;
};

/* A group's steps or intervals. Each is written to the spools as it ends, and then forgotten. */
struct span_writer {
	struct series series;
	struct span span;
	FILE *json, *csv; /* temporary; NULL if no report needs them */
};

/* Of the whole file. `ios` is 0 for another workload. */
struct replay_result {
	uint64_t ios;
	double seconds, speed;
	const char *addresses;
};

struct group {
	/* Known before the jobs start. */
	const char *name;
	unsigned index, stream_count;
	struct percentiles percentiles;
	struct stream_result *streams;
	const struct timeline *timeline;
	unsigned sections; /* that play it */
	bool is_paced;
	bool keeps_queue_full;	 /* none of its jobs pauses of its own accord */
	const char *latency_off; /* the option by which a job takes no latencies, or NULL */
	struct span_writer *steps, *intervals;
	double unix_offset_s; /* from clock_ns() to the wall clock */

	uint64_t start_ns;
	struct span run;
	double elapsed_s;
	double asked_ios; /* NAN unless every job has a rate */
	double period_s;  /* of its bursts; or 0 */
	uint64_t ramp_backlog;
	unsigned jobs, asked_qd, wire_qd, connections;
	const char *error; /* the first fault that ended a job, or NULL */
	bool interrupted, drops_reads;
	struct tcp_sending tcp;
	const char *kernel_io; /* NULL if no job uses a device or a file */
	const char *spread;    /* of a job's I/Os over its volumes; NULL if each has one */
	struct replay_result replay;
	struct coverage coverage;
	struct check_results check;
	struct verify_results verified;
	bool writes_data;
	struct ratios ratios; /* one is 0 if fio makes some of the data, or the jobs differ */
	struct tally verify, flushes;
	struct volume_result *volumes;
	struct outage_result *outages;
	struct path_results paths;
	unsigned volume_count, outage_count;
	size_t steps_behind;
	double ios_with_shares; /* an idle step has none, but may work off a backlog */
};

struct step_figures {
	unsigned asked_qd;
	double qd;	   /* the mean number of I/Os outstanding */
	double asked_iops; /* NAN: no cap */
	bool behind;
};

/* All of these return NULL or -ENOMEM if memory runs out. A group borrows what it is given. */

/* The place of this stream, or of an equal one. */
int group_place_stream(struct group *group, const struct stream *stream, bool is_expected);
struct tally *group_volume(struct group *group, const char *name, uint32_t block_size,
			   uint64_t capacity);
int group_add_outage(struct group *group, struct outage_result outage);

/* Once the group has its streams. */
struct span_writer *span_writer_new(const struct group *group, unsigned members,
				    uint64_t interval_ns, sem_t *wakeup);

/* Moves the writer's `span` on to the next, if that has ended. */
bool span_writer_next(struct group *group, struct span_writer *span_writer);

static inline bool span_shows(const struct group *group, const struct span *span, unsigned stream)
{
	return group->streams[stream].is_expected ||
	       !tally_is_empty(&span->counters->tallies[stream]);
}

/* NAN without a mix, and for an interval. */
double span_asked_share(const struct group *group, const struct span *span, unsigned stream);

/* NAN if the group is not paced. */
double span_offered_iops(const struct group *group, const struct span *span);

/* When the span's longest stall ended, on the time axis of its intervals. */
double span_stall_end_s(const struct group *group, const struct span *span);

struct step_figures step_figures(const struct group *group, const struct span *step);
uint64_t group_errors(const struct group *group);

/* The time 0 of its intervals, by clock_ns(). */
uint64_t group_start_ns(const struct group *group);

#endif
