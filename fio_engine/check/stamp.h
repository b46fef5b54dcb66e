/* All that is kept of a write for each 4k page that it covers. It fits a page map. */
#ifndef CHECK_STAMP_H
#define CHECK_STAMP_H

#include <stdbool.h>

#include "check/page_map.h"

#define CHECK_PAGE 4096
#define PAGE_SECTORS 8
#define ALL_SECTORS 0xff

/* A version, which the data has in its generation, is a tick of the chronicle and a number. */
#define STAMP_NUMBERS 128
#define STAMP_TICKS (1U << 15)
#define STAMP_VERSION (STAMP_NUMBERS * STAMP_TICKS - 1)

#define STAMP_PATH_SHIFT 22
#define STAMP_PATHS 8		 /* path 0 is unknown */
#define STAMP_DURABLE (1U << 25) /* written with FUA, or read after a flush */
#define STAMP_WAS_READ (1U << 26)
#define STAMP_FRESH PAGE_MAP_FLAG /* written or read since the last failover */

/* Ticks count from 1, so these two are no version. */
#define STAMP_ANY 0	/* never written, or trimmed: whatever is there is right */
#define STAMP_IN_CELL 1 /* only in the map of a page table */

static inline unsigned stamp_tick(uint32_t stamp)
{
	return (stamp & STAMP_VERSION) / STAMP_NUMBERS;
}

/* Write Zeroes has the number 0. */
static inline bool stamp_is_zeroes(uint32_t stamp)
{
	return stamp != STAMP_ANY && stamp % STAMP_NUMBERS == 0;
}

static inline unsigned stamp_path(uint32_t stamp)
{
	return (stamp >> STAMP_PATH_SHIFT) % STAMP_PATHS;
}

#endif
