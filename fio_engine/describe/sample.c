#include "describe/sample.h"

#include <math.h>
#include <stdio.h>

#include "source/bursts.h"
#include "source/picker.h"

#define SECTOR 512
#define CAPACITY (UINT64_C(1) << 50)

static void print_ios(struct picker *picker, struct cursors *cursors, const struct mix *mix,
		      uint64_t count)
{
	while (count--) {
		unsigned stream = picker_stream(picker);
		uint64_t io[] = {picker_offset(picker, cursors, stream), mix->streams[stream].size,
				 stream};

		if (stream_has_data(&mix->streams[stream]))
			fwrite(io, sizeof(io), 1, stdout);
	}
}

static double step_ios(const struct step *step)
{
	return step->iops * (double)step->length_ns;
}

int sample_addresses(const struct timeline *timeline, double ios, double part, struct cause *cause)
{
	struct window window = {"the sample", SECTOR, 0, CAPACITY, .jobs = 1};
	const struct mix *mix = &timeline->mix;
	static struct picker picker;
	struct cursors cursors;
	double all = 0, owed = 0.5;
	int error = mix->fitted.footprint ? window_open_loops(&window, mix, part, cause) : 0;

	if (!error)
		error = cursors_init(&cursors, mix, &window, cause);
	if (error) {
		loops_close(window.loops);
		return error;
	}
	picker_init(&picker, mix, (uint64_t)ios);
	for (size_t i = 0; i < timeline->count; i++)
		all += step_ios(&timeline->steps[i]);
	if (!all)
		print_ios(&picker, &cursors, mix, (uint64_t)(ios * part));
	for (size_t i = 0; all && i < timeline->count; i++) {
		owed += ios * part * step_ios(&timeline->steps[i]) / all;
		picker_set_shares(&picker, timeline_shares(timeline, i));
		print_ios(&picker, &cursors, mix, (uint64_t)owed);
		owed -= floor(owed);
	}
	cursors_free(&cursors);
	loops_close(window.loops);
	return 0;
}

static void sample_period(const struct bursts *bursts, uint64_t period, double ios, double cells)
{
	for (double cell = 0, due = 0; due < ios && cell < cells;) {
		double next = floor(cells * bursts_time(bursts, period, (due + 0.5) / ios));

		cell = fmax(cell + 1, fmin(next, cells));

		double by_now = floor(ios * bursts_ios(bursts, period, cell / cells) + 0.5);

		if (by_now > due)
			fwrite((double[]){(double)period, cell, by_now - due}, sizeof(double), 3,
			       stdout);
		due = by_now;
	}
}

void sample_bursts(const struct bursts *bursts, double periods, double cells)
{
	double ios;

	for (uint64_t period = 0; period < (uint64_t)periods; period++)
		if (fread(&ios, sizeof(ios), 1, stdin))
			sample_period(bursts, period, ios, cells);
}
