/*
 * How long the target takes to answer one job, and from that where an I/O's time went. Only this
 * host's clock is used.
 */
#ifndef JOB_SERVICE_H
#define JOB_SERVICE_H

#include "base/network.h"
#include "job/demand.h"
#include "record/stages.h"

/* Ready when zeroed. */
struct service {
	int64_t usual_ns; /* a running mean of the time that answers were seen to take */
	uint64_t least_ns;
	bool was_seen_waiting; /* else the target may take no time at all */
	/* Since the queue last had room to spare: the time over `least_ns`, and the network's part.
	 */
	double slow_ns, slow_network_ns;
};

/* An I/O's way to the target and back. */
struct trip {
	uint64_t sent_ns;
	uint64_t unanswered_ns; /* the last time at which it is known to have had no answer */
	uint64_t reaped_ns;
};

/* The time in which a target answers that keeps up; 0 before its first answer. */
uint64_t service_prompt_ns(const struct service *service);

/* Whether it took so much longer than usual that the network may have lost something. */
bool service_is_slow(const struct service *service, const struct trip *trip);

/* For each I/O as it stops waiting. Returns the network's share of what held it up, 0 to 1. */
float service_network_share(struct service *service, const struct wait *wait);

/* The stages of an I/O that has only waited. */
struct stage_times service_split_wait(const struct wait *wait, float network_share,
				      uint64_t latency_ns);

/* Moves the trip of an I/O that succeeded out of the initiator's stage, and learns from it. */
void service_split_trip(struct service *service, const struct trip *trip,
			const struct network_state *network, struct stage_times *times);

#endif
