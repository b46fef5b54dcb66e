/* The kernel's path: block devices and files, through io_uring. */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "backend/uring/discard.h"
#include "backend/uring/volume.h"

#define MAX_DEPTH 32767	       /* the kernel's largest ring, less the entry for trims */
#define DISCARD_TAG UINT32_MAX /* the read of the discarder's results */
#define DISCARD_BATCH 64
#define THEN_FLUSH (UINT64_C(1) << 32) /* beside a tag: fallocate() has no FUA */
#ifndef BLOCK_URING_CMD_DISCARD
#define BLOCK_URING_CMD_DISCARD _IO(0x12, 0)
#endif

struct open_file {
	int fd;
	bool is_device;
	bool queues_discards; /* else the discarder makes them */
};

struct ring {
	struct io_uring uring;
	bool has_uring;
	struct open_file *files; /* by volume */
	struct request **sent;	 /* by tag; NULL once finished or given up */
	struct discarder discarder;
	struct discard discards[DISCARD_BATCH];
};

static void uring_close(struct volume *volume)
{
	(void)volume;
}

static int open_for_io(struct open_file *file, const struct queue *queue,
		       const struct volume *volume, struct cause *cause)
{
	int access = queue->writes || queue->trims ? O_RDWR : O_RDONLY;
	struct stat status;

	file->fd = open(volume->address.path, access | O_CLOEXEC | volume->address.open_flags);
	if (file->fd < 0 && errno == EINVAL)
		return cause_set(cause, -EINVAL,
				 "%s: its file system has no direct I/O; use another, or set "
				 "direct=0 to go through the page cache",
				 volume->name);
	if (file->fd < 0 || fstat(file->fd, &status))
		return cause_set(cause, -errno, "%s: %m", volume->name);
	file->is_device = S_ISBLK(status.st_mode);
	return 0;
}

/* The ring has an entry for every request and one for the discarder, so there always is one. */
static struct io_uring_sqe *next_entry(struct ring *ring)
{
	return io_uring_get_sqe(&ring->uring);
}

static void await_discards(struct ring *ring)
{
	struct io_uring_sqe *entry = next_entry(ring);

	io_uring_prep_read(entry, ring->discarder.results, ring->discards, sizeof(ring->discards),
			   -1);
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

/* fallocate() and the ioctl for discards hold a lock on the file until they are done. */
static bool takes_lock(const struct open_file *file, enum stream_op op)
{
	return op == STREAM_ZERO || (op == STREAM_TRIM && !file->queues_discards);
}

static void find_wire_depth(struct queue *queue)
{
	const struct ring *ring = queue->state;
	bool any = false, all = true;

	for (unsigned volume = 0; volume < queue->volume_count; volume++)
		for (unsigned i = 0; i < queue->mix->count; i++) {
			if (!queue->mix->streams[i].share)
				continue;

			bool locks = takes_lock(&ring->files[volume], queue->mix->streams[i].op);

			any |= locks;
			all &= locks;
		}
	queue->wire_depth = queue->depth;
	if (!any || queue->depth == 1)
		return;
	queue->bottleneck = "the kernel does zeroes, a file's trims, and before Linux 6.12 a "
			    "device's trims, one at a time";
	if (all && queue->volume_count < queue->depth)
		queue->wire_depth = queue->volume_count;
}

static int uring_start(struct queue *queue, struct cause *cause)
{
	struct ring *ring = queue->state = calloc(1, sizeof(*ring));
	bool needs_discarder = false;
	int error;

	if (!ring || !(ring->files = calloc(queue->volume_count, sizeof(*ring->files))) ||
	    !(ring->sent = calloc(queue->depth, sizeof(struct request *))))
		return cause_set(cause, -ENOMEM, "out of memory");
	if (queue->depth > MAX_DEPTH)
		return cause_set(cause, -EINVAL, "io_uring takes a depth of %u at most", MAX_DEPTH);
	for (unsigned i = 0; i < queue->volume_count; i++) {
		error = open_for_io(&ring->files[i], queue, &queue->volumes[i], cause);
		if (error)
			return error;
	}
	error = io_uring_queue_init(queue->depth + 1, &ring->uring, 0);
	if (error)
		return cause_set(cause, error,
				 "cannot set up io_uring: %s; a container or the sysctl "
				 "kernel.io_uring_disabled may forbid it",
				 strerror(-error));
	ring->has_uring = true;
	for (struct open_file *file = ring->files; file < ring->files + queue->volume_count;
	     file++) {
		if (!queue->trims || !file->is_device)
			continue;
		file->queues_discards = queues_discards(ring, file->fd);
		needs_discarder |= !file->queues_discards;
	}
	if (needs_discarder) {
		error = discarder_start(&ring->discarder, queue->depth);
		if (error)
			return cause_set(cause, error, "cannot start the threads for trims: %s",
					 strerror(-error));
		await_discards(ring);
	}
	find_wire_depth(queue);
	return 0;
}

static void uring_stop(struct queue *queue)
{
	struct ring *ring = queue->state;

	if (!ring)
		return;
	if (ring->discarder.orders) {
		/* The kernel must not write to `ring` once it is freed. */
		struct io_uring_sync_cancel_reg cancel = {.addr = DISCARD_TAG, .timeout.tv_sec = 1};

		io_uring_register_sync_cancel(&ring->uring, &cancel);
	}
	if (ring->has_uring)
		io_uring_queue_exit(&ring->uring);
	discarder_stop(&ring->discarder);
	for (unsigned i = 0; ring->files && i < queue->volume_count; i++)
		if (ring->files[i].fd > 0)
			close(ring->files[i].fd);
	free(ring->files);
	free(ring->sent);
	free(ring);
}

static void finish(struct queue *queue, unsigned tag, int result)
{
	struct ring *ring = queue->state;
	struct request *request = ring->sent[tag];

	if (!request)
		return;
	ring->sent[tag] = NULL;
	if (result == -EOPNOTSUPP && (request->op == REQUEST_ZERO || request->op == REQUEST_TRIM))
		request_fail(request, EOPNOTSUPP, "its device or file system cannot %s a range",
			     request->op == REQUEST_ZERO ? "zero" : "trim");
	else if (result < 0)
		request_fail(request, -result, "%s", strerror(-result));
	else if (request->op <= REQUEST_WRITE && (uint64_t)result != request->length)
		request_fail(request, EIO, "only %d bytes were transferred", result);
	queue_finish(queue, request);
}

static void order_discard(struct queue *queue, struct request *request, int fd)
{
	struct ring *ring = queue->state;
	struct discard discard = {{request->offset, request->length}, request->tag, fd, 0, 0};

	if (write(ring->discarder.orders, &discard, sizeof(discard)) < 0)
		finish(queue, request->tag, -errno);
}

static void uring_submit(struct queue *queue, struct request *request)
{
	struct ring *ring = queue->state;
	const struct open_file *file = &ring->files[request->volume];

	ring->sent[request->tag] = request;
	if (request->op == REQUEST_TRIM && file->is_device && !file->queues_discards) {
		order_discard(queue, request, file->fd);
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
			io_uring_prep_fallocate(entry, file->fd,
						FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
						request->offset, request->length);
		break;
	case REQUEST_ZERO:
		io_uring_prep_fallocate(entry, file->fd, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE,
					request->offset, request->length);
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

	if (result < 0 || !ring->sent[tag]) {
		finish(queue, tag, result);
		return;
	}

	struct io_uring_sqe *entry = next_entry(ring);

	io_uring_prep_fsync(entry, ring->files[ring->sent[tag]->volume].fd, IORING_FSYNC_DATASYNC);
	io_uring_sqe_set_data64(entry, tag);
	io_uring_submit(&ring->uring);
}

static void collect_discards(struct queue *queue, int bytes)
{
	struct ring *ring = queue->state;

	for (int i = 0; i < bytes / (int)sizeof(struct discard); i++)
		finish(queue, ring->discards[i].tag, ring->discards[i].result);
	await_discards(ring);
}

static void uring_poll(struct queue *queue, uint64_t max_wait_ns)
{
	struct ring *ring = queue->state;
	struct __kernel_timespec patience = {max_wait_ns / SECOND, max_wait_ns % SECOND};
	struct io_uring_cqe *completion;
	unsigned head, seen = 0;

	/* Entries that a call could not submit stay in the ring for the next. */
	if (max_wait_ns)
		io_uring_submit_and_wait_timeout(&ring->uring, &completion, 1, &patience, NULL);
	else
		io_uring_submit(&ring->uring);
	io_uring_for_each_cqe(&ring->uring, head, completion) {
		seen++;
		if (completion->user_data == DISCARD_TAG)
			collect_discards(queue, completion->res);
		else if (completion->user_data < queue->depth)
			finish(queue, completion->user_data, completion->res);
		else if ((completion->user_data ^ THEN_FLUSH) < queue->depth)
			flush_after(queue, (uint32_t)completion->user_data, completion->res);
	}
	io_uring_cq_advance(&ring->uring, seen);
}

/* The kernel keeps the requests, but the error ends the job, so their tags are not used again. */
static void uring_give_up(struct queue *queue, const struct request *late, uint64_t waited_ns,
			  bool may_wait)
{
	struct ring *ring = queue->state;

	(void)may_wait;
	for (unsigned tag = 0; tag < queue->depth; tag++) {
		struct request *request = ring->sent[tag];

		if (!request || request->volume != late->volume)
			continue;
		ring->sent[tag] = NULL;
		request_fail(request, ETIMEDOUT, NO_ANSWER, ns_seconds(waited_ns));
		queue_finish(queue, request);
	}
}

const struct backend backend_uring = {
	.has_files = true,
	.open = uring_volume_open,
	.close = uring_close,
	.alloc = plain_alloc,
	.free = plain_free,
	.start = uring_start,
	.stop = uring_stop,
	.submit = uring_submit,
	.poll = uring_poll,
	.give_up = uring_give_up,
};
