/* One volume's failovers and outages, as one job saw them. It is handed the time. */
#ifndef BACKEND_NVME_HISTORY_H
#define BACKEND_NVME_HISTORY_H

#include "backend/backend.h"

/* Set the first two, and zero the rest. It adds to the queue's failovers and outages. */
struct history {
	struct queue *queue;
	unsigned volume;

	uint64_t last_ns;	       /* of a completion, or the end of a pause of the job's */
	uint64_t gap_start_ns, gap_ns; /* the longest of late */
	unsigned failovers_end;	       /* one more than the index of its last failover */
	bool is_open;		       /* that failover is still being measured */
	unsigned delayed;	       /* requests that it has held up, and that are unfinished */
	uint64_t outage_start_ns;
};

/* A request comes, and none is outstanding. */
void history_resume(struct history *history, uint64_t now_ns);

/* The I/O leaves a path. Part of the last failover if that is not over. */
void history_leave(struct history *history, unsigned path, const char *cause);

/* A request is held up by the last failover. Once for each. */
void history_delay(struct history *history);

/* Such a request is finished, or meets a fence, `waited_ns` after it came. */
void history_release(struct history *history, uint64_t waited_ns);

/* All that is outstanding waits behind a fence, which is no stall: history_resume() follows. */
void history_suspend(struct history *history, uint64_t now_ns);

/* A write has waited so long behind a fence. */
void history_fenced(struct history *history, uint64_t waited_ns);

/* A request finds no path. */
void history_strand(struct history *history);

/* A request has been answered: on a path that is in use, or else NO_PATH. */
void history_answer(struct history *history, unsigned path, uint64_t now_ns);

/* No more answers will come. */
void history_end(struct history *history, uint64_t now_ns);

#endif
