#include "backend/kernel/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/kernel/volume.h"
#include "base/clock.h"

static int open_for_io(struct open_file *file, const struct queue *queue,
		       const struct volume *volume, struct cause *cause)
{
	int access = queue->writes || queue->trims ? O_RDWR : O_RDONLY;
	struct stat status;

	file->fd = open(volume->address.path,
			access | O_CLOEXEC | (volume->address.open_flags & ~O_EXCL));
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

int files_open(struct queue *queue, size_t size, struct cause *cause)
{
	struct files *files = queue->state = calloc(1, size);

	if (!files || !(files->open = calloc(queue->volume_count, sizeof(*files->open))) ||
	    !(files->sent = calloc(queue->depth, sizeof(struct request *))))
		return cause_set(cause, -ENOMEM, "out of memory");

	/* Only now is it known whether a read_iolog writes, and a job may have waited for hours. */
	int error = kernel_refuse_held(queue, cause);

	for (unsigned i = 0; i < queue->volume_count && !error; i++)
		error = open_for_io(&files->open[i], queue, &queue->volumes[i], cause);
	return error;
}

void files_close(struct queue *queue)
{
	struct files *files = queue->state;

	for (unsigned i = 0; files->open && i < queue->volume_count; i++)
		if (files->open[i].fd > 0)
			close(files->open[i].fd);
	free(files->open);
	free(files->sent);
	free(files);
}

/* fallocate() and the ioctl for discards hold a lock on the file until they are done. */
static bool takes_lock(const struct open_file *file, enum stream_op op)
{
	return op == STREAM_ZERO || (op == STREAM_TRIM && !file->queues_discards);
}

void files_find_wire_depth(struct queue *queue)
{
	const struct files *files = queue->state;
	bool any = false, all = true;

	for (unsigned volume = 0; volume < queue->volume_count; volume++)
		for (unsigned i = 0; i < queue->mix->count; i++) {
			if (!queue->mix->streams[i].share)
				continue;

			bool locks = takes_lock(&files->open[volume], queue->mix->streams[i].op);

			any |= locks;
			all &= locks;
		}
	queue->wire_depth = queue->depth;
	if (!any || queue->depth == 1)
		return;
	queue->bottleneck = "the kernel does zeroes, a file's trims, and without the io_uring of "
			    "Linux 6.12 a device's trims, one at a time";
	if (all && queue->volume_count < queue->depth)
		queue->wire_depth = queue->volume_count;
}

void files_finish(struct queue *queue, unsigned tag, long result)
{
	struct files *files = queue->state;
	struct request *request = files->sent[tag];

	if (!request)
		return;
	files->sent[tag] = NULL;
	if (result == -EOPNOTSUPP && (request->op == REQUEST_ZERO || request->op == REQUEST_TRIM))
		request_fail(request, EOPNOTSUPP, "its device or file system cannot %s a range",
			     request->op == REQUEST_ZERO ? "zero" : "trim");
	else if (result < 0)
		request_fail(request, (int)-result, "%s", strerror((int)-result));
	else if (request->op <= REQUEST_WRITE && (uint64_t)result != request->length)
		request_fail(request, EIO, "only %ld bytes were transferred", result);
	queue_finish(queue, request);
}

/* The kernel keeps the requests, but the error ends the job, so their tags are not used again. */
void files_give_up(struct queue *queue, const struct request *late, uint64_t waited_ns,
		   bool may_wait)
{
	struct files *files = queue->state;

	(void)may_wait;
	for (unsigned tag = 0; tag < queue->depth; tag++) {
		struct request *request = files->sent[tag];

		if (!request || request->volume != late->volume)
			continue;
		files->sent[tag] = NULL;
		request_fail(request, ETIMEDOUT, NO_ANSWER, ns_seconds(waited_ns));
		queue_finish(queue, request);
	}
}
