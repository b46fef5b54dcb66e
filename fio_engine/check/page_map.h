/*
 * A value of 28 bits for each 4k page of a volume, 0 at first. It takes 3.5 bytes a page where
 * many are set, and 8 to 16 for each that is set where few are. Empty when zeroed.
 */
#ifndef CHECK_PAGE_MAP_H
#define CHECK_PAGE_MAP_H

#include <stddef.h>
#include <stdint.h>

#define PAGE_MAP_BITS 28
#define PAGE_MAP_FLAG (1U << (PAGE_MAP_BITS - 1))
#define NO_PAGE UINT64_MAX

struct page_map {
	struct chunk **chunks;
	size_t chunk_count;
	uint32_t clearings;
};

uint32_t page_map_get(struct page_map *map, uint64_t page);
void page_map_set(struct page_map *map, uint64_t page, uint32_t value);

/* The first page in [from, to) whose value is not 0, or NO_PAGE. */
uint64_t page_map_next(struct page_map *map, uint64_t from, uint64_t to);

/* Clears PAGE_MAP_FLAG in every value. Constant time: each chunk catches up when it is next used.
 */
static inline void page_map_clear_flags(struct page_map *map)
{
	map->clearings++;
}

void page_map_free(struct page_map *map);

#endif
