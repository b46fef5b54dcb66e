#include "glue/shifting.h"

#include <sys/random.h>

#include "base/number.h"
#include "base/text.h"
#include "glue/options.h"

/* One for the process, so that jobs which share blocks go on sharing them. */
static uint64_t random_shift(void)
{
	static uint64_t shift;

	if (!shift && getrandom(&shift, sizeof(shift), 0) < 0)
		shift = clock_ns() * GOLDEN_64;
	return (shift >> 32) * SHIFT_UNIT;
}

int shifting_plan(const struct worker *worker, uint64_t *shift, struct cause *cause)
{
	const struct thread_options *o = &worker->td->o;
	const char *text = ((const struct engine_options *)worker->td->eo)->shift;
	bool is_whole;

	*shift = 0;
	if (text && text_is(text, "random"))
		*shift = random_shift();
	else if (text && !size_parse(text, o->kb_base, shift, &is_whole))
		return cause_set(cause, -EINVAL,
				 "stream_shift=%s: write a size, such as 10g, or random",
				 excerpt(text).text);
	/* What one run wrote, another may have to verify. */
	if (o->verify != VERIFY_NONE)
		*shift = 0;
	/* A plain job that writes so much and no more is meant to write just there. */
	if (worker->job->section->kind == WORKLOAD_PLAIN &&
	    ((!o->time_based && o->td_ddir & (TD_DDIR_WRITE | TD_DDIR_TRIM)) ||
	     o->read_iolog_file || o->zone_mode != ZONE_MODE_NONE))
		*shift = 0;
	return 0;
}

void shifting_move(struct worker *worker, struct io_u *io_u)
{
	struct coverage *coverage = &worker->job->flight.sampler.coverage;
	struct thread_data *td = worker->td;
	const struct fio_file *file = io_u->file;
	uint64_t largest = td_max_bs(td), unit = SHIFT_UNIT % largest ? largest : SHIFT_UNIT;
	uint64_t room = min(file->io_size, file->real_file_size - file->file_offset) / unit * unit;
	uint64_t at = io_u->offset - file->file_offset, length = io_u->xfer_buflen;

	if (!ddir_rw(io_u->ddir) || at + length > room)
		return;
	io_u->offset = file->file_offset +
		       shift_within(room, at, length, coverage->shift / unit * unit % room);
	reach_merge(&coverage->reach, td_random(td)
					      ? (struct reach){shift_past(length), .lap = 0}
					      : (struct reach){shift_past(at + length), room,
							       .is_cramped = at + length == room});
}
