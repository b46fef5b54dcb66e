/* From a host's name, or a PCI address as people write it, to what SPDK takes. */
#ifndef BACKEND_NVME_RESOLVE_H
#define BACKEND_NVME_RESOLVE_H

#include "backend/nvme/connect.h"

typedef int resolved_fn(void *argument, struct address *address, const struct deadline *deadline,
			struct cause *cause);

/*
 * A name may have several addresses, of which the target listens on one: puts each in `address`
 * and calls `attempt`, until somebody is there.
 */
int resolve_and_try(resolved_fn *attempt, void *argument, struct address *address,
		    const struct deadline *deadline, struct cause *cause);

/* Whether a connection's error says that nothing listens at the address. */
bool is_nobody_there(int error);

/* Whether it says that the port is open, but for another subsystem or by a proxy. */
bool is_for_another(int error);

/* Whether a connection's error leaves a path worth trying again, beside the job's others. */
bool may_come_up(const struct address *address, int error);

#endif
