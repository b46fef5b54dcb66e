/* What a block device or a file is, what it can do, and whether it is free to be written. */
#ifndef BACKEND_KERNEL_VOLUME_H
#define BACKEND_KERNEL_VOLUME_H

#include "backend/backend.h"

/* Keeps nothing open. */
int kernel_volume_open(struct volume *volume, const volatile int *stop, struct cause *cause);
void kernel_volume_close(struct volume *volume);

/* Whether its I/O goes past the page cache. */
bool kernel_volume_is_direct(const struct volume *volume);

/* Fails if the queue would change a device that the kernel holds, and whose flags have O_EXCL. */
int kernel_refuse_held(const struct queue *queue, struct cause *cause);

#endif
