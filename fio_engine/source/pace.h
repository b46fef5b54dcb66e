/*
 * The steady pace of a plain job or a mix: one rate for all its I/Os (stream_iops), or a limiter
 * for each direction (fio's rate and rate_iops).
 */
#ifndef SOURCE_PACE_H
#define SOURCE_PACE_H

#include "source/source.h"

struct limiter {
	double rate; /* 0: no limit */
	bool is_by_bytes;
	double units, ios; /* taken so far */
	struct arrival arrival;
};

struct pace {
	bool is_on;
	/*
	 * A mix passes over no I/O, so it slows as a whole to its narrowest limiter. The directions
	 * of a plain job are independent, as in fio.
	 */
	bool keeps_order;
	bool takes_turns, has_expired;
	double iops, phase; /* of stream_iops */
	double whole_iops;  /* of that, or of limiters that keep their order */
	uint64_t due_ns;    /* of the last I/O */
	struct arrival whole;
	struct limiter limiters[STREAM_DIRECTIONS];
};

/* On a zeroed pace, which must not be moved afterwards. */
void pace_init(struct pace *pace, const struct source_plan *plan, bool keeps_order);

/* What a source with this pace starts with. */
struct source pace_source(const struct pace *pace, const struct source_ops *ops);

void pace_begin(struct pace *pace, uint64_t now_ns);

/* Whether such an I/O may go now. `due_ns` is when it fell due, or will. */
bool pace_take(struct pace *pace, uint64_t now_ns, enum stream_op op, uint64_t bytes,
	       uint64_t *due_ns);

/* The direction whose turn is next; STREAM_DIRECTIONS if none is ahead of its limiter. */
unsigned pace_next_direction(const struct pace *pace, uint64_t now_ns);

/* As a source's. `unsent->stream` is their direction, or STREAM_DIRECTIONS for any. */
double pace_backlog(struct pace *pace, uint64_t at_ns);
bool pace_expire(struct pace *pace, uint64_t at_ns, struct source_unsent *unsent);

#endif
