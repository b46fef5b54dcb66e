/*
 * Times the stages of a sample of the requests that one transport's poller serves on one thread.
 * It knows nothing of SPDK, and allocates only when it is made.
 *
 * Nothing marks the moment at which a command reached its socket, or a disk had finished: the
 * target learns of both only when it next looks. So the wait for a core is derived from the
 * measured gaps between those looks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum tune_stage {
	TUNE_STAGE_CPU,
	TUNE_STAGE_BUFFERS,
	TUNE_STAGE_NETWORK, /* fetching a write's data from the host */
	TUNE_STAGE_QOS,
	TUNE_STAGE_BACKEND,
	TUNE_STAGE_COUNT,
};

#define TUNE_BUCKETS 320 /* eight for each doubling of the ticks */
#define TUNE_KINDS 48	 /* of request; their meaning is the caller's */

/* Sums over the requests whose whole time fell in one range. A sample counts for those skipped. */
struct tune_bucket {
	uint64_t ios;
	double ticks[TUNE_STAGE_COUNT];
	double bdev_ticks; /* from execution to completion, as the bdev layer counts */
};

struct tune_histograms {
	uint64_t missed; /* requests left out, as too many were being timed */
	bool is_used[TUNE_KINDS];
	struct tune_bucket buckets[TUNE_KINDS][TUNE_BUCKETS];
};

struct tune_clock {
	uint64_t (*now)(void);
	uint64_t (*last_woke)(void); /* a nap ends when work comes, so it keeps nothing waiting */
	uint64_t hz;
	bool is_polled; /* if not, the wait for a core cannot be seen */
};

struct tune_stopwatch;

/* NULL without memory. Free it with free(). */
struct tune_stopwatch *tune_stopwatch_create(struct tune_clock clock);
void tune_stopwatch_add_to(const struct tune_stopwatch *watch, struct tune_histograms *sum);

/* Around each poll of the transport, which first sends the answers and then reads commands. */
void tune_stopwatch_begin_poll(struct tune_stopwatch *watch);
void tune_stopwatch_end_poll(struct tune_stopwatch *watch);

/*
 * A request's life, in order; all but the first and the last may be left out. `request` and
 * `queue` are only compared. The first says whether the request is timed, and so needs the others.
 */
bool tune_stopwatch_arrive(struct tune_stopwatch *watch, const void *request, const void *queue);
void tune_stopwatch_get_buffers(struct tune_stopwatch *watch, const void *request);
void tune_stopwatch_execute(struct tune_stopwatch *watch, const void *request);
/* The time since the last call was spent in this stage. */
void tune_stopwatch_leave(struct tune_stopwatch *watch, const void *request, enum tune_stage stage);
void tune_stopwatch_complete(struct tune_stopwatch *watch, const void *request, unsigned int kind);

/* Forget the requests of a queue that is closed. */
void tune_stopwatch_close_queue(struct tune_stopwatch *watch, const void *queue);
