/* What the network took of a request's time. Only TCP tells. */
#ifndef BACKEND_NVME_NETWORK_H
#define BACKEND_NVME_NETWORK_H

#include "backend/backend.h"

/* The backend's network(). */
void nvme_network(struct queue *queue, const struct request *request, uint64_t now_ns, bool is_slow,
		  struct network_state *state);

#endif
