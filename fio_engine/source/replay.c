#include "source/replay.h"

#include <errno.h>
#include <stdlib.h>

#define BLOCK_RECORDS 512

struct reader {
	struct source source;
	struct replay *replay;
	struct layout layout;
	uint64_t start_ns;
	uint64_t next, stride; /* this job's I/Os, by their numbers in the file */
	uint64_t first, count; /* those in `block` */
	struct replay_record block[BLOCK_RECORDS];
};

static uint64_t at_speed(const struct replay *replay, uint64_t time_ns)
{
	return replay->speed ? (uint64_t)((double)time_ns / replay->speed) : 0;
}

uint64_t replay_length_ns(const struct replay *replay)
{
	return at_speed(replay, replay->file.header.length_ns);
}

static uint64_t due_ns(const struct reader *reader, const struct replay_record *record)
{
	return reader->start_ns + at_speed(reader->replay, record->time_ns);
}

/* The next I/O; NULL after the last. */
static const struct replay_record *peek(struct reader *reader)
{
	const struct replay_file *file = &reader->replay->file;

	if (reader->next - reader->first < reader->count)
		return &reader->block[reader->next - reader->first];
	if (reader->next >= file->header.io_count || reader->source.fault)
		return NULL;

	uint64_t left = file->header.io_count - reader->next;

	reader->first = reader->next;
	reader->count = left < BLOCK_RECORDS ? left : BLOCK_RECORDS;
	if (replay_file_read(file, reader->first, reader->count, reader->block))
		return reader->block;
	reader->count = 0;
	reader->source.fault = "the replay file changed, or could not be read, while it was played";
	return NULL;
}

/* The clock runs on through a ramp, which is thus the start of the trace, uncounted. */
static void begin(struct source *source, uint64_t now_ns, bool is_ramp)
{
	struct reader *reader = (struct reader *)source;
	uint64_t unset = 0;

	(void)is_ramp;
	atomic_compare_exchange_strong(&reader->replay->start_ns, &unset, now_ns);
	reader->start_ns = reader->replay->start_ns;
}

static enum source_answer next(struct source *source, uint64_t now_ns, struct source_io *io)
{
	struct reader *reader = (struct reader *)source;
	const struct replay_record *record = peek(reader);

	if (!record)
		return SOURCE_END;
	io->due_ns = due_ns(reader, record);
	if (source->is_paced && io->due_ns > now_ns)
		return SOURCE_EARLY;

	const struct stream *stream = &reader->replay->file.mix.streams[record->stream];

	io->stream = record->stream;
	io->op = stream->op;
	io->fua = stream->fua;
	layout_place(&reader->layout, record, io);
	reader->next += reader->stride;
	return SOURCE_IO;
}

/* By bisection in the file. */
static double backlog(struct source *source, uint64_t at_ns)
{
	struct reader *reader = (struct reader *)source;
	const struct replay_file *file = &reader->replay->file;
	const struct replay_record *oldest = peek(reader);
	struct replay_record record;

	if (!oldest || due_ns(reader, oldest) > at_ns)
		return 0;

	uint64_t due = 1, most = (file->header.io_count - reader->next - 1) / reader->stride + 1;

	while (due < most) {
		uint64_t middle = due + (most - due) / 2;

		if (replay_file_read(file, reader->next + middle * reader->stride, 1, &record) &&
		    due_ns(reader, &record) <= at_ns)
			due = middle + 1;
		else
			most = middle;
	}
	return (double)due;
}

static bool expire(struct source *source, uint64_t at_ns, bool is_end,
		   struct source_unsent *expired)
{
	struct reader *reader = (struct reader *)source;
	const struct replay_record *record = is_end ? peek(reader) : NULL;

	if (!record || due_ns(reader, record) > at_ns)
		return false;
	*expired = (struct source_unsent){
		.stream = record->stream, .count = 1, .due_ns = due_ns(reader, record)};
	reader->next += reader->stride;
	return true;
}

static struct reach reach(const struct source *source)
{
	return ((const struct reader *)source)->layout.reach;
}

static void release(struct source *source)
{
	layout_free(&((struct reader *)source)->layout);
	free(source);
}

int replay_source_new(struct source **source, const struct source_plan *plan, struct replay *replay,
		      struct cause *cause)
{
	static const struct source_ops ops = {.begin = begin,
					      .next = next,
					      .backlog = backlog,
					      .expire = expire,
					      .reach = reach,
					      .free = release};
	struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return cause_set(cause, -ENOMEM, "out of memory");
	*source = &reader->source;
	reader->source =
		(struct source){.ops = &ops, .is_paced = replay->speed > 0, .step_end_ns = NEVER};
	reader->replay = replay;
	reader->next = (uint64_t)plan->rank * replay->parts + replay->part;
	reader->stride = (uint64_t)replay->jobs * replay->parts;

	int error = layout_init(&reader->layout, &replay->file, plan->windows, plan->volume_count,
				cause);
	const struct packing *own = &reader->layout.packing;

	if (own->space + own->is_folded >= replay->packing.space + replay->packing.is_folded)
		replay->packing = *own;
	peek(reader);
	return error;
}
