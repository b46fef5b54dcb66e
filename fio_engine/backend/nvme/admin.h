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
};

void admin_init(struct admin *admin);
void admin_begin(struct admin *admin, struct spdk_nvme_ctrlr *ctrlr);

/* After the controller is detached. */
void admin_free(struct admin *admin);

/* False once the queue is lost. */
bool admin_poll(struct admin *admin);

/* Until the next poll is due, or the alarm. */
void admin_nap(struct admin *admin);

/*
 * Tell the watchers, reset the controller, and hang up. Returns the time from which it carries out
 * no more commands: now if it confirmed the reset, else when its keep-alive timer must have run
 * out.
 */
uint64_t admin_end(struct admin *admin);

/* For any thread. */
unsigned admin_ana_state(struct admin *admin, uint32_t nsid);
void admin_watch(struct admin *admin, struct watch *watch);
void admin_unwatch(struct admin *admin, struct watch *watch);

/* For any thread. I/O waits for a change: for a while, listen closely and read the log page again.
 */
void admin_hurry(struct admin *admin);

#endif
