/*
 * Controllers, shared by the jobs whose address and link options are the same. Each has a thread
 * that connects it, runs its admin queue and detaches it, so that keep-alives go out whatever the
 * jobs do, and a silent one holds up no other.
 */
#ifndef BACKEND_NVME_CONTROLLER_H
#define BACKEND_NVME_CONTROLLER_H

#include "backend/nvme/admin.h"
#include "backend/nvme/connect.h"
#include "backend/nvme/fence.h"
#include "backend/nvme/geometry.h"

#define SILENT_IO "timed out: no answer within nvmf_io_timeout"
#define SILENT_KEEP_ALIVE "timed out: no answer within nvmf_keep_alive"

struct controller {
	struct spdk_nvme_ctrlr *ctrlr;
	struct limits limits;
	struct admin admin;
	struct fence fence; /* lifted once it can carry out no more commands */
	struct quiesce quiesce;
	atomic_bool is_lost;	     /* nobody else is given this one */
	const char *_Atomic silence; /* what got no answer, if that is why; or NULL */
	bool is_reset_when_lost;     /* all its jobs ride out faults, and leave it together */

	struct connect_plan plan;
	unsigned alias;
	pthread_t thread;
	uint64_t deadline_ns;
	volatile int is_unused;
	atomic_bool is_settled; /* connected, or else `error` and `cause` are set */
	int error;
	struct cause cause;
	unsigned users;
	LIST_ENTRY(controller) entry;
};

/* Errors as nvme_connect()'s. Any number of threads may be here at once. */
int controller_acquire(struct controller **controller, const struct address *address,
		       const struct deadline *deadline, struct cause *cause);

/* After freeing one's queue pairs. Takes NULL. Never waits for one that is lost. */
void controller_release(struct controller *controller);

void controller_lose(struct controller *controller);

/* geometry_measure() and identity_read(), safe from the controller's thread. */
int controller_measure(struct controller *controller, const struct address *address,
		       struct geometry *geometry, struct cause *cause);
int controller_identify(struct controller *controller, uint32_t nsid, struct spdk_uuid *identity,
			struct cause *cause);

#endif
