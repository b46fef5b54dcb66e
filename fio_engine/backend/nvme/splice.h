/*
 * Sending on TCP by reference. For a plain send the kernel allocates pages, and on most
 * distributions zeroes them, before it copies. Here a batch is copied into a ring of our own, whose
 * pages are spliced into the socket. The I/O's buffer is not spliced: a connection that was given
 * up could send it after it has been used again.
 */
#ifndef BACKEND_NVME_SPLICE_H
#define BACKEND_NVME_SPLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

/* A thread's way from its rings to its sockets. It is empty between sends. */
struct splice_pipe {
	int ends[2];
	size_t size; /* 0: it is closed */
};

/* One connection's. */
struct splice_ring {
	const struct splice_pipe *pipe;
	char *memory; /* NULL: it is closed */
	size_t size;
	uint64_t head, tail; /* bytes so far: those that were sent, and that the target has taken */
	bool is_socket_full;
};

/* Also blocks SIGPIPE on this thread, as splice() has no MSG_NOSIGNAL. Returns -errno. */
int splice_pipe_open(struct splice_pipe *pipe);
void splice_pipe_close(struct splice_pipe *pipe);

/* For so many bytes of writes outstanding in the mean. Short of memory, it stays closed. */
void splice_ring_open(struct splice_ring *ring, const struct splice_pipe *pipe, double bytes);

/* The kernel keeps the pages, unchanged, for as long as it may send them. */
void splice_ring_close(struct splice_ring *ring);

/* As sendmsg() on a socket that does not block. It calls that for a small batch or a full ring. */
ssize_t splice_send(struct splice_ring *ring, int socket, const struct msghdr *message, int flags);

/*
 * The target has answered a command that was queued when the head was there. An ACK would not do:
 * on one host, what waits in the target's socket is still the ring's pages.
 */
static inline void splice_release(struct splice_ring *ring, uint64_t head)
{
	if (head > ring->tail)
		ring->tail = head;
}

#endif
