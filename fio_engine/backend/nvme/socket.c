#include "backend/nvme/socket.h"

#include <netinet/tcp.h>

#include <spdk/nvmf_spec.h>
#include <spdk/sock.h>
#include <spdk/util.h>

#include "base/text.h"

#define SMALLEST_BUFFER 1024 /* that SPDK takes; it reads anything as large straight into place */

static __thread struct {
	int buffer_bytes;
	bool takes_headers, is_within_pdu;
	uintptr_t sink;
	size_t sink_size;
} receiving;

static __thread struct {
	const char *congestion;
	struct splice_ring *ring;
	int socket;
} sending;

static __thread int last_socket = -1;

int nvme_socket_last(void)
{
	int socket = last_socket;

	last_socket = -1;
	return socket;
}

void nvme_socket_receive_at_once(unsigned bytes)
{
	receiving.buffer_bytes = (int)bytes;
	receiving.takes_headers = false;
}

bool nvme_socket_is_within_pdu(void)
{
	return receiving.is_within_pdu;
}

bool nvme_socket_can_drop(const struct address *address)
{
	return address->kind == ADDRESS_TCP && !address->link.data_digest &&
	       !address->link.tls_key && strcmp(spdk_sock_get_default_impl(), "posix") == 0;
}

bool nvme_socket_sends_in_place(const struct address *address)
{
	struct spdk_sock_impl_opts opts;
	size_t size = sizeof(opts);

	return address->kind == ADDRESS_TCP &&
	       spdk_sock_impl_get_opts(spdk_sock_get_default_impl(), &opts, &size) == 0 &&
	       opts.enable_zerocopy_send_client;
}

static int set_congestion(int socket, const char *name)
{
	return setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name, strlen(name)) ? -errno : 0;
}

void nvme_socket_use_congestion(const char *name)
{
	sending.congestion = name;
}

int nvme_socket_check_congestion(const char *name, struct cause *cause)
{
	int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int error = trial < 0 ? -errno : set_congestion(trial, name);

	if (trial >= 0)
		close(trial);
	if (!error)
		return 0;
	return cause_set(cause, error, "nvmf_congestion=%s: %s", excerpt(name).text,
			 error == -ENOENT ? "the kernel has no such congestion control; see sysctl "
					    "net.ipv4.tcp_available_congestion_control"
			 : error == -EPERM ? "only root may choose it, unless it is in sysctl "
					     "net.ipv4.tcp_allowed_congestion_control"
					   : strerror(-error));
}

bool nvme_socket_may_splice(const struct address *address)
{
	return address->kind == ADDRESS_TCP && address->link.splicing != SPLICE_OFF &&
	       !address->link.tls_key && strcmp(spdk_sock_get_default_impl(), "posix") == 0 &&
	       !nvme_socket_sends_in_place(address);
}

void nvme_socket_describe(struct tcp_sending *tcp, int socket, bool splices)
{
	int is_zero_copy = 0;

	getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, tcp->congestion,
		   &(socklen_t){sizeof(tcp->congestion) - 1});
	getsockopt(socket, SOL_SOCKET, SO_ZEROCOPY, &is_zero_copy, &(socklen_t){sizeof(int)});
	tcp->send = splices ? "splice" : is_zero_copy ? "zero_copy" : "copy";
}

void nvme_socket_send_through(struct splice_ring *ring, int socket)
{
	sending.ring = ring;
	sending.socket = socket;
}

void nvme_socket_receive_headers(void)
{
	receiving.takes_headers = true;
}

void nvme_socket_drop(const void *sink, size_t size)
{
	receiving.sink = (uintptr_t)sink;
	receiving.sink_size = size;
}

/* SPDK's initiator has no options for these things: the linker sends its calls here. */
typeof(spdk_sock_set_recvbuf) __real_spdk_sock_set_recvbuf, __wrap_spdk_sock_set_recvbuf;
typeof(spdk_sock_recv) __real_spdk_sock_recv, __wrap_spdk_sock_recv;
typeof(readv) __real_readv, __wrap_readv;
typeof(spdk_iovcpy) __real_spdk_iovcpy, __wrap_spdk_iovcpy;
typeof(sendmsg) __real_sendmsg, __wrap_sendmsg;
int __real_connect(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size);

int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	last_socket = fd;
	/* Later would not do: a socket that has begun with BBR goes on pacing. */
	if (sending.congestion && set_congestion(fd, sending.congestion))
		return -1;
	return __real_connect(fd, address, size);
}

ssize_t __wrap_sendmsg(int fd, const struct msghdr *message, int flags)
{
	struct splice_ring *ring = sending.ring;

	if (!ring || fd != sending.socket)
		return __real_sendmsg(fd, message, flags);
	sending.ring = NULL; /* its own sendmsg() comes here too */

	ssize_t sent = splice_send(ring, fd, message, flags);

	sending.ring = ring;
	return sent;
}

/* SPDK takes each header out of its buffer with this, at 200 instructions for a few bytes. */
size_t __wrap_spdk_iovcpy(struct iovec *from, size_t from_count, struct iovec *to, size_t to_count)
{
	if (!from_count || to_count != 1 || to->iov_len > from->iov_len)
		return __real_spdk_iovcpy(from, from_count, to, to_count);
	memcpy(to->iov_base, from->iov_base, to->iov_len);
	return to->iov_len;
}

int __wrap_spdk_sock_set_recvbuf(struct spdk_sock *sock, int size)
{
	size = receiving.takes_headers ? SMALLEST_BUFFER : spdk_max(size, receiving.buffer_bytes);
	return __real_spdk_sock_set_recvbuf(sock, size);
}

/*
 * SPDK ends a poll where its buffer runs out in the middle of a PDU, though the kernel may have
 * the rest. That would cut batches short, and each batch costs a send.
 */
ssize_t __wrap_spdk_sock_recv(struct spdk_sock *sock, void *buffer, size_t size)
{
	ssize_t first = __real_spdk_sock_recv(sock, buffer, size);

	receiving.is_within_pdu = first > 0 || size != sizeof(struct spdk_nvme_tcp_common_pdu_hdr);
	if (first <= 0 || (size_t)first == size)
		return first;

	/* After an error the socket is closed, which the next call finds. */
	ssize_t rest = __real_spdk_sock_recv(sock, (char *)buffer + first, size - first);

	return first + spdk_max(rest, 0);
}

ssize_t __wrap_readv(int fd, const struct iovec *pieces, int count)
{
	if (count == 1 && (uintptr_t)pieces->iov_base - receiving.sink < receiving.sink_size)
		return recv(fd, pieces->iov_base, pieces->iov_len, MSG_TRUNC);
	return __real_readv(fd, pieces, count);
}

int nvme_socket_configure(const char *sock_impl, int zero_copy, struct cause *cause)
{
	struct spdk_sock_impl_opts opts;
	size_t size = sizeof(opts);

	if (sock_impl && spdk_sock_set_default_impl(sock_impl))
		return cause_set(cause, -EINVAL,
				 "nvmf_sock_impl: this SPDK has no socket implementation '%s'; "
				 "posix is always there, uring if it was built --with-uring",
				 sock_impl);

	const char *name = spdk_sock_get_default_impl();

	if (zero_copy >= 0) {
		int error = spdk_sock_impl_get_opts(name, &opts, &size);

		opts.enable_zerocopy_send_client = zero_copy;
		if (error || spdk_sock_impl_set_opts(name, &opts, size))
			return cause_set(cause, -EINVAL, "nvmf_zero_copy: %s sockets lack it",
					 name);
	}
	if (spdk_sock_initialize(NULL))
		return cause_set(cause, -EIO, "cannot start SPDK's socket layer");
	return 0;
}
