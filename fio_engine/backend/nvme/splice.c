#include "backend/nvme/splice.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"

#define PAGE ((size_t)4096)
#define PIPE_BYTES (256 << 10) /* a larger batch would leave the cache before it is sent */
#define LEAST_BYTES (48 << 10) /* that repay a second system call */
#define LARGEST_RING (4 << 20)

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static void drain(const struct splice_pipe *pipe)
{
	char ignored[4 * PAGE];

	while (read(pipe->ends[0], ignored, sizeof(ignored)) > 0)
		continue;
}

int splice_pipe_open(struct splice_pipe *pipe)
{
	sigset_t broken;

	if (pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC))
		return -errno;
	pipe->size = PIPE_BYTES;
	/* The first fails past fs.pipe-user-pages-soft; Podman's seccomp filter denies the second.
	 */
	if (fcntl(pipe->ends[1], F_SETPIPE_SZ, PIPE_BYTES) < 0 ||
	    vmsplice(pipe->ends[1], &(struct iovec){pipe, 1}, 1, 0) < 0) {
		int error = -errno;

		splice_pipe_close(pipe);
		return error;
	}
	drain(pipe);
	sigemptyset(&broken);
	sigaddset(&broken, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken, NULL);
	return 0;
}

void splice_pipe_close(struct splice_pipe *pipe)
{
	if (!pipe->size)
		return;
	close(pipe->ends[0]);
	close(pipe->ends[1]);
	pipe->size = 0;
}

void splice_ring_open(struct splice_ring *ring, const struct splice_pipe *pipe, double bytes)
{
	/* No larger than it must be, so that it stays in the cache. */
	size_t size = least((size_t)bytes + PIPE_BYTES, LARGEST_RING) / PAGE * PAGE;

	*ring = (struct splice_ring){.pipe = pipe, .memory = plain_alloc(size), .size = size};
	if (ring->memory)
		memset(ring->memory, 0, size); /* or the first writes would wait for the pages */
}

void splice_ring_close(struct splice_ring *ring)
{
	plain_free(ring->memory, ring->size);
	*ring = (struct splice_ring){0};
}

/* Copies so many bytes to the head, and puts them into the pipe. */
static ssize_t fill_pipe(const struct splice_ring *ring, const struct iovec *from, size_t bytes)
{
	size_t at = ring->head % ring->size, before_end = least(bytes, ring->size - at);
	struct iovec copy[] = {{ring->memory + at, before_end}, {ring->memory, bytes - before_end}};

	for (size_t length; bytes; bytes -= length, from++) {
		length = least(from->iov_len, bytes);

		size_t first = least(length, ring->size - at);

		memcpy(ring->memory + at, from->iov_base, first);
		at += length;
		if (at >= ring->size) {
			at -= ring->size;
			memcpy(ring->memory, (const char *)from->iov_base + first, at);
		}
	}
	return vmsplice(ring->pipe->ends[1], copy, 2, SPLICE_F_NONBLOCK);
}

ssize_t splice_send(struct splice_ring *ring, int socket, const struct msghdr *message, int flags)
{
	size_t wanted = 0;

	for (size_t i = 0; i < message->msg_iovlen; i++)
		wanted += message->msg_iov[i].iov_len;

	/* A pipe counts pages, and the first may be a part of one. */
	size_t room = least(ring->pipe->size - PAGE, ring->size - (ring->head - ring->tail));
	size_t bytes = ring->is_socket_full ? 0 : least(wanted, room);
	ssize_t piped = bytes < LEAST_BYTES ? 0 : fill_pipe(ring, message->msg_iov, bytes), sent;

	if (piped <= 0) {
		sent = sendmsg(socket, message, flags);
		ring->is_socket_full = sent < (ssize_t)wanted;
		return sent;
	}
	sent = splice(ring->pipe->ends[0], NULL, socket, NULL, piped, SPLICE_F_NONBLOCK);
	if (sent > 0)
		ring->head += sent;
	if (sent < piped) {
		int error = errno;

		drain(ring->pipe);
		ring->is_socket_full = true;
		errno = error;
	}
	return sent;
}
