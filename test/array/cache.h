/* An exact LRU cache of lines. It knows which are in it, and holds no data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cache {
	struct cache_link *links; /* by line, from 1; entry 0 joins the newest and the oldest */
	uint64_t lines, line_bytes, capacity, count;
};

bool cache_open(struct cache *cache, uint64_t disk_bytes, uint64_t bytes, uint64_t line_bytes);
void cache_close(struct cache *cache);

/* Makes these bytes the newest, and tells whether all of them were there. */
bool cache_touch(struct cache *cache, uint64_t offset, uint64_t bytes);
void cache_empty(struct cache *cache);
