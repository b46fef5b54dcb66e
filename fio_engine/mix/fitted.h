/* What a fitted mix says of the whole: the settings footprint=, runs= and bursts=. */
#ifndef MIX_FITTED_H
#define MIX_FITTED_H

#include "mix/stream.h"

#define BURSTS_MAX_LEVELS 40

/* A period's I/Os are split between its halves, each half's between its own, and so on. */
struct bursts {
	double period_ios; /* in a mix; a timeline's periods are its steps */
	unsigned levels;   /* 0: not given */
	/* The part that the busier half gets, from 0.5 to 1. */
	double busier[BURSTS_MAX_LEVELS];
};

struct fitted {
	uint64_t footprint; /* bytes; 0: not given */
	bool shares_runs;   /* sequential streams come back to each other's blocks */
	struct bursts bursts;
};

/* `name` is one of the three settings. Returns NULL, or advice if the value is wrong. */
const char *fitted_parse(struct fitted *fitted, const char *name, char *value,
			 struct size_units units);

/* Whether a stream's keys go with the settings. The message does not say which stream it was. */
int fitted_check(const struct fitted *fitted, const struct stream *stream, struct cause *cause);

/* The streams' different distances, rising. Gives up at one more than STREAM_MAX_REUSES. */
unsigned fitted_distances(const struct stream *streams, unsigned count,
			  uint64_t distances[STREAM_MAX_REUSES + 1]);

#endif
