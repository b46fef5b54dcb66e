#include "check/chronicle.h"

#include <string.h>

#include "base/clock.h"
#include "check/memory.h"

#define SHORTEST_TICK_NS (10 * MILLISECOND)
#define TICKS_A_RUN 2000 /* so that they last for three years */
#define RECENT_WRITES ((size_t)4096)

unsigned chronicle_tick(struct chronicle *chronicle)
{
	uint64_t now_ns = chronicle->now_ns;

	if (chronicle->tick) {
		uint64_t age_ns = now_ns - chronicle->ticks[chronicle->tick].start_ns;

		if (age_ns < SHORTEST_TICK_NS || chronicle->tick == STAMP_TICKS - 1 ||
		    age_ns < (now_ns - chronicle->ticks[1].start_ns) / TICKS_A_RUN)
			return chronicle->tick;
	}
	chronicle->ticks = memory_reach(chronicle->ticks, &chronicle->tick_room, ++chronicle->tick,
					sizeof(struct tick));
	chronicle->ticks[chronicle->tick].start_ns = now_ns;
	return chronicle->tick;
}

void chronicle_add_write(struct chronicle *chronicle, struct write_record write)
{
	if (chronicle->write_count - chronicle->pinned == 2 * RECENT_WRITES) {
		struct write_record *oldest = &chronicle->writes[chronicle->pinned];

		memcpy(oldest, oldest + RECENT_WRITES, RECENT_WRITES * sizeof(write));
		chronicle->write_count -= RECENT_WRITES;
	}
	chronicle->writes = memory_reach(chronicle->writes, &chronicle->write_room,
					 chronicle->write_count, sizeof(write));
	chronicle->writes[chronicle->write_count++] = write;
	chronicle->ticks[stamp_tick(write.version)].last_ack_ns = write.acked_ns;
}

void chronicle_add_failover(struct chronicle *chronicle, bool is_outage)
{
	chronicle->pinned = chronicle->write_count;
	if (!is_outage)
		return;
	chronicle->outages = memory_reach(chronicle->outages, &chronicle->outage_room,
					  chronicle->outage_count, sizeof(struct power_cut));
	chronicle->outages[chronicle->outage_count++] =
		(struct power_cut){chronicle->now_ns, chronicle->flushed_ns};
}

struct write_times chronicle_times(const struct chronicle *chronicle, uint32_t stamp, uint64_t page)
{
	const struct tick *tick = &chronicle->ticks[stamp_tick(stamp)];
	size_t low = 0, high = chronicle->write_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (chronicle->writes[middle].acked_ns <= tick->last_ack_ns)
			low = middle + 1;
		else
			high = middle;
	}

	struct write_times coarse = {tick->start_ns, tick->last_ack_ns, false}, exact = coarse;

	while (low-- && chronicle->writes[low].acked_ns > tick->start_ns) {
		const struct write_record *write = &chronicle->writes[low];

		if (write->version != (stamp & STAMP_VERSION) ||
		    page - write->first_page >= write->pages)
			continue;
		/* A tick's zeroes have one version, and a hot page may run out of them. */
		if (exact.are_exact || stamp_is_zeroes(stamp))
			return coarse;
		exact = (struct write_times){write->began_ns, write->acked_ns, true};
	}
	return exact;
}

bool chronicle_was_cut_off(const struct chronicle *chronicle, uint32_t stamp, uint64_t page)
{
	if (!chronicle->outage_count || (stamp & STAMP_DURABLE))
		return false;

	struct write_times times = chronicle_times(chronicle, stamp, page);

	for (size_t i = 0; i < chronicle->outage_count; i++)
		if (chronicle->outages[i].end_ns > times.began_ns)
			return times.acked_ns > chronicle->outages[i].flushed_ns;
	return false;
}

void chronicle_free(struct chronicle *chronicle)
{
	memory_free(chronicle->ticks, chronicle->tick_room * sizeof(struct tick));
	memory_free(chronicle->writes, chronicle->write_room * sizeof(struct write_record));
	memory_free(chronicle->outages, chronicle->outage_room * sizeof(struct power_cut));
}
