#include "source/layout.h"

#include <errno.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/rng.h"

/* Side by side, a device's addresses keep their alignment up to this. */
#define TRACED_ALIGNMENT (UINT64_C(1) << 20)
/* With room for fewer runs than this side by side, they also go into each other's gaps. */
#define MANY_RUNS 32
#define PAGE 4096
#define FAR_TOO_MUCH (UINT64_C(1) << 62)

/* Sets the bases of one volume's devices, and returns where the last one ends. */
static uint64_t line_up(struct layout *layout, unsigned volume, unsigned volume_count,
			enum replay_space space)
{
	const struct replay_file *file = layout->file;
	uint64_t unit = space == SPACE_TRACED ? TRACED_ALIGNMENT : 1, end = 0;

	for (unsigned i = volume; i < file->header.device_count; i += volume_count) {
		layout->plots[i].base = round_up_to(round_up_to(end, unit), layout->block_size);
		end = layout->plots[i].base + file->devices[i].end[space];
		end = end < FAR_TOO_MUCH ? end : FAR_TOO_MUCH;
	}
	return end;
}

static bool fits(struct layout *layout, unsigned volume_count, enum replay_space space)
{
	struct packing *packing = &layout->packing;
	double fullest = -1;

	packing->space = space;
	for (unsigned i = 0; i < volume_count && i < layout->file->header.device_count; i++) {
		uint64_t traced = line_up(layout, i, volume_count, SPACE_TRACED);
		uint64_t packed = line_up(layout, i, volume_count, space);
		uint64_t room = layout->plots[i].length;

		if ((double)packed / (double)room > fullest) {
			fullest = (double)packed / (double)room;
			*packing = (struct packing){space, packed > room, traced, packed, room};
		}
	}
	return !packing->is_folded;
}

static int make_room(struct layout *layout, struct plot *plot, const struct window *window,
		     struct cause *cause)
{
	const struct mix *mix = &layout->file->mix;
	uint64_t end = window->start + window->length;

	plot->start = round_up_to(window->start, layout->block_size);
	plot->length = end > plot->start ? end - plot->start : 0;
	plot->length -= plot->length % layout->block_size;
	for (unsigned i = 0; i < mix->count; i++) {
		if (plot->length && mix->streams[i].size <= plot->length)
			continue;
		cause_write(cause, "the job has only %s of %s; raise size=, or lower offset=",
			    size_format(plot->length).text, window->label);
		mix_name_stream(mix, i, cause);
		return -EINVAL;
	}
	return 0;
}

/* The power of two up to which a shift keeps the alignment of the trace's addresses. */
static uint64_t shift_unit(const struct layout *layout, uint64_t span, uint64_t room)
{
	const struct mix *mix = &layout->file->mix;
	uint64_t unit = span <= room / MANY_RUNS ? SHIFT_UNIT : PAGE;

	for (unsigned i = 0; i < mix->count; i++)
		while (stream_has_data(&mix->streams[i]) && unit < mix->streams[i].size &&
		       unit < SHIFT_UNIT)
			unit *= 2;
	return round_up_to(unit, layout->block_size);
}

/* A span that leaves room to spare is kept in one piece. Any other goes round the room's end. */
static void shift_volume(struct layout *layout, unsigned volume, unsigned volume_count,
			 uint64_t shift)
{
	uint64_t span = line_up(layout, volume, volume_count, layout->packing.space);
	uint64_t room = layout->plots[volume].length, unit = shift_unit(layout, span, room);
	uint64_t ring = span + unit <= room ? room - room % unit : room;
	bool is_whole = span <= ring / 4;
	uint64_t lap = is_whole ? (ring - span) / unit * unit : ring;
	uint64_t advance = is_whole ? span : (uint64_t)((__uint128_t)ring * GOLDEN_64 >> 64);

	for (unsigned i = volume; i < layout->file->header.device_count; i += volume_count) {
		layout->plots[i].shift = lap ? shift / unit * unit % lap : 0;
		layout->plots[i].ring = shift ? ring : room;
	}
	/* An odd number of units, for a trace whose addresses are all multiples of a larger one. */
	advance = (advance / unit + 1) | 1;
	reach_merge(&layout->reach,
		    (struct reach){advance * unit, is_whole ? lap : 0, layout->packing.is_folded});
}

int layout_init(struct layout *layout, const struct replay_file *file, const struct window *windows,
		unsigned volume_count, struct cause *cause)
{
	*layout = (struct layout){.file = file,
				  .plots = calloc(file->header.device_count, sizeof(struct plot)),
				  .block_size = 1,
				  .reach = REACH_NONE};
	if (!layout->plots)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (unsigned i = 0; i < volume_count; i++)
		if (windows[i].block_size > layout->block_size)
			layout->block_size = windows[i].block_size;
	layout->rounds = file->header.alignment % layout->block_size;
	for (unsigned i = 0, volume = 0; i < file->header.device_count; i++) {
		layout->plots[i].volume = volume;
		if (make_room(layout, &layout->plots[i], &windows[volume], cause))
			return -EINVAL;
		volume = volume + 1 < volume_count ? volume + 1 : 0;
	}
	for (enum replay_space space = 0; space < SPACE_COUNT; space++)
		if (fits(layout, volume_count, space))
			break;
	for (unsigned i = 0; i < volume_count && i < file->header.device_count; i++)
		shift_volume(layout, i, volume_count, windows[i].shift);
	return 0;
}

void layout_free(struct layout *layout)
{
	free(layout->plots);
}

void layout_place(const struct layout *layout, const struct replay_record *record,
		  struct source_io *io)
{
	const struct plot *plot = &layout->plots[record->device];
	uint64_t at = plot->base + replay_address(layout->file, record, layout->packing.space);

	io->volume = plot->volume;
	io->length = record->size;
	if (layout->rounds) {
		at -= at % layout->block_size;
		io->length = round_up_to(io->length, layout->block_size);
	}
	if (at >= plot->ring)
		at %= plot->ring;
	at = shift_within(plot->ring, at, io->length, plot->shift);
	io->offset = record->size ? plot->start + at : 0;
}
