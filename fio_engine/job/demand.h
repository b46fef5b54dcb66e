/*
 * What has fallen due in a paced job, and whose doing the waiting was. It is handed the time.
 *
 * Time that the initiator loses delays every I/O until the backlog is gone, however busy the target
 * is meanwhile. So that time is carried as a debt, which shrinks only when an I/O has waited less.
 * The job's own pauses are another such debt, and are no wait at all. What remains is the time for
 * which the target left no room in the queue.
 */
#ifndef JOB_DEMAND_H
#define JOB_DEMAND_H

#include <stdbool.h>
#include <stdint.h>

/* Only demand.c looks inside. */
struct demand {
	uint64_t count;		 /* of I/Os that were taken, or have expired */
	uint64_t counts_from_ns; /* those due earlier are the ramp's */
	uint64_t last_due_ns;
	uint64_t rest_ns; /* since when nothing falls due; or 0 */
	uint64_t rested_ns;

	uint64_t lag_ns, paused_ns; /* the two debts */
	uint64_t settled_ns;	    /* the time up to which they are known */
	uint64_t busy_until_ns;	    /* the target has a full queue's work until then */
	bool was_in_vain;	    /* the last poll found nothing, and nothing was taken since */
	unsigned depth;		    /* of the queue when it was last full */
	double depth_wait_ns; /* the wait that this depth would cause before a prompt target */
};

/* An I/O's wait for its turn. All that is not `held_ns` is the initiator's. */
struct wait {
	uint64_t due_ns;   /* moved past the job's own pauses; 0: the I/O is not paced */
	uint64_t held_ns;  /* for want of room */
	uint64_t queue_ns; /* the part of that which a prompt target would have caused too */
};

void demand_begin(struct demand *demand, uint64_t now_ns);

/* After a ramp: it counts afresh, and only the I/Os due from `from_ns` on. The debts stay. */
void demand_recount(struct demand *demand, uint64_t from_ns);

/*
 * A poll that began at `poll_ns` has taken all that the target had answered, and `depth` I/Os
 * left no room. They should keep the target busy until `busy_until_ns`.
 */
void demand_hold(struct demand *demand, uint64_t poll_ns, bool is_in_vain, unsigned depth,
		 uint64_t busy_until_ns);

/* There is room, and nothing is due. */
void demand_release(struct demand *demand);

/* The job stood still of its own accord, as for thinktime. */
void demand_pause(struct demand *demand, uint64_t from_ns, uint64_t to_ns);

/* Counts the oldest I/O as it stops waiting. A prompt target answers in `prompt_ns`. */
struct wait demand_take(struct demand *demand, uint64_t due_ns, uint64_t now_ns,
			uint64_t prompt_ns);

/*
 * The same for I/Os that will never be sent. False if only the job's own pauses kept them: they
 * were then never offered.
 */
bool demand_expire(struct demand *demand, uint64_t count, uint64_t due_ns, uint64_t at_ns,
		   uint64_t prompt_ns, struct wait *wait);

/* Between these two nothing falls due. */
void demand_rest(struct demand *demand);
void demand_wake(struct demand *demand, uint64_t now_ns);
bool demand_is_resting(const struct demand *demand);

uint64_t demand_count(const struct demand *demand);
uint64_t demand_counts_from_ns(const struct demand *demand);

/* The time in which I/Os fell due, from `start_ns` to the last of them, or to `end_ns` if not 0. */
uint64_t demand_length_ns(const struct demand *demand, uint64_t start_ns, uint64_t end_ns);

#endif
