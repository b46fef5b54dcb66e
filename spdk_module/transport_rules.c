#include "transport_rules.h"

#include <spdk/env.h>
#include <spdk/nvmf_transport.h>

#include "startup.h"

#define KAS_UNIT_MS 100
#define RDMA_MIN_CAPSULE (SPDK_NVMF_MAX_SGL_ENTRIES * sizeof(struct spdk_nvme_sgl_descriptor))
#define RDMA_MIN_DATA_WRS_PER_CORE (2 * SPDK_NVMF_MAX_SGL_ENTRIES)
/* An estimate, on the high side, of the two private PDUs of each entry in a TCP queue. */
#define TCP_PDU_BYTES_PER_ENTRY 2560

static uint64_t after(const struct tune_part *part, size_t index)
{
	return part->after[index].number;
}

static bool is_ignored(const struct tune_part *part, size_t index)
{
	return part->section->options[index].ignored;
}

/* A rule is applied only if it concerns this change: its creator may yet give the other values. */
static bool concerns(const struct tune_part *part, size_t a, size_t b)
{
	if (part->section->ops->is_pending(part->section) &&
	    (part->asked[a].set || part->asked[b].set))
		return true;
	return tune_part_changes(part, a) || tune_part_changes(part, b);
}

static void lower_to_max_io_size(struct tune_part *part, size_t index)
{
	if (concerns(part, index, TUNE_MAX_IO_SIZE) &&
	    after(part, index) > after(part, TUNE_MAX_IO_SIZE))
		tune_part_pull(part, index, part->after[TUNE_MAX_IO_SIZE],
			       "lowered to max_io_size");
}

static void raise_to(struct tune_part *part, size_t index, uint64_t least, const char *note)
{
	if (tune_part_changes(part, index) && after(part, index) < least)
		tune_part_pull(part, index, tune_number(least), note);
}

static void pull_along(enum tune_trtype trtype, struct tune_part *part)
{
	uint64_t kas_ms = after(part, TUNE_KAS) * KAS_UNIT_MS;

	if (!is_ignored(part, TUNE_IO_UNIT_SIZE))
		lower_to_max_io_size(part, TUNE_IO_UNIT_SIZE);
	tune_part_pull(part, TUNE_MIN_KATO,
		       tune_number(spdk_round_up(after(part, TUNE_MIN_KATO), kas_ms)),
		       "rounded up to a multiple of kas x 100 ms");
	if (trtype == TUNE_TCP) {
		lower_to_max_io_size(part, TUNE_CAPSULE_SIZE);
		return;
	}
	raise_to(part, TUNE_CAPSULE_SIZE, RDMA_MIN_CAPSULE, "raised to hold 16 SGL descriptors");
	raise_to(part, TUNE_DATA_WR_POOL_SIZE,
		 RDMA_MIN_DATA_WRS_PER_CORE * spdk_env_get_core_count(),
		 "raised to 32 for each core");
}

static int check_io_sizes(const struct tune_part *part, uint64_t large_bufsize,
			  struct tune_error *error)
{
	bool has_units = !is_ignored(part, TUNE_IO_UNIT_SIZE);
	uint64_t unit = has_units ? after(part, TUNE_IO_UNIT_SIZE) : large_bufsize;
	uint64_t size = after(part, TUNE_MAX_IO_SIZE),
		 least_unit = size / SPDK_NVMF_MAX_SGL_ENTRIES;

	if (!concerns(part, TUNE_MAX_IO_SIZE, TUNE_IO_UNIT_SIZE))
		return 0;
	tune_blame(error, part->section, TUNE_MAX_IO_SIZE);
	if (!spdk_u64_is_pow2(size))
		return tune_error_add(error, "%" PRIu64 " is not a power of two", size);
	if (least_unit > large_bufsize)
		return tune_error_add(error,
				      "%" PRIu64
				      " is above 16 x the largest io_unit_size, which is "
				      "iobuf.large_bufsize (%" PRIu64 ", set at start-up)",
				      size, large_bufsize);
	if (least_unit > unit)
		return tune_error_add(error,
				      "%" PRIu64 " is above 16 x io_unit_size (%" PRIu64
				      "); give an "
				      "io_unit_size of at least %" PRIu64 " with it",
				      size, unit, least_unit);
	tune_blame(error, part->section, TUNE_IO_UNIT_SIZE);
	if (unit > large_bufsize)
		return tune_error_add(error,
				      "%" PRIu64 " is above iobuf.large_bufsize (%" PRIu64 ")",
				      unit, large_bufsize);
	return 0;
}

static int check_buffer_caches(const struct tune_part *part, struct tune_error *error)
{
	uint64_t cache = after(part, TUNE_BUF_CACHE_SIZE),
		 total = cache * spdk_env_get_core_count();

	if (!concerns(part, TUNE_BUF_CACHE_SIZE, TUNE_SHARED_BUFFERS) || cache == UINT32_MAX ||
	    is_ignored(part, TUNE_SHARED_BUFFERS) || total <= after(part, TUNE_SHARED_BUFFERS))
		return 0;
	tune_blame(error, part->section, TUNE_BUF_CACHE_SIZE);
	return tune_error_add(error,
			      "%" PRIu64 " for each core is more than num_shared_buffers (%" PRIu64
			      "); give a num_shared_buffers of at least %" PRIu64 " with it",
			      cache, after(part, TUNE_SHARED_BUFFERS), total);
}

/* A host takes two queues at least. SPDK multiplies depth and capsule size in 32 bits. */
static int check_queue_memory(enum tune_trtype trtype, const struct tune_part *part,
			      struct tune_error *error)
{
	uint64_t entry = after(part, TUNE_CAPSULE_SIZE) + TCP_PDU_BYTES_PER_ENTRY;
	uint64_t queue = after(part, TUNE_QUEUE_DEPTH) * entry;

	if (!concerns(part, TUNE_QUEUE_DEPTH, TUNE_CAPSULE_SIZE))
		return 0;
	if (queue <= INT32_MAX &&
	    (trtype == TUNE_RDMA || tune_memory_fits((uint64_t[]){queue, queue}, 2)))
		return 0;
	tune_blame(error, part->section,
		   part->asked[TUNE_QUEUE_DEPTH].set ? TUNE_QUEUE_DEPTH : TUNE_CAPSULE_SIZE);
	if (queue <= INT32_MAX)
		error->code = TUNE_LACKS_MEMORY;
	return tune_error_add(error,
			      "max_queue_depth x in_capsule_data_size takes about %" PRIu64
			      " MiB for each queue, more than the target can allocate; lower one "
			      "of them",
			      queue >> 20);
}

/* rdma_reads.c says why. */
static int fit_to_rdma_reads(struct tune_part *part, uint32_t buffers, uint64_t large_bufsize,
			     struct tune_error *error)
{
	uint64_t least_unit;

	if (!buffers)
		return 0;
	least_unit = tune_transport_least_unit(after(part, TUNE_MAX_IO_SIZE), buffers);
	if (least_unit > large_bufsize) {
		tune_blame(error, part->section, TUNE_MAX_IO_SIZE);
		return tune_error_add(
			error,
			"the end of a write would be lost, as a listener's device fills "
			"only %u x iobuf.large_bufsize (%" PRIu64 ") with one RDMA read",
			buffers, large_bufsize);
	}
	if (!is_ignored(part, TUNE_IO_UNIT_SIZE) && after(part, TUNE_IO_UNIT_SIZE) < least_unit)
		tune_part_pull(
			part, TUNE_IO_UNIT_SIZE, tune_number(least_unit),
			"raised so that a listener's device can fetch a write with one RDMA read");
	return 0;
}

int tune_transport_adjust(enum tune_trtype trtype, const struct tune_transport_memory *memory,
			  struct tune_part *part, const struct tune_plan *plan,
			  struct tune_error *error)
{
	uint64_t large_bufsize = tune_plan_large_bufsize(plan);

	pull_along(trtype, part);
	if (fit_to_rdma_reads(part, memory->buffers_per_read, large_bufsize, error) ||
	    check_io_sizes(part, large_bufsize, error) || check_buffer_caches(part, error) ||
	    check_queue_memory(trtype, part, error))
		return error->code;
	return 0;
}

static uint64_t units_per_io(const struct tune_value *values)
{
	return spdk_divide_round_up(values[TUNE_MAX_IO_SIZE].number,
				    values[TUNE_IO_UNIT_SIZE].number);
}

bool tune_transport_outgrows_creation(enum tune_trtype trtype,
				      const struct tune_transport_memory *memory,
				      const struct tune_part *part, size_t index)
{
	if (trtype == TUNE_TCP)
		return index == TUNE_CAPSULE_SIZE && memory->lacks_control_messages &&
		       after(part, index) < TUNE_TCP_CONTROL_MSG_BYTES;
	/* Creation fitted the units to the devices' scatter-gather limit, which we cannot see. */
	if (index != TUNE_MAX_IO_SIZE && index != TUNE_IO_UNIT_SIZE)
		return false;
	if (is_ignored(part, TUNE_IO_UNIT_SIZE))
		return after(part, index) > memory->created[index].number;
	return units_per_io(part->after) > units_per_io(memory->created);
}
