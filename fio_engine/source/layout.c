#include "source/layout.h"

#include <errno.h>
#include <stdlib.h>

#include "base/number.h"

/* Side by side, a device's addresses keep their alignment up to this. */
#define TRACED_ALIGNMENT (UINT64_C(1) << 20)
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

int layout_init(struct layout *layout, const struct replay_file *file, const struct window *windows,
		unsigned volume_count, struct cause *cause)
{
	*layout = (struct layout){.file = file,
				  .plots = calloc(file->header.device_count, sizeof(struct plot)),
				  .block_size = 1};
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
	if (layout->packing.is_folded)
		at %= plot->length;
	if (at > plot->length - io->length)
		at = plot->length - io->length;
	io->offset = record->size ? plot->start + at : 0;
}
