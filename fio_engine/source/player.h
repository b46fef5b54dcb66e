/*
 * A timeline. The jobs of a section follow one clock, split each step's depth, and take a paced
 * step's I/Os from one head of the arrival clock. Those that a step leaves behind expire,
 * unless the backlog is kept. During a ramp the jobs play the first step.
 */
#ifndef SOURCE_PLAYER_H
#define SOURCE_PLAYER_H

#include "source/source.h"

struct phase {
	const struct step *steps;
	size_t count;
	_Atomic uint64_t start_ns; /* 0 until the first job begins */
	_Atomic double head_ns;
};

/* What the jobs share. */
struct playback {
	const struct timeline *timeline;
	unsigned jobs;
	const atomic_uint **outstanding; /* by rank: the caller points these at the jobs' counts */
	struct step ramp_step;
	struct phase ramp, main;
};

/* It must not be moved afterwards. The caller frees `outstanding`. */
int playback_init(struct playback *playback, const struct timeline *timeline, unsigned jobs,
		  struct cause *cause);

/* One job's part of a depth. */
static inline unsigned playback_share(const struct playback *playback, unsigned rank, unsigned qd)
{
	return (qd + playback->jobs - 1 - rank) / playback->jobs;
}

int player_new(struct source **source, const struct source_plan *plan, struct playback *playback,
	       struct cause *cause);

#endif
