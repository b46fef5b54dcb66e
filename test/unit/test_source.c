/* Pacing and steps, on a clock that the test moves. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "source/player.h"
#include "unit.h"

#define START_NS (1000 * SECOND)
#define MAX_JOBS 3

static const struct window window = {.label = "here", .block_size = 512, .length = GIB, .jobs = 1};

static struct source_plan plan_of(struct mix *mix)
{
	struct cause cause;

	assert_done(mix_fit(mix, "here", 512, false, &cause), &cause);
	return (struct source_plan){
		.mix = mix, .windows = &window, .volume_count = 1, .jobs = 1, .seed = 7};
}

static struct source *begun_mix(const struct source_plan *plan)
{
	struct source *source;
	struct cause cause;

	assert_done(mix_source_new(&source, plan, &cause), &cause);
	source->ops->begin(source, START_NS, false);
	return source;
}

/* Takes each I/O as it falls due, and counts them by stream. */
static void serve(struct source *source, uint64_t length_ns, unsigned *counts)
{
	for (uint64_t now_ns = START_NS; now_ns < START_NS + length_ns;) {
		struct source_io io = {0};

		if (source->ops->next(source, now_ns, &io) == SOURCE_IO) {
			assert_int_equal(io.due_ns, now_ns);
			counts[io.stream]++;
		} else {
			assert_true(io.due_ns > now_ns);
			now_ns = io.due_ns;
		}
	}
}

TEST(the_narrowest_rate_sets_the_pace_of_a_mix)
{
	struct mix mix = mix_of("4k:randread:75,64k:write:25");
	struct source_plan plan = plan_of(&mix);
	unsigned counts[2] = {0};

	plan.rates.iops[STREAM_READ] = 1e6;
	plan.rates.bytes_per_s[STREAM_WRITE] = 1000 * 64 * KIB;

	struct source *source = begun_mix(&plan);

	serve(source, 10 * SECOND, counts);
	assert_near(counts[1], 10000, 1);
	assert_near(counts[0], 30000, 100);
	source->ops->free(source);
	mix_free(&mix);
}

TEST(jobs_that_begin_apart_still_take_even_turns)
{
	struct mix mix = mix_of("4k:randread:1");
	struct source_plan plan = plan_of(&mix);
	uint64_t due_ns[2];

	plan.iops = 1000;
	for (plan.jobs = 2; plan.rank < plan.jobs; plan.rank++) {
		struct source *source = begun_mix(&plan);
		struct source_io io = {0};

		source->ops->begin(source, START_NS + (plan.rank + 1) * 123456, false);
		assert_int_equal(source->ops->next(source, START_NS, &io), SOURCE_EARLY);
		assert_near(source->ops->backlog(source, START_NS + SECOND + 500000), 500, 0);
		due_ns[plan.rank] = io.due_ns;
		source->ops->free(source);
	}
	assert_near((double)(due_ns[0] - due_ns[1]), MILLISECOND, 10);
	mix_free(&mix);
}

TEST(poisson_gaps_are_exponential)
{
	struct arrival arrival;
	uint64_t last_ns = 0, due_ns;
	unsigned longer[4] = {0}, count = 200000;

	arrival_init(&arrival, (struct arrival_form){.kind = ARRIVAL_POISSON}, 1);
	arrival_start(&arrival, 0, 1000, 0);
	for (unsigned i = 0; i < count; i++, last_ns = due_ns) {
		assert_true(arrival_take(&arrival, NEVER - 1, 1, &due_ns));
		for (unsigned k = 1; k < COUNT(longer); k++)
			longer[k] += due_ns - last_ns > k * MILLISECOND;
	}
	for (unsigned k = 1; k < COUNT(longer); k++)
		assert_near((double)longer[k] / count, exp(-(double)k), 0.004);
}

TEST(a_period_of_bursts_begins_as_the_ramp_ends)
{
	struct mix mix = mix_of("bursts=4000/93/93/93/93,4k:randread:1");

	for (uint64_t ramp_ns = 0; ramp_ns < SECOND; ramp_ns += 130 * MILLISECOND) {
		_Atomic uint64_t origin_ns = 0;
		struct arrival arrival;
		uint64_t due_ns, count = 0;

		arrival_init(&arrival,
			     (struct arrival_form){.kind = ARRIVAL_BURSTS,
						   .bursts = &mix.fitted.bursts,
						   .period_ns = 400 * MILLISECOND,
						   .ramp_ns = (double)ramp_ns,
						   .origin_ns = &origin_ns},
			     1);
		arrival_start(&arrival, 1, 10000, 0.5);
		while (arrival_take(&arrival, ramp_ns + 400 * MILLISECOND, 1, &due_ns))
			count += due_ns > ramp_ns;
		assert_near((double)count, 4000, 1);
	}
	mix_free(&mix);
}

TEST(a_backlog_of_hours_expires_in_a_moment)
{
	struct arrival arrival;
	uint64_t end_ns = 36000 * SECOND, total = 0, calls = 0, count, due_ns;
	double waited_s = 0;

	arrival_init(&arrival, (struct arrival_form){.kind = ARRIVAL_EVEN}, 1);
	arrival_start(&arrival, 0, 1e6, 0.5);
	for (; (count = arrival_expire(&arrival, end_ns, 1, &due_ns)); calls++) {
		total += count;
		waited_s += (double)count * ns_seconds(end_ns - due_ns);
	}
	assert_near((double)total, 3.6e10, 1);
	assert_near(waited_s / (double)total, 18000, 36);
	assert_in_range(calls, 1, 20000);
}

struct stage {
	struct timeline timeline;
	struct playback playback;
	atomic_uint outstanding[MAX_JOBS];
	struct source *players[MAX_JOBS];
	bool keeps_backlog;
	uint64_t expired;
};

static void stage_up(struct stage *stage, const char *text, unsigned jobs)
{
	struct cause cause;

	assert_done(timeline_parse_buffer(&stage->timeline, text, strlen(text), "t", 1024, &cause),
		    &cause);
	assert_done(playback_init(&stage->playback, &stage->timeline, jobs, &cause), &cause);

	struct source_plan plan = plan_of(&stage->timeline.mix);

	plan.keeps_backlog = stage->keeps_backlog;
	for (; plan.rank < jobs; plan.rank++) {
		struct source **player = &stage->players[plan.rank];

		stage->playback.outstanding[plan.rank] = &stage->outstanding[plan.rank];
		assert_done(player_new(player, &plan, &stage->playback, &cause), &cause);
		(*player)->ops->begin(*player, START_NS + plan.rank, false);
	}
}

static void stage_down(struct stage *stage)
{
	for (unsigned i = 0; i < stage->playback.jobs; i++)
		stage->players[i]->ops->free(stage->players[i]);
	free(stage->playback.outstanding);
	timeline_free(&stage->timeline);
}

static enum source_answer ask(struct stage *stage, unsigned rank, double at_s, struct source_io *io)
{
	struct source *source = stage->players[rank];
	uint64_t now_ns = START_NS + (uint64_t)(at_s * SECOND);
	struct source_unsent unsent;

	for (; now_ns >= source->step_end_ns; source->ops->turn(source))
		while (source->ops->expire(source, source->step_end_ns, false, &unsent))
			stage->expired += unsent.count;
	*io = (struct source_io){0};
	return source->ops->next(source, now_ns, io);
}

static unsigned take_all(struct stage *stage, unsigned rank, double at_s, unsigned stream)
{
	struct source_io io;
	unsigned count = 0;

	for (; ask(stage, rank, at_s, &io) == SOURCE_IO; count++)
		assert_int_equal(io.stream, stream);
	return count;
}

#define HEADER "seconds,qd,iops,4k:read,4k:write\n"

TEST(jobs_share_a_steps_ios_and_make_up_for_them_only_within_it)
{
	struct stage stage = {0};
	struct source_io io;

	stage_up(&stage, HEADER "1,4,1000,1,0\n1,0,,0,0\n1,4,100,0,1\n", 2);
	assert_int_equal(take_all(&stage, 0, 0.25, 0), 250);
	assert_int_equal(take_all(&stage, 1, 0.5, 0), 250);
	assert_int_equal(ask(&stage, 0, 1.5, &io), SOURCE_FULL);
	assert_int_equal(io.due_ns, START_NS + 2 * SECOND);
	assert_int_equal(take_all(&stage, 1, 2.5, 1), 50);
	assert_int_equal(stage.expired, 500);
	assert_int_equal(ask(&stage, 0, 3, &io), SOURCE_END);
	stage_down(&stage);
}

TEST(a_demand_carries_over_steps_with_its_own_streams)
{
	struct stage stage = {.keeps_backlog = true};
	struct source_io io;

	stage_up(&stage, HEADER "1,4,1000,1,0\n1,0,,0,0\n1,4,100,0,1\n", 1);
	assert_near(stage.players[0]->ops->backlog(stage.players[0], START_NS + 5 * SECOND / 2),
		    1050, 0);
	assert_int_equal(take_all(&stage, 0, 1.5, 0), 1000);
	assert_int_equal(ask(&stage, 0, 2.5, &io), SOURCE_IO);
	assert_near((double)(io.due_ns - START_NS), 2.005e9, 2);
	assert_int_equal(ask(&stage, 0, 3, &io), SOURCE_END);
	assert_int_equal(stage.expired, 99);
	stage_down(&stage);
}

TEST(fractions_of_an_io_carry_over)
{
	struct stage stage = {0};
	unsigned counts[] = {0, 1, 0, 0, 1};

	stage_up(&stage, HEADER "1,1,0.3,1,0\n1,1,0.3,1,0\n1,1,0.3,1,0\n1,1,0.3,1,0\n1,1,0.4,1,0\n",
		 1);
	for (unsigned step = 0; step < COUNT(counts); step++)
		assert_int_equal(take_all(&stage, 0, step + 0.999, 0), counts[step]);
	stage_down(&stage);
}

TEST(no_job_goes_on_until_all_are_within_a_lower_depth)
{
	struct stage stage = {0};
	struct source_io io;

	stage_up(&stage, HEADER "1,8,,1,0\n1,2,,1,0\n", 3);
	stage.outstanding[2] = 1;
	assert_int_equal(ask(&stage, 2, 0.5, &io), SOURCE_IO);
	stage.outstanding[2] = 2;
	assert_int_equal(ask(&stage, 2, 0.5, &io), SOURCE_FULL);
	assert_int_equal(ask(&stage, 0, 1.5, &io), SOURCE_FULL);
	stage.outstanding[2] = 0;
	assert_int_equal(ask(&stage, 0, 1.5, &io), SOURCE_IO);
	assert_int_equal(ask(&stage, 2, 1.5, &io), SOURCE_FULL);
	stage_down(&stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_narrowest_rate_sets_the_pace_of_a_mix),
		cmocka_unit_test(jobs_that_begin_apart_still_take_even_turns),
		cmocka_unit_test(poisson_gaps_are_exponential),
		cmocka_unit_test(a_period_of_bursts_begins_as_the_ramp_ends),
		cmocka_unit_test(a_backlog_of_hours_expires_in_a_moment),
		cmocka_unit_test(jobs_share_a_steps_ios_and_make_up_for_them_only_within_it),
		cmocka_unit_test(a_demand_carries_over_steps_with_its_own_streams),
		cmocka_unit_test(fractions_of_an_io_carry_over),
		cmocka_unit_test(no_job_goes_on_until_all_are_within_a_lower_depth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
