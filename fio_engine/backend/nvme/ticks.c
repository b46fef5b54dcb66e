/*
 * At each start DPDK sleeps for 100 ms to learn the rate of its clock, which is a quarter of the
 * way to a job's first I/O. SPDK's initiator uses that clock only for timeouts, so the linker sends
 * DPDK's call here.
 */
#include <spdk/env.h>

#include "base/clock.h"

#define SPAN_NS (4 * MILLISECOND)
#define TRIES 8

struct both_clocks {
	uint64_t ticks, ns;
};

/* The closest pair, as the thread may lose its core between the two readings. */
static struct both_clocks read_both(void)
{
	struct both_clocks best = {0};
	uint64_t least_ns = UINT64_MAX;

	for (unsigned i = 0; i < TRIES; i++) {
		uint64_t before_ns = clock_ns(), ticks = spdk_get_ticks();
		uint64_t gap_ns = clock_ns() - before_ns;

		if (gap_ns < least_ns) {
			least_ns = gap_ns;
			best = (struct both_clocks){ticks, before_ns + gap_ns / 2};
		}
	}
	return best;
}

uint64_t __wrap_get_tsc_freq(uint64_t stated_hz);

uint64_t __wrap_get_tsc_freq(uint64_t stated_hz)
{
	struct both_clocks first = read_both(), last;

	(void)stated_hz;
	do {
		sleep_ns(SPAN_NS);
		last = read_both();
	} while (last.ns - first.ns < SPAN_NS);
	return (uint64_t)((double)(last.ticks - first.ticks) / ns_seconds(last.ns - first.ns));
}
