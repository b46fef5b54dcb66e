/* A mix, as fast as the depth allows or at a steady pace. */
#include <errno.h>
#include <stdlib.h>

#include "source/draw.h"
#include "source/pace.h"

struct mixed {
	struct source source;
	unsigned stream; /* of the next I/O */
	bool is_warm_up;
	struct draw draw;
	struct pace pace;
};

static void begin(struct source *source, uint64_t now_ns, bool is_ramp)
{
	(void)is_ramp;
	pace_begin(&((struct mixed *)source)->pace, now_ns);
}

static enum source_answer next(struct source *source, uint64_t now_ns, struct source_io *io)
{
	struct mixed *mixed = (struct mixed *)source;
	const struct draw_shape *shape = &mixed->draw.shapes[mixed->stream];

	if (mixed->is_warm_up && loops_are_warm(mixed->draw.cursors[io->volume].loops))
		return SOURCE_END;
	if (source->is_paced &&
	    !pace_take(&mixed->pace, now_ns, shape->op, shape->size, &io->due_ns))
		return SOURCE_EARLY;
	draw_io(&mixed->draw, mixed->stream, io);
	mixed->stream = picker_stream(&mixed->draw.picker);
	return SOURCE_IO;
}

static double backlog(struct source *source, uint64_t at_ns)
{
	return pace_backlog(&((struct mixed *)source)->pace, at_ns);
}

static bool expire(struct source *source, uint64_t at_ns, bool is_end,
		   struct source_unsent *expired)
{
	struct mixed *mixed = (struct mixed *)source;

	if (!is_end || !pace_expire(&mixed->pace, at_ns, expired))
		return false;
	expired->stream = picker_stream(&mixed->draw.picker);
	return true;
}

static struct reach reach(const struct source *source)
{
	return draw_reach(&((const struct mixed *)source)->draw);
}

static bool move(struct source *source, struct source_io *io)
{
	return draw_again(&((struct mixed *)source)->draw, io);
}

static void release(struct source *source)
{
	draw_free(&((struct mixed *)source)->draw);
	free(source);
}

int mix_source_new(struct source **source, const struct source_plan *plan, struct cause *cause)
{
	static const struct source_ops ops = {.begin = begin,
					      .next = next,
					      .backlog = backlog,
					      .expire = expire,
					      .move = move,
					      .reach = reach,
					      .free = release};
	struct mixed *mixed = calloc(1, sizeof(*mixed));

	if (!mixed)
		return cause_set(cause, -ENOMEM, "out of memory");
	*source = &mixed->source;
	mixed->is_warm_up = plan->windows->warm_up == WARM_UP_PLAY;
	pace_init(&mixed->pace, plan, true);
	mixed->source = pace_source(&mixed->pace, &ops);

	int error = draw_init(&mixed->draw, plan, cause);

	if (!error)
		mixed->stream = picker_stream(&mixed->draw.picker);
	return error;
}
