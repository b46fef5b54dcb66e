/* Tallies, steps and intervals. The test moves the clock. */
#include <stdlib.h>

#include "base/clock.h"
#include "record/recorder.h"
#include "unit.h"

#define START_NS (1000 * SECOND)

static unsigned straight[] = {0, 1}, crossed[] = {1, 0};

static void add(struct recorder *recorder, unsigned stream, size_t step, uint64_t latency_ns)
{
	recorder_add(recorder, &(struct sample){.stream = stream,
						.step = step,
						.bytes = 512,
						.latency_ns = latency_ns,
						.has_latency = true});
}

TEST(an_interval_is_ready_when_every_job_has_passed_it)
{
	struct series series;
	struct recorder early, late;
	struct counters *counters = counters_new(2);
	struct slot slot;

	assert_int_equal(series_init(&series, 2, SECOND, NULL), 0);
	assert_int_equal(
		recorder_init(&early, 2, 1, (struct membership){NULL, &series, 0, straight}), 0);
	assert_int_equal(recorder_init(&late, 2, 1, (struct membership){NULL, &series, 1, crossed}),
			 0);
	recorder_begin(&early, START_NS);
	add(&early, 0, 0, 100);
	recorder_turn_interval(&early, 10);
	assert_true(series_take(&series, &slot, counters));
	assert_near(counters->offered, 10, 0);

	recorder_begin(&late, START_NS + 3 * SECOND / 2);
	assert_int_equal(late.interval_end_ns, START_NS + 2 * SECOND);
	add(&early, 0, 0, 200);
	add(&late, 1, 0, 300);
	recorder_turn_interval(&early, 30);
	recorder_finish(&early, 30, START_NS + 5 * SECOND / 2, 0, 0);
	assert_false(series_take(&series, &slot, counters));
	recorder_finish(&late, 5, START_NS + 7 * SECOND / 4, 0, 0);
	assert_true(series_take(&series, &slot, counters));
	assert_int_equal(counters->tallies[0].ios, 2);
	assert_int_equal(counters->tallies[0].latency.totals.max_ns, 300);
	assert_near(counters->offered, 25, 0);

	assert_true(series_take(&series, &slot, counters));
	assert_int_equal(slot.played_ns, 5 * SECOND / 2);
	assert_true(tally_is_empty(&counters->tallies[0]));
	assert_false(series_take(&series, &slot, counters));
	assert_int_equal(early.whole->tallies[0].bytes, 1024);
	recorder_free(&early);
	recorder_free(&late);
	series_free(&series);
	free(counters);
}

TEST(a_step_waits_for_its_slowest_io)
{
	struct series series;
	struct recorder recorder;
	struct counters *counters = counters_new(2);
	struct slot slot;

	assert_int_equal(series_init(&series, 1, 0, NULL), 0);
	assert_int_equal(
		recorder_init(&recorder, 2, 1, (struct membership){&series, NULL, 0, straight}), 0);
	for (size_t step = 0; step < 100; step++) {
		add(&recorder, 0, step, step);
		recorder_turn_step(&recorder, 0, 0);
	}
	assert_false(series_take(&series, &slot, counters));
	add(&recorder, 1, 0, SECOND);
	recorder_finish(&recorder, 0, 0, 100, SECOND);
	for (size_t step = 0; step < 100; step++) {
		assert_true(series_take(&series, &slot, counters));
		assert_int_equal(counters->tallies[0].latency.totals.max_ns, step);
		assert_int_equal(counters->tallies[1].ios, step == 0);
	}
	assert_false(series_take(&series, &slot, counters));
	recorder_free(&recorder);
	series_free(&series);
	free(counters);
}

TEST(the_waits_of_a_long_backlog_do_not_overflow)
{
	struct recorder recorder;

	assert_int_equal(recorder_init(&recorder, 1, 1, (struct membership){0}), 0);
	recorder_add_unsent(&recorder, 0, 1000000000, 3600 * SECOND, &(struct stage_times){0});
	assert_near(mean_us(&recorder.whole->tallies[0].due), 3600e6, 1);
	recorder_free(&recorder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interval_is_ready_when_every_job_has_passed_it),
		cmocka_unit_test(a_step_waits_for_its_slowest_io),
		cmocka_unit_test(the_waits_of_a_long_backlog_do_not_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
