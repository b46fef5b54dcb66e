#include "cache.h"

#include "sparse.h"

struct cache_link {
	uint32_t newer, older;
	bool is_cached;
};

bool cache_open(struct cache *cache, uint64_t disk_bytes, uint64_t bytes, uint64_t line_bytes)
{
	*cache = (struct cache){.lines = disk_bytes / line_bytes + 2,
				.line_bytes = line_bytes,
				.capacity = bytes / line_bytes};
	if (cache->lines <= UINT32_MAX)
		cache->links = sparse_map(cache->lines * sizeof(*cache->links), -1);
	return cache->links;
}

void cache_close(struct cache *cache)
{
	sparse_unmap(cache->links, cache->lines * sizeof(*cache->links));
}

static void evict(struct cache *cache, uint32_t line)
{
	struct cache_link *links = cache->links, *link = &links[line];

	links[link->newer].older = link->older;
	links[link->older].newer = link->newer;
	link->is_cached = false;
	cache->count--;
}

static bool touch_line(struct cache *cache, uint32_t line)
{
	struct cache_link *links = cache->links;
	bool was_cached = links[line].is_cached;

	if (was_cached)
		evict(cache, line);
	else if (cache->count == cache->capacity)
		evict(cache, links[0].newer);
	links[line] = (struct cache_link){.older = links[0].older, .is_cached = true};
	links[links[0].older].newer = line;
	links[0].older = line;
	cache->count++;
	return was_cached;
}

bool cache_touch(struct cache *cache, uint64_t offset, uint64_t bytes)
{
	uint64_t last = (offset + bytes - 1) / cache->line_bytes;
	bool is_hit = cache->capacity;

	for (uint64_t line = offset / cache->line_bytes; cache->capacity && line <= last; line++)
		is_hit &= touch_line(cache, line + 1);
	return is_hit;
}

void cache_empty(struct cache *cache)
{
	while (cache->count)
		evict(cache, cache->links[0].newer);
}
