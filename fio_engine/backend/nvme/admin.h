/*
 * A controller's admin queue: keep-alives, what the target announces, and the reset at its end.
 * One thread runs it; the functions that others may call say so.
 */
#ifndef BACKEND_NVME_ADMIN_H
#define BACKEND_NVME_ADMIN_H

#include <semaphore.h>
#include <stdatomic.h>

#include <spdk/queue.h>
#include <spdk/uuid.h>

#include "backend/nvme/ana.h"
#include "backend/nvme/quiesce.h"

/* After a path error, a job leaves the path until a log page comes that was asked for later. */
enum ana_freshness {
	ANA_FRESH,
	ANA_STALE,
	ANA_REQUESTED
};

/* What a job hears of one namespace through one controller. */
struct watch {
	uint32_t nsid;
	struct spdk_uuid identity;
	atomic_bool *has_changed; /* set after any change, and when the controller is lost */

	atomic_uint ana_state;
	atomic_uint ana_freshness;
	atomic_bool is_replaced; /* another namespace has its NSID now */
	LIST_ENTRY(watch) entry;
};

/* SPDK sends keep-alives too, but takes no notice of their answers. */
struct keep_alive {
	uint64_t timeout_ns; /* 0: none are sent */
	uint64_t next_ns, polled_ns;
	uint64_t waited_ns; /* for the answer, while this thread was there to take it */
	bool is_outstanding;
};

struct admin {
	struct spdk_nvme_ctrlr *ctrlr;
	pthread_mutex_t lock; /* SPDK rewrites its namespaces under it, and may wait meanwhile */
	sem_t alarm;	      /* ends a nap */
	bool has_log;	      /* the first ANA log page has been asked for, and answered */

	pthread_mutex_t watch_lock; /* for the next two; never held for long */
	LIST_HEAD(, watch) watches;
	struct ana_log log;

	struct ana_reader reader;
	bool ana_changed, namespaces_changed;
	atomic_uint_fast64_t hurry_until_ns;
	uint64_t next_read_ns;
	struct spdk_nvme_cpl answer;
	bool is_answered;
	struct keep_alive keep_alive;
	struct spdk_nvme_host_behavior behavior;
};

void admin_init(struct admin *admin);
void admin_begin(struct admin *admin, struct spdk_nvme_ctrlr *ctrlr);

/* For jobs that ride out faults: watch the keep-alives, and let the target delay retries. */
void admin_expect_faults(struct admin *admin, uint64_t keep_alive_ns);

/* After the controller is detached. */
void admin_free(struct admin *admin);

/* -ECONNRESET once the queue is lost, -ETIMEDOUT if a keep-alive got no answer. */
int admin_poll(struct admin *admin);

/* Until the next poll is due, or the alarm. */
void admin_nap(struct admin *admin);

/* Tell the watchers, reset the controller, and hang up. */
struct ending admin_end(struct admin *admin);

/* For a controller that is left as it is. */
struct ending admin_timers(const struct admin *admin);

/* For any thread. */
unsigned admin_ana_state(struct admin *admin, uint32_t nsid);
void admin_watch(struct admin *admin, struct watch *watch);
void admin_unwatch(struct admin *admin, struct watch *watch);

/* For any thread. I/O waits for a change: for a while, listen closely and read the log page again.
 */
void admin_hurry(struct admin *admin);

#endif
