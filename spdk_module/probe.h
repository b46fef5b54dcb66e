/* The hooks that tell each thread's stopwatches of its requests. While off, each tests one flag. */
#pragma once

#include "stopwatch.h"

/* A kind of request is a direction and a size: 512 bytes, doubled up to TUNE_SIZES - 1 times. */
#define TUNE_SIZES 16
#define TUNE_SMALLEST_SIZE 512

enum tune_direction {
	TUNE_READ,
	TUNE_WRITE,
	TUNE_OTHER,
};

void tune_probe_switch(bool is_on);

/* Add the calling thread's counts, or start its stopwatches. False without memory. */
bool tune_probe_read_thread(struct tune_histograms *sum);
void tune_probe_free_thread(void);

/* Hook the bdevs that have been given a rate limit since the last call. On the app thread. */
void tune_probe_limited_bdevs(void);
