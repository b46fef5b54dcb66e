/* Whose doing a wait is: a job and a target on a fake clock, with a known cause planted. */
#include "base/clock.h"
#include "job/service.h"
#include "unit.h"

#define MOST_DEPTH 64
#define POLL_NS (2 * MICROSECOND)
#define RUN_NS (2 * SECOND)
#define EVENT_AT_NS SECOND
#define EVENT_NS (200 * MILLISECOND)

enum event {
	NOTHING,
	TARGET_STALLS,
	INITIATOR_STALLS,
	JOB_THINKS
};

struct model {
	unsigned depth;
	uint64_t gap_ns;   /* between arrivals */
	uint64_t delay_ns; /* of each answer */
	uint64_t turn_ns;  /* the target takes one I/O in this time */
	uint64_t cost_ns;  /* of an I/O to the initiator */
	enum event event;
};

struct sent {
	struct wait wait;
	struct trip trip;
	uint64_t answer_ns;
};

struct play {
	struct model model;
	struct demand demand;
	struct service service;
	struct stages stages;
	struct sent ios[MOST_DEPTH];
	uint64_t sent, reaped;
	uint64_t now_ns, due_ns, drained_ns, sent_ns, target_free_ns;
};

static void send_due(struct play *play)
{
	const struct model *model = &play->model;

	while (play->sent - play->reaped < model->depth) {
		struct sent *io = &play->ios[play->sent % MOST_DEPTH];

		if (play->due_ns > play->now_ns) {
			demand_release(&play->demand);
			return;
		}
		io->wait = demand_take(&play->demand, play->due_ns, play->now_ns,
				       service_prompt_ns(&play->service));
		play->sent_ns = play->now_ns += model->cost_ns;
		io->trip = (struct trip){.sent_ns = play->now_ns};
		play->target_free_ns = ns_max(play->target_free_ns, play->now_ns) + model->turn_ns;
		io->answer_ns = play->target_free_ns + model->delay_ns;
		play->due_ns += model->gap_ns;
		play->sent++;
	}
}

static void reap(struct play *play)
{
	uint64_t poll_ns = play->now_ns, before = play->reaped;
	bool is_full = play->sent - play->reaped == play->model.depth;

	play->now_ns += POLL_NS;
	for (; play->reaped < play->sent; play->reaped++) {
		struct sent *io = &play->ios[play->reaped % MOST_DEPTH];
		uint64_t latency_ns = play->now_ns - io->wait.due_ns;

		if (io->answer_ns > poll_ns)
			break;

		struct stage_times times = service_split_wait(&io->wait, 0, latency_ns);

		io->trip.unanswered_ns = play->drained_ns;
		io->trip.reaped_ns = play->now_ns;
		service_split_trip(&play->service, &io->trip, &(struct network_state){0}, &times);
		stages_add(&play->stages, &times, latency_ns, 1);
	}
	play->drained_ns = poll_ns;
	if (is_full)
		demand_hold(&play->demand, poll_ns, play->reaped == before, play->model.depth,
			    play->sent_ns + play->service.usual_ns);
}

/* The sums over the slowest 1%. */
static struct stage_sums tail_of(struct model model)
{
	static struct play play;

	play = (struct play){.model = model, .now_ns = 1, .due_ns = 1};
	demand_begin(&play.demand, play.now_ns);
	while (play.now_ns < RUN_NS) {
		if (play.now_ns > EVENT_AT_NS &&
		    (model.event != JOB_THINKS || play.sent == play.reaped)) {
			if (model.event == JOB_THINKS)
				demand_pause(&play.demand, play.now_ns, play.now_ns + EVENT_NS);
			if (model.event == TARGET_STALLS)
				play.target_free_ns = play.now_ns + EVENT_NS;
			else if (model.event != NOTHING)
				play.now_ns += EVENT_NS;
			model.event = NOTHING;
		}
		send_due(&play);
		reap(&play);
	}
	return stages_between(&play.stages, TAIL_PERCENT, 100);
}

static double tail_ns(const struct stage_sums *tail, enum stage stage)
{
	return tail->ns[stage] / tail->count;
}

/* 10,000 IOPS at most. */
static struct model at_load(double load, enum event event)
{
	return (struct model){
		32,   (uint64_t)(100 * MICROSECOND / load), 0, 100 * MICROSECOND, 10 * MICROSECOND,
		event};
}

TEST(a_stall_is_its_owners_at_any_load)
{
	for (unsigned percent = 15; percent < 100; percent += 20) {
		struct stage_sums ours = tail_of(at_load(percent / 100.0, INITIATOR_STALLS));
		struct stage_sums theirs = tail_of(at_load(percent / 100.0, TARGET_STALLS));

		assert_near(tail_ns(&ours, STAGE_INITIATOR), EVENT_NS, 0.1 * EVENT_NS);
		assert_near(stage_share(&ours, STAGE_INITIATOR), 1, 0.03);
		assert_near(tail_ns(&theirs, STAGE_TARGET), EVENT_NS, 0.1 * EVENT_NS);
		assert_near(stage_share(&theirs, STAGE_TARGET), 1, 0.03);
	}
}

TEST(a_slight_overload_is_the_targets_though_the_initiator_works_too)
{
	struct stage_sums tail = tail_of(at_load(1.03, NOTHING));

	assert_near(tail_ns(&tail, STAGE_TARGET), 0.03 * RUN_NS, 0.003 * RUN_NS);
	assert_near(tail.backlog_ns / tail.ns[STAGE_TARGET], 0.95, 0.05);
}

TEST(an_initiator_short_of_cpu_takes_the_blame)
{
	struct stage_sums tail = tail_of((struct model){32, 10 * MICROSECOND, 20 * MICROSECOND,
							MICROSECOND, 12 * MICROSECOND, NOTHING});

	assert_near(stage_share(&tail, STAGE_INITIATOR), 1, 0.03);
}

TEST(a_depth_too_low_for_a_prompt_target_is_the_queues)
{
	struct stage_sums tail =
		tail_of((struct model){4, 200 * MICROSECOND, MILLISECOND, 0, MICROSECOND, NOTHING});

	/* It serves 4,000 of 5,000 IOPS. */
	assert_near(tail_ns(&tail, STAGE_QUEUE), 0.2 * RUN_NS, 0.01 * RUN_NS);
	assert_near(tail_ns(&tail, STAGE_TARGET), MILLISECOND, 0.05 * MILLISECOND);
}

TEST(a_jobs_own_pause_is_no_wait)
{
	struct stage_sums tail = tail_of(at_load(0.5, JOB_THINKS));

	/* It catches up with a full queue, which takes 3.2 ms. */
	assert_near(tail_ns(&tail, STAGE_TARGET), 3.2 * MILLISECOND, 0.2 * MILLISECOND);
	assert_near(stage_share(&tail, STAGE_TARGET), 1, 0.03);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_is_its_owners_at_any_load),
		cmocka_unit_test(a_slight_overload_is_the_targets_though_the_initiator_works_too),
		cmocka_unit_test(an_initiator_short_of_cpu_takes_the_blame),
		cmocka_unit_test(a_depth_too_low_for_a_prompt_target_is_the_queues),
		cmocka_unit_test(a_jobs_own_pause_is_no_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
