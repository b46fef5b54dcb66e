#include "media.h"

#include <stdlib.h>

void media_open(struct media *media, const struct media_speed *speed)
{
	*media = (struct media){.speed = *speed};
	STAILQ_INIT(&media->direct);
	STAILQ_INIT(&media->buffered);
	STAILQ_INIT(&media->blocked);
}

static struct media_io *pop(struct media_queue *queue)
{
	struct media_io *io = STAILQ_FIRST(queue);

	STAILQ_REMOVE_HEAD(queue, link);
	return io;
}

void media_close(struct media *media)
{
	while (!STAILQ_EMPTY(&media->buffered))
		free(pop(&media->buffered));
}

static uint64_t later(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns > b_ns ? a_ns : b_ns;
}

static void admit_writes(struct media *media, uint64_t at_ns)
{
	while (!STAILQ_EMPTY(&media->blocked) &&
	       (!media->buffered_bytes || media->buffered_bytes < media->speed.buffer_bytes)) {
		struct media_io *io = pop(&media->blocked), *copy = malloc(sizeof(*copy));

		if (!copy)
			abort();
		io->done_ns = later(at_ns, io->arrived_ns);
		*copy = (struct media_io){true, io->bytes, .arrived_ns = io->done_ns};
		STAILQ_INSERT_TAIL(&media->buffered, copy, link);
		media->buffered_bytes += io->bytes;
	}
}

void media_submit(struct media *media, struct media_io *io)
{
	media_advance(media, io->arrived_ns);
	io->done_ns = MEDIA_NOT_YET;
	if (io->is_write && media->speed.buffer_bytes) {
		STAILQ_INSERT_TAIL(&media->blocked, io, link);
		admit_writes(media, io->arrived_ns);
		media->blocked_writes += io->done_ns == MEDIA_NOT_YET;
	} else {
		STAILQ_INSERT_TAIL(&media->direct, io, link);
	}
}

static uint64_t *idlest_channel(struct media *media)
{
	uint64_t *idlest = media->free_ns;

	for (uint64_t i = 1; i < media->speed.channels; i++)
		if (media->free_ns[i] < *idlest)
			idlest = &media->free_ns[i];
	return idlest;
}

static uint64_t service_ns(const struct media_speed *speed, const struct media_io *io)
{
	return 1000 * (io->is_write ? speed->write_us : speed->read_us) +
	       (1000 * speed->us_per_mib * io->bytes >> 20);
}

void media_advance(struct media *media, uint64_t now_ns)
{
	while (!STAILQ_EMPTY(&media->direct) || !STAILQ_EMPTY(&media->buffered)) {
		uint64_t *free_ns = idlest_channel(media);

		if (*free_ns > now_ns)
			return;

		bool drains = STAILQ_EMPTY(&media->direct);
		struct media_io *io = pop(drains ? &media->buffered : &media->direct);
		uint64_t start_ns = later(*free_ns, io->arrived_ns);

		io->done_ns = *free_ns = start_ns + service_ns(&media->speed, io);
		media->busy_ns += io->done_ns - start_ns;
		if (drains) {
			media->buffered_bytes -= io->bytes;
			free(io);
			admit_writes(media, start_ns);
		}
	}
}

uint64_t media_after_pause(const struct media *media, uint64_t at_ns)
{
	uint64_t period_ns = 1000 * media->speed.pause_every_us;
	uint64_t left_ns = period_ns ? period_ns - at_ns % period_ns : 0;

	return left_ns <= 1000 * media->speed.pause_us ? at_ns + left_ns : at_ns;
}
