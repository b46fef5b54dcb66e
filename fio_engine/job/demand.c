#include "job/demand.h"

#include "base/clock.h"

void demand_begin(struct demand *demand, uint64_t now_ns)
{
	*demand = (struct demand){.settled_ns = now_ns};
}

void demand_recount(struct demand *demand, uint64_t from_ns)
{
	demand->count = demand->rested_ns = 0;
	demand->counts_from_ns = from_ns;
	if (demand->rest_ns)
		demand->rest_ns = ns_max(demand->rest_ns, from_ns);
}

static void settle(struct demand *demand, uint64_t now_ns)
{
	demand->lag_ns += ns_between(ns_max(demand->settled_ns, demand->busy_until_ns), now_ns);
	demand->settled_ns = ns_max(demand->settled_ns, now_ns);
}

void demand_hold(struct demand *demand, uint64_t poll_ns, bool is_in_vain, unsigned depth,
		 uint64_t busy_until_ns)
{
	/* Between two such polls the target held the queue, whatever we did. */
	if (is_in_vain && demand->was_in_vain)
		demand->busy_until_ns = poll_ns;
	settle(demand, poll_ns);
	demand->busy_until_ns = busy_until_ns;
	demand->was_in_vain = is_in_vain;
	demand->depth = depth;
}

void demand_release(struct demand *demand)
{
	demand->busy_until_ns = 0;
	demand->was_in_vain = false;
}

void demand_pause(struct demand *demand, uint64_t from_ns, uint64_t to_ns)
{
	settle(demand, from_ns);
	demand->paused_ns += ns_between(from_ns, to_ns);
	demand->settled_ns = ns_max(demand->settled_ns, to_ns);
	demand_release(demand);
}

/* Lindley's recursion, for a target that gets through a full queue in `prompt_ns`. */
static uint64_t wait_for_depth(struct demand *demand, uint64_t count, uint64_t due_ns,
			       uint64_t held_ns, uint64_t prompt_ns)
{
	double wait_ns = demand->depth_wait_ns - (double)ns_between(demand->last_due_ns, due_ns);
	/* Room comes in clumps, so the model may be one answer ahead of the real queue. */
	double most_ns = (double)(held_ns + prompt_ns);

	if (!demand->depth)
		return 0;
	wait_ns = wait_ns < 0 ? 0 : wait_ns > most_ns ? most_ns : wait_ns;
	demand->depth_wait_ns = wait_ns + (double)(count * prompt_ns) / demand->depth;
	return ns_min((uint64_t)demand->depth_wait_ns, held_ns);
}

static struct wait end_wait(struct demand *demand, uint64_t count, uint64_t due_ns, uint64_t now_ns,
			    uint64_t prompt_ns)
{
	struct wait wait;

	settle(demand, now_ns);
	demand->was_in_vain = false;
	demand->paused_ns = ns_min(demand->paused_ns, now_ns - due_ns);
	wait.due_ns = due_ns + demand->paused_ns;
	demand->lag_ns = ns_min(demand->lag_ns, now_ns - wait.due_ns);
	wait.held_ns = now_ns - wait.due_ns - demand->lag_ns;
	wait.queue_ns = wait_for_depth(demand, count, due_ns, wait.held_ns, prompt_ns);
	demand->last_due_ns = due_ns;
	return wait;
}

struct wait demand_take(struct demand *demand, uint64_t due_ns, uint64_t now_ns, uint64_t prompt_ns)
{
	demand->count += due_ns >= demand->counts_from_ns;
	return end_wait(demand, 1, due_ns, now_ns, prompt_ns);
}

bool demand_expire(struct demand *demand, uint64_t count, uint64_t due_ns, uint64_t at_ns,
		   uint64_t prompt_ns, struct wait *wait)
{
	*wait = end_wait(demand, count, due_ns, at_ns, prompt_ns);
	if (demand->paused_ns && wait->due_ns == at_ns)
		return false;
	if (due_ns >= demand->counts_from_ns)
		demand->count += count;
	return true;
}

void demand_rest(struct demand *demand)
{
	if (!demand->rest_ns)
		demand->rest_ns = demand->last_due_ns;
}

void demand_wake(struct demand *demand, uint64_t now_ns)
{
	demand->rested_ns += now_ns - demand->rest_ns;
	demand->rest_ns = 0;
}

bool demand_is_resting(const struct demand *demand)
{
	return demand->rest_ns;
}

uint64_t demand_count(const struct demand *demand)
{
	return demand->count;
}

uint64_t demand_counts_from_ns(const struct demand *demand)
{
	return demand->counts_from_ns;
}

uint64_t demand_length_ns(const struct demand *demand, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t last_ns =
		demand->rest_ns ? demand->last_due_ns : ns_max(demand->last_due_ns, end_ns);

	return ns_between(start_ns + demand->rested_ns, last_ns);
}
