/* One I/O stream: a size, a pattern, and where in a namespace it may go. */
#ifndef MIX_STREAM_H
#define MIX_STREAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/cause.h"

#define STREAM_MAX_SIZE (UINT64_C(1) << 30)    /* of an I/O, and of align= */
#define STREAM_MAX_TRIM (UINT64_C(4095) << 20) /* which needs no buffer; fstrim sends such */
#define STREAM_MAX_NAME 64		       /* bytes that name= may have */
#define STREAM_MAX_REUSES 32		       /* distances, in a whole mix too */
#define STREAM_NAME_SIZE (STREAM_MAX_NAME + 8)

enum stream_op {
	STREAM_READ,
	STREAM_WRITE,
	STREAM_TRIM,
	STREAM_FLUSH, /* has no size and no address */
	STREAM_ZERO,  /* Write Zeroes */
	STREAM_OP_COUNT
};

/* The first three have the values of fio's DDIR_READ, DDIR_WRITE and DDIR_TRIM. */
#define STREAM_DIRECTIONS 3

enum dist_kind {
	DIST_UNIFORM,
	DIST_ZIPF,
	DIST_PARETO,
	DIST_NORMAL
};

struct dist {
	enum dist_kind kind;
	double parameter;
};

/* One end of range=, counted from the start of the window that a job may use. */
struct bound {
	bool is_percent;
	double percent;
	uint64_t bytes;
};

/* So many of a stream's blocks were last used this many bytes of other data ago. */
struct reuse {
	uint64_t distance;
	double share;
};

struct stream {
	uint64_t size; /* bytes; above asked_size where mix_fit() rounded it up */
	uint64_t asked_size;
	enum stream_op op;
	bool random;
	bool fua;     /* a write or zero that must reach the medium before it completes */
	bool named;   /* by name=, not by default */
	double share; /* of the I/O count; a mix's shares add up to 1 */
	struct bound from, to;
	uint64_t align; /* 0: not given */
	struct dist dist;
	unsigned reuse_count;
	struct reuse reuses[STREAM_MAX_REUSES];
	double unaligned;	     /* the share of I/Os that start inside a 4k block */
	char name[STREAM_NAME_SIZE]; /* valid UTF-8, unique in its mix */
};

static inline bool stream_has_data(const struct stream *stream)
{
	return stream->op == STREAM_READ || stream->op == STREAM_WRITE;
}

static inline bool stream_has_range(const struct stream *stream)
{
	return stream->from.percent || stream->from.bytes || stream->to.percent != 100;
}

/* How sizes are read. */
struct size_units {
	unsigned kb_base; /* fio's option: 1024 or 1000 */
};

bool stream_read_size(uint64_t *bytes, bool *whole, const char *text, struct size_units units);

/* The size of an I/O or an alignment, called `what` in the message. */
int stream_parse_size(uint64_t *bytes, uint64_t most, const char *what, const char *text,
		      struct size_units units, struct cause *cause);

/* fio's word: "read", "randwrite"... */
const char *stream_pattern(const struct stream *stream);

#endif
