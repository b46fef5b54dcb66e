/*
 * SPDK checks and clamps a transport's options only when it creates it. A later change has to do
 * the same, or it would crash the target, hang a host, or differ after a reload.
 */
#pragma once

#include "section.h"

/* NVMe/TCP: admin and fabrics commands may carry this much, whatever the capsule size. */
#define TUNE_TCP_CONTROL_MSG_BYTES 8192

/* The rows of the option table that code refers to. */
enum {
	TUNE_QUEUE_DEPTH,
	TUNE_CAPSULE_SIZE,
	TUNE_MAX_IO_SIZE,
	TUNE_IO_UNIT_SIZE,
	TUNE_SHARED_BUFFERS,
	TUNE_BUF_CACHE_SIZE,
	TUNE_KAS,
	TUNE_MIN_KATO,
	TUNE_NO_PASSTHRU,
	TUNE_CONTROL_MSG_NUM,
	TUNE_DATA_WR_POOL_SIZE,
};

/* What SPDK does not keep for us, or not in public. */
struct tune_transport_memory {
	struct tune_value stored[TUNE_MAX_OPTIONS];  /* for the transport's creation */
	struct tune_value created[TUNE_MAX_OPTIONS]; /* what it was created with */
	bool lacks_control_messages;		     /* in some poll group */
	uint32_t buffers_per_read; /* the fewest that a listener's RDMA device fills; 0: enough */
};

/* The smallest io_unit_size with which the largest I/O takes at most so many buffers. */
static inline uint64_t tune_transport_least_unit(uint64_t max_io_size, uint32_t buffers)
{
	return spdk_round_up(spdk_divide_round_up(max_io_size, buffers), 4096);
}

int tune_transport_adjust(enum tune_trtype trtype, const struct tune_transport_memory *memory,
			  struct tune_part *part, const struct tune_plan *plan,
			  struct tune_error *error);
bool tune_transport_outgrows_creation(enum tune_trtype trtype,
				      const struct tune_transport_memory *memory,
				      const struct tune_part *part, size_t index);
