#include "check/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_size_t in_use;

void *memory_resize(void *memory, size_t old_size, size_t new_size)
{
	void *resized = calloc(1, new_size);

	if (!resized) {
		fputs("streammix: out of memory for stream_check; lower stream_check_memory\n",
		      stderr);
		_exit(EXIT_FAILURE);
	}
	if (memory)
		memcpy(resized, memory, old_size < new_size ? old_size : new_size);
	memory_free(memory, old_size);
	atomic_fetch_add_explicit(&in_use, new_size, memory_order_relaxed);
	return resized;
}

void memory_free(void *memory, size_t size)
{
	atomic_fetch_sub_explicit(&in_use, size, memory_order_relaxed);
	free(memory);
}

void *memory_reach(void *array, size_t *room, size_t index, size_t element_size)
{
	size_t old_room = *room;

	if (index < old_room)
		return array;
	while (*room <= index)
		*room = *room ? 2 * *room : 2;
	return memory_resize(array, old_room * element_size, *room * element_size);
}

size_t memory_in_use(void)
{
	return atomic_load_explicit(&in_use, memory_order_relaxed);
}
