/*
 * A write that was given up on one controller may still be carried out there. Its retry writes the
 * same data, and can go at once. Any other write to those blocks, by any job, must wait until the
 * controller is known to be still: else the old data could land on top of it.
 */
#ifndef BACKEND_NVME_FENCE_H
#define BACKEND_NVME_FENCE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <spdk/uuid.h>

/* One for each controller. Zero at first. */
struct fence {
	bool is_lifted;
	atomic_bool is_used;
};

/* The blocks that a write changes. */
struct write_range {
	const struct spdk_uuid *identity; /* of the namespace */
	uint64_t offset, length;
	uint64_t ticket; /* from fence_ticket(): no fence bars a write for its own sake. Or 0 */
};

uint64_t fence_ticket(void);

/* Does nothing if the fence is lifted. False if memory runs out. */
bool fence_add(struct fence *fence, const struct write_range *write_range);

/* One load from memory while no fence stands. */
bool fence_bars(const struct write_range *write_range);

/* How many ranges are fenced, in the whole process. */
const atomic_uint *fence_count(void);

void fence_lift(struct fence *fence);

#endif
