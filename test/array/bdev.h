/* The model array as a bdev. test/harness/model_array.py says what each setting means. */
#pragma once

#include <spdk/stdinc.h>
#include <spdk/bdev_module.h>

#include "cache.h"
#include "faults.h"
#include "media.h"

struct array_settings {
	char *name;
	struct spdk_uuid uuid;
	struct store_form store;
	struct media_speed speed;
	uint64_t cache_bytes, line_bytes;
	bool caches_writes;
};

struct array_counters {
	uint64_t hits, misses, unwritten_reads; /* each read is one of these */
	uint64_t writes, fua_writes, unmaps, flushes;
	uint64_t dropped_blocks; /* from the volatile cache, by cuts of power */
};

struct array {
	struct spdk_bdev bdev;
	pthread_mutex_t lock; /* for all that follows */
	struct store store;
	struct cache cache;
	struct media media;
	struct faults faults;
	struct array_counters counters;
	bool caches_writes;
};

int array_create(const struct array_settings *settings);

/* The clock of its media. */
uint64_t array_now_ns(void);

/* NULL if no model array has that name. */
struct array *array_find(const char *name);
