/* SPDK's socket layer, as the NVMe/TCP initiator uses it. */
#ifndef BACKEND_NVME_SOCKET_H
#define BACKEND_NVME_SOCKET_H

#include "backend/address.h"
#include "backend/nvme/splice.h"
#include "base/network.h"

/* Once. `sock_impl` may be NULL, and `zero_copy` below 0, for what SPDK has been set to. */
int nvme_socket_configure(const char *sock_impl, int zero_copy, struct cause *cause);

/* This thread's new TCP connections will take at least so much from the kernel in one call. */
void nvme_socket_receive_at_once(unsigned bytes);

/* This thread's new TCP connections will have that congestion control; NULL: the system's. */
void nvme_socket_use_congestion(const char *name);

/* Whether this user may choose that congestion control. */
int nvme_socket_check_congestion(const char *name, struct cause *cause);

/* Whether the options allow sending by reference. */
bool nvme_socket_may_splice(const struct address *address);

void nvme_socket_describe(struct tcp_sending *tcp, int socket, bool splices);

/* What this thread sends on that socket goes through the ring, until the next call. */
void nvme_socket_send_through(struct splice_ring *ring, int socket);

/* The socket that SPDK has connected on this thread since the last call; or -1. */
int nvme_socket_last(void);

/* Whether this thread's last receive was for anything but the start of a PDU. */
bool nvme_socket_is_within_pdu(void);

/* Whether data from there can be dropped unread: only on TCP, and if nothing checks or decrypts. */
bool nvme_socket_can_drop(const struct address *address);

/* Whether the kernel may send from the caller's buffers, even after the connection is closed. */
bool nvme_socket_sends_in_place(const struct address *address);

/* This thread's new TCP connections will read little ahead, which leaves payloads to be dropped. */
void nvme_socket_receive_headers(void);

/* From now on, what this thread would receive into that memory is dropped in the kernel. */
void nvme_socket_drop(const void *sink, size_t size);

#endif
