/*
 * A job's I/Os on their way through a backend. Those that are added gather until flight_send(), so
 * that they leave together. It is handed the time, and waits only as long as a poll is told to.
 */
#ifndef JOB_FLIGHT_H
#define JOB_FLIGHT_H

#include <stdatomic.h>

#include "job/checker.h"
#include "job/large_buffers.h"
#include "job/sampler.h"
#include "job/service.h"

#define WATCH_PERIOD_NS (20 * MILLISECOND)

struct io {
	bool is_chosen; /* by the source, and not by fio */
	bool is_outstanding;
	uint32_t stream; /* index of its tally */
	uint32_t step;
	uint64_t sent_ns; /* for the timeout; 0: not with the backend */
	struct trip trip;
	struct wait wait; /* its due time is 0 if the job is not paced, or this is in no stream */
	float network_share; /* of what held it up */
	struct request request;
};

struct flight {
	/* Set while planning. */
	const struct backend *backend;
	struct queue queue;
	bool checks_alignment;
	struct large_buffers large;
	bool spreads_by_load;	 /* stream_spread=independent */
	struct checker *checker; /* with stream_check; it outlasts flight_stop(), for the report */

	struct io *ios; /* by tag */
	struct io **unsent;
	unsigned unsent_count;
	atomic_uint outstanding; /* added and not yet taken; other jobs may read it */
	char *read_buffers;	 /* for reads, so that they do not replace the data to write */
	unsigned *loads;	 /* if it spreads by load: `outstanding` by volume */
	uint64_t watched_ns;
	uint64_t drained_ns; /* the start of the last poll that left no answer behind */
	struct sampler sampler;
};

/* On the job's own thread. flight_stop() follows in any case. */
int flight_start(struct flight *flight, struct cause *cause);
void flight_stop(struct flight *flight);

/* Memory for I/O, with every page resident. NULL also if the queue is told to stop meanwhile. */
void *flight_alloc(const struct flight *flight, size_t size);

/* The first part of flight_stop(): after it nothing is on its way into a buffer. */
void flight_disconnect(struct flight *flight);

static inline unsigned flight_outstanding(const struct flight *flight)
{
	return atomic_load_explicit(&flight->outstanding, memory_order_relaxed);
}

static inline void flight_add(struct flight *flight, struct io *io)
{
	struct request *request = &io->request;

	/* Buffers for unwanted data are of the usual size. */
	if (large_buffers_serve(&flight->large, request->length))
		request->unwanted = false;
	if (flight->read_buffers && request->unwanted)
		request->buffer = flight->read_buffers + request->tag * flight->queue.largest_io;
	sampler_send(&flight->sampler, &flight->queue, request);
	request->error = 0;
	io->is_outstanding = true;
	if (flight->loads)
		flight->loads[request->volume]++;
	flight->unsent[flight->unsent_count++] = io;
	atomic_store_explicit(&flight->outstanding, flight_outstanding(flight) + 1,
			      memory_order_relaxed);
}

/* With `loads`: the volume with the fewest I/Os outstanding; of several, the next from `first`. */
unsigned flight_idlest(const struct flight *flight, unsigned first);

/* Returns how many were handed to the backend. They stay in `unsent` until the next is added. */
unsigned flight_send(struct flight *flight, uint64_t now_ns);

/* `now_ns` is not later than the call. Returns how many have finished and are not yet taken. */
unsigned flight_poll(struct flight *flight, uint64_t now_ns, uint64_t max_wait_ns);

/* Moves up to `most` finished I/Os to `taken`, and returns their number. */
unsigned flight_take(struct flight *flight, struct io **taken, unsigned most);

/* Whether an outstanding I/O touches the same blocks, and one of the two changes them. */
bool flight_overlaps(const struct flight *flight, const struct request *request);

/* Gives up on I/Os that have waited too long. Due every WATCH_PERIOD_NS. */
void flight_watch(struct flight *flight, uint64_t now_ns, bool is_interrupted, bool may_retry);

#endif
