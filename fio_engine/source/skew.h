/* dist=: random slots of which some are hotter than others. Constant time throughout. */
#ifndef SOURCE_SKEW_H
#define SOURCE_SKEW_H

#include "base/rng.h"
#include "mix/stream.h"

struct skew {
	struct dist dist;
	uint64_t slots;
	uint64_t stride;  /* coprime to slots: scatters ranks one to one */
	uint64_t turn;	  /* slots by which the hot ones are moved up; the caller may set it */
	double exponent;  /* Pareto */
	double low, high; /* Zipf: the ends of the area that is drawn from */
};

void skew_init(struct skew *skew, struct dist dist, uint64_t slots);

/* A slot in [0, slots). Which slots are hot depends on no seed, so jobs share them. */
uint64_t skew_next(const struct skew *skew, struct rng *rng);

#endif
