#include "glue/parts.h"

#include "base/number.h"
#include "base/text.h"
#include "glue/options.h"
#include "glue/steer.h"

#define COARSEST_UNIT (UINT64_C(1) << 20)
#define FEWEST_UNITS 16

static const char *part_of(const struct worker *worker)
{
	const struct engine_options *options = worker->td->eo;

	return worker->td->runstate == TD_REAPED ? NULL : options->part;
}

/* Then one host's part of the one would meet another host's part of the other. */
static bool overlap_in_part(const struct fio_file *a, const struct fio_file *b)
{
	return files_overlap(a, b) &&
	       (a->file_offset != b->file_offset || a->io_size != b->io_size);
}

static int check_pair(const struct worker *a, const struct worker *b, struct cause *cause)
{
	const struct queue *ours = &a->job->flight.queue, *theirs = &b->job->flight.queue;

	for (unsigned i = 0; i < ours->volume_count; i++)
		for (unsigned k = 0; k < theirs->volume_count; k++)
			if (overlap_in_part(a->td->files[i], b->td->files[k]) &&
			    ledgers_are_one_volume(&ours->volumes[i], &theirs->volumes[k]))
				return cause_set(
					cause, -EINVAL,
					"stream_part: jobs %s and %s share some of their "
					"blocks of %s; give them the same offset and size, "
					"or keep them apart",
					a->job->name, b->job->name, ours->volumes[i].name);
	return 0;
}

static int narrow(const struct worker *worker, struct cause *cause)
{
	const struct queue *queue = &worker->job->flight.queue;
	const char *text = part_of(worker);
	unsigned part, parts;

	if (!part_parse(text, &part, &parts))
		return cause_set(cause, -EINVAL, "stream_part=%s: " PART_ADVICE,
				 excerpt(text).text);
	if (worker->td->o.read_iolog_file)
		return cause_set(
			cause, -EINVAL,
			"stream_part does not go with read_iolog, which has its own offsets");
	for (unsigned i = 0; i < queue->volume_count; i++) {
		struct fio_file *file = worker->td->files[i];
		uint64_t bytes =
			min(file->io_size, file->real_file_size - file->file_offset) / parts;
		uint64_t unit = COARSEST_UNIT, block_size = queue->volumes[i].block_size;

		while (unit > CHECK_PAGE && unit * FEWEST_UNITS > bytes)
			unit /= 2;
		bytes -= bytes % round_up_to(unit, block_size);
		if (bytes < td_max_bs(worker->td))
			return cause_set(cause, -EINVAL,
					 "stream_part=%s: a part of %s is too small for an I/O",
					 text, queue->volumes[i].name);
		steer_window(file, file->file_offset + part * bytes, bytes);
	}
	return 0;
}

int parts_place(const struct worker *workers, unsigned count, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < count && !error; i++)
		for (unsigned k = 0; k < i && part_of(&workers[i]) && !error; k++)
			error = part_of(&workers[k]) ? check_pair(&workers[k], &workers[i], cause)
						     : 0;
	for (unsigned i = 0; i < count && !error; i++)
		error = part_of(&workers[i]) ? narrow(&workers[i], cause) : 0;
	return error;
}
