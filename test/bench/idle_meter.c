/*
 * An initiator that polls uses its whole core at any load, so its CPU time says nothing. Preloaded
 * into each contender alike, this adds up the time from one empty poll of the network to the next
 * when nothing was sent or received between them. The sum, in nanoseconds, is the first eight bytes
 * of the file that IDLE_METER_FILE names.
 */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* In a longer gap the thread worked, or did not have the core. */
#define LONGEST_POLL_NS 5000

static _Atomic uint64_t *idle_ns;
static __thread uint64_t last_empty_ns __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void map_sum(void)
{
	const char *path = getenv("IDLE_METER_FILE");
	int file = path ? open(path, O_RDWR) : -1;

	idle_ns = mmap(NULL, sizeof(*idle_ns), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (idle_ns == MAP_FAILED)
		abort();
	close(file);
}

static ssize_t note(ssize_t result)
{
	struct timespec now;

	if (result > 0) {
		last_empty_ns = 0;
		return result;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t now_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;

	if (now_ns - last_empty_ns < LONGEST_POLL_NS)
		atomic_fetch_add_explicit(idle_ns, now_ns - last_empty_ns, memory_order_relaxed);
	last_empty_ns = now_ns;
	return result;
}

#define WATCH(type, name, parameters, ...)                                                         \
	type name parameters                                                                       \
	{                                                                                          \
		static typeof(name) *real;                                                         \
		if (!real)                                                                         \
			real = dlsym(RTLD_NEXT, #name);                                            \
		return (type)note(real(__VA_ARGS__));                                              \
	}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
WATCH(ssize_t, readv, (int fd, const struct iovec *iov, int count), fd, iov, count)
WATCH(ssize_t, writev, (int fd, const struct iovec *iov, int count), fd, iov, count)
WATCH(ssize_t, recv, (int fd, void *buffer, size_t size, int flags), fd, buffer, size, flags)
WATCH(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), fd, message, flags)
WATCH(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), fd, message, flags)
WATCH(ssize_t, splice, (int in, loff_t *from, int out, loff_t *to, size_t size, unsigned flags), in,
      from, out, to, size, flags)
WATCH(int, epoll_wait, (int fd, struct epoll_event *events, int most, int ms), fd, events, most, ms)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
