/* What is held against the network, from made samples of TCP_INFO. */
#include "backend/nvme/tcp_watch.h"
#include "base/clock.h"
#include "job/service.h"
#include "unit.h"

#define IDLE_NS (50 * MICROSECOND)
#define LEAST_NS (150 * MICROSECOND)

static struct tcp_watch watch;
static struct network_counts counts;
static struct tcp_sample sample;
static uint64_t now_ns;

static void connect_anew(void)
{
	watch = (struct tcp_watch){0};
	counts = (struct network_counts){0};
	sample = (struct tcp_sample){.rtt_ns = IDLE_NS,
				     .least_rtt_ns = IDLE_NS,
				     .rto_ns = 204 * MILLISECOND,
				     .window_bytes = MIB};
	now_ns = SECOND;
}

/* Answers come `gap_ns` apart, with 100 MB/s each way. */
static void answer(unsigned count, uint64_t gap_ns, bool trickles, bool is_window_full)
{
	while (count--) {
		now_ns += gap_ns;
		sample.bytes_acked += gap_ns / 10;
		sample.bytes_received += gap_ns / 10;
		sample.window_limited_ns += is_window_full ? gap_ns : 0;
		tcp_watch_poll(&watch, trickles);
		if (tcp_watch_answer(&watch, now_ns, false))
			tcp_watch_update(&watch, &sample, now_ns, &counts);
	}
}

/* Of an I/O that has just taken so long. */
static double network_ns(uint64_t latency_ns)
{
	struct service service = {.least_ns = LEAST_NS};
	struct trip trip = {now_ns - latency_ns, now_ns, now_ns};
	struct stage_times times = service_split_wait(&(struct wait){0}, 0, latency_ns);

	service_split_trip(&service, &trip, &watch.state, &times);
	assert_int_equal(times.ns[STAGE_NETWORK] + times.ns[STAGE_TARGET], latency_ns);
	return (double)times.ns[STAGE_NETWORK];
}

TEST(a_long_round_trip_is_the_networks_unless_acks_wait_for_answers)
{
	connect_anew();
	sample.rtt_ns = 3 * MILLISECOND;
	answer(2000, 100 * MICROSECOND, false, false);
	assert_near(network_ns(4 * MILLISECOND), 3 * MILLISECOND, 100 * MICROSECOND);
	answer(100, 3 * MILLISECOND, false, false);
	assert_near(network_ns(4 * MILLISECOND), IDLE_NS, 0);
}

TEST(data_that_waits_is_the_networks_unless_the_target_does_not_read)
{
	double all_but_the_target = 9 * MILLISECOND - (LEAST_NS - IDLE_NS);

	connect_anew();
	sample.unsent_bytes = MIB;
	answer(100, MILLISECOND, false, false);
	assert_near(network_ns(9 * MILLISECOND), all_but_the_target, 0);
	answer(100, MILLISECOND, false, true);
	assert_near(network_ns(9 * MILLISECOND), IDLE_NS, 0);
	/* The window is what is on the way. */
	sample.window_bytes = 5000;
	answer(100, MILLISECOND, false, true);
	assert_near(network_ns(9 * MILLISECOND), all_but_the_target, 0);
	assert_near(ns_seconds(counts.window_limited_ns), 0.2, 0.01);

	connect_anew();
	answer(100, MILLISECOND, true, false);
	assert_near(network_ns(9 * MILLISECOND), all_but_the_target, 0);
}

TEST(a_stall_is_the_networks_only_with_a_retransmission)
{
	connect_anew();
	answer(100, MILLISECOND, false, false);
	sample.retransmits++;
	answer(1, 60 * MILLISECOND, false, false);
	assert_near(network_ns(60 * MILLISECOND), IDLE_NS, 0);
	answer(1, 210 * MILLISECOND, false, false);
	assert_near(network_ns(210 * MILLISECOND), IDLE_NS, 0);
	sample.retransmits++;
	answer(1, 210 * MILLISECOND, false, false);
	assert_near(network_ns(210 * MILLISECOND), 210 * MILLISECOND, LEAST_NS);
	assert_int_equal(counts.retransmits, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_round_trip_is_the_networks_unless_acks_wait_for_answers),
		cmocka_unit_test(data_that_waits_is_the_networks_unless_the_target_does_not_read),
		cmocka_unit_test(a_stall_is_the_networks_only_with_a_retransmission),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
