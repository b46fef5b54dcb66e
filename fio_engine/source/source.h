/*
 * Which I/O of a job is next, and when it is due. A source belongs to one thread. It is handed the
 * time, and once it is made never allocates, nor waits for anything but a replay's file.
 */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "source/arrival.h"
#include "source/cursors.h"

#define NEVER UINT64_MAX

/* fio's direction for an op, to which Write Zeroes is a write. A flush has none of the three. */
static inline unsigned stream_direction(enum stream_op op)
{
	return op == STREAM_ZERO ? STREAM_WRITE : op;
}

struct source_io {
	enum stream_op op;
	bool fua;
	unsigned stream;
	unsigned volume; /* the caller proposes one; a source may know better */
	uint64_t offset, length;
	uint64_t due_ns; /* the caller proposes now; without an I/O, the latest time to ask again */
};

enum source_answer {
	SOURCE_IO,
	SOURCE_EARLY, /* nothing is due yet */
	SOURCE_FULL,  /* as many are outstanding as it allows */
	SOURCE_END
};

/* I/Os that fell due at about one time, and will never be sent. */
struct source_unsent {
	unsigned stream;
	uint64_t count, due_ns;
};

/* What each kind of source starts with. */
struct source {
	const struct source_ops *ops;
	bool is_paced;	 /* its I/Os fall due whatever the target does */
	bool needs_time; /* though it is not paced; else next() may be handed 0 */
	size_t step;	 /* of a timeline */
	uint64_t step_end_ns;
	double asked_iops; /* its mean rate; 0 if that is not known beforehand */
	double period_s;   /* of its bursts; or 0 */
	const char *fault; /* why it ended before its time, or NULL */
};

struct source_ops {
	/* Sets its clock to 0. Again after a verify phase, and after a timeline's ramp. */
	void (*begin)(struct source *source, uint64_t now_ns, bool is_ramp);

	/* The next I/O if one is due at `now_ns`, which is before `step_end_ns`. */
	enum source_answer (*next)(struct source *source, uint64_t now_ns, struct source_io *io);

	/* If paced: how many I/Os are due by `at_ns` and not yet taken. May be an estimate. */
	double (*backlog)(struct source *source, uint64_t at_ns);

	/*
	 * If paced: gives up I/Os that were due before `at_ns`, oldest first, for as long as it is
	 * true. That is the end of a step, where a source may keep them, or of the job.
	 */
	bool (*expire)(struct source *source, uint64_t at_ns, bool is_end,
		       struct source_unsent *unsent);

	/* Optional: draws another place for the last I/O, if its stream is random. */
	bool (*move)(struct source *source, struct source_io *io);

	/* With steps: moves on to the next, at `step_end_ns` and after expire(). */
	void (*turn)(struct source *source);

	/* If it chooses addresses: what its I/Os so far took of their room. */
	struct reach (*reach)(const struct source *source);

	void (*free)(struct source *source);
};

/* fio's rate_iops and rate, by direction; 0 is no limit. */
struct rates {
	double iops[STREAM_DIRECTIONS], bytes_per_s[STREAM_DIRECTIONS];
};

/* What a job's source is made from. Only the mix must outlive it. */
struct source_plan {
	const struct mix *mix;
	const struct window *windows; /* by volume */
	unsigned volume_count;
	unsigned rank, jobs; /* of the section */
	uint64_t seed;
	struct arrival_form arrival;
	double iops; /* stream_iops, over all those jobs; or 0 */
	struct rates rates;
	bool keeps_backlog; /* a timeline's, from step to step */
};

/* fio has chosen the I/O: the caller fills in `op` and `length`, and gets its time. */
int plain_source_new(struct source **source, const struct source_plan *plan, struct cause *cause);

/* The direction that fio should choose next, for its rate; STREAM_DIRECTIONS for any. */
unsigned plain_source_direction(const struct source *source, uint64_t now_ns);

int mix_source_new(struct source **source, const struct source_plan *plan, struct cause *cause);

#endif
