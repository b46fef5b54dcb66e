/*
 * When a volume's writes, flushes and outages happened. A page has no room for times, only for a
 * tick: 10 ms at first, and later a 2,000th of the run so far. Exact times are kept of the latest
 * writes, and of those just before each failover. It is handed the time. Empty when zeroed.
 */
#ifndef CHECK_CHRONICLE_H
#define CHECK_CHRONICLE_H

#include "check/stamp.h"

struct tick {
	uint64_t start_ns, last_ack_ns;
};

struct write_record {
	uint64_t began_ns, acked_ns;
	uint64_t first_page;
	uint32_t pages, version;
};

struct power_cut {
	uint64_t end_ns;
	uint64_t flushed_ns; /* as it was before */
};

struct chronicle {
	uint64_t now_ns;
	uint64_t flushed_ns; /* writes that were acknowledged before this are on the medium */
	struct tick *ticks;
	size_t tick, tick_room;
	struct write_record *writes; /* in the order of their acknowledgement */
	size_t write_count, write_room, pinned;
	struct power_cut *outages;
	size_t outage_count, outage_room;
};

/* A write began no earlier, and was acknowledged no later. */
struct write_times {
	uint64_t began_ns, acked_ns;
	bool are_exact;
};

/* Returns a time that is later than all before it, whichever thread's clock they came from. */
static inline uint64_t chronicle_moment(struct chronicle *chronicle, uint64_t now_ns)
{
	return chronicle->now_ns = now_ns > chronicle->now_ns ? now_ns : chronicle->now_ns + 1;
}

/* For a write that begins at the last moment. */
unsigned chronicle_tick(struct chronicle *chronicle);

void chronicle_add_write(struct chronicle *chronicle, struct write_record write);

/* At the last moment the I/O left a path, or an outage ended. */
void chronicle_add_failover(struct chronicle *chronicle, bool is_outage);

struct write_times chronicle_times(const struct chronicle *chronicle, uint32_t stamp,
				   uint64_t page);

/* Whether an outage came after the write, and before any flush that covers it. */
bool chronicle_was_cut_off(const struct chronicle *chronicle, uint32_t stamp, uint64_t page);

void chronicle_free(struct chronicle *chronicle);

#endif
