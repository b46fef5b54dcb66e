/*
 * When a lost controller can carry out no more commands. A closed connection does not tell: we may
 * have closed it, or a proxy, and Linux's target hangs up with writes under way. It is handed the
 * time.
 */
#ifndef BACKEND_NVME_QUIESCE_H
#define BACKEND_NVME_QUIESCE_H

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/* Only the keep-alive timer can make the wait longer. */
#define QUIESCE_MOST_NS (60 * SECOND)

/* What the admin queue tells at a controller's end. */
struct ending {
	bool is_drained;   /* it confirmed a reset, and is of a kind that drains first */
	bool is_silent;	   /* it neither answered nor hung up */
	uint64_t timer_ns; /* after this long it takes no more commands */
	uint64_t drain_ns; /* what it says that it then needs for those that it has; or 0 */
};

struct quiesce {
	pthread_mutex_t lock;
	uint64_t io_timeout_ns;
	int *sockets;
	unsigned socket_count;

	uint64_t begin_ns; /* 0: the controller is not lost */
	struct ending ending;
};

/* On a zeroed one. */
void quiesce_init(struct quiesce *quiesce);
void quiesce_free(struct quiesce *quiesce);

/* For any thread: a job allows its I/Os so long, so the target may need that for a lost one. */
void quiesce_allow(struct quiesce *quiesce, uint64_t io_timeout_ns);

/*
 * For any thread, before it closes an I/O connection's socket. SPDK's target keeps its end open
 * until the commands have drained, so the wait lasts until it hangs up too.
 */
void quiesce_watch(struct quiesce *quiesce, int socket);

void quiesce_begin(struct quiesce *quiesce, struct ending ending, uint64_t now_ns);

/* To be asked several times a second, as it also takes what the target still sends. */
bool quiesce_is_over(struct quiesce *quiesce, uint64_t now_ns);

#endif
