/* What TCP knows of the network between a job and a target. It sees only as far as a proxy. */
#ifndef BASE_NETWORK_H
#define BASE_NETWORK_H

#include <stdbool.h>
#include <stdint.h>

/* Of late. Each is a lower bound, as a wrong cause is worse than none. All 0 if nothing is known.
 */
struct network_state {
	uint64_t idle_ns;      /* an I/O's round trips on the idle network */
	uint64_t delay_ns;     /* the same, as they are now */
	bool is_saturated;     /* data waits for the link, or for the window */
	uint64_t loss_ns;      /* when a costly loss was last found; or 0 */
	uint64_t loss_cost_ns; /* the most that this can have delayed an I/O */
};

/* How a connection sends. */
struct tcp_sending {
	char congestion[17];
	const char *send; /* a constant; NULL if there is no TCP connection */
};

/* Over a run. Empty when zeroed. */
struct network_counts {
	uint64_t samples, saturated_samples;
	uint64_t least_rtt_ns, rtt_sum_ns;
	uint64_t retransmits, out_of_order;
	uint64_t window_limited_ns;
};

static inline void network_counts_merge(struct network_counts *into,
					const struct network_counts *from)
{
	if (from->samples && (!into->samples || from->least_rtt_ns < into->least_rtt_ns))
		into->least_rtt_ns = from->least_rtt_ns;
	into->samples += from->samples;
	into->saturated_samples += from->saturated_samples;
	into->rtt_sum_ns += from->rtt_sum_ns;
	into->retransmits += from->retransmits;
	into->out_of_order += from->out_of_order;
	into->window_limited_ns += from->window_limited_ns;
}

#endif
