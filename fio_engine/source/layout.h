/*
 * Where a trace's addresses go. Its devices are dealt to the volumes in turn, and those that share
 * one lie side by side. Of the file's spaces, the first in which all fit is taken. A shift then
 * moves all of a volume's addresses alike.
 */
#ifndef SOURCE_LAYOUT_H
#define SOURCE_LAYOUT_H

#include "mix/replay_file.h"
#include "source/source.h"

struct plot {
	unsigned volume;
	uint64_t base;		/* of the device's addresses, within the volume's room */
	uint64_t start, length; /* of that room */
	uint64_t shift, ring;	/* shifted addresses go round after `ring` bytes of it */
};

/* How the addresses were made to fit. */
struct packing {
	enum replay_space space;
	bool is_folded; /* even the smallest space is too large, and wraps around */
	/* On the volume with the least room for what it gets. */
	uint64_t traced_bytes, packed_bytes, room_bytes;
};

struct layout {
	const struct replay_file *file;
	struct plot *plots; /* by device */
	uint32_t block_size;
	bool rounds;
	struct packing packing;
	struct reach reach;
};

/* The file's streams are fitted to the largest blocks. layout_free() follows in any case. */
int layout_init(struct layout *layout, const struct replay_file *file, const struct window *windows,
		unsigned volume_count, struct cause *cause);
void layout_free(struct layout *layout);

/* Sets the volume, the offset and the length. */
void layout_place(const struct layout *layout, const struct replay_record *record,
		  struct source_io *io);

#endif
