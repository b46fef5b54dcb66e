/* fio's headers, and what differs between its versions. FIO_MINOR comes from the build. */
#ifndef GLUE_FIO_COMPAT_H
#define GLUE_FIO_COMPAT_H

#include <fio.h>
#include <optgroup.h>
#include <verify.h>

#if FIO_MINOR < 33
#error "streammix needs fio 3.33 or later"
#endif

#if FIO_MINOR >= 42
#define in_ramp_time in_ramp_period
#define ramp_time_over ramp_period_over
#define RAMP_PERIOD_FINISHING 1 /* of an enum that is private to fio's time.c */
#endif

/* Whether fio may pause between queueing an I/O and asking for completions. */
static inline bool fio_pauses_after_queueing(const struct thread_data *td)
{
#if FIO_MINOR >= 37
	if (td->o.thinkcycles)
		return true;
#endif
	return td->o.read_iolog_file || td->o.flow;
}

/* Whether a job may leave room in its queue of its own accord. */
static inline bool fio_pauses(const struct thread_data *td)
{
	const struct thread_options *o = &td->o;

	return o->thinktime || o->latency_target || fio_pauses_after_queueing(td);
}

static inline bool fio_runtime_is_over(struct thread_data *td)
{
	return td->o.timeout && !in_ramp_time(td) && utime_since_now(&td->epoch) >= td->o.timeout;
}

#endif
