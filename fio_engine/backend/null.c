/* null://: every request is finished at once, and no data moves. */
#include "backend/backend.h"

static int null_open(struct volume *volume, const volatile int *stop, struct cause *cause)
{
	(void)stop;
	(void)cause;
	volume->block_size = volume->address.null_block_size;
	volume->capacity = volume->address.null_capacity;
	volume->can_trim = volume->can_zero = true;
	return 0;
}

static int null_start(struct queue *queue, struct cause *cause)
{
	(void)cause;
	queue->wire_depth = queue->depth;
	return 0;
}

static void null_close(struct volume *volume)
{
	(void)volume;
}

static void null_stop(struct queue *queue)
{
	(void)queue;
}

static void null_poll(struct queue *queue, uint64_t max_wait_ns)
{
	(void)queue;
	(void)max_wait_ns;
}

/* No give_up: nothing is ever outstanding after a poll. */
const struct backend backend_null = {
	.open = null_open,
	.close = null_close,
	.alloc = plain_alloc,
	.free = plain_free,
	.start = null_start,
	.stop = null_stop,
	.submit = queue_finish,
	.poll = null_poll,
};
