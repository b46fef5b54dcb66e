#include "record/tally.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

void tally_merge(struct tally *into, const struct tally *from)
{
	into->ios += from->ios;
	into->bytes += from->bytes;
	into->errors += from->errors;
	into->unsent += from->unsent;
	histogram_merge(&into->latency, &from->latency);
	histogram_merge(&into->due, &from->due);
}

void tally_reset(struct tally *tally)
{
	/* One that was never written is not resident. */
	if (tally_is_empty(tally))
		return;
	tally->ios = tally->bytes = tally->errors = tally->unsent = 0;
	histogram_reset(&tally->latency);
	histogram_reset(&tally->due);
}

struct counters *counters_new(unsigned count)
{
	struct counters *counters = calloc(1, sizeof(*counters) + count * sizeof(struct tally));

	if (counters)
		counters->count = count;
	return counters;
}

void counters_reset(struct counters *counters)
{
	counters->offered = 0;
	counters->stall = (struct stall){0};
	histogram_reset(&counters->lag);
	stages_reset(&counters->stages);
	for (unsigned i = 0; i < counters->count; i++)
		tally_reset(&counters->tallies[i]);
}

void counters_merge(struct counters *into, const struct counters *from, unsigned count,
		    const unsigned *places)
{
	into->offered += from->offered;
	stall_merge(&into->stall, from->stall);
	histogram_merge(&into->lag, &from->lag);
	stages_merge(&into->stages, &from->stages);
	for (unsigned i = 0; i < count; i++)
		if (!tally_is_empty(&from->tallies[i]))
			tally_merge(&into->tallies[places ? places[i] : i], &from->tallies[i]);
}

void counters_sum(const struct counters *counters, struct tally *total)
{
	tally_reset(total);
	for (unsigned i = 0; i < counters->count; i++)
		tally_merge(total, &counters->tallies[i]);
}

double per_second(double count, double seconds)
{
	return seconds > 0 ? count / seconds : 0;
}

double tally_share(const struct tally *part, const struct tally *whole)
{
	return whole->ios ? (double)part->ios / (double)whole->ios : NAN;
}

static double microseconds(const struct histogram *histogram, double ns)
{
	return histogram->totals.count ? ns / MICROSECOND : NAN;
}

double mean_us(const struct histogram *histogram)
{
	return microseconds(histogram, (double)histogram->totals.sum_ns) /
	       (double)histogram->totals.count;
}

double min_us(const struct histogram *histogram)
{
	return microseconds(histogram, (double)histogram->totals.min_ns);
}

double max_us(const struct histogram *histogram)
{
	return microseconds(histogram, (double)histogram->totals.max_ns);
}

double percentile_us(const struct histogram *histogram, double percent)
{
	double ns;

	return histogram_percentile(histogram, percent, &ns) ? ns / MICROSECOND : NAN;
}
