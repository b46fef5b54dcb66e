/* Drawing a job's I/Os from a mix: the stream, and its place in a volume. */
#ifndef SOURCE_DRAW_H
#define SOURCE_DRAW_H

#include "source/picker.h"
#include "source/source.h"

/* What the I/O path needs of a stream. */
struct draw_shape {
	uint32_t size;
	uint8_t op;
	bool fua;
};

struct draw {
	struct draw_shape *shapes;
	struct cursors *cursors; /* by volume */
	unsigned volume_count;
	struct picker picker;
};

/* On a zeroed draw. draw_free() follows in any case. */
int draw_init(struct draw *draw, const struct source_plan *plan, struct cause *cause);
void draw_free(struct draw *draw);

struct reach draw_reach(const struct draw *draw);

/* As a source's move(). */
bool draw_again(struct draw *draw, struct source_io *io);

/* Makes `io` the stream's next in its volume. */
static inline void draw_io(struct draw *draw, unsigned stream, struct source_io *io)
{
	io->op = draw->shapes[stream].op;
	io->fua = draw->shapes[stream].fua;
	io->stream = stream;
	io->length = draw->shapes[stream].size;
	io->offset = picker_offset(&draw->picker, &draw->cursors[io->volume], stream);
}

#endif
