/*
 * A trace, I/O for I/O. The jobs of a section follow one clock and take the I/Os in turn, each
 * reading the file a block at a time. None is passed over: a late one goes as soon as it can.
 */
#ifndef SOURCE_REPLAY_H
#define SOURCE_REPLAY_H

#include "source/layout.h"

/* What the jobs share. */
struct replay {
	struct replay_file file;
	double speed;	      /* 0: as fast as the depth allows */
	unsigned part, parts; /* of the I/Os, where several hosts share them; part < parts */
	unsigned jobs;
	bool is_warm_up;	   /* it plays the file's warm-up in place of its I/Os */
	_Atomic uint64_t start_ns; /* 0 until the first job begins */
	struct packing packing;	   /* the tightest of the sources made so far */
};

/* At its speed; 0 if that is 0. */
uint64_t replay_length_ns(const struct replay *replay);

int replay_source_new(struct source **source, const struct source_plan *plan, struct replay *replay,
		      struct cause *cause);

#endif
