/* What io_uring and Linux AIO share: a queue's open files, and its requests in the kernel. */
#ifndef BACKEND_KERNEL_FILES_H
#define BACKEND_KERNEL_FILES_H

#include "backend/backend.h"

struct open_file {
	int fd;
	bool is_device;
	bool queues_discards; /* else a trim holds a lock on the file until it is done */
};

/* The start of a queue's state. */
struct files {
	struct open_file *open; /* by volume */
	struct request **sent;	/* by tag; NULL once finished or given up */
};

/* Makes `queue->state`: `size` bytes of zeroes that start with a struct files. */
int files_open(struct queue *queue, size_t size, struct cause *cause);

/* Frees the state, which may be half made. */
void files_close(struct queue *queue);

/* Sets the queue's wire depth and bottleneck, by the kinds of request that take a file's lock. */
void files_find_wire_depth(struct queue *queue);

/* `result` is a number of bytes, or a negative errno. */
void files_finish(struct queue *queue, unsigned tag, long result);

/* As give_up() of struct backend. */
void files_give_up(struct queue *queue, const struct request *late, uint64_t waited_ns,
		   bool may_wait);

#endif
