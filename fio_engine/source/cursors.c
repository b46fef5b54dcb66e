#include "source/cursors.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"

static uint64_t bound_bytes(const struct bound *bound, uint64_t length)
{
	if (!bound->is_percent)
		return bound->bytes;
	if (bound->percent == 100)
		return length;
	return (uint64_t)((long double)length * bound->percent / 100);
}

static uint64_t stream_alignment(const struct stream *stream, const struct window *window)
{
	return stream->align ? round_up_to(stream->align, window->block_size) : stream->size;
}

/* Alignment counts from the namespace's start, whatever the window's is. */
static int cursor_init(struct cursor *cursor, const struct stream *stream,
		       const struct window *window, struct cause *cause)
{
	if (stream->op == STREAM_FLUSH) {
		*cursor = (struct cursor){.slots = 1, .random = true};
		return 0;
	}

	uint64_t from = bound_bytes(&stream->from, window->length);
	uint64_t to = bound_bytes(&stream->to, window->length);
	uint64_t align = stream_alignment(stream, window);
	bool from_very_start = !stream->random && !stream->align && !from;
	uint64_t first =
		round_up_to(window->start + from, from_very_start ? window->block_size : align);
	uint64_t end = window->start + to;

	if (stream->size % window->block_size)
		return cause_set(cause, -EINVAL,
				 "%s has %" PRIu32 "-byte blocks, which do not divide %" PRIu64
				 "; give it a job of its own",
				 window->label, window->block_size, stream->size);
	if (from > window->length || to > window->length)
		return cause_set(cause, -ERANGE,
				 "its range reaches byte %" PRIu64 ", but the job has %" PRIu64
				 " bytes of %s; use a smaller range, or percentages",
				 from > to ? from : to, window->length, window->label);
	if (first + stream->size > end)
		return cause_set(cause, -ERANGE,
				 "no aligned I/O of %" PRIu64 " bytes fits between bytes %" PRIu64
				 " and %" PRIu64 " of %s; use a wider range or a smaller size",
				 stream->size, window->start + from, end, window->label);

	*cursor = (struct cursor){
		.first = first,
		.step = (uint32_t)(stream->random ? align : stream->size),
		.random = stream->random,
		.skewed = stream->dist.kind != DIST_UNIFORM,
		.looped = window->loops && stream_has_data(stream),
		.has_data = stream_has_data(stream),
		.grows = stream->to.is_percent,
	};
	cursor->slots = (end - first - stream->size) / cursor->step + 1;
	return 0;
}

static long double cursor_span(const struct cursor *cursor)
{
	return (long double)cursor->slots * cursor->step;
}

/*
 * The slot that lies `part` of the way through a cursor's range, moved to the
 * nearest place that is also `part` of the way through the narrowest sequential
 * range, were that repeated end to end. No two cursors have the same `part`, so
 * none meet even where their ranges differ.
 */
static uint64_t start_slot(const struct cursor *cursor, const struct cursor *narrowest,
			   long double part)
{
	long double span = cursor_span(cursor), period = cursor_span(narrowest);
	long double anchor = (long double)narrowest->first - cursor->first + part * period;
	long double place = anchor + roundl((part * span - anchor) / period) * period;

	/* The first slots of equal ranges differ by their alignment. */
	if (place < -(long double)narrowest->step - cursor->step)
		place += period;
	else if (place >= span)
		place -= period;
	return (uint64_t)fminl(fmaxl(roundl(place / cursor->step), 0), cursor->slots - 1);
}

static void spread_sequential(struct cursors *cursors, const struct mix *mix,
			      const struct window *window)
{
	const struct cursor *narrowest = NULL;
	uint64_t count = 0;

	for (unsigned i = 0; i < mix->count; i++) {
		const struct cursor *cursor = &cursors->streams[i];

		if (cursor->random)
			continue;
		count++;
		if (!narrowest || cursor_span(cursor) < cursor_span(narrowest))
			narrowest = cursor;
	}
	if (!narrowest)
		return;

	uint64_t rank = window->job * count, shift = window->shift % window->length;

	cursors->lap = (uint64_t)(cursor_span(narrowest) / (count * window->jobs));
	for (unsigned i = 0; i < mix->count; i++) {
		struct cursor *cursor = &cursors->streams[i];

		if (cursor->random)
			continue;

		uint64_t align = stream_alignment(&mix->streams[i], window);
		uint64_t slot =
			start_slot(cursor, narrowest, (long double)rank++ / (count * window->jobs));

		slot = (slot + shift / cursor->step) % cursor->slots;
		cursor->next = slot - slot % (align / greatest_common_divisor(align, cursor->step));
	}
}

static int add_skew(struct cursors *cursors, const struct mix *mix, unsigned index, uint64_t shift,
		    struct cause *cause)
{
	if (!cursors->skews)
		cursors->skews = calloc(mix->count, sizeof(*cursors->skews));
	if (!cursors->skews)
		return cause_set(cause, -ENOMEM, "out of memory");
	skew_init(&cursors->skews[index], mix->streams[index].dist, cursors->streams[index].slots);
	cursors->skews[index].turn = shift / cursors->streams[index].step;
	return 0;
}

int window_open_loops(struct window *window, const struct mix *mix, double part,
		      struct cause *cause)
{
	struct loops_room room = {window->start,      window->start + window->length,
				  window->block_size, part,
				  window->shift,      window->warm_up};
	int error = loops_open(&window->loops, mix, &room, cause);

	if (error)
		cause_prepend(cause, "%s: ", window->label);
	return error;
}

int cursors_init(struct cursors *cursors, const struct mix *mix, const struct window *window,
		 struct cause *cause)
{
	*cursors = (struct cursors){.streams = calloc(mix->count, sizeof(*cursors->streams)),
				    .count = mix->count};
	if (!cursors->streams)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (unsigned i = 0; i < mix->count; i++) {
		int error = cursor_init(&cursors->streams[i], &mix->streams[i], window, cause);

		if (!error && cursors->streams[i].skewed)
			error = add_skew(cursors, mix, i, window->shift % window->length, cause);
		if (error) {
			mix_name_stream(mix, i, cause);
			cursors_free(cursors);
			return error;
		}
	}
	spread_sequential(cursors, mix, window);
	cursors->loops = window->loops;
	return 0;
}

struct reach cursors_reach(const struct cursors *cursors)
{
	struct reach reach = cursors->loops ? loops_reach(cursors->loops) : REACH_NONE;

	for (const struct cursor *cursor = cursors->streams;
	     cursor < cursors->streams + cursors->count; cursor++) {
		if (!cursor->has_data || cursor->looped)
			continue;
		if (cursor->random)
			reach_merge(&reach, (struct reach){shift_past(cursor->step), .lap = 0});
		else
			reach_merge(&reach,
				    (struct reach){shift_past(cursor->taken * cursor->step),
						   cursors->lap,
						   cursor->grows && cursor->taken > cursor->slots});
	}
	return reach;
}

void cursors_free(struct cursors *cursors)
{
	free(cursors->streams);
	free(cursors->skews);
	*cursors = (struct cursors){0};
}
