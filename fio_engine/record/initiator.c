#include "record/initiator.h"

#include <math.h>

#define LIMITING_SHARE 0.5
#define NOTABLE_UNSENT 0.01
/* A thread that wakes on a quiet host may be this late. */
#define HARMLESS_US 500
/* A percentile is made by the I/Os around it: on each side, this part of those above it. */
#define NEIGHBOURS 0.1

const struct histogram *span_latency(const struct group *group, const struct span *span)
{
	return group->is_paced ? &span->total.due : &span->total.latency;
}

static double share_between(const struct span *span, double low_percent, double high_percent)
{
	struct stage_sums sums = stages_between(&span->counters->stages, low_percent, high_percent);

	return stage_share(&sums, STAGE_INITIATOR);
}

/* By Little's law, half of the full queue is then with us and not with the target. */
static bool is_out_of_cpu(const struct group *group, const struct span *span)
{
	return !group->is_paced && group->keeps_queue_full &&
	       share_between(span, 0, 100) >= LIMITING_SHARE;
}

static bool limits(const struct group *group, const struct span *span, double share,
		   double figure_us)
{
	return share >= LIMITING_SHARE &&
	       (share * figure_us > HARMLESS_US || is_out_of_cpu(group, span));
}

bool initiator_limits_mean(const struct group *group, const struct span *span)
{
	return limits(group, span, share_between(span, 0, 100), mean_us(span_latency(group, span)));
}

bool initiator_limits_percentile(const struct group *group, const struct span *span, double percent)
{
	const struct histogram *latency = span_latency(group, span);
	double figure_us = percent < 100 ? percentile_us(latency, percent) : NAN;
	double reach = (100 - percent) * NEIGHBOURS;

	if (isnan(figure_us))
		return limits(group, span, share_between(span, 100, 100), max_us(latency));
	return limits(group, span, share_between(span, percent - reach, percent + reach),
		      figure_us);
}

bool initiator_limits_iops(const struct group *group, const struct span *span)
{
	bool lacks_ios = (double)span->total.unsent > NOTABLE_UNSENT * (double)span->total.ios;

	return is_out_of_cpu(group, span) ||
	       (lacks_ios && initiator_limits_percentile(group, span, 99));
}

bool initiator_limits_span(const struct group *group, const struct span *span)
{
	return is_out_of_cpu(group, span) || initiator_limits_percentile(group, span, 99);
}
