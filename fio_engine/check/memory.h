/* The check's memory, which grows with what is written, counted over the whole process. */
#ifndef CHECK_MEMORY_H
#define CHECK_MEMORY_H

#include <stddef.h>

/*
 * As realloc(), with zeros in the new part. It cannot fail: jobs stop at a limit of their own on
 * memory_in_use(), and a process that is refused memory before that ends with a message.
 */
void *memory_resize(void *memory, size_t old_size, size_t new_size);
void memory_free(void *memory, size_t size);

/* Room for the element at `index`, in an array of `*room` elements that doubles. */
void *memory_reach(void *array, size_t *room, size_t index, size_t element_size);

size_t memory_in_use(void);

#endif
