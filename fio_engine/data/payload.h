/*
 * The generator of all written data. A sector's content follows from its address and a generation,
 * and is the same on every host. Its first 16 bytes, which look as random as the rest, say which
 * address and generation those were. docs/data.md has the reasons for the layout.
 */
#ifndef DATA_PAYLOAD_H
#define DATA_PAYLOAD_H

#include <stddef.h>

#include "mix/ratios.h"

#define SECTOR 512
#define PAYLOAD_SECTOR_BITS 40	/* of a mark's address: 512 TiB */
#define PAYLOAD_VERSION_BITS 24 /* the low bits of a generation; the rest is its series */
#define PAYLOAD_SETS 4		/* different units that all duplicates are copies of */
#define PAYLOAD_MATCHED 8

/* All that a sector's content depends on, besides the compression ratio. */
struct mark {
	uint64_t sector, generation; /* of a duplicate: its place in the unit, and its set */
};

/* Constant once it is made, so threads may share one. */
struct payload {
	uint32_t salt[SECTOR / 4];
	uint32_t kept[SECTOR / 4]; /* a mask: the rest of a sector is zeros, which compress */
	uint64_t unit_sectors;
	uint64_t unique_below; /* the share of unique units, of 2^64; 0: all */
	bool rotates_sets;     /* a duplicate's set changes with the generation */
};

/* All of the ratios must be given. Sets may rotate only if every write is of whole units. */
void payload_init(struct payload *payload, struct ratios ratios, bool rotates_sets);

/* The first generation of a series that no other job, host or run has. */
uint64_t payload_new_series(void);

/* The bytes from `offset` of a volume. They need not be whole sectors. */
void payload_fill(const struct payload *payload, uint64_t generation, uint64_t offset, void *buffer,
		  size_t length);

struct mark payload_mark(const struct payload *payload, uint64_t generation, uint64_t sector);

/* False if the sector does not start with a mark, of this run or any other. */
bool payload_read_mark(const void *sector, struct mark *mark);

/* Whether every byte is that of the mark and those after it, for up to PAYLOAD_MATCHED sectors. */
bool payload_matches(const struct payload *payload, struct mark mark, const void *sectors,
		     size_t count);

static inline bool mark_is_duplicate(struct mark mark)
{
	return mark.generation < PAYLOAD_SETS;
}

#endif
