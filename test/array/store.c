#include "store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sparse.h"

#define PATTERN 0xa5

enum state {
	UNTOUCHED,
	WRITTEN,
	UNMAPPED
};

static uint64_t layer_bytes(const struct store *store)
{
	return store->form.bytes + store->form.bytes / store->form.block_size;
}

static bool open_layer(const struct store *store, struct store_layer *layer, const char *file)
{
	int fd = file ? open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (!file || (fd >= 0 && !ftruncate(fd, (off_t)layer_bytes(store))))
		layer->data = sparse_map(layer_bytes(store), fd);
	if (fd >= 0)
		close(fd);
	if (layer->data)
		layer->states = (uint8_t *)layer->data + store->form.bytes;
	return layer->data;
}

bool store_open(struct store *store, const struct store_form *form)
{
	*store =
		(struct store){.form = *form, .ring_size = form->volatile_bytes / form->block_size};
	store->dirty = calloc(store->ring_size + 1, sizeof(*store->dirty));
	return store->dirty && open_layer(store, &store->lasting, form->file) &&
	       open_layer(store, &store->cached, NULL);
}

void store_close(struct store *store)
{
	store_flush(store);
	sparse_unmap(store->lasting.data, layer_bytes(store));
	sparse_unmap(store->cached.data, layer_bytes(store));
	free(store->dirty);
}

static const struct store_layer *layer_of(const struct store *store, uint64_t block)
{
	return store->ring_size && store->cached.states[block] ? &store->cached : &store->lasting;
}

static bool holds_data(const struct store *store, uint64_t block)
{
	enum state state = layer_of(store, block)->states[block];

	return state == WRITTEN || (state == UNTOUCHED && store->form.filled);
}

bool store_is_written(const struct store *store, uint64_t offset, uint64_t bytes)
{
	for (uint64_t at = offset; at < offset + bytes; at += store->form.block_size)
		if (holds_data(store, at / store->form.block_size))
			return true;
	return false;
}

void store_read(const struct store *store, uint64_t offset, uint64_t bytes, char *data)
{
	uint64_t size = store->form.block_size;

	for (uint64_t at = offset; at < offset + bytes; at += size, data += size) {
		const struct store_layer *layer = layer_of(store, at / size);

		if (store->form.keeps_data && layer->states[at / size] == WRITTEN)
			memcpy(data, layer->data + at, size);
		else
			memset(data, holds_data(store, at / size) ? PATTERN : 0, size);
	}
}

static void put(const struct store *store, const struct store_layer *layer, uint64_t block,
		const char *data)
{
	if (data && store->form.keeps_data)
		memcpy(layer->data + block * store->form.block_size, data, store->form.block_size);
	layer->states[block] = data ? WRITTEN : UNMAPPED;
}

static uint64_t take_oldest(struct store *store)
{
	return store->dirty[store->oldest++ % store->ring_size];
}

static void destage_oldest(struct store *store)
{
	uint64_t block = take_oldest(store);
	enum state state = store->cached.states[block];
	const char *data = store->cached.data + block * store->form.block_size;

	if (state != UNTOUCHED)
		put(store, &store->lasting, block, state == WRITTEN ? data : NULL);
	store->cached.states[block] = UNTOUCHED;
}

static void write_block(struct store *store, uint64_t block, const char *data, bool fua)
{
	if (fua || !store->ring_size) {
		put(store, &store->lasting, block, data);
		if (store->ring_size)
			store->cached.states[block] = UNTOUCHED;
		return;
	}
	if (store->cached.states[block] == UNTOUCHED) {
		if (store->newest - store->oldest == store->ring_size)
			destage_oldest(store);
		store->dirty[store->newest++ % store->ring_size] = block;
	}
	put(store, &store->cached, block, data);
}

void store_write(struct store *store, uint64_t offset, uint64_t bytes, const char *data, bool fua)
{
	for (uint64_t done = 0; done < bytes; done += store->form.block_size)
		write_block(store, (offset + done) / store->form.block_size,
			    data ? data + done : NULL, fua);
}

void store_flush(struct store *store)
{
	while (store->oldest < store->newest)
		destage_oldest(store);
}

uint64_t store_cut_power(struct store *store)
{
	uint64_t lost = 0;

	while (store->oldest < store->newest) {
		uint8_t *state = &store->cached.states[take_oldest(store)];

		lost += *state != UNTOUCHED;
		*state = UNTOUCHED;
	}
	return lost;
}
