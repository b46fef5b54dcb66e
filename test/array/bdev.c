#include "bdev.h"

#include <spdk/env.h>
#include <spdk/nvme_spec.h>
#include <spdk/thread.h>
#include <spdk/util.h>

#define LARGEST_IO (1 << 20)

struct array_io {
	struct media_io media;
	TAILQ_ENTRY(array_io) link;
};

struct array_channel {
	struct array *array;
	struct spdk_poller *poller;
	TAILQ_HEAD(array_ios, array_io) pending;
	char data[LARGEST_IO];
};

static int module_init(void)
{
	return 0;
}

static int io_size(void)
{
	return sizeof(struct array_io);
}

static struct spdk_bdev_module module = {
	.name = "array", .module_init = module_init, .get_ctx_size = io_size};

SPDK_BDEV_MODULE_REGISTER(array, &module)

uint64_t array_now_ns(void)
{
	return (uint64_t)((__uint128_t)spdk_get_ticks() * SPDK_SEC_TO_NSEC / spdk_get_ticks_hz());
}

/* Returns whether it needs the media. */
static bool do_read(struct array *array, uint64_t offset, uint64_t bytes, char *data)
{
	store_read(&array->store, offset, bytes, data);
	if (!store_is_written(&array->store, offset, bytes)) {
		array->counters.unwritten_reads++;
		return false;
	}
	if (cache_touch(&array->cache, offset, bytes)) {
		array->counters.hits++;
		return false;
	}
	array->counters.misses++;
	return true;
}

static void do_write(struct array *array, uint64_t offset, uint64_t bytes, char *data, bool fua)
{
	faults_write(&array->faults, &array->store, offset, bytes, data, fua);
	if (array->caches_writes)
		cache_touch(&array->cache, offset, bytes);
	array->counters.writes++;
	array->counters.fua_writes += fua;
}

/* An I/O has its effect as it arrives; only its answer waits. Returns whether for the media. */
static bool carry_out(struct array *array, const struct spdk_bdev_io *bdev_io, char *data)
{
	const struct spdk_bdev_io_block_params *io = &bdev_io->u.bdev;
	uint64_t offset = io->offset_blocks * array->bdev.blocklen;
	uint64_t bytes = io->num_blocks * array->bdev.blocklen;

	switch (bdev_io->type) {
	case SPDK_BDEV_IO_TYPE_READ: {
		bool is_miss = do_read(array, offset, bytes, data);

		spdk_copy_buf_to_iovs(io->iovs, io->iovcnt, data, bytes);
		return is_miss;
	}
	case SPDK_BDEV_IO_TYPE_WRITE:
		spdk_copy_iovs_to_buf(data, bytes, io->iovs, io->iovcnt);
		do_write(array, offset, bytes, data,
			 io->nvme_cdw12.raw & SPDK_NVME_IO_FLAGS_FORCE_UNIT_ACCESS);
		return true;
	case SPDK_BDEV_IO_TYPE_UNMAP:
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
		store_write(&array->store, offset, bytes, NULL, false);
		array->counters.unmaps++;
		return false;
	case SPDK_BDEV_IO_TYPE_FLUSH:
		store_flush(&array->store);
		array->counters.flushes++;
		return false;
	default:
		return false;
	}
}

static void start(struct spdk_io_channel *io_channel, struct spdk_bdev_io *bdev_io, bool has_buffer)
{
	struct array_channel *channel = spdk_io_channel_get_ctx(io_channel);
	struct array_io *io = (struct array_io *)bdev_io->driver_ctx;
	struct array *array = channel->array;

	if (!has_buffer) {
		spdk_bdev_io_complete(bdev_io, SPDK_BDEV_IO_STATUS_FAILED);
		return;
	}
	pthread_mutex_lock(&array->lock);
	io->media = (struct media_io){.is_write = bdev_io->type == SPDK_BDEV_IO_TYPE_WRITE,
				      .bytes = bdev_io->u.bdev.num_blocks * array->bdev.blocklen,
				      .arrived_ns = array_now_ns()};
	if (carry_out(array, bdev_io, channel->data))
		media_submit(&array->media, &io->media);
	else
		io->media.done_ns = io->media.arrived_ns;
	pthread_mutex_unlock(&array->lock);
	TAILQ_INSERT_TAIL(&channel->pending, io, link);
}

static void submit(struct spdk_io_channel *channel, struct spdk_bdev_io *io)
{
	if (io->type == SPDK_BDEV_IO_TYPE_READ)
		spdk_bdev_io_get_buf(io, start, io->u.bdev.num_blocks * io->bdev->blocklen);
	else
		start(channel, io, true);
}

static int answer(void *context)
{
	struct array_channel *channel = context;
	struct array *array = channel->array;
	struct array_ios done = TAILQ_HEAD_INITIALIZER(done);
	struct array_io *io, *next;

	if (TAILQ_EMPTY(&channel->pending))
		return SPDK_POLLER_IDLE;
	pthread_mutex_lock(&array->lock);

	uint64_t at_ns = array_now_ns();

	media_advance(&array->media, at_ns);
	TAILQ_FOREACH_SAFE(io, &channel->pending, link, next) {
		if (io->media.done_ns > at_ns ||
		    media_after_pause(&array->media, io->media.done_ns) > at_ns)
			continue;
		TAILQ_REMOVE(&channel->pending, io, link);
		TAILQ_INSERT_TAIL(&done, io, link);
	}
	pthread_mutex_unlock(&array->lock);
	if (TAILQ_EMPTY(&done))
		return SPDK_POLLER_IDLE;
	TAILQ_FOREACH_SAFE(io, &done, link, next)
		spdk_bdev_io_complete(spdk_bdev_io_from_ctx(io), SPDK_BDEV_IO_STATUS_SUCCESS);
	return SPDK_POLLER_BUSY;
}

static int open_channel(void *array, void *context)
{
	struct array_channel *channel = context;

	channel->array = array;
	TAILQ_INIT(&channel->pending);
	channel->poller = SPDK_POLLER_REGISTER(answer, channel, 0);
	return 0;
}

static void close_channel(void *array, void *context)
{
	(void)array;
	spdk_poller_unregister(&((struct array_channel *)context)->poller);
}

static bool supports(void *array, enum spdk_bdev_io_type type)
{
	(void)array;
	return type == SPDK_BDEV_IO_TYPE_READ || type == SPDK_BDEV_IO_TYPE_WRITE ||
	       type == SPDK_BDEV_IO_TYPE_UNMAP || type == SPDK_BDEV_IO_TYPE_WRITE_ZEROES ||
	       type == SPDK_BDEV_IO_TYPE_FLUSH || type == SPDK_BDEV_IO_TYPE_RESET;
}

static void release(void *context)
{
	struct array *array = context;

	store_close(&array->store);
	cache_close(&array->cache);
	media_close(&array->media);
	free(array->bdev.name);
	free(array);
}

static int destruct(void *array)
{
	spdk_io_device_unregister(array, release);
	return 0;
}

static const struct spdk_bdev_fn_table functions = {.destruct = destruct,
						    .submit_request = submit,
						    .io_type_supported = supports,
						    .get_io_channel = spdk_get_io_channel};

int array_create(const struct array_settings *settings)
{
	const struct store_form *form = &settings->store;
	struct array *array = calloc(1, sizeof(*array));

	if (!array)
		return -ENOMEM;
	array->bdev = (struct spdk_bdev){.name = strdup(settings->name),
					 .product_name = "Model array",
					 .blocklen = form->block_size,
					 .blockcnt = form->bytes / form->block_size,
					 .max_rw_size = LARGEST_IO / form->block_size,
					 .write_cache = form->volatile_bytes > 0,
					 .uuid = settings->uuid,
					 .ctxt = array,
					 .fn_table = &functions,
					 .module = &module};
	array->caches_writes = settings->caches_writes;
	pthread_mutex_init(&array->lock, NULL);
	media_open(&array->media, &settings->speed);
	if (!store_open(&array->store, form) ||
	    !cache_open(&array->cache, form->bytes, settings->cache_bytes, settings->line_bytes)) {
		release(array);
		return -ENOMEM;
	}
	spdk_io_device_register(array, open_channel, close_channel, sizeof(struct array_channel),
				settings->name);

	int error = spdk_bdev_register(&array->bdev);

	if (error)
		destruct(array);
	return error;
}

struct array *array_find(const char *name)
{
	struct spdk_bdev *bdev = spdk_bdev_get_by_name(name);

	return bdev && bdev->module == &module ? bdev->ctxt : NULL;
}
