/*
 * Lets a polling reactor sleep between two passes over its threads. SPDK's own sleep needs a flag
 * at start-up and a descriptor from every poller. We watch a pass instead, and if it found no work,
 * wait for whatever it looked at: its sockets, its rings of messages and its timers.
 */
#pragma once

#include <stdint.h>

#include "pace.h"

#define TUNE_LATENCY_KEY "latency_us"
#define TUNE_MAX_LATENCY_US 1000000

/* `crowded` is called, on that core, for each window in which a core should have shed threads. */
int tune_nap_start(void (*crowded)(void));
void tune_nap_stop(void);

/* When the calling core last woke from a nap, in ticks. */
uint64_t tune_nap_last_end(void);

uint32_t tune_nap_get_latency_us(void);
void tune_nap_set_latency_us(uint32_t latency_us);

struct tune_nap_status {
	bool is_napping;
	enum pace_reason reason;
	uint64_t naps, switches;
	struct pace_window total; /* of all its windows */
};

/* As of the core's last window. From any thread. */
struct tune_nap_status tune_nap_read(uint32_t core);
