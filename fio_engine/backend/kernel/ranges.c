#include "backend/kernel/ranges.h"

#include <errno.h>
#include <linux/fs.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_THREADS 128
#define RESULTS_A_READ 64

/* What goes through the pipes. */
struct order {
	uint64_t range[2];
	unsigned tag;
	int fd;
	int result;    /* 0 or a negative errno */
	uint16_t mode; /* of fallocate(); 0 for a device's discard */
	uint16_t then_flush;
};

/* The threads' ends of the pipes. The last to let go closes them. */
struct pipes {
	int orders, results;
	atomic_uint users;
};

static void pipes_release(struct pipes *pipes)
{
	if (atomic_fetch_sub(&pipes->users, 1) > 1)
		return;
	close(pipes->orders);
	close(pipes->results);
	free(pipes);
}

static int carry_out(struct order *order)
{
	if (!order->mode)
		return ioctl(order->fd, BLKDISCARD, order->range);
	if (fallocate(order->fd, order->mode, (off_t)order->range[0], (off_t)order->range[1]))
		return -1;
	return order->then_flush ? fdatasync(order->fd) : 0;
}

static void *work(void *argument)
{
	struct pipes *pipes = argument;
	struct order order;
	sigset_t all;

	sigfillset(&all); /* SIGPIPE among them, for a job that has left */
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (read(pipes->orders, &order, sizeof(order)) == sizeof(order)) {
		order.result = carry_out(&order) ? -errno : 0;
		if (write(pipes->results, &order, sizeof(order)) < 0)
			break;
	}
	pipes_release(pipes);
	return NULL;
}

static int start_threads(struct range_threads *threads, unsigned depth)
{
	int orders[2], results[2], error = 0;

	if (pipe2(orders, O_CLOEXEC))
		return -errno;
	if (pipe2(results, O_CLOEXEC)) {
		error = -errno;
		close(orders[0]);
		close(orders[1]);
		return error;
	}
	/* Room for every request, so that the job never blocks on an order. */
	fcntl(orders[1], F_SETPIPE_SZ, (int)(depth * sizeof(struct order)) + 8192);
	fcntl(results[0], F_SETFL, O_NONBLOCK);
	*threads = (struct range_threads){.orders = orders[1], .results = results[0]};

	struct pipes *pipes = malloc(sizeof(*pipes));

	if (!pipes)
		return -ENOMEM;
	*pipes = (struct pipes){.orders = orders[0], .results = results[1], .users = 1};
	for (unsigned i = 0; i < depth && i < MAX_THREADS && !error; i++) {
		pthread_t thread;

		pipes->users++;
		error = -pthread_create(&thread, NULL, work, pipes);
		if (error)
			pipes->users--;
		else
			pthread_detach(thread);
	}
	pipes_release(pipes);
	return error;
}

int ranges_start(struct range_threads *threads, unsigned depth, struct cause *cause)
{
	int error = start_threads(threads, depth);

	if (error)
		return cause_set(cause, error, "cannot start the threads for trims and zeroes: %s",
				 strerror(-error));
	return 0;
}

void ranges_stop(struct range_threads *threads)
{
	if (!threads->orders)
		return;
	close(threads->orders);
	close(threads->results);
}

void ranges_submit(struct range_threads *threads, struct queue *queue,
		   const struct request *request)
{
	const struct files *files = queue->state;
	const struct open_file *file = &files->open[request->volume];
	bool is_discard = request->op == REQUEST_TRIM && file->is_device;
	struct order order = {
		.range = {request->offset, request->length},
		.tag = request->tag,
		.fd = file->fd,
		.mode = is_discard ? 0 : range_mode(request->op),
		.then_flush = request->fua,
	};

	if (write(threads->orders, &order, sizeof(order)) < 0)
		files_finish(queue, request->tag, -errno);
}

void ranges_collect(struct range_threads *threads, struct queue *queue)
{
	struct order done[RESULTS_A_READ];
	ssize_t bytes = read(threads->results, done, sizeof(done));

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*done); i++)
		files_finish(queue, done[i].tag, done[i].result);
}
