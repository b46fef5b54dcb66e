/* The kernel's path where io_uring is denied: block devices and files, through Linux AIO. */
#include <errno.h>
#include <libaio.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "backend/kernel/ranges.h"
#include "backend/kernel/volume.h"
#include "base/clock.h"

struct context {
	struct files files;
	io_context_t aio;
	struct iocb *blocks; /* by tag; one more waits for the threads' results */
	struct iocb **unsent;
	struct io_event *events;
	unsigned unsent_count;
	unsigned in_kernel; /* requests, also those that were given up */
	struct range_threads threads;
};

static bool has_zeroes(const struct mix *mix)
{
	for (unsigned i = 0; i < mix->count; i++)
		if (mix->streams[i].op == STREAM_ZERO)
			return true;
	return false;
}

static int await_ranges(struct queue *queue)
{
	struct context *context = queue->state;
	struct iocb *block = &context->blocks[queue->depth];

	io_prep_poll(block, context->threads.results, POLLIN);
	return io_submit(context->aio, 1, &block);
}

static int start_ranges(struct queue *queue, struct cause *cause)
{
	struct context *context = queue->state;
	int error = ranges_start(&context->threads, queue->depth, cause);

	if (!error && await_ranges(queue) < 0)
		return cause_set(cause, -EOPNOTSUPP,
				 "trims and zeroes through Linux AIO need Linux 4.18 or later");
	return error;
}

/* Without direct I/O, io_submit() returns only when the I/O is done. */
static bool is_synchronous(const struct queue *queue)
{
	for (unsigned i = 0; i < queue->volume_count; i++)
		if (!kernel_volume_is_direct(&queue->volumes[i]))
			return true;
	return false;
}

static int aio_start(struct queue *queue, struct cause *cause)
{
	int error = files_open(queue, sizeof(struct context), cause);
	struct context *context = queue->state;

	if (error)
		return error;
	context->blocks = calloc(queue->depth + 1, sizeof(*context->blocks));
	context->events = calloc(queue->depth + 1, sizeof(*context->events));
	context->unsent = calloc(queue->depth, sizeof(struct iocb *));
	if (!context->blocks || !context->events || !context->unsent)
		return cause_set(cause, -ENOMEM, "out of memory");
	error = io_setup((int)queue->depth + 1, &context->aio);
	if (error == -EAGAIN)
		return cause_set(cause, error,
				 "Linux AIO has no room for a depth of %u; lower it, or raise the "
				 "sysctl fs.aio-max-nr",
				 queue->depth);
	if (error)
		return cause_set(cause, error,
				 "io_uring is denied here, and so is Linux AIO (%s); allow one of "
				 "them in the seccomp profile",
				 strerror(-error));
	files_find_wire_depth(queue);
	if (queue->depth > 1 && is_synchronous(queue)) {
		queue->wire_depth = 1;
		queue->bottleneck = "with direct=0 or on tmpfs, Linux AIO does one I/O at a time";
	}
	return queue->trims || has_zeroes(queue->mix) ? start_ranges(queue, cause) : 0;
}

static void aio_stop(struct queue *queue)
{
	struct context *context = queue->state;

	if (!context)
		return;
	/* It would wait for a device that does not answer. */
	if (context->aio && !context->in_kernel)
		io_destroy(context->aio);
	ranges_stop(&context->threads);
	free(context->blocks);
	free(context->events);
	free(context->unsent);
	files_close(queue);
}

static void aio_submit(struct queue *queue, struct request *request)
{
	struct context *context = queue->state;
	struct iocb *block = &context->blocks[request->tag];
	int fd = context->files.open[request->volume].fd;

	context->files.sent[request->tag] = request;
	switch (request->op) {
	case REQUEST_READ:
		io_prep_pread(block, fd, request->buffer, request->length, (off_t)request->offset);
		break;
	case REQUEST_WRITE:
		io_prep_pwrite(block, fd, request->buffer, request->length, (off_t)request->offset);
		block->aio_rw_flags = request->fua ? RWF_DSYNC : 0;
		break;
	case REQUEST_TRIM:
	case REQUEST_ZERO:
		ranges_submit(&context->threads, queue, request);
		return;
	case REQUEST_FLUSH_DATA:
		io_prep_fdsync(block, fd);
		break;
	case REQUEST_FLUSH:
		io_prep_fsync(block, fd);
		break;
	}
	context->unsent[context->unsent_count++] = block;
}

/* io_submit() stops at a request that it refuses, and gives the error only if that is the first. */
static void send_unsent(struct queue *queue)
{
	struct context *context = queue->state;
	struct iocb **next = context->unsent, **end = next + context->unsent_count;

	while (next < end) {
		int taken = io_submit(context->aio, end - next, next);

		if (taken < 0) {
			files_finish(queue, *next++ - context->blocks, taken);
			continue;
		}
		next += taken;
		context->in_kernel += taken;
	}
	context->unsent_count = 0;
}

static void aio_poll(struct queue *queue, uint64_t max_wait_ns)
{
	struct context *context = queue->state;
	struct timespec max_wait = {(time_t)(max_wait_ns / SECOND), (long)(max_wait_ns % SECOND)};

	send_unsent(queue);

	int count = io_getevents(context->aio, max_wait_ns && !queue->done_count, queue->depth + 1,
				 context->events, &max_wait);

	for (int i = 0; i < count; i++) {
		unsigned tag = context->events[i].obj - context->blocks;

		if (tag == queue->depth) {
			ranges_collect(&context->threads, queue);
			await_ranges(queue);
		} else {
			context->in_kernel--;
			files_finish(queue, tag, (long)context->events[i].res);
		}
	}
}

const struct backend backend_aio = {
	.kernel_io = "aio",
	.has_files = true,
	.open = kernel_volume_open,
	.close = kernel_volume_close,
	.alloc = plain_alloc,
	.free = plain_free,
	.start = aio_start,
	.stop = aio_stop,
	.submit = aio_submit,
	.poll = aio_poll,
	.give_up = files_give_up,
};
