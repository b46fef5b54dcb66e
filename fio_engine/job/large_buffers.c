#include "job/large_buffers.h"

#include <math.h>

#include "base/number.h"

#define MIB (UINT64_C(1) << 20)
#define AFFORDABLE_BYTES (1024 * MIB) /* of a job's buffers: up to this every I/O has its own */
#define USUAL_BYTES (128 * MIB)	      /* beyond that, these two are spent */
#define LARGE_BYTES (512 * MIB)
#define LEAST_BYTES (MIB / 8)
#define RARE_SHARE 0.01
#define PAGE 4096

struct large_buffers large_buffers_plan(const struct mix *mix, unsigned depth, uint64_t ios)
{
	struct large_buffers large = {.above_bytes = round_up_to(USUAL_BYTES / depth, LEAST_BYTES)};
	double share = 0;

	for (const struct stream *stream = mix->streams; stream < mix->streams + mix->count;
	     stream++) {
		if (!stream_has_data(stream) || stream->size <= large.above_bytes)
			continue;
		share += stream->share;
		if (stream->size > large.bytes)
			large.bytes = round_up_to(stream->size, PAGE);
	}
	/* A mix that has many of them is meant to keep many outstanding. */
	if (large.bytes * depth <= AFFORDABLE_BYTES || (!ios && share > RARE_SHARE))
		return (struct large_buffers){0};

	uint64_t affordable = LARGE_BYTES / large.bytes;
	double needed = ios ? round(share * (double)ios) : depth;

	large.count = (unsigned)fmax(fmin((double)affordable, needed), 1);
	return large;
}

void *large_buffers_take(struct large_buffers *large, const struct io *io)
{
	for (unsigned i = 0; i < large->count; i++)
		if (!large->users[i]) {
			large->users[i] = io;
			return large->memory + i * large->bytes;
		}
	return NULL;
}

void large_buffers_release(struct large_buffers *large, const struct io *io)
{
	for (unsigned i = 0; i < large->count; i++)
		if (large->users[i] == io)
			large->users[i] = NULL;
}
