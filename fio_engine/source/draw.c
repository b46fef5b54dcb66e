#include "source/draw.h"

#include <errno.h>
#include <stdlib.h>

int draw_init(struct draw *draw, const struct source_plan *plan, struct cause *cause)
{
	const struct mix *mix = plan->mix;
	int error = 0;

	draw->shapes = calloc(mix->count, sizeof(*draw->shapes));
	draw->cursors = calloc(plan->volume_count, sizeof(*draw->cursors));
	if (!draw->shapes || !draw->cursors)
		return cause_set(cause, -ENOMEM, "out of memory");
	draw->volume_count = plan->volume_count;
	for (unsigned i = 0; i < mix->count; i++)
		draw->shapes[i] = (struct draw_shape){mix->streams[i].size, mix->streams[i].op,
						      mix->streams[i].fua};
	picker_init(&draw->picker, mix, plan->seed);
	/* Uniform streams cannot be moved out of an earlier run's way, only drawn anew. */
	draw->picker.offsets.state += plan->windows->shift * SILVER_64;
	for (unsigned i = 0; i < plan->volume_count && !error; i++)
		error = cursors_init(&draw->cursors[i], mix, &plan->windows[i], cause);
	return error;
}

struct reach draw_reach(const struct draw *draw)
{
	struct reach reach = REACH_NONE;

	for (unsigned i = 0; i < draw->volume_count; i++)
		reach_merge(&reach, cursors_reach(&draw->cursors[i]));
	return reach;
}

bool draw_again(struct draw *draw, struct source_io *io)
{
	if (!draw->cursors[io->volume].streams[io->stream].random)
		return false;
	draw_io(draw, io->stream, io);
	return true;
}

void draw_free(struct draw *draw)
{
	for (unsigned i = 0; i < draw->volume_count; i++)
		cursors_free(&draw->cursors[i]);
	free(draw->cursors);
	free(draw->shapes);
}
