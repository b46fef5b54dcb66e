/* Tables with an entry for each block, which take memory only where they are used. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

/* Zeroed memory, or with `fd` >= 0 that file's content. NULL on failure. */
static inline void *sparse_map(size_t bytes, int fd)
{
	int flags = MAP_NORESERVE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static inline void sparse_unmap(void *memory, size_t bytes)
{
	if (memory)
		munmap(memory, bytes);
}
