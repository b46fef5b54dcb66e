/*
 * When an I/O is done: media with several channels, and a write buffer before them. Reads go
 * first, and the buffer drains in the time that they leave. All times are computed, so that a
 * late poll delays an answer but costs the media nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define MEDIA_MAX_CHANNELS 1024
#define MEDIA_NOT_YET UINT64_MAX

/* These may change at any time. */
struct media_speed {
	uint64_t channels;
	uint64_t read_us, write_us; /* that an I/O keeps one channel busy */
	uint64_t us_per_mib;	    /* on top of that */
	uint64_t buffer_bytes;
	uint64_t pause_us, pause_every_us; /* nothing is answered at the end of each period */
};

struct media_io {
	bool is_write;
	uint64_t bytes, arrived_ns;
	uint64_t done_ns; /* MEDIA_NOT_YET until media_advance() knows */
	STAILQ_ENTRY(media_io) link;
};

STAILQ_HEAD(media_queue, media_io);

struct media {
	struct media_speed speed;
	uint64_t free_ns[MEDIA_MAX_CHANNELS];
	struct media_queue direct;   /* reads, and writes where there is no buffer */
	struct media_queue buffered; /* copies of writes that were answered */
	struct media_queue blocked;  /* writes that wait for room in the buffer */
	uint64_t buffered_bytes, blocked_writes, busy_ns;
};

void media_open(struct media *media, const struct media_speed *speed);
void media_close(struct media *media);

/* `io` must stay until it has its `done_ns`. */
void media_submit(struct media *media, struct media_io *io);
void media_advance(struct media *media, uint64_t now_ns);

/* `at_ns`, or the end of the pause in which that falls. */
uint64_t media_after_pause(const struct media *media, uint64_t at_ns);
