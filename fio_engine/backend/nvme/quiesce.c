#include "backend/nvme/quiesce.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void quiesce_init(struct quiesce *quiesce)
{
	pthread_mutex_init(&quiesce->lock, NULL);
}

void quiesce_free(struct quiesce *quiesce)
{
	while (quiesce->socket_count)
		close(quiesce->sockets[--quiesce->socket_count]);
	free(quiesce->sockets);
}

void quiesce_allow(struct quiesce *quiesce, uint64_t io_timeout_ns)
{
	pthread_mutex_lock(&quiesce->lock);
	if (io_timeout_ns > quiesce->io_timeout_ns)
		quiesce->io_timeout_ns = io_timeout_ns;
	pthread_mutex_unlock(&quiesce->lock);
}

/* Short of memory or descriptors, the times alone decide. */
void quiesce_watch(struct quiesce *quiesce, int socket)
{
	pthread_mutex_lock(&quiesce->lock);

	int *sockets = reallocarray(quiesce->sockets, quiesce->socket_count + 1, sizeof(*sockets));
	int copy = sockets ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;

	if (sockets)
		quiesce->sockets = sockets;
	if (copy >= 0) {
		shutdown(copy, SHUT_WR);
		sockets[quiesce->socket_count++] = copy;
	}
	pthread_mutex_unlock(&quiesce->lock);
}

void quiesce_begin(struct quiesce *quiesce, struct ending ending, uint64_t now_ns)
{
	quiesce->ending = ending;
	quiesce->begin_ns = now_ns;
}

static bool has_hung_up(int socket)
{
	char ignored[16384];
	ssize_t length;

	do
		length = recv(socket, ignored, sizeof(ignored), MSG_DONTWAIT);
	while (length > 0);
	return !length || errno != EAGAIN;
}

static void close_finished(struct quiesce *quiesce)
{
	for (unsigned i = quiesce->socket_count; i--;)
		if (has_hung_up(quiesce->sockets[i])) {
			close(quiesce->sockets[i]);
			quiesce->sockets[i] = quiesce->sockets[--quiesce->socket_count];
		}
}

bool quiesce_is_over(struct quiesce *quiesce, uint64_t now_ns)
{
	const struct ending *ending = &quiesce->ending;
	uint64_t waited_ns = now_ns - quiesce->begin_ns;

	if (!quiesce->begin_ns)
		return false;
	pthread_mutex_lock(&quiesce->lock);
	close_finished(quiesce);

	/* On a silent path no connection is ever closed, so an open one says nothing. */
	bool may_be_busy = (quiesce->socket_count && !ending->is_silent) ||
			   (!ending->drain_ns && waited_ns < quiesce->io_timeout_ns);

	pthread_mutex_unlock(&quiesce->lock);
	return ending->is_drained || (waited_ns >= ending->timer_ns + ending->drain_ns &&
				      (!may_be_busy || waited_ns >= QUIESCE_MOST_NS));
}
