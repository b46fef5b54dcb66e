#include "backend/nvme/route.h"

#include <spdk/util.h>

/* The least wait for a connected path with nvmf_reconnect=0: its state may be out of date. */
#define LEAST_WAIT_NS (500 * MILLISECOND)

enum rank {
	UNUSABLE,
	NON_OPTIMIZED,
	OPTIMIZED
};

static enum rank rank_of(const struct route *route, const struct access *access)
{
	if (access->link->state != LINK_UP)
		return UNUSABLE;
	if (!route->rides_out_faults)
		return OPTIMIZED;
	if (access->watch.ana_freshness)
		return UNUSABLE;

	unsigned state = access->watch.ana_state;

	if (state == ANA_UNREPORTED || state == SPDK_NVME_ANA_OPTIMIZED_STATE)
		return OPTIMIZED;
	return state == SPDK_NVME_ANA_NON_OPTIMIZED_STATE ? NON_OPTIMIZED : UNUSABLE;
}

/* Words for the user in `last_fault`; returns the report's. */
static const char *explain(struct route *route, const struct access *access)
{
	const char *state = ana_name(access->watch.ana_state);
	char *words = route->last_fault;

	if (access->link->state != LINK_UP) {
		snprintf(words, LINK_WHY_SIZE, "%s", access->link->why);
		return access->link->error == ETIMEDOUT ? "timeout" : "connection_lost";
	}
	if (access->had_path_error || !state) {
		snprintf(words, LINK_WHY_SIZE, "the target reports a path error");
		return "path_error";
	}
	snprintf(words, LINK_WHY_SIZE, "the path's ANA state is %s", state);
	return "ana_change";
}

void route_leave(struct route *route, struct access *access)
{
	if (access->has_left)
		return;

	const char *cause = explain(route, access);

	access->has_left = true;
	route->last_left = access;
	if (route->rides_out_faults)
		history_leave(&route->history, access->path, cause);
}

void route_review(struct route *route)
{
	struct access *end = route->accesses + route->count;
	bool takes_one = route->policy <= MULTIPATH_FAILOVER;
	bool is_failback = false;
	enum rank best = NON_OPTIMIZED;

	/* Once: another thread changes the states. */
	for (struct access *access = route->accesses; access < end; access++) {
		enum rank rank = rank_of(route, access);

		is_failback |= rank > access->rank && !access->was_up;
		access->was_up = access->link->state == LINK_UP;
		access->is_worse = rank < access->rank;
		access->rank = rank;
		best = rank > best ? rank : best;
	}
	route->current = NULL;
	route->active_count = route->turn_left = 0;
	for (struct access *access = route->accesses; access < end; access++) {
		bool is_active = access->rank == best && !(takes_one && route->current);

		/* Going back to a path that is connected again is no failover. */
		if (access->is_active && !is_active && (access->is_worse || !is_failback))
			route_leave(route, access);
		access->is_active = is_active;
		access->sent = 0;
		if (!is_active)
			continue;
		access->has_left = access->had_path_error = false;
		route->current = route->current ?: access;
		route->active_count++;
	}
}

static bool is_emptier(const struct route *route, const struct access *one,
		       const struct access *other)
{
	if (route->policy == MULTIPATH_QUEUE_DEPTH && one->outstanding != other->outstanding)
		return one->outstanding < other->outstanding;
	return one->sent < other->sent;
}

/*
 * In round-robin, requests that are submitted together take one path, as they then share a packet.
 * The path that has had the fewest is next, so the shares are equal all the same.
 */
struct access *route_choose(struct route *route, uint64_t poll, unsigned batch)
{
	if (route->policy == MULTIPATH_QUEUE_DEPTH || !route->turn_left ||
	    route->turn_poll != poll) {
		for (struct access *access = route->accesses;
		     access < route->accesses + route->count; access++)
			if (access->is_active && is_emptier(route, access, route->current))
				route->current = access;
		route->turn_left = batch;
		route->turn_poll = poll;
	}
	route->turn_left--;
	route->current->sent++;
	return route->current;
}

static void give_up(struct route *route, int error, const char *words, const char *more)
{
	if (!route->last_left)
		explain(route, route->accesses);
	route->error = error;
	snprintf(route->why, sizeof(route->why), "%s%s%s", route->last_fault, words, more);
}

void route_wait(struct route *route, uint64_t since_ns, uint64_t now_ns)
{
	const struct link *first = route->accesses->link;
	uint64_t max_wait_ns = first->address->link.reconnect_ns;
	const char *refusal = NULL;
	bool all_refuse = true;

	if (!route->rides_out_faults) {
		give_up(route, first->error, "", "");
		return;
	}
	for (unsigned i = 0; i < route->count; i++) {
		struct link *link = route->accesses[i].link;
		const char *own = link->state == LINK_RECONNECTING ? link->refusal : NULL;

		refusal = own ?: refusal;
		all_refuse &= own != NULL;
		if (link->state != LINK_UP)
			continue;
		admin_hurry(&link->controller->admin);
		if (!first->address->link.reconnect_ns)
			max_wait_ns = spdk_max(max_wait_ns,
					       spdk_max(link->ana_transition_ns, LEAST_WAIT_NS));
	}

	bool is_late = now_ns - since_ns >= max_wait_ns;

	if (refusal && (all_refuse || is_late))
		give_up(route, ENODEV, ", and now ", refusal);
	else if (route->is_ending || *first->queue->stop)
		give_up(route, ENOTCONN, ", and the job ended before it was back", "");
	else if (is_late && !first->address->link.reconnect_ns)
		give_up(route, ENOTCONN, ", and no path is left; nvmf_reconnect waits for one", "");
	else if (is_late)
		give_up(route, ENOTCONN,
			route->count > 1 ? ", and no path was" : ", and it was not",
			" back within nvmf_reconnect");
}
