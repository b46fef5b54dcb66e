/* A job without a mix. fio chooses its I/Os, and each direction is a stream. */
#include <errno.h>
#include <stdlib.h>

#include "source/pace.h"

struct plain {
	struct source source;
	const struct mix *mix;
	struct rng rng;
	struct pace pace;
};

static void begin(struct source *source, uint64_t now_ns, bool is_ramp)
{
	(void)is_ramp;
	pace_begin(&((struct plain *)source)->pace, now_ns);
}

static enum source_answer next(struct source *source, uint64_t now_ns, struct source_io *io)
{
	struct plain *plain = (struct plain *)source;

	io->stream = io->op;
	if (source->is_paced && !pace_take(&plain->pace, now_ns, io->op, io->length, &io->due_ns))
		return SOURCE_EARLY;
	return SOURCE_IO;
}

unsigned plain_source_direction(const struct source *source, uint64_t now_ns)
{
	return pace_next_direction(&((const struct plain *)source)->pace, now_ns);
}

static double backlog(struct source *source, uint64_t at_ns)
{
	return pace_backlog(&((struct plain *)source)->pace, at_ns);
}

static unsigned draw_direction(struct plain *plain)
{
	double point = rng_fraction(&plain->rng);
	unsigned way = STREAM_DIRECTIONS - 1;

	while (way && (point -= plain->mix->streams[way].share) >= 0)
		way--;
	return way;
}

static bool expire(struct source *source, uint64_t at_ns, bool is_end,
		   struct source_unsent *expired)
{
	struct plain *plain = (struct plain *)source;

	if (!is_end || !pace_expire(&plain->pace, at_ns, expired))
		return false;
	if (expired->stream == STREAM_DIRECTIONS)
		expired->stream = draw_direction(plain);
	return true;
}

static void release(struct source *source)
{
	free(source);
}

int plain_source_new(struct source **source, const struct source_plan *plan, struct cause *cause)
{
	static const struct source_ops ops = {.begin = begin,
					      .next = next,
					      .backlog = backlog,
					      .expire = expire,
					      .free = release};
	struct plain *plain = calloc(1, sizeof(*plain));

	if (!plain)
		return cause_set(cause, -ENOMEM, "out of memory");
	*source = &plain->source;
	plain->mix = plan->mix;
	rng_seed(&plain->rng, plan->seed);
	pace_init(&plain->pace, plan, false);
	plain->source = pace_source(&plain->pace, &ops);
	return 0;
}
