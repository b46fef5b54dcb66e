/*
 * Commands are built here rather than by spdk_nvme_ns_cmd_read() and its kin, which read the
 * namespace object while the admin thread may be clearing it, after a namespace is removed.
 */
#include "backend/nvme/command.h"

#include <spdk/env.h>
#include <spdk/likely.h>
#include <spdk/util.h>
#include <spdk/version.h>

#include "backend/nvme/metadata.h"

/* Of one trim or Write Zeroes, which a target's limit may cut into thousands. */
#define MAX_RANGES_AT_ONCE 16

static const uint8_t opcodes[] = {
	[REQUEST_READ] = SPDK_NVME_OPC_READ,
	[REQUEST_WRITE] = SPDK_NVME_OPC_WRITE,
	[REQUEST_TRIM] = SPDK_NVME_OPC_DATASET_MANAGEMENT,
	[REQUEST_ZERO] = SPDK_NVME_OPC_WRITE_ZEROES,
	[REQUEST_FLUSH] = SPDK_NVME_OPC_FLUSH,
	[REQUEST_FLUSH_DATA] = SPDK_NVME_OPC_FLUSH,
};

void command_room_free(struct command_room *room)
{
	if (room->is_dma)
		spdk_dma_free(room->memory);
	else
		free(room->memory);
	*room = (struct command_room){0};
}

/* A room grows to its largest need and stays, so this soon stops allocating. */
static bool make_room(struct command_source *source, size_t size)
{
	struct command_room *room = source->room;
	bool is_dma = room->is_dma || source->geometry->needs_dma;

	if (size <= room->size && is_dma == room->is_dma)
		return true;
	command_room_free(room);
	room->is_dma = is_dma;
	room->memory = is_dma ? spdk_dma_malloc(size, size < 4096 ? 0 : 4096, NULL) : malloc(size);
	if (room->memory)
		room->size = size;
	else
		request_fail(source->request, ENOMEM, "out of memory; raise nvmf_memory");
	return room->memory;
}

static void prepare(struct command_source *source)
{
	struct request *request = source->request;
	const struct geometry *geometry = source->geometry;

	if (request->op == REQUEST_TRIM) {
		make_room(source, spdk_divide_round_up(request->length, geometry->max_trim) *
					  sizeof(struct spdk_nvme_dsm_range));
	} else if (request->op <= REQUEST_WRITE && geometry->metadata.place) {
		if (make_room(source, metadata_room(geometry, request)) &&
		    request->op == REQUEST_WRITE)
			metadata_add(geometry, request, source->room->memory);
	}
}

/* Takes up to `most` bytes of the request. Returns their blocks. */
static uint32_t take_blocks(struct command_source *source, struct spdk_nvme_cmd *entry,
			    uint64_t most)
{
	const struct request *request = source->request;
	const struct metadata *metadata = &source->geometry->metadata;
	uint64_t length = spdk_min(request->length - source->at, most);
	uint64_t first = (request->offset + source->at) / source->geometry->block_size;
	uint32_t blocks = length / source->geometry->block_size;

	entry->cdw10 = (uint32_t)first;
	entry->cdw11 = first >> 32;
	entry->cdw12 = blocks - 1;
	if (request->fua && request->op != REQUEST_READ)
		entry->cdw12 |= SPDK_NVME_IO_FLAGS_FORCE_UNIT_ACCESS;
	if (spdk_unlikely(metadata->type)) {
		/* Zeroes come with no metadata, so the controller has to protect them. */
		entry->cdw12 |=
			request->op == REQUEST_ZERO ? SPDK_NVME_IO_FLAGS_PRACT : metadata->flags;
		entry->cdw14 = metadata->type == SPDK_NVME_FMT_NVM_PROTECTION_TYPE3 ? 0 : first;
		entry->cdw15 = (uint32_t)metadata->apptag_mask << 16 | metadata->apptag;
	}
	source->at += length;
	return blocks;
}

static void build_transfer(struct command_source *source, struct command *command)
{
	const struct request *request = source->request;
	const struct geometry *geometry = source->geometry;
	const struct metadata *metadata = &geometry->metadata;
	uint64_t at = source->at, most = geometry->max_transfer;

	if (geometry->boundary)
		most = spdk_min(most,
				geometry->boundary - (request->offset + at) % geometry->boundary);

	uint32_t blocks = take_blocks(source, &command->entry, most);

	command->data = (char *)request->buffer + at;
	command->length = source->at - at;
	if (spdk_likely(!metadata->place)) {
		if (request->unwanted && source->sink)
			command->data = source->sink;
		return;
	}

	uint64_t metadata_at = at / geometry->block_size * metadata->size;

	if (metadata->place == METADATA_APART) {
		command->metadata = (char *)source->room->memory + metadata_at;
	} else if (metadata->place == METADATA_INTERLEAVED) {
		command->data = (char *)source->room->memory + at + metadata_at;
		command->length += blocks * metadata->size;
	}
}

static void build_trim(struct command_source *source, struct command *command)
{
	const struct request *request = source->request;
	const struct geometry *geometry = source->geometry;
	struct spdk_nvme_dsm_range *ranges = source->room->memory;
	uint64_t length = spdk_min(request->length - source->at, geometry->max_trim);

	ranges[source->count] = (struct spdk_nvme_dsm_range){
		.starting_lba = (request->offset + source->at) / geometry->block_size,
		.length = length / geometry->block_size};
	command->entry.cdw11 = SPDK_NVME_DSM_ATTR_DEALLOCATE;
	command->data = &ranges[source->count];
	command->length = sizeof(*ranges);
	source->at += length;
}

bool command_next(struct command_source *source, struct command *command)
{
	const struct request *request = source->request;

	if (!source->count)
		prepare(source);
	else if (source->at >= request->length)
		return false;
	if (spdk_unlikely(request->error))
		return false;
	*command = (struct command){
		.entry = {.opc = opcodes[request->op], .nsid = source->geometry->nsid}};
	if (spdk_likely(request->op <= REQUEST_WRITE))
		build_transfer(source, command);
	else if (request->op == REQUEST_TRIM)
		build_trim(source, command);
	else if (request->op == REQUEST_ZERO)
		take_blocks(source, &command->entry, source->geometry->max_zero);
	else
		source->at = request->length;
	source->count++;
	return true;
}

void command_finish(const struct command_source *source)
{
	struct request *request = source->request;

	if (spdk_unlikely(source->geometry->metadata.place) && request->op == REQUEST_READ &&
	    !request->error)
		metadata_take(source->geometry, request, source->room->memory);
}

void command_refused(struct request *request, const struct spdk_nvme_status *status)
{
#if SPDK_VERSION_MAJOR * 100 + SPDK_VERSION_MINOR >= 2605
	const char *words = spdk_nvme_cpl_get_status_string_ext(status, opcodes[request->op]);
#else
	const char *words = spdk_nvme_cpl_get_status_string(status);
#endif

	if (status->sct == SPDK_NVME_SCT_GENERIC &&
	    status->sc == SPDK_NVME_SC_INVALID_NAMESPACE_OR_FORMAT)
		request_fail(request, ENODEV, "the namespace is gone: NVMe status %s", words);
	else
		request_fail(request, EIO, "NVMe status %s (type %#x, code %#x)", words,
			     status->sct, status->sc);
}

/* For an I/O that starts at a boundary. */
static uint64_t transfers_for(const struct geometry *geometry, uint64_t bytes)
{
	uint64_t stretch = geometry->boundary ?: UINT64_MAX / 2;

	return bytes / stretch * spdk_divide_round_up(stretch, geometry->max_transfer) +
	       spdk_divide_round_up(bytes % stretch, geometry->max_transfer);
}

static unsigned commands_for(const struct geometry *geometry, const struct queue *queue,
			     const struct stream *stream)
{
	uint64_t count = 1;

	if (stream_has_data(stream))
		return spdk_max(1,
				transfers_for(geometry, spdk_min(stream->size, queue->largest_io)));
	if (stream->op == STREAM_TRIM)
		count = spdk_divide_round_up(stream->size, geometry->max_trim);
	if (stream->op == STREAM_ZERO)
		count = spdk_divide_round_up(stream->size, geometry->max_zero);
	return spdk_min(spdk_max(1, count), MAX_RANGES_AT_ONCE);
}

unsigned commands_at_most(const struct geometry *geometry, const struct queue *queue)
{
	/* One that starts elsewhere may cross a boundary more, in the middle of a command. */
	unsigned most = spdk_max(1, transfers_for(geometry, queue->largest_io)) +
			(geometry->boundary ? 2 : 0);

	for (unsigned i = 0; i < queue->mix->count; i++)
		most = spdk_max(most, commands_for(geometry, queue, &queue->mix->streams[i]));
	return most;
}

double commands_in_mean(const struct geometry *geometry, const struct queue *queue)
{
	const struct mix *mix = queue->mix;
	double extra = 0;

	for (unsigned i = 0; i < mix->count; i++)
		extra += mix->streams[i].share *
			 (commands_for(geometry, queue, &mix->streams[i]) - 1);
	return 1 + extra;
}
