/* The kernel's path: block devices and files, through io_uring. */
#include <errno.h>
#include <liburing.h>
#include <linux/fs.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "backend/kernel/ranges.h"
#include "backend/kernel/volume.h"
#include "base/clock.h"

#define MAX_DEPTH 32767		       /* the kernel's largest ring, less the entry for trims */
#define DISCARD_TAG UINT32_MAX	       /* the wait for the threads' results */
#define THEN_FLUSH (UINT64_C(1) << 32) /* beside a tag: fallocate() has no FUA */
#ifndef BLOCK_URING_CMD_DISCARD
#define BLOCK_URING_CMD_DISCARD _IO(0x12, 0)
#endif

struct ring {
	struct files files;
	struct io_uring uring;
	bool has_uring;
	struct range_threads threads; /* before Linux 6.12, for the trims of devices */
};

/* The ring has an entry for every request and one for the threads, so there always is one. */
static struct io_uring_sqe *next_entry(struct ring *ring)
{
	return io_uring_get_sqe(&ring->uring);
}

static void await_discards(struct ring *ring)
{
	struct io_uring_sqe *entry = next_entry(ring);

	io_uring_prep_poll_add(entry, ring->threads.results, POLLIN);
	io_uring_sqe_set_data64(entry, DISCARD_TAG);
}

static void prepare_discard(struct io_uring_sqe *entry, int fd, uint64_t offset, uint64_t length)
{
	io_uring_prep_rw(IORING_OP_URING_CMD, entry, fd, NULL, 0, 0);
	entry->cmd_op = BLOCK_URING_CMD_DISCARD;
	entry->addr = offset;
	entry->addr3 = length;
}

/* Since Linux 6.12. Such a kernel finds an empty range invalid; an older one, the command. */
static bool queues_discards(struct ring *ring, int fd)
{
	struct io_uring_probe *probe = io_uring_get_probe_ring(&ring->uring);
	bool has_commands = probe && io_uring_opcode_supported(probe, IORING_OP_URING_CMD);
	struct io_uring_cqe *completion;

	io_uring_free_probe(probe);
	if (!has_commands)
		return false;

	struct io_uring_sqe *entry = next_entry(ring);

	prepare_discard(entry, fd, 0, 0);
	io_uring_sqe_set_data64(entry, DISCARD_TAG - 1);
	if (io_uring_submit(&ring->uring) != 1 || io_uring_wait_cqe(&ring->uring, &completion))
		return false;

	int result = completion->res;

	io_uring_cqe_seen(&ring->uring, completion);
	return result == -EINVAL;
}

static int uring_start(struct queue *queue, struct cause *cause)
{
	int error = files_open(queue, sizeof(struct ring), cause);
	struct ring *ring = queue->state;
	bool needs_threads = false;

	if (error)
		return error;
	if (queue->depth > MAX_DEPTH)
		return cause_set(cause, -EINVAL, "io_uring takes a depth of %u at most", MAX_DEPTH);
	error = io_uring_queue_init(queue->depth + 1, &ring->uring, 0);
	if (error)
		return cause_set(cause, error, "cannot set up io_uring for a depth of %u: %s",
				 queue->depth, strerror(-error));
	ring->has_uring = true;
	for (unsigned i = 0; i < queue->volume_count; i++) {
		struct open_file *file = &ring->files.open[i];

		if (!queue->trims || !file->is_device)
			continue;
		file->queues_discards = queues_discards(ring, file->fd);
		needs_threads |= !file->queues_discards;
	}
	if (needs_threads) {
		error = ranges_start(&ring->threads, queue->depth, cause);
		if (error)
			return error;
		await_discards(ring);
	}
	files_find_wire_depth(queue);
	return 0;
}

static void uring_stop(struct queue *queue)
{
	struct ring *ring = queue->state;

	if (!ring)
		return;
	if (ring->has_uring)
		io_uring_queue_exit(&ring->uring);
	ranges_stop(&ring->threads);
	files_close(queue);
}

static void uring_submit(struct queue *queue, struct request *request)
{
	struct ring *ring = queue->state;
	const struct open_file *file = &ring->files.open[request->volume];

	ring->files.sent[request->tag] = request;
	if (request->op == REQUEST_TRIM && file->is_device && !file->queues_discards) {
		ranges_submit(&ring->threads, queue, request);
		return;
	}

	struct io_uring_sqe *entry = next_entry(ring);

	switch (request->op) {
	case REQUEST_READ:
		io_uring_prep_read(entry, file->fd, request->buffer, request->length,
				   request->offset);
		break;
	case REQUEST_WRITE:
		io_uring_prep_write(entry, file->fd, request->buffer, request->length,
				    request->offset);
		entry->rw_flags = request->fua ? RWF_DSYNC : 0;
		break;
	case REQUEST_TRIM:
		if (file->is_device)
			prepare_discard(entry, file->fd, request->offset, request->length);
		else
			io_uring_prep_fallocate(entry, file->fd, range_mode(request->op),
						request->offset, request->length);
		break;
	case REQUEST_ZERO:
		io_uring_prep_fallocate(entry, file->fd, range_mode(request->op), request->offset,
					request->length);
		break;
	case REQUEST_FLUSH_DATA:
		io_uring_prep_fsync(entry, file->fd, IORING_FSYNC_DATASYNC);
		break;
	case REQUEST_FLUSH:
		io_uring_prep_fsync(entry, file->fd, 0);
		break;
	}
	io_uring_sqe_set_data64(
		entry,
		request->tag | (request->op == REQUEST_ZERO && request->fua ? THEN_FLUSH : 0));
}

static void flush_after(struct queue *queue, unsigned tag, int result)
{
	struct ring *ring = queue->state;

	if (result < 0 || !ring->files.sent[tag]) {
		files_finish(queue, tag, result);
		return;
	}

	struct io_uring_sqe *entry = next_entry(ring);

	io_uring_prep_fsync(entry, ring->files.open[ring->files.sent[tag]->volume].fd,
			    IORING_FSYNC_DATASYNC);
	io_uring_sqe_set_data64(entry, tag);
	io_uring_submit(&ring->uring);
}

static void collect_discards(struct queue *queue)
{
	struct ring *ring = queue->state;

	ranges_collect(&ring->threads, queue);
	await_discards(ring);
}

static void uring_poll(struct queue *queue, uint64_t max_wait_ns)
{
	struct ring *ring = queue->state;
	struct __kernel_timespec max_wait = {max_wait_ns / SECOND, max_wait_ns % SECOND};
	struct io_uring_cqe *completion;
	unsigned head, seen = 0;

	/* Entries that a call could not submit stay in the ring for the next. */
	if (max_wait_ns)
		io_uring_submit_and_wait_timeout(&ring->uring, &completion, 1, &max_wait, NULL);
	else
		io_uring_submit(&ring->uring);
	io_uring_for_each_cqe(&ring->uring, head, completion) {
		seen++;
		if (completion->user_data == DISCARD_TAG)
			collect_discards(queue);
		else if (completion->user_data < queue->depth)
			files_finish(queue, completion->user_data, completion->res);
		else if ((completion->user_data ^ THEN_FLUSH) < queue->depth)
			flush_after(queue, (uint32_t)completion->user_data, completion->res);
	}
	io_uring_cq_advance(&ring->uring, seen);
}

static const struct backend backend_uring = {
	.kernel_io = "io_uring",
	.has_files = true,
	.open = kernel_volume_open,
	.close = kernel_volume_close,
	.alloc = plain_alloc,
	.free = plain_free,
	.start = uring_start,
	.stop = uring_stop,
	.submit = uring_submit,
	.poll = uring_poll,
	.give_up = files_give_up,
};

static const struct backend *chosen;

/* The probe came with Linux 5.6, as did the operations that are used here. */
static void choose(void)
{
	struct io_uring_probe *probe = io_uring_get_probe();

	chosen = probe ? &backend_uring : &backend_aio;
	io_uring_free_probe(probe);
}

const struct backend *backend_kernel(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose);
	return chosen;
}
