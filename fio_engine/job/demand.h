/*
 * What has fallen due in a paced job, and whose fault the waiting was. The target is held to the
 * time for which it left the job no room. The rest of an I/O's wait is the initiator's: it would
 * have had that before a target that takes no time, too.
 */
#ifndef JOB_DEMAND_H
#define JOB_DEMAND_H

#include <stdint.h>

struct demand {
	uint64_t count; /* of I/Os that were taken, or have expired */
	uint64_t last_due_ns;
	uint64_t held_ns;	/* the target's part of the oldest I/O's wait */
	uint64_t held_until_ns; /* 0 unless the job has no room */
	uint64_t rest_ns;	/* since when nothing falls due; or 0 */
	uint64_t rested_ns;
};

/* The job had no room at `at_ns`: a poll that began later has found nothing. */
static inline void demand_hold(struct demand *demand, uint64_t at_ns)
{
	if (demand->held_until_ns && at_ns > demand->held_until_ns)
		demand->held_ns += at_ns - demand->held_until_ns;
	demand->held_until_ns = at_ns;
}

static inline void demand_release(struct demand *demand)
{
	demand->held_until_ns = 0;
}

/* Counts the oldest I/Os as they stop waiting. Returns the target's part of their wait. */
static inline uint64_t demand_take(struct demand *demand, uint64_t count, uint64_t due_ns,
				   uint64_t now_ns)
{
	demand->count += count;
	demand->last_due_ns = due_ns;
	if (demand->held_ns > now_ns - due_ns)
		demand->held_ns = now_ns - due_ns;
	return demand->held_ns;
}

#endif
