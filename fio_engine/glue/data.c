#include "glue/data.h"

#include "base/text.h"
#include "glue/options.h"
#include "glue/steer.h"

#define SCRAMBLED_BYTES 16 /* of each sector */

/* The option that asks for data of fio's own making, or NULL. */
static const char *fio_data_option(const struct thread_options *o)
{
	return o->verify != VERIFY_NONE	 ? "verify"
	       : o->buffer_pattern_bytes ? "buffer_pattern"
	       : o->compress_percentage	 ? "buffer_compress_percentage"
	       : o->dedupe_percentage	 ? "dedupe_percentage"
	       : o->zero_buffers	 ? "zero_buffers"
	       : !o->scramble_buffers	 ? "scramble_buffers=0"
					 : NULL;
}

static int read_ratios(struct ratios *ratios, const struct thread_data *td, struct cause *cause)
{
	const struct engine_options *options = td->eo;
	const char *const given[][2] = {{"compress", options->compress},
					{"dedupe", options->dedupe},
					{"dedupe_unit", options->dedupe_unit}};

	for (size_t i = 0; i < FIO_ARRAY_SIZE(given); i++) {
		const char *name = given[i][0], *value = given[i][1];
		const char *advice = value ? ratios_parse(ratios, name, value,
							  (struct size_units){td->o.kb_base})
					   : NULL;

		if (advice)
			return cause_set(cause, -EINVAL, "stream_%s=%s: %s", name,
					 excerpt(value).text, advice);
	}
	return 0;
}

int data_read_options(const struct worker *worker, struct cause *cause)
{
	const struct thread_options *o = &worker->td->o;
	struct section *section = worker->job->section;
	const char *rival = fio_data_option(o);
	struct ratios ratios = {0};

	if (read_ratios(&ratios, worker->td, cause))
		return -EINVAL;
	ratios = ratios_or(ratios_or(ratios, section->mix->ratios), RATIOS_DEFAULT);
	bool checks = worker->job->flight.checker;

	if (rival && checks)
		return cause_set(
			cause, -EINVAL,
			"%s makes fio's own data, which stream_check cannot check; keep one",
			rival);
	if (rival && ratios_reduce(&ratios))
		return cause_set(cause, -EINVAL,
				 "%s makes fio's own data, which would not have the ratios that "
				 "were asked for; leave it out, or set stream_compress=1 and "
				 "stream_dedupe=1",
				 rival);
	/* The engine refills every buffer too. */
	if (rival || (o->refill_buffers && !checks && !ratios_reduce(&ratios)))
		section->ratios = (struct ratios){0};
	else
		section->ratios = ratios;
	payload_init(&section->payload, ratios, false);
	return 0;
}

void data_start(struct worker *worker)
{
	struct thread_data *td = worker->td;
	const struct section *section = worker->job->section;

	worker->generation = payload_new_series();
	if (section->ratios.compress)
		worker->data = worker->job->flight.checker ? DATA_BY_OTHERS : DATA_GENERATED;
	else if (section->kind == WORKLOAD_PLAIN || (td->flags & TD_F_DO_VERIFY))
		worker->data = DATA_BY_OTHERS;
	else if (td->flags & TD_F_REFILL_BUFFERS)
		worker->data = DATA_REFILLED;
	else if ((td->flags & TD_F_SCRAMBLE_BUFFERS) && !(td->flags & TD_F_COMPRESS))
		worker->data = DATA_SCRAMBLED;
	if (section->ratios.compress || section->kind != WORKLOAD_PLAIN)
		steer_buffers_alone(td);
}

void data_fill(struct worker *worker, struct io_u *io_u)
{
	const struct payload *payload = &worker->job->section->payload;
	char *buffer = io_u->xfer_buf;

	/* fio has put its data in its own buffers only. */
	if (buffer != io_u->buf && !worker->job->section->ratios.compress) {
		fill_io_buffer(worker->td, buffer, worker->td->o.min_bs[DDIR_WRITE],
			       io_u->xfer_buflen);
		return;
	}
	switch (worker->data) {
	case DATA_GENERATED:
		payload_fill(payload, worker->generation++, io_u->offset, buffer,
			     io_u->xfer_buflen);
		break;
	case DATA_SCRAMBLED:
		for (size_t at = 0; at + SCRAMBLED_BYTES <= io_u->xfer_buflen; at += SECTOR)
			payload_fill(payload, worker->generation++, 0, buffer + at,
				     SCRAMBLED_BYTES);
		break;
	case DATA_REFILLED:
		io_u_fill_buffer(worker->td, io_u, worker->td->o.min_bs[DDIR_WRITE], io_u->buflen);
		break;
	case DATA_BY_OTHERS:
		break;
	}
}
