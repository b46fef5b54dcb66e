#include "unit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "source/arrival.h"
#include "source/bursts.h"
#include "source/picker.h"

TEST(bad_settings_say_why)
{
	static const char *const cases[][2] = {
		{"footprint=0,4k:read:1", "a size above 0"},
		{"footprint=1g,footprint=2g,4k:read:1", "given twice"},
		{"bursts=100,4k:read:1", "percentages from 50 to 100"},
		{"bursts=100/49,4k:read:1", "percentages from 50 to 100"},
		{"runs=1,4k:read:1", "own or shared"},
		{"4k:read:1:reuse=1m/5", "with a line such as footprint="},
		{"footprint=1g,4k:trim:1:reuse=1m/5", "for reads and writes"},
		{"footprint=1g,4k:read:1:reuse=2g/5", "2g is above the footprint"},
		{"footprint=1g,4k:read:1:reuse=1m/60+2m/41", "100 at most"},
		{"footprint=1g,4k:read:1:reuse=1m", "as in reuse="},
		{"footprint=1g,4k:read:1:unaligned=101", "takes a percentage"},
		{"footprint=1g,4k:read:1:range=0-5%", "leave out range"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct cause cause;
		struct mix mix;

		assert_int_equal(mix_parse(&mix, cases[i][0], 1024, &cause), -EINVAL);
		assert_says(&cause, cases[i][1]);
	}
}

/* Each split multiplies the mean square of the counts by 1 + (2 * busier - 1)^2. */
TEST(every_period_has_the_variance_of_its_splits)
{
	struct mix mix = mix_of("bursts=1000/75/50/100/60,4k:read:1");
	const struct bursts *bursts = &mix.fitted.bursts;

	for (uint64_t period = 0; period < 50; period++) {
		double squares = 0, last_time = 0;

		for (int end = 1; end <= 16; end++)
			squares += 16 * pow(bursts_ios(bursts, period, end / 16.0) -
						    bursts_ios(bursts, period, (end - 1) / 16.0),
					    2);
		assert_near(squares, 1.25 * 1 * 2 * 1.04, 1e-9);
		for (int io = 0; io < 100; io++) {
			double time = bursts_time(bursts, period, (io + 0.5) / 100);

			assert_true(time > last_time && time < 1);
			assert_near(bursts_ios(bursts, period, time), (io + 0.5) / 100, 1e-9);
			last_time = time;
		}
	}
	mix_free(&mix);
}

/* Counts what is due by the quarter second, from 1 s to 5 s on the clock. */
static void take_all(struct arrival *arrival, unsigned quarters[16])
{
	uint64_t due_ns;

	for (uint64_t now_ns = 2 * SECOND; now_ns <= 5 * SECOND; now_ns += SECOND / 8) {
		double backlog = arrival_backlog(arrival, now_ns, 1);

		for (; arrival_take(arrival, now_ns, 1, &due_ns); backlog--)
			quarters[(due_ns - SECOND) / (SECOND / 4) % 16]++;
		assert_near(backlog, 0, 1);
	}
}

/* Splits of 90 and 100 give two quarters of each second 90% and 10% of its I/Os. */
static void assert_bursts(const unsigned quarters[4], double ios)
{
	double squares = 0;

	for (int i = 0; i < 4; i++)
		squares += pow(quarters[i] / ios, 2);
	assert_near(quarters[0] + quarters[1] + quarters[2] + quarters[3], ios, 2);
	assert_near(squares, 0.81 + 0.01, 0.005);
}

TEST(jobs_that_start_apart_burst_together)
{
	struct mix mix = mix_of("bursts=2000/90/100,4k:read:1");
	_Atomic uint64_t origin_ns = 0;
	struct arrival_form form = {ARRIVAL_BURSTS, 7, &mix.fitted.bursts, SECOND, 0, &origin_ns};
	unsigned quarters[16] = {0};

	for (unsigned job = 0; job < 2; job++) {
		struct arrival arrival;

		arrival_init(&arrival, form, job);
		arrival_start(&arrival, SECOND + job * SECOND / 3, 1000, 0.25 + job / 2.0);
		take_all(&arrival, quarters);
	}
	for (size_t second = 1; second < 4; second++)
		assert_bursts(&quarters[4 * second], 2000);
	mix_free(&mix);
}

TEST(each_step_bursts_and_keeps_its_ios)
{
	struct mix mix = mix_of("bursts=1/90/100,4k:read:1");
	const struct step steps[] = {
		{0, SECOND, 1, 1000}, {SECOND, SECOND, 0, 0}, {2 * SECOND, SECOND, 1, 5000}};
	_Atomic double head_ns = arrival_first_ns(steps, COUNT(steps));
	unsigned quarters[16] = {0};
	struct arrival arrival;

	arrival_init(&arrival, (struct arrival_form){ARRIVAL_BURSTS, .bursts = &mix.fitted.bursts},
		     0);
	arrival_join(&arrival, SECOND, steps, COUNT(steps), &head_ns);
	take_all(&arrival, quarters);
	assert_bursts(&quarters[0], 1000);
	assert_bursts(&quarters[8], 5000);
	mix_free(&mix);
}

TEST(loops_stay_in_their_window_and_on_sectors)
{
	struct mix mix = mix_of("footprint=64m,4k:randread:50:reuse=8k/20+40m/30:unaligned=40,"
				"512:write:20:reuse=1m/10,68k:read:20:reuse=40m/70:unaligned=100,"
				"1m:randwrite:0.01:reuse=1m/90,12k:write:0.01:reuse=8k/90");
	static struct picker picker;
	struct cursors cursors;
	struct cause cause;

	for (unsigned round = 0; round < 12; round++) {
		struct window window = {"ns",	   round % 2 ? 512 : 4096,
					12 * KIB,  (20 * MIB) << round / 2,
					.jobs = 1, .shift = round % 4 / 2 * round * GOLDEN_64};

		mix.fitted.shares_runs = round % 3 == 0;
		assert_done(mix_fit(&mix, "ns", window.block_size, true, &cause), &cause);
		assert_done(window_open_loops(&window, &mix, 1, &cause), &cause);
		assert_true(window.length < 64 * MIB
				    ? loops_scale(window.loops) < 1
				    : window.length < 128 * MIB || loops_scale(window.loops) == 1);
		assert_done(cursors_init(&cursors, &mix, &window, &cause), &cause);
		picker_init(&picker, &mix, round);
		for (unsigned i = 0; i < 200000; i++) {
			unsigned stream = picker_stream(&picker);
			uint64_t offset = picker_offset(&picker, &cursors, stream);

			assert_int_equal(offset % window.block_size, 0);
			assert_in_range(offset, window.start,
					window.start + window.length - mix.streams[stream].size);
		}
		cursors_free(&cursors);
		loops_close(window.loops);
	}
	mix_free(&mix);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_settings_say_why),
		cmocka_unit_test(every_period_has_the_variance_of_its_splits),
		cmocka_unit_test(jobs_that_start_apart_burst_together),
		cmocka_unit_test(each_step_bursts_and_keeps_its_ios),
		cmocka_unit_test(loops_stay_in_their_window_and_on_sectors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
