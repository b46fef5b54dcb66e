/* Stalls on a fake clock, and how the failovers of several jobs become the group's. */
#include <stdlib.h>

#include "unit.h"

#include "backend/nvme/history.h"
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
	history_release(&history, 500 * MS, 0);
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

TEST(a_fence_that_stalls_later_belongs_to_its_failover)
{
	struct history history;
	struct queue queue;

	begin(&history, &queue);
	history_leave(&history, 0, "timeout");
	flow(&history, 1, 1005, 2000);
	history_delay(&history);
	history_release(&history, 7000 * MS, 6990 * MS);
	flow(&history, 1, 9000, 9010);
	assert_int_equal(queue.failover_count, 1);
	assert_int_equal(queue.failovers->stall_ns, 7000 * MS);
	assert_int_equal(queue.failovers->fence_ns, 6990 * MS);
	end(&queue);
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
		cmocka_unit_test(a_fence_that_stalls_later_belongs_to_its_failover),
		cmocka_unit_test(a_pause_of_the_job_is_no_stall),
		cmocka_unit_test(paths_that_fail_in_a_row_are_one_failover_that_may_never_end),
		cmocka_unit_test(a_namespace_stalls_while_all_its_jobs_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
