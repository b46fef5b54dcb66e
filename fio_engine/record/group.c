#include "record/group.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* A paced step is behind if it lacks more than this share of its I/Os, and more than one. */
#define BEHIND_SHARE 0.02

/* Make room for one more element. */
#define GROW(array, count) grow((void **)&(array), count, sizeof(*(array)))

const struct percentiles usual_percentiles = {5, {50, 99, 99.9, 99.99, 99.999}};

static int grow(void **array, unsigned count, size_t size)
{
	void *larger = reallocarray(*array, count + 1, size);

	if (!larger)
		return -ENOMEM;
	*array = larger;
	return 0;
}

static bool is_same_stream(const struct stream *a, const struct stream *b)
{
	return a == b || (a->size == b->size && a->asked_size == b->asked_size && a->op == b->op &&
			  a->random == b->random && strcmp(a->name, b->name) == 0);
}

int group_place_stream(struct group *group, const struct stream *stream, bool is_expected)
{
	unsigned i = 0;

	while (i < group->stream_count && !is_same_stream(group->streams[i].stream, stream))
		i++;
	if (i == group->stream_count) {
		if (GROW(group->streams, i))
			return -ENOMEM;
		group->streams[group->stream_count++] = (struct stream_result){.stream = stream};
	}
	group->streams[i].is_expected |= is_expected;
	return (int)i;
}

struct tally *group_volume(struct group *group, const char *name, uint32_t block_size,
			   uint64_t capacity)
{
	unsigned i;

	for (i = 0; i < group->volume_count; i++)
		if (strcmp(group->volumes[i].name, name) == 0)
			return group->volumes[i].tally;
	if (GROW(group->volumes, i))
		return NULL;
	group->volume_count++;
	group->volumes[i] =
		(struct volume_result){name, block_size, capacity, calloc(1, sizeof(struct tally))};
	return group->volumes[i].tally;
}

/* Each job sees an outage for itself: those that overlap are one. */
int group_add_outage(struct group *group, struct outage_result outage)
{
	for (unsigned i = 0; i < group->outage_count; i++) {
		struct outage_result *known = &group->outages[i];
		double end = known->start_s + known->seconds;

		if (strcmp(known->target, outage.target) != 0 || outage.start_s > end ||
		    outage.start_s + outage.seconds < known->start_s)
			continue;
		known->start_s = fmin(known->start_s, outage.start_s);
		known->seconds = fmax(end, outage.start_s + outage.seconds) - known->start_s;
		return 0;
	}
	if (GROW(group->outages, group->outage_count))
		return -ENOMEM;
	group->outages[group->outage_count++] = outage;
	return 0;
}

struct span_writer *span_writer_new(const struct group *group, unsigned members,
				    uint64_t interval_ns, sem_t *wakeup)
{
	struct span_writer *span_writer = calloc(1, sizeof(*span_writer));
	struct counters *counters = counters_new(group->stream_count);

	if (span_writer && counters &&
	    !series_init(&span_writer->series, members, interval_ns, wakeup)) {
		span_writer->span.counters = counters;
		return span_writer;
	}
	free(span_writer);
	free(counters);
	return NULL;
}

static void add_step(struct group *group, const struct span *step)
{
	const double *shares = timeline_shares(group->timeline, step->index);

	/* Steps run at different speeds, so a timeline's shares follow from the I/Os of each. */
	for (unsigned i = 0; i < group->stream_count; i++) {
		group->streams[i].asked_ios += shares[i] * (double)step->total.ios;
		group->ios_with_shares += shares[i] * (double)step->total.ios;
	}
	group->steps_behind += step_figures(group, step).behind;
}

bool span_writer_next(struct group *group, struct span_writer *span_writer)
{
	struct span *span = &span_writer->span;
	uint64_t length_ns = span_writer->series.interval_ns;
	struct slot slot;

	if (!series_take(&span_writer->series, &slot, span->counters))
		return false;

	const struct step *step = length_ns ? NULL : &group->timeline->steps[slot.index];
	uint64_t start_ns = step ? step->start_ns : slot.index * length_ns;

	if (slot.played_ns)
		length_ns = slot.played_ns > start_ns ? slot.played_ns - start_ns : 0;
	else if (step)
		length_ns = step->length_ns;
	span->index = slot.index;
	span->start_s = ns_seconds(start_ns);
	span->seconds = span->offered_s = ns_seconds(length_ns);
	counters_sum(span->counters, &span->total);
	if (step)
		add_step(group, span);
	return true;
}

double span_asked_share(const struct group *group, const struct span *span, unsigned stream)
{
	const struct stream_result *result = &group->streams[stream];

	if (group->steps && span == &group->steps->span)
		return timeline_shares(group->timeline, span->index)[stream];
	if (span != &group->run || isnan(result->asked_ios))
		return NAN;

	double ios = group->steps ? group->ios_with_shares : (double)span->total.ios;

	return ios ? result->asked_ios / ios : result->stream->share;
}

double span_offered_iops(const struct group *group, const struct span *span)
{
	return group->is_paced ? per_second(span->counters->offered, span->offered_s) : NAN;
}

double span_stall_end_s(const struct group *group, const struct span *span)
{
	const struct stall *stall = &span->counters->stall;

	return stall->length_ns ? ns_seconds(stall->end_ns) - ns_seconds(group_start_ns(group))
				: NAN;
}

struct step_figures step_figures(const struct group *group, const struct span *step)
{
	const struct step *asked = &group->timeline->steps[step->index];
	double asked_iops = asked->iops ? asked->iops * group->sections : NAN;
	double asked_ios = asked->qd ? asked_iops * step->seconds : 0;

	return (struct step_figures){
		.asked_qd = asked->qd * group->sections,
		.qd = (double)step->total.latency.totals.sum_ns / SECOND / step->seconds,
		.asked_iops = asked_iops,
		.behind = asked_ios - (double)step->total.ios >
			  fmax(asked_ios * BEHIND_SHARE, group->sections),
	};
}

uint64_t group_errors(const struct group *group)
{
	return group->run.total.errors + group->verify.errors + group->flushes.errors;
}

uint64_t group_start_ns(const struct group *group)
{
	return group->intervals ? group->intervals->series.start_ns : group->start_ns;
}

void percentiles_add(struct percentiles *percentiles, double percent)
{
	double *values = percentiles->values;
	unsigned at = 0;

	percent = round(percent * 1e6) / 1e6;
	while (at < percentiles->count && values[at] < percent)
		at++;
	if (percentiles->count == MAX_PERCENTILES ||
	    (at < percentiles->count && values[at] == percent))
		return;
	memmove(&values[at + 1], &values[at], (percentiles->count++ - at) * sizeof(*values));
	values[at] = percent;
}
