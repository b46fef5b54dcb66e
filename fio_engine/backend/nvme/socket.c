#include "backend/nvme/socket.h"

#include <spdk/nvmf_spec.h>
#include <spdk/sock.h>
#include <spdk/util.h>

#define SMALLEST_BUFFER 1024 /* that SPDK takes; it reads anything as large straight into place */

static __thread struct {
	int buffer_bytes;
	bool takes_headers, is_within_pdu;
	uintptr_t sink;
	size_t sink_size;
} receiving;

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
int __real_connect(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size);

int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	last_socket = fd;
	return __real_connect(fd, address, size);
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
