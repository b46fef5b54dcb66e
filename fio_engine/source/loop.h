/* The inside of loops.h: loops_open.c lays these out, and loops.c goes round them. */
#ifndef SOURCE_LOOP_H
#define SOURCE_LOOP_H

#include "source/reuse_plan.h"

#define RUN_SLOTS 64 /* a sequential stream's run, where it has to be cut */

/* An I/O starts at first + slot * pitch, for a slot below `slots`. */
struct loop {
	_Atomic uint64_t taken[PHASES];
	double wanted[PHASES]; /* slots, before rounding */
	uint64_t used[PHASES]; /* slots, spread evenly over all in runs */
	uint64_t first, pitch, slots, run;
	uint64_t stride; /* from one slot to the next; 0 if sequential */
	uint64_t tail;	 /* bytes that an I/O may reach past its slot's start */
	bool is_common, is_random, is_fresh;
};

struct choice {
	uint64_t up_to[PHASES]; /* of the 2^64 points that a turn can fall on */
	struct loop *loop;
	uint64_t slots; /* that an I/O takes */
};

struct chooser {
	_Atomic uint64_t turns;
	uint64_t opening_turns, warm_turns;
	uint64_t unaligned; /* points */
	uint32_t size;
	unsigned run_bits; /* 2 to this many turns in a row make the same choice */
	struct choice choices[REUSE_COLUMNS];
};

struct loops {
	double scale;
	const struct chooser *busiest;
	uint32_t skid;		     /* of an unaligned I/O, past its block's start */
	uint64_t start, room, shift; /* bytes */
	size_t count;
	struct loop *all; /* by column: for each stream, then the common ones */
	struct chooser choosers[];
};

#endif
