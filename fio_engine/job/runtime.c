#include "job/runtime.h"

#include <math.h>

#include "base/clock.h"

/* I/Os that outlast the load are stragglers if they are at most this part of the I/Os and bytes. */
#define STRAGGLER_SHARE 0.1
/* fio counts in milliseconds. Its runtime stands within this, so that both give the same IOPS. */
#define TOLERANCE_S 0.002

static bool is_measured(const struct job *job)
{
	return job->outcome.has_run && job->start_ns && !job->reporting.has_no_figures;
}

static bool starts_before(const struct job *job, const struct job *other)
{
	return job->start_ns < other->start_ns || (job->start_ns == other->start_ns && job < other);
}

/* The time in which any job was within that length of its own. */
static double union_s(const struct job *first, const struct job *end, enum job_length length)
{
	double seconds = 0;

	for (const struct job *job = first; job < end; job++) {
		double own_s = is_measured(job) ? job->outcome.seconds[length] : 0, covered_s = 0;

		for (const struct job *other = first; other < end && covered_s < own_s; other++)
			if (is_measured(other) && starts_before(other, job))
				covered_s = fmax(covered_s, other->outcome.seconds[length] -
								    ns_seconds(job->start_ns -
									       other->start_ns));
		seconds += fmax(own_s - covered_s, 0);
	}
	return seconds;
}

void runtime_settle(struct group *group, const struct job *first, const struct job *end)
{
	struct span *run = &group->run;
	double ios = (double)run->total.ios, late_ios = 0, late_bytes = 0;
	double fios_s = union_s(first, end, LENGTH_BY_FIO);
	double seconds = fios_s;
	bool pauses = false;

	run->offered_s = union_s(first, end, LENGTH_OF_OFFER);
	for (const struct job *job = first; job < end; job++) {
		if (!is_measured(job))
			continue;
		pauses |= job->pauses;
		late_ios += (double)job->outcome.late.ios;
		late_bytes += (double)job->outcome.late.bytes;
		group->elapsed_s = fmax(group->elapsed_s,
					ns_seconds(job->start_ns - group->start_ns) +
						job->outcome.seconds[LENGTH_OF_IO] +
						ns_seconds(job->flight.queue.recovery.pause_ns));
	}

	double late = fmax(late_ios / ios, late_bytes / (double)run->total.bytes);

	/* fio's also has a last thinktime. */
	if (pauses)
		seconds = fmin(seconds, union_s(first, end, LENGTH_OF_IO));
	/* Stragglers count for the time that they would take at the rate of the others. */
	if (late > 0 && late <= STRAGGLER_SHARE)
		seconds = fmin(seconds, fmax(union_s(first, end, LENGTH_OF_LOAD) / (1 - late),
					     run->offered_s));
	/* To make up for the ramp is no gain. */
	if (group->ramp_backlog && run->counters->offered)
		seconds = fmax(seconds, run->offered_s * ios / run->counters->offered);
	run->seconds = fabs(seconds - fios_s) > TOLERANCE_S ? seconds : fios_s;
}
