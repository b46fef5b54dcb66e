#include "source/pace.h"

#include <math.h>

#include "base/clock.h"

#define for_each_limiter(limiter, pace)                                                            \
	for ((limiter) = (pace)->limiters; (limiter) < (pace)->limiters + STREAM_DIRECTIONS;       \
	     (limiter)++)                                                                          \
		if ((limiter)->rate)

static void init_limiters(struct pace *pace, const struct source_plan *plan)
{
	double limiter_s[STREAM_DIRECTIONS] = {0}, longest_s = 0; /* for a mean I/O of the mix */
	bool has_free_limiter = false;

	for (unsigned i = 0; i < plan->mix->count; i++) {
		const struct stream *stream = &plan->mix->streams[i];
		unsigned way = stream_direction(stream->op);

		if (way >= STREAM_DIRECTIONS || !stream->share)
			continue;

		struct limiter *limiter = &pace->limiters[way];

		limiter->is_by_bytes = !plan->rates.iops[way];
		limiter->rate = plan->rates.iops[way] ?: plan->rates.bytes_per_s[way];
		arrival_init(&limiter->arrival, plan->arrival, ~plan->seed + way);
		has_free_limiter |= !limiter->rate;
		if (!limiter->rate)
			continue;
		pace->is_on = true;
		limiter_s[way] += stream->share *
				  (limiter->is_by_bytes ? (double)stream->size : 1) / limiter->rate;
		longest_s = fmax(longest_s, limiter_s[way]);
	}
	if (!pace->keeps_order)
		pace->is_on &= !has_free_limiter;
	else if (pace->is_on)
		pace->whole_iops = 1 / longest_s;
}

void pace_init(struct pace *pace, const struct source_plan *plan, bool keeps_order)
{
	pace->keeps_order = keeps_order;
	pace->iops = pace->whole_iops = plan->iops / plan->jobs;
	pace->phase = (double)plan->rank / plan->jobs;
	pace->is_on = pace->iops > 0;
	arrival_init(&pace->whole, plan->arrival, ~plan->seed);
	if (!pace->is_on)
		init_limiters(pace, plan);
	/* The jobs of a section begin at slightly different times, and should still take turns. */
	pace->takes_turns = plan->jobs > 1 && plan->arrival.kind == ARRIVAL_EVEN;
}

static double asked_iops(const struct pace *pace)
{
	const struct limiter *limiter;
	double iops = 0;

	if (!pace->is_on || pace->whole_iops)
		return pace->whole_iops;
	for_each_limiter(limiter, pace)
	{
		if (limiter->is_by_bytes)
			return 0;
		iops += limiter->rate;
	}
	return iops;
}

struct source pace_source(const struct pace *pace, const struct source_ops *ops)
{
	return (struct source){.ops = ops,
			       .is_paced = pace->is_on,
			       .step_end_ns = NEVER,
			       .asked_iops = asked_iops(pace),
			       .period_s = pace->whole.form.period_ns / SECOND};
}

void pace_begin(struct pace *pace, uint64_t now_ns)
{
	double first = pace->takes_turns ? pace->phase - ns_seconds(now_ns) * pace->iops : 0.5;
	struct limiter *limiter;

	if (pace->whole.form.kind == ARRIVAL_BURSTS)
		first = pace->phase;
	arrival_start(&pace->whole, now_ns, pace->iops, first - floor(first));
	for_each_limiter(limiter, pace) arrival_start(&limiter->arrival, now_ns, limiter->rate, 0);
	pace->due_ns = now_ns;
}

bool pace_take(struct pace *pace, uint64_t now_ns, enum stream_op op, uint64_t bytes,
	       uint64_t *due_ns)
{
	unsigned way = stream_direction(op);

	if (pace->iops)
		return arrival_take(&pace->whole, now_ns, 1, due_ns);
	*due_ns = pace->keeps_order ? pace->due_ns : now_ns;
	if (way >= STREAM_DIRECTIONS || !pace->limiters[way].rate)
		return true;

	struct limiter *limiter = &pace->limiters[way];
	double units = limiter->is_by_bytes ? (double)bytes : 1;

	if (!arrival_take(&limiter->arrival, now_ns, units, due_ns))
		return false;
	limiter->units += units;
	limiter->ios++;
	/* A limiter that is not the narrowest falls ever further behind. */
	if (pace->keeps_order && *due_ns < pace->due_ns)
		*due_ns = pace->due_ns;
	pace->due_ns = *due_ns;
	return true;
}

unsigned pace_next_direction(const struct pace *pace, uint64_t now_ns)
{
	const struct limiter *limiter, *first = NULL;
	bool is_any_ahead = false;

	for_each_limiter(limiter, pace)
	{
		uint64_t due_ns = arrival_due_ns(&limiter->arrival);

		is_any_ahead |= due_ns > now_ns;
		if (!first || due_ns < arrival_due_ns(&first->arrival))
			first = limiter;
	}
	return is_any_ahead ? (unsigned)(first - pace->limiters) : STREAM_DIRECTIONS;
}

/* The I/Os that wait behind the narrowest limiter, at their mean rate. */
static void project_limiters(struct pace *pace)
{
	uint64_t due_ns = 0;
	struct limiter *limiter;

	if (pace->iops || pace->has_expired)
		return;
	for_each_limiter(limiter, pace) if (arrival_due_ns(&limiter->arrival) > due_ns) due_ns =
		arrival_due_ns(&limiter->arrival);
	arrival_start(&pace->whole, due_ns, pace->whole_iops, 0);
}

static double mean_units(const struct limiter *limiter)
{
	return limiter->units / limiter->ios;
}

double pace_backlog(struct pace *pace, uint64_t at_ns)
{
	double count = 0;
	struct limiter *limiter;

	if (pace->whole_iops) {
		project_limiters(pace);
		return arrival_backlog(&pace->whole, at_ns, 1);
	}
	for_each_limiter(limiter, pace) count +=
		limiter->ios ? arrival_backlog(&limiter->arrival, at_ns, mean_units(limiter)) : 0;
	return count;
}

bool pace_expire(struct pace *pace, uint64_t at_ns, struct source_unsent *unsent)
{
	struct limiter *limiter;

	*unsent = (struct source_unsent){.stream = STREAM_DIRECTIONS};
	if (pace->whole_iops) {
		project_limiters(pace);
		pace->has_expired = true;
		unsent->count = arrival_expire(&pace->whole, at_ns, 1, &unsent->due_ns);
		return unsent->count;
	}
	for_each_limiter(limiter, pace) if (limiter->ios && !unsent->count)
	{
		unsent->stream = limiter - pace->limiters;
		unsent->count = arrival_expire(&limiter->arrival, at_ns, mean_units(limiter),
					       &unsent->due_ns);
	}
	return unsent->count;
}
