/* What the blocks hold: a lasting layer, and a volatile cache before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct store_form {
	uint64_t bytes, block_size;
	uint64_t volatile_bytes;
	bool filled;	 /* every block starts as written */
	bool keeps_data; /* else a written block reads as a pattern that is not zeros */
	char *file;	 /* for the lasting layer, which then outlives the target; or NULL */
};

struct store_layer {
	char *data;
	uint8_t *states; /* by block; they follow the data */
};

struct store {
	struct store_form form;
	struct store_layer lasting, cached;
	uint64_t *dirty; /* a ring of the blocks in `cached`, oldest first */
	uint64_t ring_size, oldest, newest;
};

/* store_close() follows in any case. */
bool store_open(struct store *store, const struct store_form *form);
void store_close(struct store *store);

/* Whether any of these blocks holds data. Offsets and lengths are in bytes. */
bool store_is_written(const struct store *store, uint64_t offset, uint64_t bytes);
void store_read(const struct store *store, uint64_t offset, uint64_t bytes, char *data);

/* Without `data` the blocks become unwritten. With `fua` they pass the volatile cache by. */
void store_write(struct store *store, uint64_t offset, uint64_t bytes, const char *data, bool fua);
void store_flush(struct store *store);

/* Forgets the volatile cache, and returns how many blocks were in it. */
uint64_t store_cut_power(struct store *store);
