#include "record/recorder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

int recorder_init(struct recorder *recorder, unsigned streams, unsigned volumes,
		  struct membership membership)
{
	*recorder = (struct recorder){.streams = streams,
				      .volumes = volumes,
				      .membership = membership,
				      .interval_end_ns = UINT64_MAX};
	recorder->whole = counters_new(streams + EXTRA_TALLIES);
	recorder->current =
		membership.intervals ? counters_new(streams + EXTRA_TALLIES) : recorder->whole;
	if (volumes > 1 && !(recorder->volume_tallies = calloc(volumes, sizeof(struct tally))))
		return -ENOMEM;
	for (unsigned i = 0; membership.steps && i < OPEN_STEPS; i++)
		if (!(recorder->step_counters[i] = counters_new(streams)))
			return -ENOMEM;
	if (membership.steps && !(recorder->late_counters = counters_new(streams)))
		return -ENOMEM;
	return recorder->whole && recorder->current ? 0 : -ENOMEM;
}

int recorder_add_paths(struct recorder *recorder, unsigned paths)
{
	if (paths <= recorder->volumes)
		return 0;
	recorder->paths = paths;
	recorder->path_tallies = calloc(paths, sizeof(struct tally));
	return recorder->path_tallies ? 0 : -ENOMEM;
}

void recorder_merge_volume(const struct recorder *recorder, unsigned volume, struct tally *into)
{
	if (recorder->volume_tallies)
		tally_merge(into, &recorder->volume_tallies[volume]);
	for (unsigned i = 0; !recorder->volume_tallies && i < recorder->streams; i++)
		tally_merge(into, &recorder->whole->tallies[i]);
}

void recorder_free(struct recorder *recorder)
{
	if (recorder->current != recorder->whole)
		free(recorder->current);
	free(recorder->whole);
	free(recorder->volume_tallies);
	free(recorder->path_tallies);
	for (unsigned i = 0; i < OPEN_STEPS; i++)
		free(recorder->step_counters[i]);
	free(recorder->late_counters);
}

void recorder_forget(struct recorder *recorder)
{
	counters_reset(recorder->whole);
	counters_reset(recorder->current);
	for (unsigned i = 0; recorder->volume_tallies && i < recorder->volumes; i++)
		tally_reset(&recorder->volume_tallies[i]);
	for (unsigned i = 0; recorder->path_tallies && i < recorder->paths; i++)
		tally_reset(&recorder->path_tallies[i]);
	if (recorder->membership.steps)
		counters_reset(recorder->step_counters[0]);
	recorder->offered_by_interval = 0;
}

void recorder_begin(struct recorder *recorder, uint64_t now_ns)
{
	struct series *intervals = recorder->membership.intervals;

	if (!intervals || recorder->interval_end_ns != UINT64_MAX)
		return;
	recorder->interval = series_join(intervals, recorder->membership.member, now_ns);
	recorder->interval_end_ns =
		intervals->start_ns + (recorder->interval + 1) * intervals->interval_ns;
}

static inline void add_to(struct tally *tally, const struct sample *sample)
{
	if (sample->has_failed) {
		tally->errors++;
		return;
	}
	tally->ios++;
	tally->bytes += sample->bytes;
	if (sample->has_latency)
		histogram_add(&tally->latency, sample->latency_ns);
	if (sample->is_paced)
		histogram_add(&tally->due, sample->due_ns);
}

static inline void add_to_span(struct counters *counters, const struct sample *sample)
{
	add_to(&counters->tallies[sample->stream], sample);
	if (sample->is_paced && !sample->has_failed)
		histogram_add(&counters->lag, sample->lag_ns);
	if (sample->has_stages)
		stages_add(&counters->stages, &sample->times, sample->due_ns, 1);
}

static void hand_in(const struct recorder *recorder, struct series *series, size_t slot,
		    struct counters *counters)
{
	series_add(series, slot, counters, recorder->streams, recorder->membership.places);
	counters_reset(counters);
}

static void add_to_step(struct recorder *recorder, const struct sample *sample)
{
	bool is_late = sample->step + OPEN_STEPS <= recorder->step;
	struct counters *counters = is_late ? recorder->late_counters
					    : recorder->step_counters[sample->step % OPEN_STEPS];

	add_to_span(counters, sample);
	if (is_late)
		hand_in(recorder, recorder->membership.steps, sample->step, counters);
}

void recorder_add(struct recorder *recorder, const struct sample *sample)
{
	add_to_span(recorder->current, sample);
	if (sample->stream >= recorder->streams)
		return;
	if (recorder->volume_tallies)
		add_to(&recorder->volume_tallies[sample->volume], sample);
	if (recorder->path_tallies)
		add_to(&recorder->path_tallies[sample->path], sample);
	if (recorder->membership.steps)
		add_to_step(recorder, sample);
}

void recorder_add_unsent(struct recorder *recorder, unsigned stream, uint64_t count,
			 uint64_t wait_ns, const struct stage_times *times)
{
	struct counters *counters[] = {recorder->current,
				       recorder->step_counters[recorder->step % OPEN_STEPS]};

	for (unsigned i = 0; i < 2 && counters[i]; i++) {
		counters[i]->tallies[stream].unsent += count;
		histogram_add_many(&counters[i]->tallies[stream].due, wait_ns, count);
		histogram_add_many(&counters[i]->lag, times->ns[STAGE_INITIATOR], count);
		stages_add(&counters[i]->stages, times, wait_ns, (double)count);
	}
}

/* A backlog is estimated, so the count may fall: later spans make up for that. */
static void note_offered(struct counters *counters, double *before, double offered)
{
	counters->offered = fmax(offered - *before, 0);
	*before += counters->offered;
}

static void close_interval(struct recorder *recorder, double offered)
{
	struct counters *counters = recorder->current;

	note_offered(counters, &recorder->offered_by_interval, offered);
	counters_merge(recorder->whole, counters, counters->count, NULL);
	hand_in(recorder, recorder->membership.intervals, recorder->interval++, counters);
}

void recorder_turn_interval(struct recorder *recorder, double offered)
{
	close_interval(recorder, offered);
	series_pass(recorder->membership.intervals, recorder->membership.member,
		    recorder->interval);
	recorder->interval_end_ns += recorder->membership.intervals->interval_ns;
}

static void close_step(struct recorder *recorder, size_t step)
{
	hand_in(recorder, recorder->membership.steps, step,
		recorder->step_counters[step % OPEN_STEPS]);
}

void recorder_turn_step(struct recorder *recorder, double offered, size_t oldest)
{
	size_t step = recorder->step++;

	if (!recorder->membership.steps)
		return;
	note_offered(recorder->step_counters[step % OPEN_STEPS], &recorder->offered_by_step,
		     offered);
	if (step)
		close_step(recorder, step - 1);
	series_pass(recorder->membership.steps, recorder->membership.member,
		    oldest < step ? oldest : step);
}

void recorder_finish(struct recorder *recorder, double offered, uint64_t end_ns, size_t steps,
		     uint64_t played_ns)
{
	const struct membership *membership = &recorder->membership;
	size_t step = recorder->step;
	bool has_intervals = recorder->interval_end_ns != UINT64_MAX;

	if (has_intervals)
		close_interval(recorder, offered);
	if (membership->intervals)
		series_leave(membership->intervals, membership->member, recorder->interval,
			     has_intervals ? end_ns - membership->intervals->start_ns : 0);
	recorder->whole->offered = offered;
	if (!membership->steps)
		return;
	if (step)
		close_step(recorder, step - 1);
	if (step < steps) {
		note_offered(recorder->step_counters[step % OPEN_STEPS], &recorder->offered_by_step,
			     offered);
		close_step(recorder, step);
	}
	series_leave(membership->steps, membership->member, steps, played_ns);
}
