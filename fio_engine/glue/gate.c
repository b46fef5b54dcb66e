#include "glue/gate.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/message.h"

#define STOP_CHECK_MS 50
/* Jobs spin. If they began at once, they would hold up the byte of a host that shares their CPUs.
 */
#define SETTLE_NS (100 * MILLISECOND)

struct passage {
	bool is_done;
	uint64_t start_ns;
};

static int await_byte(int fd, const char *path, const volatile int *stop)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct pollfd readable = {.fd = fd, .events = POLLIN};
	char byte;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return -errno;
	while (poll(&readable, 1, STOP_CHECK_MS) <= 0)
		if (*stop)
			return 0;
	return read(fd, &byte, 1) == 1 ? 0 : -ECONNRESET;
}

/* It fails only if the connection to the other hosts is gone, and then nobody reads the results. */
static void await_opening(const char *path, const volatile int *stop)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int error = fd < 0 ? -errno : await_byte(fd, path, stop);

	if (error)
		say_warning("this host does not start with the others: %s: %s", path,
			    strerror(-error));
	if (fd >= 0)
		close(fd);
}

void gate_pass(enum gate_stage stage, const volatile int *stop)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct passage passages[GATE_STAGES];
	struct passage *passage = &passages[stage];
	const char *path = getenv("STREAMMIX_START_GATE");

	if (!path)
		return;
	pthread_mutex_lock(&lock);
	if (!passage->is_done) {
		passage->is_done = true;
		await_opening(path, stop);
		passage->start_ns = clock_ns() + (stage == GATE_CONNECTED ? SETTLE_NS : 0);
	}
	pthread_mutex_unlock(&lock);

	uint64_t now_ns = clock_ns();

	if (now_ns < passage->start_ns)
		sleep_ns(passage->start_ns - now_ns);
}
