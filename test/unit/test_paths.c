/* Stalls on a fake clock, and how the failovers of several jobs become the group's. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"

#include "backend/nvme/history.h"
#include "backend/nvme/quiesce.h"
#include "record/paths.h"

#define MS MILLISECOND

/* An answer each millisecond. */
static void flow(struct history *history, unsigned path, uint64_t from_ms, uint64_t to_ms)
{
	for (uint64_t ms = from_ms; ms <= to_ms; ms++)
		history_answer(history, path, ms * MS);
}

static void begin(struct history *history, struct queue *queue)
{
	*queue = (struct queue){0};
	*history = (struct history){.queue = queue};
	history_resume(history, 1000 * MS);
}

static void end(struct queue *queue)
{
	free(queue->failovers);
	free(queue->outages);
}

TEST(a_stall_runs_from_the_last_answer_and_ignores_older_gaps)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	flow(&history, 0, 3000, 4000);
	history_leave(&history, 0, "timeout");
	history_delay(&history);
	history_strand(&history);
	history_release(&history, 500 * MS);
	flow(&history, 1, 4500, 5000);
	flow(&history, 1, 9000, 9010);
	assert_int_equal(queue.failover_count, 1);
	assert_int_equal(queue.failovers->start_ns, 4000 * MS);
	assert_int_equal(queue.failovers->stall_ns, 500 * MS);
	assert_int_equal(queue.failovers->to, 1);
	assert_int_equal(queue.outage_count, 1);
	assert_int_equal(queue.outages->end_ns - queue.outages->start_ns, 500 * MS);
	end(&queue);
}

TEST(a_wait_behind_the_fence_is_no_stall)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	history_leave(&history, 0, "timeout");
	flow(&history, 1, 2000, 3000);
	history_suspend(&history, 3001 * MS);
	history_resume(&history, 9000 * MS);
	history_fenced(&history, 6500 * MS);
	flow(&history, 1, 9001, 9010);
	assert_int_equal(queue.failover_count, 1);
	assert_int_equal(queue.failovers->stall_ns, 1000 * MS);
	assert_int_equal(queue.failovers->fence_ns, 6500 * MS);
	end(&queue);
}

TEST(a_stall_ends_where_the_retries_meet_a_fence)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	history_leave(&history, 0, "timeout");
	history_delay(&history);
	history_release(&history, 1000 * MS);
	history_suspend(&history, 2000 * MS);
	history_resume(&history, 22000 * MS);
	flow(&history, 1, 22001, 22010);
	assert_int_equal(queue.failovers->stall_ns, 1000 * MS);
	assert_int_equal(queue.failovers->wait_ns, 1000 * MS);
	assert_int_equal(queue.failovers->to, 1);
	end(&queue);
}

/* The seconds after which a controller counts as still. The I/O timeout is 30 s. */
static uint64_t still_after(struct ending ending, uint64_t hang_up_s)
{
	struct quiesce quiesce = {0};
	uint64_t waited_s = 0;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	quiesce_init(&quiesce);
	quiesce_allow(&quiesce, 30 * SECOND);
	quiesce_watch(&quiesce, ends[0]);
	close(ends[0]);
	assert_false(quiesce_is_over(&quiesce, 1000 * SECOND));
	quiesce_begin(&quiesce, ending, SECOND);
	for (; !quiesce_is_over(&quiesce, (1 + waited_s) * SECOND); waited_s++)
		if (waited_s + 1 == hang_up_s)
			shutdown(ends[1], SHUT_WR);
	close(ends[1]);
	quiesce_free(&quiesce);
	return waited_s;
}

TEST(when_a_lost_controller_is_still)
{
	const uint64_t never = 0, timer_ns = 20 * SECOND;

	assert_int_equal(
		still_after((struct ending){.is_drained = true, .timer_ns = timer_ns}, never), 0);
	assert_int_equal(still_after((struct ending){.timer_ns = timer_ns}, 1), 30);
	assert_int_equal(still_after((struct ending){.timer_ns = 40 * SECOND}, 1), 40);
	assert_int_equal(still_after((struct ending){.timer_ns = timer_ns, .drain_ns = SECOND}, 1),
			 21);
	assert_int_equal(still_after((struct ending){.timer_ns = timer_ns}, 50), 50);
	assert_int_equal(still_after((struct ending){.timer_ns = timer_ns}, never), 60);
	assert_int_equal(
		still_after((struct ending){.is_silent = true, .timer_ns = timer_ns}, never), 30);
}

TEST(a_pause_of_the_job_is_no_stall)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	flow(&history, 0, 1001, 1010);
	history_resume(&history, 9000 * MS);
	history_leave(&history, 0, "ana_change");
	flow(&history, 1, 9003, 9010);
	assert_int_equal(queue.failovers->stall_ns, 3 * MS);
	end(&queue);
}

TEST(paths_that_fail_in_a_row_are_one_failover_that_may_never_end)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	history_leave(&history, 0, "connection_lost");
	history_delay(&history);
	history_leave(&history, 1, "connection_lost");
	history_end(&history, 4000 * MS);
	assert_int_equal(queue.failover_count, 1);
	assert_int_equal(queue.failovers->to, NO_PATH);
	assert_int_equal(queue.failovers->stall_ns, 3000 * MS);
	end(&queue);
}

static void add(struct path_results *results, const char *job, double start_s, double stall_s)
{
	struct failover_result failover = {.target = "n",
					   .noticed_s = start_s,
					   .start_s = start_s,
					   .stall_s = stall_s,
					   .wait_s = stall_s,
					   .job = job};

	assert_int_equal(path_results_add_failover(results, failover), 0);
}

TEST(a_namespace_stalls_while_all_its_jobs_do)
{
	struct path_results results = {0};
	const char *one = "one", *other = "other";

	add(&results, one, 5, 2);
	add(&results, one, 7.01, 0.001);
	add(&results, other, 1, 0.5);
	add(&results, other, 5.5, 2);
	path_results_sort(&results);
	assert_int_equal(results.failover_count, 3);
	assert_near(results.failovers[1].start_s, 5.5, 1e-9);
	assert_near(results.failovers[1].stall_s, 1.5, 1e-9);
	assert_near(results.failovers[1].wait_s, 2, 1e-9);
	free(results.failovers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_runs_from_the_last_answer_and_ignores_older_gaps),
		cmocka_unit_test(a_wait_behind_the_fence_is_no_stall),
		cmocka_unit_test(a_stall_ends_where_the_retries_meet_a_fence),
		cmocka_unit_test(when_a_lost_controller_is_still),
		cmocka_unit_test(a_pause_of_the_job_is_no_stall),
		cmocka_unit_test(paths_that_fail_in_a_row_are_one_failover_that_may_never_end),
		cmocka_unit_test(a_namespace_stalls_while_all_its_jobs_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
