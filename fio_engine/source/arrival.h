/*
 * The arrival clock: when I/Os fall due, at a rate that may change from step to step. It holds the
 * time of the oldest that nobody has taken and no more, so a backlog needs no memory. Several
 * threads may take from one head, each through an arrival clock of its own.
 */
#ifndef SOURCE_ARRIVAL_H
#define SOURCE_ARRIVAL_H

#include <stdatomic.h>

#include "base/rng.h"
#include "mix/timeline.h"

struct arrival_form {
	enum {
		ARRIVAL_EVEN,
		ARRIVAL_POISSON,
		ARRIVAL_BURSTS
	} kind;
	uint64_t seed; /* the same for all of a section's jobs */

	/* For bursts. With one rate for ever, a period begins as the first job's ramp ends. */
	const struct bursts *bursts;
	double period_ns; /* 0: each step is one */
	double ramp_ns;
	_Atomic uint64_t *origin_ns; /* the section's; 0 at first */
};

struct arrival {
	struct arrival_form form;
	struct rng rng;
	const struct step *steps; /* a step's `iops` is its rate, in units a second */
	size_t count;
	size_t step; /* that of the I/O last looked at */
	uint64_t start_ns;
	_Atomic double *head_ns;	  /* after the start; infinite after the last I/O */
	double warped_head_ns, warped_ns; /* with bursts, the head counts as if they were even */

	struct step only_step;
	_Atomic double own_head_ns;
};

/* An arrival clock must not be moved afterwards. */
void arrival_init(struct arrival *arrival, struct arrival_form form, uint64_t seed);

/*
 * One rate for ever, and a head of its own. The first I/O is due after `first` units; with bursts,
 * each is due that far into a unit.
 */
void arrival_start(struct arrival *arrival, uint64_t start_ns, double rate, double first);

/* Steps, and a head that others share. It begins at arrival_first_ns(). */
void arrival_join(struct arrival *arrival, uint64_t start_ns, const struct step *steps,
		  size_t count, _Atomic double *head_ns);
double arrival_first_ns(const struct step *steps, size_t count);

/* When the oldest I/O is due; UINT64_MAX if there is none. */
uint64_t arrival_due_ns(const struct arrival *arrival);

/* Takes that I/O if it is due by `now_ns`. It uses up `units`: 1, or its bytes. */
bool arrival_take(struct arrival *arrival, uint64_t now_ns, double units, uint64_t *due_ns);

/* How many more are due by `at_ns`: exact for even arrivals, else what is to be expected. */
double arrival_backlog(struct arrival *arrival, uint64_t at_ns, double units);

/*
 * Gives up the oldest I/Os that were due before `end_ns`, and returns how many. Their waits until
 * then are within 0.2% of each other, so some thousand calls clear a backlog of any length.
 */
uint64_t arrival_expire(struct arrival *arrival, uint64_t end_ns, double units, uint64_t *due_ns);

#endif
