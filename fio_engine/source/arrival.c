#include "source/arrival.h"

#include <math.h>

#include "base/clock.h"
#include "source/bursts.h"

#define EXPIRY_RESOLUTION 512

/* The time from an I/O that is due `at_ns` after the start to the next. */
static double arrival_gap(struct arrival *arrival, double at_ns, double mean_gap_ns)
{
	(void)at_ns;
	if (arrival->form.kind == ARRIVAL_POISSON)
		return -mean_gap_ns * log(1 - rng_fraction(&arrival->rng));
	return mean_gap_ns;
}

static double units_a_ns(const struct step *step)
{
	return step->qd ? step->iops / SECOND : 0;
}

static double end_of(const struct step *step)
{
	return (double)(step->start_ns + step->length_ns);
}

/* When so many units will have passed since `at_ns`, which is in the first of these steps. */
static double time_after(const struct step *step, const struct step *end, double at_ns,
			 double units)
{
	for (; step < end; step++) {
		double room = (end_of(step) - at_ns) * units_a_ns(step);

		if (units < room)
			return at_ns + units / units_a_ns(step);
		units -= room;
		at_ns = end_of(step);
	}
	return INFINITY;
}

static const struct step *step_at(struct arrival *arrival, double at_ns)
{
	while (arrival->step + 1 < arrival->count &&
	       at_ns >= end_of(&arrival->steps[arrival->step]))
		arrival->step++;
	return &arrival->steps[arrival->step];
}

/* Moves a time, not before the head's step, within its period. A timeline's ramp has none. */
static double warp(const struct arrival *arrival, double at_ns,
		   double (*move)(const struct bursts *, uint64_t, double))
{
	const struct arrival_form *form = &arrival->form;
	const struct step *step = &arrival->steps[arrival->step];

	if (form->kind != ARRIVAL_BURSTS)
		return at_ns;
	if (form->period_ns) {
		double period, part = modf(at_ns / form->period_ns, &period);

		return (period + move(form->bursts, form->seed + (uint64_t)period, part)) *
		       form->period_ns;
	}
	while (step < arrival->steps + arrival->count && at_ns >= end_of(step))
		step++;
	if (step == arrival->steps + arrival->count || step->length_ns == TIMELINE_MAX_NS)
		return at_ns;

	double start_ns = (double)step->start_ns, length_ns = (double)step->length_ns;

	return start_ns + length_ns * move(form->bursts, form->seed + (step - arrival->steps),
					   (at_ns - start_ns) / length_ns);
}

static uint64_t clock_time(const struct arrival *arrival, double at_ns)
{
	if (isinf(at_ns))
		return UINT64_MAX;
	return arrival->start_ns + (uint64_t)(at_ns == arrival->warped_head_ns
						      ? arrival->warped_ns
						      : warp(arrival, at_ns, bursts_time));
}

static double head_time(const struct arrival *arrival, uint64_t clock_ns)
{
	return warp(arrival, (double)(clock_ns - arrival->start_ns), bursts_ios);
}

static double head_of(const struct arrival *arrival)
{
	return atomic_load_explicit(arrival->head_ns, memory_order_relaxed);
}

/* Past `count` I/Os. False if another thread was first. */
static bool move_head(struct arrival *arrival, double head_ns, double units, uint64_t count)
{
	const struct step *step = step_at(arrival, head_ns);
	double rate = units_a_ns(step);

	if (count == 1 && rate > 0)
		units = arrival_gap(arrival, head_ns, units / rate) * rate;

	double next_ns =
		time_after(step, arrival->steps + arrival->count, head_ns, units * (double)count);

	/* A gap too small for a double must not stop the clock. */
	if (next_ns == head_ns)
		next_ns = nextafter(head_ns, INFINITY);
	return atomic_compare_exchange_strong(arrival->head_ns, &head_ns, next_ns);
}

void arrival_init(struct arrival *arrival, struct arrival_form form, uint64_t seed)
{
	arrival->form = form;
	rng_seed(&arrival->rng, seed);
}

void arrival_join(struct arrival *arrival, uint64_t start_ns, const struct step *steps,
		  size_t count, _Atomic double *head_ns)
{
	arrival->steps = steps;
	arrival->count = count;
	arrival->step = 0;
	arrival->start_ns = start_ns;
	arrival->head_ns = head_ns;
	arrival->warped_head_ns = -1;
}

void arrival_start(struct arrival *arrival, uint64_t start_ns, double rate, double first)
{
	struct step *step = &arrival->only_step;

	*step = (struct step){.length_ns = TIMELINE_MAX_NS, .qd = 1, .iops = rate};
	arrival->own_head_ns = time_after(step, step + 1, 0, first);
	arrival_join(arrival, start_ns, step, 1, &arrival->own_head_ns);
	if (arrival->form.period_ns) {
		const struct arrival_form *form = &arrival->form;
		uint64_t unset = 0;

		atomic_compare_exchange_strong(form->origin_ns, &unset, start_ns);

		uint64_t lead_ns =
			(uint64_t)(ceil(form->ramp_ns / form->period_ns) * form->period_ns -
				   form->ramp_ns);

		/* This may wrap around, soon after booting. Only differences are taken from it. */
		arrival->start_ns = *form->origin_ns - lead_ns;

		double passed =
			head_time(arrival, ns_max(start_ns, *form->origin_ns)) * units_a_ns(step);

		arrival->own_head_ns = time_after(step, step + 1, 0, ceil(passed - first) + first);
	}
}

double arrival_first_ns(const struct step *steps, size_t count)
{
	/* Half a gap, so that a step's count is rounded, not cut. */
	return time_after(steps, steps + count, 0, 0.5);
}

uint64_t arrival_due_ns(const struct arrival *arrival)
{
	return clock_time(arrival, head_of(arrival));
}

bool arrival_take(struct arrival *arrival, uint64_t now_ns, double units, uint64_t *due_ns)
{
	for (;;) {
		double head_ns = head_of(arrival);

		*due_ns = clock_time(arrival, head_ns);
		if (*due_ns > now_ns) {
			arrival->warped_head_ns =
				head_ns; /* it will be asked for again and again */
			arrival->warped_ns = (double)(*due_ns - arrival->start_ns);
			return false;
		}
		if (move_head(arrival, head_ns, units, 1))
			return true;
	}
}

double arrival_backlog(struct arrival *arrival, uint64_t at_ns, double units)
{
	double from_ns = head_of(arrival), passed = 0;

	if (clock_time(arrival, from_ns) >= at_ns)
		return 0;

	double to_ns = head_time(arrival, at_ns);

	for (const struct step *step = step_at(arrival, from_ns);
	     step < arrival->steps + arrival->count && from_ns < to_ns; step++) {
		passed += (fmin(end_of(step), to_ns) - from_ns) * units_a_ns(step);
		from_ns = end_of(step);
	}
	return 1 + floor(passed / units);
}

uint64_t arrival_expire(struct arrival *arrival, uint64_t end_ns, double units, uint64_t *due_ns)
{
	for (;;) {
		double head_ns = head_of(arrival);

		*due_ns = clock_time(arrival, head_ns);
		if (*due_ns >= end_ns)
			return 0;

		const struct step *step = step_at(arrival, head_ns);
		uint64_t alike_ns = *due_ns + (end_ns - *due_ns) / EXPIRY_RESOLUTION;
		double span_ns = fmin(head_time(arrival, alike_ns), end_of(step)) - head_ns;
		uint64_t count = (uint64_t)fmax(span_ns * units_a_ns(step) / units, 1);

		if (move_head(arrival, head_ns, units, count))
			return count;
	}
}
