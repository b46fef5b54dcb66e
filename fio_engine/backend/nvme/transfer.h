/* A job's requests on their way: to a path, to another after a fault, and back to the job. */
#ifndef BACKEND_NVME_TRANSFER_H
#define BACKEND_NVME_TRANSFER_H

#include "backend/nvme/command.h"
#include "backend/nvme/route.h"

/* A request's state here, by its tag. */
struct transfer {
	struct request *request; /* NULL: finished */
	struct nvme_queue *nvme_queue;
	struct route *route;
	struct access *access; /* NULL: it is parked, or finished */
	struct connection *connection;
	uint64_t ring_head; /* of that connection, before this was queued on it */
	unsigned commands;  /* outstanding: a large I/O takes several */
	bool was_aborted;   /* its link is broken */
	bool was_diverted;  /* the target has answered that the path is at fault */
	bool is_retried;    /* the target has failed it, and allows a retry */
	struct command_source source;
	struct command_room room;

	/* For routes that ride out faults. */
	uint64_t came_ns;
	uint64_t delayed_ns; /* since when a failover holds it up; or 0 */
	uint64_t barred_ns;  /* since when a fence is in its way, if the request is fenced */
	uint64_t retry_ns;   /* the target wants no retry before this */
	uint64_t ticket;
	unsigned moves, retries;
	TAILQ_ENTRY(transfer) entry;
};

/* The backend's state for a queue. */
struct nvme_queue {
	struct queue *queue;
	struct route *routes;	    /* by volume */
	struct transfer *transfers; /* by tag */
	struct connection **polled; /* those with requests, and some that had */
	unsigned polled_count;
	unsigned batch; /* completions to take from a connection at once */
	uint64_t polls;
	uint64_t sampled_ns; /* when a connection's TCP_INFO was last read */
	uint64_t now_ns;     /* 0: not yet read since the last poll began or ended */

	struct splice_pipe pipe;

	atomic_bool has_changed; /* links and routes need a review */
	struct access *accesses; /* by path */
	struct link *links;
	unsigned link_count, closing_count;
	TAILQ_HEAD(, transfer) parked; /* for want of a path, behind a fence, or to retry */
	uint64_t next_retry_ns;
};

static inline uint64_t nvme_queue_now(struct nvme_queue *nvme_queue)
{
	return nvme_queue->now_ns = nvme_queue->now_ns ?: clock_ns();
}

void transfer_begin(struct nvme_queue *nvme_queue, struct request *request);

/* Whether a fence is in the way of a request that has not begun. */
bool transfer_would_wait(const struct nvme_queue *nvme_queue, const struct request *request);

/* Take a transfer off a link that has closed, and park it. */
void transfer_recall(struct transfer *transfer);

/* Send or fail those that are parked, as far as they need wait no longer. */
void transfer_retry_parked(struct nvme_queue *nvme_queue);

#endif
