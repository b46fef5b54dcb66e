/* From samples of one connection's TCP_INFO to the state of its network. It is handed the time. */
#ifndef BACKEND_NVME_TCP_WATCH_H
#define BACKEND_NVME_TCP_WATCH_H

#include "base/network.h"

/* What we use of TCP_INFO, whose header does not go with SPDK's. */
struct tcp_sample {
	uint64_t rtt_ns, least_rtt_ns, rto_ns;
	uint64_t bytes_acked, bytes_received;
	uint64_t window_limited_ns;
	uint32_t unsent_bytes, window_bytes;
	uint32_t retransmits; /* but for those that proved needless */
	uint32_t out_of_order;
};

/* Ready when zeroed. */
struct tcp_watch {
	struct network_state state; /* for one round trip */
	struct tcp_sample last;
	uint64_t sampled_ns;
	uint64_t answered_ns,
		silence_ns;	       /* the last answer, and the longest recent gap between two */
	unsigned polls, partial_polls; /* since the last sample */
	unsigned busy_samples;	       /* a bit for each: data waited for the network */
};

bool tcp_sample_read(struct tcp_sample *sample, int socket);

/* `is_partial`: the poll found no answer, and ended in the middle of a PDU. */
static inline void tcp_watch_poll(struct tcp_watch *watch, bool is_partial)
{
	watch->polls++;
	watch->partial_polls += is_partial;
}

/* For each answer. True if a sample is due, which is sooner after a slow one. */
bool tcp_watch_answer(struct tcp_watch *watch, uint64_t now_ns, bool is_slow);

void tcp_watch_update(struct tcp_watch *watch, const struct tcp_sample *sample, uint64_t now_ns,
		      struct network_counts *counts);

#endif
