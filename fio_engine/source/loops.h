/*
 * Where the reads and writes of a mix with footprint= go, in one window: the loops of
 * reuse_plan.h, laid side by side. Memory does not grow with the footprint. The jobs that share a
 * window share its loops, so the distances hold however unevenly those jobs run.
 */
#ifndef SOURCE_LOOPS_H
#define SOURCE_LOOPS_H

#include "base/shift.h"
#include "mix/mix.h"

struct loops;

/* A warm-up takes each loop round once, so that the run after it has the mix's hits at once. */
enum warm_up {
	WARM_UP_OFF,
	WARM_UP_PLAY,
	WARM_UP_DONE
};

struct loops_room {
	uint64_t start, end; /* bytes */
	uint32_t sector;
	double part; /* of the mix's I/Os that come here, and so of its footprint */
	uint64_t shift;
	enum warm_up warm_up;
};

/* Keeps no pointer to its arguments. The message does not name the window. */
int loops_open(struct loops **loops, const struct mix *mix, const struct loops_room *room,
	       struct cause *cause);

/* Also takes NULL. */
void loops_close(struct loops *loops);

/* Below 1 if the footprint and all distances had to shrink by that factor to fit. */
double loops_scale(const struct loops *loops);

/* Whether the I/Os so far would do as a warm-up. */
bool loops_are_warm(const struct loops *loops);

/* Of the I/Os so far. */
struct reach loops_reach(const struct loops *loops);

/* The byte offset of a read or write stream's next I/O. From any thread. */
uint64_t loops_next(struct loops *loops, unsigned stream);

#endif
