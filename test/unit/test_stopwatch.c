/* The target's stages, in a simulated core whose true times are known. A tick is a nanosecond. */
#include <math.h>
#include <stdlib.h>

#include "../../spdk_module/stopwatch.h"
#include "unit.h"

#define US UINT64_C(1000)
#define SECOND (1000000 * US)
#define MAX_DEPTH 8192
#define POLL_NS 400
#define HOST_NS (20 * US)

struct scene {
	double iops; /* 0: the host sends again as soon as it has an answer */
	int depth;
	uint64_t backend_ns;
	uint64_t away_ns; /* the core is taken away for so long in every 10 ms */
	bool naps;
};

struct request {
	uint64_t sent, finishes;
};

static uint64_t g_now, g_woke;
static struct tune_histograms g_sum;

static uint64_t now(void)
{
	return g_now;
}

static uint64_t last_woke(void)
{
	return g_woke;
}

static struct tune_stopwatch *start(void)
{
	g_now = SECOND;
	g_woke = 0;
	return tune_stopwatch_create((struct tune_clock){now, last_woke, SECOND, true});
}

static struct tune_bucket finish(struct tune_stopwatch *watch)
{
	struct tune_bucket all = {0};

	memset(&g_sum, 0, sizeof(g_sum));
	tune_stopwatch_add_to(watch, &g_sum);
	free(watch);
	for (int index = 0; index < TUNE_BUCKETS; index++) {
		all.ios += g_sum.buckets[0][index].ios;
		for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
			all.ticks[stage] += g_sum.buckets[0][index].ticks[stage];
	}
	return all;
}

/* Requests pass through a ring in order: sent, read by the target, completed. */
static void check(struct scene scene)
{
	static struct request ring[MAX_DEPTH];
	struct tune_stopwatch *watch = start();
	uint64_t sent = 0, read = 0, done = 0, due = g_now, away = g_now, true_ns = 0;
	struct tune_bucket all;
	double true_wait;

	while (g_now < 3 * SECOND) {
		tune_stopwatch_begin_poll(watch);
		for (; sent - done < (uint64_t)scene.depth && due <= g_now; sent++) {
			ring[sent % MAX_DEPTH].sent = due;
			due += scene.iops ? -log(1 - drand48()) * SECOND / scene.iops : 0;
		}
		for (; read < sent; read++) {
			struct request *request = &ring[read % MAX_DEPTH];

			tune_stopwatch_arrive(watch, request, ring);
			tune_stopwatch_execute(watch, request);
			request->finishes = g_now + scene.backend_ns;
		}
		g_now += POLL_NS;
		if (g_now > away) {
			g_now += scene.away_ns;
			away += 10000 * US;
		}
		tune_stopwatch_end_poll(watch);
		for (; done < read && ring[done % MAX_DEPTH].finishes <= g_now; done++) {
			tune_stopwatch_complete(watch, &ring[done % MAX_DEPTH], 0);
			true_ns += g_now - ring[done % MAX_DEPTH].sent;
			due = scene.iops ? due : g_now + HOST_NS;
		}
		if (scene.naps && done == sent && due > g_now + POLL_NS) {
			tune_stopwatch_begin_poll(watch);
			tune_stopwatch_end_poll(watch);
			g_woke = g_now = due;
		}
	}
	all = finish(watch);
	true_wait = (double)true_ns / done - scene.backend_ns;
	assert_near(all.ios, done, 0.01 * done);
	assert_near(all.ticks[TUNE_STAGE_CPU] / all.ios, true_wait, 0.1 * true_wait + US);
	assert_near(all.ticks[TUNE_STAGE_BACKEND] / all.ios, scene.backend_ns,
		    0.05 * scene.backend_ns + US);
}

TEST(a_slow_disk_is_not_the_core)
{
	check((struct scene){.iops = 5000, .depth = MAX_DEPTH, .backend_ns = 3000 * US});
}

TEST(a_core_that_is_taken_away_is_not_the_disk)
{
	check((struct scene){5000, MAX_DEPTH, .backend_ns = 100 * US, .away_ns = 4000 * US});
	check((struct scene){5000, MAX_DEPTH, .backend_ns = 7000 * US, .away_ns = 4000 * US});
}

TEST(a_host_that_waits_for_each_answer_waits_for_the_whole_gap)
{
	check((struct scene){.depth = 1, .backend_ns = 5 * US, .away_ns = 4000 * US});
}

TEST(a_sample_stands_for_a_fast_load)
{
	check((struct scene){400000, MAX_DEPTH, .backend_ns = 50 * US, .away_ns = 1000 * US});
}

TEST(a_nap_keeps_nothing_waiting)
{
	check((struct scene){.iops = 1000, .depth = 64, .backend_ns = 10 * US, .naps = true});
}

TEST(requests_that_never_complete_leave_room_once_their_queue_is_closed)
{
	static char requests[2][MAX_DEPTH];
	struct tune_stopwatch *watch = start();

	for (int queue = 0; queue < 2; queue++) {
		for (int i = 0; i < 3000 + 2000 * queue; i++) {
			g_now += 1000 * US;
			tune_stopwatch_arrive(watch, &requests[queue][i], requests[queue]);
			tune_stopwatch_arrive(watch, &requests[queue][i], requests[queue]);
		}
		tune_stopwatch_close_queue(watch, requests[queue]);
	}
	assert_int_equal(finish(watch).ios, 0);
	assert_int_equal(g_sum.missed, 2 * (5000 - 4096));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_disk_is_not_the_core),
		cmocka_unit_test(a_core_that_is_taken_away_is_not_the_disk),
		cmocka_unit_test(a_host_that_waits_for_each_answer_waits_for_the_whole_gap),
		cmocka_unit_test(a_sample_stands_for_a_fast_load),
		cmocka_unit_test(a_nap_keeps_nothing_waiting),
		cmocka_unit_test(
			requests_that_never_complete_leave_room_once_their_queue_is_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
