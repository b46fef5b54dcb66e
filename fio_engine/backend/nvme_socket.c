#include "backend/nvme_socket.h"

#include <spdk/sock.h>

#include "backend/bdev_config.h"

static __thread int receive_bytes;

void nvme_socket_receive_at_once(unsigned bytes)
{
	receive_bytes = (int)bytes;
}

/* SPDK's initiator has no option for the size of its receive buffer: the linker sends it here. */
typeof(spdk_sock_set_recvbuf) __real_spdk_sock_set_recvbuf, __wrap_spdk_sock_set_recvbuf;

int __wrap_spdk_sock_set_recvbuf(struct spdk_sock *sock, int size)
{
	return __real_spdk_sock_set_recvbuf(sock, size > receive_bytes ? size : receive_bytes);
}

int nvme_socket_configure(const struct nvme_env *env, struct cause *cause)
{
	struct spdk_sock_impl_opts opts;
	size_t size = sizeof(opts);
	int error = env->config ? bdev_config_apply(env->config, cause) : 0;

	if (error)
		return error;
	if (env->sock_impl && spdk_sock_set_default_impl(env->sock_impl))
		return cause_set(cause, -EINVAL,
				 "nvmf_sock_impl: this SPDK has no socket implementation '%s'; "
				 "posix is always there, uring if it was built --with-uring",
				 env->sock_impl);

	const char *name = spdk_sock_get_default_impl();

	if (env->zero_copy >= 0) {
		error = spdk_sock_impl_get_opts(name, &opts, &size);
		opts.enable_zerocopy_send_client = env->zero_copy;
		if (error || spdk_sock_impl_set_opts(name, &opts, size))
			return cause_set(cause, -EINVAL, "nvmf_zero_copy: %s sockets lack it",
					 name);
	}
	if (spdk_sock_initialize(NULL))
		return cause_set(cause, -EIO, "cannot start SPDK's socket layer");
	return 0;
}
