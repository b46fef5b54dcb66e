#include "backend/nvme/tcp_watch.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/clock.h"

#define PERIOD_NS (10 * MILLISECOND)
#define SHORTEST_PERIOD_NS MILLISECOND
/* The kernel forgets an eighth of a round trip with each ACK. A silence must outlast that. */
#define SILENCE_ANSWERS 64
#define RECENT_SAMPLES 0xe /* the three before the last */
#define DELAYED_ACK_NS (40 * MILLISECOND)
#define SHORTEST_RTO_NS (200 * MILLISECOND)
#define MANY_RETRANSMITS 3
/* A target's core sends a PDU faster than this, so one that arrives more slowly is on the link. */
#define TRICKLE_BYTES_PER_S 300e6

bool tcp_sample_read(struct tcp_sample *sample, int socket)
{
	struct tcp_info info = {0}; /* an old kernel fills in less */
	socklen_t size = sizeof(info);

	if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) || info.tcpi_min_rtt == ~0U)
		return false;
	*sample = (struct tcp_sample){
		.rtt_ns = info.tcpi_rtt * MICROSECOND,
		.least_rtt_ns = info.tcpi_min_rtt * MICROSECOND,
		.rto_ns = info.tcpi_rto * MICROSECOND,
		.bytes_acked = info.tcpi_bytes_acked,
		.bytes_received = info.tcpi_bytes_received,
		.window_limited_ns = info.tcpi_rwnd_limited * MICROSECOND,
		.unsent_bytes = info.tcpi_notsent_bytes,
		.window_bytes = info.tcpi_snd_wnd,
		.retransmits = (uint32_t)ns_between(info.tcpi_dsack_dups, info.tcpi_total_retrans),
		.out_of_order = info.tcpi_rcv_ooopack};
	return true;
}

bool tcp_watch_answer(struct tcp_watch *watch, uint64_t now_ns, bool is_slow)
{
	if (now_ns == watch->answered_ns)
		return false;
	watch->silence_ns =
		ns_max(watch->silence_ns - watch->silence_ns / SILENCE_ANSWERS,
		       watch->answered_ns ? now_ns - watch->answered_ns : DELAYED_ACK_NS);
	watch->answered_ns = now_ns;
	return now_ns - watch->sampled_ns >= (is_slow ? SHORTEST_PERIOD_NS : PERIOD_NS);
}

static bool sends_wait(const struct tcp_sample *last, const struct tcp_sample *now, double seconds)
{
	double bytes_per_s = (double)(now->bytes_acked - last->bytes_acked) / seconds;
	bool is_window_full =
		ns_seconds(now->window_limited_ns - last->window_limited_ns) > seconds / 10;

	if (!now->unsent_bytes)
		return false;
	/* A window is also full if the target does not read. Then it would not be on the way. */
	if (is_window_full)
		return now->window_bytes &&
		       bytes_per_s * ns_seconds(now->least_rtt_ns) >= now->window_bytes / 2.0;
	/* On loopback a send waits for the core of whoever handles the ACKs. */
	return now->unsent_bytes >= bytes_per_s * ns_seconds(SHORTEST_PERIOD_NS);
}

static bool answers_trickle(const struct tcp_watch *watch, const struct tcp_sample *now,
			    double seconds)
{
	double bytes = (double)(now->bytes_received - watch->last.bytes_received);

	return watch->partial_polls > watch->polls / 4 * 3 && bytes < TRICKLE_BYTES_PER_S * seconds;
}

/* A single segment that is sent again at once costs next to nothing, and happens on any link. */
static bool has_lost_time(const struct tcp_watch *watch, unsigned retransmits)
{
	return retransmits >= MANY_RETRANSMITS ||
	       (retransmits && watch->silence_ns >= SHORTEST_RTO_NS);
}

static void add_counts(struct network_counts *counts, const struct tcp_watch *watch,
		       const struct tcp_sample *now)
{
	const struct tcp_sample *last = &watch->last;

	network_counts_merge(counts, &(struct network_counts){
					     .samples = 1,
					     .saturated_samples = watch->state.is_saturated,
					     .least_rtt_ns = watch->state.idle_ns,
					     .rtt_sum_ns = watch->state.delay_ns,
					     .retransmits = now->retransmits - last->retransmits,
					     .out_of_order = now->out_of_order - last->out_of_order,
					     .window_limited_ns = now->window_limited_ns -
								  last->window_limited_ns});
}

void tcp_watch_update(struct tcp_watch *watch, const struct tcp_sample *sample, uint64_t now_ns,
		      struct network_counts *counts)
{
	struct network_state *state = &watch->state;
	struct tcp_sample now = *sample;
	double seconds = ns_seconds(now_ns - watch->sampled_ns);

	/* A retransmission may prove needless after it was counted. */
	if (now.retransmits < watch->last.retransmits)
		now.retransmits = watch->last.retransmits;
	if (has_lost_time(watch, now.retransmits - watch->last.retransmits)) {
		state->loss_ns = now_ns;
		state->loss_cost_ns = 2 * now.rto_ns;
	}

	bool is_busy = watch->sampled_ns && (sends_wait(&watch->last, &now, seconds) ||
					     answers_trickle(watch, &now, seconds));

	watch->busy_samples = watch->busy_samples << 1 | is_busy;
	state->is_saturated = is_busy && (watch->busy_samples & RECENT_SAMPLES);
	state->idle_ns = now.least_rtt_ns;
	/* An ACK may wait for the target's next answer, so a slow target lengthens the round trip.
	 */
	state->delay_ns = ns_max(now.least_rtt_ns, ns_between(watch->silence_ns, now.rtt_ns));
	add_counts(counts, watch, &now);
	watch->last = now;
	watch->sampled_ns = now_ns;
	watch->polls = watch->partial_polls = 0;
}
