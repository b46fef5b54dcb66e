#include "check/page_map.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#include "check/memory.h"

#define CHUNK_PAGES 4096
#define MOST_PAIRS 512
#define VALUE_MASK ((1U << PAGE_MAP_BITS) - 1)
#define PACKED_BYTES (CHUNK_PAGES * PAGE_MAP_BITS / 8)

struct chunk {
	uint32_t clearings;
	uint16_t count, room; /* of pairs; `room` is 0 once all values are packed in their place */
	uint64_t pairs[];     /* index << 32 | value, rising */
};

static size_t chunk_size(unsigned room)
{
	return sizeof(struct chunk) + (room ? room * sizeof(uint64_t) : PACKED_BYTES);
}

/* The four bytes that hold a packed value, which starts in the middle of the first if it is odd. */
static uint32_t packed_word(const struct chunk *chunk, unsigned index)
{
	uint32_t word;

	memcpy(&word, (const char *)chunk->pairs + index * PAGE_MAP_BITS / 8, sizeof(word));
	return le32toh(word);
}

static uint32_t packed_get(const struct chunk *chunk, unsigned index)
{
	return packed_word(chunk, index) >> index % 2 * 4 & VALUE_MASK;
}

static void packed_set(struct chunk *chunk, unsigned index, uint32_t value)
{
	unsigned shift = index % 2 * 4;
	uint32_t word =
		htole32((packed_word(chunk, index) & ~(VALUE_MASK << shift)) | value << shift);

	memcpy((char *)chunk->pairs + index * PAGE_MAP_BITS / 8, &word, sizeof(word));
}

/* Of the first pair that is not below `index`. */
static unsigned pair_place(const struct chunk *chunk, unsigned index)
{
	unsigned low = 0, high = chunk->count;

	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (chunk->pairs[middle] >> 32 < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_pair_of(const struct chunk *chunk, unsigned place, unsigned index)
{
	return place < chunk->count && chunk->pairs[place] >> 32 == index;
}

static struct chunk *chunk_of(struct page_map *map, uint64_t page)
{
	struct chunk *chunk =
		page / CHUNK_PAGES < map->chunk_count ? map->chunks[page / CHUNK_PAGES] : NULL;

	if (!chunk || chunk->clearings == map->clearings)
		return chunk;
	chunk->clearings = map->clearings;
	for (unsigned i = 0; i < chunk->count; i++)
		chunk->pairs[i] &= ~(uint64_t)PAGE_MAP_FLAG;
	for (unsigned i = 0; !chunk->room && i < CHUNK_PAGES; i++)
		packed_set(chunk, i, packed_get(chunk, i) & ~PAGE_MAP_FLAG);
	return chunk;
}

uint32_t page_map_get(struct page_map *map, uint64_t page)
{
	const struct chunk *chunk = chunk_of(map, page);
	unsigned index = page % CHUNK_PAGES;

	if (!chunk)
		return 0;
	if (!chunk->room)
		return packed_get(chunk, index);

	unsigned place = pair_place(chunk, index);

	return is_pair_of(chunk, place, index) ? (uint32_t)chunk->pairs[place] : 0;
}

static struct chunk *grow(struct chunk *chunk)
{
	unsigned room = chunk->room;

	if (room < MOST_PAIRS) {
		chunk = memory_resize(chunk, chunk_size(room), chunk_size(2 * room));
		chunk->room = 2 * room;
		return chunk;
	}

	struct chunk *packed = memory_resize(NULL, 0, chunk_size(0));

	packed->clearings = chunk->clearings;
	for (unsigned i = 0; i < chunk->count; i++)
		packed_set(packed, chunk->pairs[i] >> 32, (uint32_t)chunk->pairs[i]);
	memory_free(chunk, chunk_size(room));
	return packed;
}

void page_map_set(struct page_map *map, uint64_t page, uint32_t value)
{
	struct chunk *chunk = chunk_of(map, page);
	unsigned index = page % CHUNK_PAGES;

	if (!chunk && !value)
		return;
	if (!chunk) {
		map->chunks = memory_reach(map->chunks, &map->chunk_count, page / CHUNK_PAGES,
					   sizeof(struct chunk *));
		chunk = map->chunks[page / CHUNK_PAGES] = memory_resize(NULL, 0, chunk_size(2));
		*chunk = (struct chunk){.clearings = map->clearings, .room = 2};
	}

	unsigned place = pair_place(chunk, index);
	bool is_new = chunk->room && !is_pair_of(chunk, place, index);

	if (is_new && chunk->count == chunk->room)
		chunk = map->chunks[page / CHUNK_PAGES] = grow(chunk);
	if (!chunk->room) {
		packed_set(chunk, index, value);
		return;
	}
	if (is_new)
		memmove(&chunk->pairs[place + 1], &chunk->pairs[place],
			(chunk->count++ - place) * sizeof(uint64_t));
	chunk->pairs[place] = (uint64_t)index << 32 | value;
}

/* CHUNK_PAGES if there is none. */
static unsigned chunk_next(const struct chunk *chunk, unsigned index)
{
	if (!chunk->room) {
		while (index < CHUNK_PAGES && !packed_get(chunk, index))
			index++;
		return index;
	}
	for (unsigned place = pair_place(chunk, index); place < chunk->count; place++)
		if ((uint32_t)chunk->pairs[place])
			return chunk->pairs[place] >> 32;
	return CHUNK_PAGES;
}

uint64_t page_map_next(struct page_map *map, uint64_t from, uint64_t to)
{
	while (from < to && from / CHUNK_PAGES < map->chunk_count) {
		const struct chunk *chunk = chunk_of(map, from);
		unsigned index = chunk ? chunk_next(chunk, from % CHUNK_PAGES) : CHUNK_PAGES;

		from += index - from % CHUNK_PAGES;
		if (index < CHUNK_PAGES && from < to)
			return from;
	}
	return NO_PAGE;
}

void page_map_free(struct page_map *map)
{
	for (size_t i = 0; i < map->chunk_count; i++)
		if (map->chunks[i])
			memory_free(map->chunks[i], chunk_size(map->chunks[i]->room));
	memory_free(map->chunks, map->chunk_count * sizeof(struct chunk *));
	*map = (struct page_map){0};
}
