#include "job/service.h"

#include "base/clock.h"

#define USUAL_IOS 16

uint64_t service_prompt_ns(const struct service *service)
{
	/* Even an idle target's answers vary. */
	return service->least_ns + service->least_ns / 2;
}

bool service_is_slow(const struct service *service, const struct trip *trip)
{
	return ns_between(trip->sent_ns, trip->reaped_ns) >
	       2 * (uint64_t)service->usual_ns + MILLISECOND;
}

float service_network_share(struct service *service, const struct wait *wait)
{
	if (!wait->held_ns)
		service->slow_ns = service->slow_network_ns = 0;
	if (!service->slow_network_ns)
		return 0;
	return (float)(service->slow_network_ns / service->slow_ns);
}

struct stage_times service_split_wait(const struct wait *wait, float network_share,
				      uint64_t latency_ns)
{
	int64_t held_ns = (int64_t)ns_min(wait->held_ns, latency_ns);
	int64_t queue_ns = (int64_t)ns_min(wait->queue_ns, held_ns);
	int64_t backlog_ns = held_ns - queue_ns;
	int64_t network_ns = (int64_t)((double)backlog_ns * network_share);

	return (struct stage_times){{[STAGE_INITIATOR] = (int64_t)latency_ns - held_ns,
				     [STAGE_QUEUE] = queue_ns,
				     [STAGE_NETWORK] = network_ns,
				     [STAGE_TARGET] = backlog_ns - network_ns},
				    backlog_ns};
}

/* An answer that came while we did not look is taken to have come as soon as is usual. */
static uint64_t time_away(struct service *service, const struct trip *trip)
{
	uint64_t whole_ns = ns_between(trip->sent_ns, trip->reaped_ns);
	uint64_t seen_ns = ns_between(trip->sent_ns, trip->unanswered_ns);
	uint64_t away_ns = ns_max(seen_ns, service->usual_ns);

	service->usual_ns += ((int64_t)seen_ns - service->usual_ns) / USUAL_IOS;
	service->was_seen_waiting |= seen_ns > 0;
	if (whole_ns < service->least_ns || !service->least_ns)
		service->least_ns = whole_ns;
	return ns_min(service->was_seen_waiting ? ns_max(away_ns, service->least_ns) : 0, whole_ns);
}

/* `slow_ns` is what the trip took over the shortest. */
static uint64_t time_in_network(const struct network_state *network, const struct trip *trip,
				uint64_t slow_ns)
{
	if (network->is_saturated)
		return ns_max(network->delay_ns, network->idle_ns + slow_ns);
	if (network->loss_ns > trip->sent_ns)
		return ns_max(network->delay_ns,
			      network->idle_ns + ns_min(slow_ns, network->loss_cost_ns));
	return network->delay_ns;
}

void service_split_trip(struct service *service, const struct trip *trip,
			const struct network_state *network, struct stage_times *times)
{
	uint64_t away_ns = ns_min(time_away(service, trip), times->ns[STAGE_INITIATOR]);
	uint64_t slow_ns = ns_between(service->least_ns, away_ns);
	uint64_t network_ns = ns_min(time_in_network(network, trip, slow_ns), away_ns);

	service->slow_ns += (double)(int64_t)slow_ns;
	service->slow_network_ns +=
		(double)(int64_t)ns_min(ns_between(network->idle_ns, network_ns), slow_ns);
	times->ns[STAGE_INITIATOR] -= (int64_t)away_ns;
	times->ns[STAGE_NETWORK] += (int64_t)network_ns;
	times->ns[STAGE_TARGET] += (int64_t)(away_ns - network_ns);
}
