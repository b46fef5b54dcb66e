#include "job/flight.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define GRACE_NS (2 * SECOND) /* for outstanding I/O after an interrupt */
#define PAGE 4096
#define ABSENCE_NS (500 * MILLISECOND)

static size_t read_buffers_size(const struct queue *queue)
{
	bool needs_one = false;

	for (unsigned i = 0; i < queue->volume_count; i++)
		needs_one |= queue->volumes[i].address.kind != ADDRESS_TCP &&
			     queue->volumes[i].address.kind != ADDRESS_NULL;
	return needs_one && queue->reads && queue->writes ? queue->depth * queue->largest_io : 0;
}

static bool has_samples(const struct flight *flight)
{
	return flight->queue.reads && flight->backend != &backend_null;
}

void *flight_alloc(const struct flight *flight, size_t size)
{
	char *memory = flight->backend->alloc(size);

	/* A page fault later would be part of some I/O's latency. In a guest this is slow. */
	for (size_t at = 0; memory && at < size; at += PAGE) {
		if (*flight->queue.stop) {
			flight->backend->free(memory, size);
			return NULL;
		}
		memory[at] = 0;
	}
	return memory;
}

int flight_start(struct flight *flight, struct cause *cause)
{
	struct queue *queue = &flight->queue;
	struct large_buffers *large = &flight->large;

	flight->ios = calloc(queue->depth, sizeof(*flight->ios));
	flight->unsent = calloc(queue->depth, sizeof(struct io *));
	queue->done = calloc(queue->depth, sizeof(struct request *));
	if (read_buffers_size(queue))
		flight->read_buffers = flight_alloc(flight, read_buffers_size(queue));
	if (has_samples(flight))
		flight->sampler.buffer = flight_alloc(flight, queue->largest_io);
	if (large->count) {
		large->memory = flight_alloc(flight, large_buffers_bytes(large));
		large->users = calloc(large->count, sizeof(struct io *));
	}
	if (flight->spreads_by_load)
		flight->loads = calloc(queue->volume_count, sizeof(*flight->loads));
	if (*queue->stop)
		return cause_set(cause, -ECANCELED, "interrupted before the first I/O");
	if (!flight->ios || (flight->spreads_by_load && !flight->loads) || !flight->unsent ||
	    (has_samples(flight) && !flight->sampler.buffer) || !queue->done ||
	    (large->count && !(large->memory && large->users)) ||
	    (read_buffers_size(queue) && !flight->read_buffers))
		return cause_set(cause, -ENOMEM,
				 "out of memory; lower iodepth, or raise nvmf_memory");
	for (unsigned i = 0; i < queue->depth; i++)
		flight->ios[i].request.tag = i;

	int error = flight->backend->start(queue, cause);

	return error || !flight->checker ? error : checker_start(flight->checker, cause);
}

void flight_disconnect(struct flight *flight)
{
	flight->backend->stop(&flight->queue);
	flight->queue.state = NULL;
	if (flight->checker)
		flight->checker->has_lost_target = true;
}

void flight_stop(struct flight *flight)
{
	flight_disconnect(flight);
	if (flight->checker)
		checker_stop(flight->checker);
	if (flight->read_buffers)
		flight->backend->free(flight->read_buffers, read_buffers_size(&flight->queue));
	if (flight->sampler.buffer)
		flight->backend->free(flight->sampler.buffer, flight->queue.largest_io);
	if (flight->large.memory)
		flight->backend->free(flight->large.memory, large_buffers_bytes(&flight->large));
	free(flight->large.users);
	free(flight->ios);
	free(flight->unsent);
	free(flight->loads);
	free(flight->queue.done);
}

static bool is_misaligned(const struct queue *queue, const struct request *request)
{
	uint32_t size = queue->volumes[request->volume].block_size;

	if (size & (size - 1))
		return request->offset % size || request->length % size;
	return (request->offset | request->length) & (size - 1);
}

unsigned flight_idlest(const struct flight *flight, unsigned first)
{
	unsigned count = flight->queue.volume_count, best = first, next = first;

	for (unsigned i = 1; i < count && flight->loads[best]; i++) {
		next = next + 1 < count ? next + 1 : 0;
		if (flight->loads[next] < flight->loads[best])
			best = next;
	}
	return best;
}

unsigned flight_send(struct flight *flight, uint64_t now_ns)
{
	struct queue *queue = &flight->queue;
	unsigned count = flight->unsent_count;

	for (unsigned i = 0; i < count; i++) {
		struct request *request = &flight->unsent[i]->request;

		flight->unsent[i]->sent_ns = now_ns;
		flight->unsent[i]->trip = (struct trip){.sent_ns = now_ns};
		if (flight->checks_alignment && is_misaligned(queue, request)) {
			request_fail(request, EINVAL,
				     "its offset or size is not a multiple of the block size");
			queue_finish(queue, request);
		} else if (flight->checker) {
			checker_submit(flight->checker, request, now_ns);
		} else {
			flight->backend->submit(queue, request);
		}
	}
	flight->unsent_count = 0;
	return count;
}

unsigned flight_poll(struct flight *flight, uint64_t now_ns, uint64_t max_wait_ns)
{
	struct queue *queue = &flight->queue;
	unsigned known = queue->done_count;

	flight->backend->poll(queue, max_wait_ns);
	if (flight->checker)
		checker_collect(flight->checker);
	/* The kernel ends a nap with the first answer. */
	if (max_wait_ns && flight->backend->has_files)
		flight->drained_ns = now_ns = ns_min(clock_ns(), now_ns + max_wait_ns);
	for (unsigned i = known; i < queue->done_count; i++)
		flight->ios[queue->done[i]->tag].trip.unanswered_ns = flight->drained_ns;
	if (!queue->may_have_more)
		flight->drained_ns = now_ns;
	return queue->done_count;
}

unsigned flight_take(struct flight *flight, struct io **taken, unsigned most)
{
	struct queue *queue = &flight->queue;

	if (flight->checker)
		checker_collect(flight->checker);

	unsigned count = queue->done_count < most ? queue->done_count : most;

	if (flight->checker)
		flight->checker->collected -= count;
	for (unsigned i = 0; i < count; i++) {
		taken[i] = &flight->ios[queue->done[i]->tag];
		sampler_take(&flight->sampler, queue->done[i]);
		taken[i]->sent_ns = 0;
		taken[i]->is_outstanding = false;
		if (large_buffers_serve(&flight->large, taken[i]->request.length))
			large_buffers_release(&flight->large, taken[i]);
		if (flight->loads)
			flight->loads[taken[i]->request.volume]--;
	}
	queue->done_count -= count;
	if (queue->done_count)
		memmove(queue->done, queue->done + count,
			queue->done_count * sizeof(struct request *));
	atomic_store_explicit(&flight->outstanding, flight_outstanding(flight) - count,
			      memory_order_relaxed);
	return count;
}

bool flight_overlaps(const struct flight *flight, const struct request *request)
{
	for (const struct io *io = flight->ios; io < flight->ios + flight->queue.depth; io++) {
		const struct request *other = &io->request;

		if (io->is_outstanding && other->volume == request->volume &&
		    (other->op != REQUEST_READ || request->op != REQUEST_READ) &&
		    other->offset < request->offset + request->length &&
		    request->offset < other->offset + other->length)
			return true;
	}
	return false;
}

void flight_watch(struct flight *flight, uint64_t now_ns, bool is_interrupted, bool may_retry)
{
	struct queue *queue = &flight->queue;
	uint64_t limit_ns =
		is_interrupted && queue->timeout_ns > GRACE_NS ? GRACE_NS : queue->timeout_ns;
	bool was_absent = now_ns - flight->watched_ns > ABSENCE_NS;

	flight->watched_ns = now_ns;
	/* If this thread was stopped, the answers may be waiting for it. */
	if (was_absent || !flight->backend->give_up)
		return;
	if (flight->checker)
		checker_watch(flight->checker);
	/* Finished I/Os that were not asked for yet are not late. */
	for (unsigned i = 0; i < queue->done_count; i++)
		flight->ios[queue->done[i]->tag].sent_ns = now_ns;
	for (struct io *io = flight->ios; io < flight->ios + queue->depth; io++) {
		bool is_late = io->sent_ns && !io->request.was_sent_again &&
			       now_ns > io->sent_ns + limit_ns;

		if (is_late)
			flight->backend->give_up(queue, &io->request, now_ns - io->sent_ns,
						 may_retry);
		if (io->sent_ns && (is_late || io->request.was_sent_again))
			io->sent_ns = now_ns;
		io->request.was_sent_again = false;
	}
}
