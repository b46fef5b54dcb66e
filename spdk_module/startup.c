#include "startup.h"

#include <spdk/config.h>
#include <spdk/env.h>
#include <spdk/rpc.h>
#include <spdk/sock.h>
#include <spdk/thread.h>

#define MIB (1024ULL * 1024)

/* What the other subsystems allocate after the pools, with room for a few connections. */
#define INIT_HEADROOM (128 * MIB)

bool tune_is_starting_up(const struct tune_section *section)
{
	(void)section;
	return spdk_rpc_get_state() == SPDK_RPC_STARTUP;
}

bool tune_memory_fits(const uint64_t *sizes, size_t count)
{
	void *blocks[4] = {0};
	bool fits = true;

	assert(count <= SPDK_COUNTOF(blocks));
	for (size_t i = 0; i < count && fits; i++) {
		blocks[i] = spdk_malloc(sizes[i], 0, NULL, SPDK_ENV_NUMA_ID_ANY, SPDK_MALLOC_DMA);
		fits = blocks[i] != NULL;
	}
	for (size_t i = 0; i < count; i++)
		spdk_free(blocks[i]);
	return fits;
}

/* SPDK's setters report success when it is too late for them to have any effect. */
static enum tune_need need_restart(const struct tune_part *part, size_t index)
{
	(void)part;
	(void)index;
	return TUNE_NEED_RESTART;
}

static void trim_saved(const struct tune_section *section, struct tune_value *values,
		       enum tune_listing listing)
{
	if (listing == TUNE_LIST_UNSAVED)
		memset(values, 0, section->count * sizeof(*values));
}

#define STARTUP_OPS .trim = trim_saved, .is_pending = tune_is_starting_up, .need = need_restart

enum {
	SMALL_COUNT,
	LARGE_COUNT,
	SMALL_SIZE,
	LARGE_SIZE,
	NUMA
};

#define IOBUF(field, kind) #field, kind, TUNE_FIELD(struct spdk_iobuf_opts, field)

static const struct tune_option iobuf_options[] = {
	[SMALL_COUNT] = {IOBUF(small_pool_count, TUNE_NUMBER), .min = 64, .max = 1 << 28},
	[LARGE_COUNT] = {IOBUF(large_pool_count, TUNE_NUMBER), .min = 8, .max = 1 << 28},
	[SMALL_SIZE] = {IOBUF(small_bufsize, TUNE_NUMBER), .min = 4096, .max = 1 << 30,
			.multiple_of = 4096},
	[LARGE_SIZE] = {IOBUF(large_bufsize, TUNE_NUMBER), .min = 8192, .max = 1 << 30,
			.multiple_of = 4096},
	[NUMA] = {IOBUF(enable_numa, TUNE_BOOL)},
};

uint64_t tune_plan_large_bufsize(const struct tune_plan *plan)
{
	return plan->parts[TUNE_IOBUF].after[LARGE_SIZE].number;
}

static bool iobuf_read(const struct tune_section *section, struct tune_value *values)
{
	struct spdk_iobuf_opts opts = {0};

	spdk_iobuf_get_opts(&opts, sizeof(opts));
	tune_options_load(section->options, section->count, &opts, values);
	return true;
}

/* Each core's accel and bdev channels fill a cache from the pools, and fail if they cannot. */
static int check_core_caches(const struct tune_part *part, size_t index, uint64_t per_core,
			     struct tune_error *error)
{
	/* Since 26.05, a transport's caches take half of each pool first. */
	uint64_t least = per_core * (spdk_env_get_core_count() + 1) * (SINCE_26_05 ? 2 : 1);

	if (!tune_part_changes(part, index) || part->after[index].number >= least)
		return 0;
	tune_blame(error, part->section, index);
	return tune_error_add(error, "SPDK's per-core caches alone take %" PRIu64 " buffers",
			      least);
}

static int iobuf_adjust(struct tune_part *part, const struct tune_plan *plan,
			struct tune_error *error)
{
	const struct tune_value *after = part->after;
	const uint64_t sizes[] = {after[LARGE_COUNT].number * after[LARGE_SIZE].number,
				  after[SMALL_COUNT].number * after[SMALL_SIZE].number,
				  INIT_HEADROOM};

	(void)plan;
	if (after[SMALL_SIZE].number > after[LARGE_SIZE].number) {
		tune_blame(error, part->section, SMALL_SIZE);
		return tune_error_add(error, "cannot be above large_bufsize");
	}
	if (after[NUMA].number && spdk_env_get_last_numa_id() >= SPDK_CONFIG_MAX_NUMA_NODES) {
		tune_blame(error, part->section, NUMA);
		return tune_error_add(error, "SPDK was built with too low a --max-numa-nodes");
	}
	if (check_core_caches(part, SMALL_COUNT, 2 * 128, error) ||
	    check_core_caches(part, LARGE_COUNT, 2 * 16, error))
		return error->code;
	if (tune_is_starting_up(NULL) && !tune_memory_fits(sizes, SPDK_COUNTOF(sizes)))
		return tune_fail(error, TUNE_LACKS_MEMORY,
				 "iobuf: the pools take %llu MiB, which the target's memory cannot "
				 "spare; give it more (-s, or hugepages) or lower the counts",
				 (sizes[0] + sizes[1]) / MIB);
	return 0;
}

static void iobuf_write(const struct tune_part *part)
{
	struct spdk_iobuf_opts opts = {0};

	spdk_iobuf_get_opts(&opts, sizeof(opts));
	tune_options_store(iobuf_options, SPDK_COUNTOF(iobuf_options), &opts, part->after);
	spdk_iobuf_set_opts(&opts);
}

static const struct tune_section_ops iobuf_ops = {
	STARTUP_OPS,
	.read = iobuf_read,
	.adjust = iobuf_adjust,
	.write = iobuf_write,
};

const struct tune_section tune_iobuf_section = {
	.path = "iobuf",
	.key = "iobuf",
	TUNE_OPTIONS(iobuf_options),
	.ops = &iobuf_ops,
};

#define SOCK(field, kind) #field, kind, TUNE_FIELD(struct spdk_sock_impl_opts, field)

static const struct tune_option impl_options[] = {
	{SOCK(recv_buf_size, TUNE_NUMBER), .max = INT32_MAX},
	{SOCK(send_buf_size, TUNE_NUMBER), .max = INT32_MAX},
	{SOCK(enable_recv_pipe, TUNE_BOOL)},
	{SOCK(enable_quickack, TUNE_BOOL)},
	{SOCK(enable_placement_id, TUNE_NUMBER), .max = PLACEMENT_MARK},
	{SOCK(enable_zerocopy_send_server, TUNE_BOOL)},
	{SOCK(enable_zerocopy_send_client, TUNE_BOOL)},
	{SOCK(zerocopy_threshold, TUNE_NUMBER), .max = UINT32_MAX},
	{SOCK(tls_version, TUNE_NUMBER), .max = SPDK_TLS_VERSION_1_3},
	{SOCK(enable_ktls, TUNE_BOOL)},
};

static bool get_impl_opts(const char *name, struct spdk_sock_impl_opts *opts)
{
	size_t size = sizeof(*opts);

	return spdk_sock_impl_get_opts(name, opts, &size) == 0;
}

static bool impl_read(const struct tune_section *section, struct tune_value *values)
{
	struct spdk_sock_impl_opts opts = {0};

	if (!get_impl_opts(section->key, &opts))
		return false;
	tune_options_load(section->options, section->count, &opts, values);
	return true;
}

static void impl_write(const struct tune_part *part)
{
	struct spdk_sock_impl_opts opts = {0};

	get_impl_opts(part->section->key, &opts);
	tune_options_store(impl_options, SPDK_COUNTOF(impl_options), &opts, part->after);
	spdk_sock_impl_set_opts(part->section->key, &opts, sizeof(opts));
}

static const struct tune_section_ops impl_ops = {STARTUP_OPS, .read = impl_read,
						 .write = impl_write};

#define IMPL_SECTION(name)                                                                         \
	{                                                                                          \
		"sock." name, name, TUNE_SOCK, TUNE_OPTIONS(impl_options), .ops = &impl_ops        \
	}

const struct tune_section tune_sock_impl_sections[] = {
	IMPL_SECTION("posix"),
	IMPL_SECTION("ssl"),
	IMPL_SECTION("uring"),
};

static const struct tune_option sock_options[] = {{"default_impl", .type = TUNE_NAME}};

static bool sock_read(const struct tune_section *section, struct tune_value *values)
{
	(void)section;
	values[0] = tune_name(spdk_sock_get_default_impl());
	return true;
}

static int sock_adjust(struct tune_part *part, const struct tune_plan *plan,
		       struct tune_error *error)
{
	struct spdk_sock_impl_opts opts = {0};

	(void)plan;
	if (get_impl_opts(part->after[0].name, &opts))
		return 0;
	tune_blame(error, part->section, 0);
	tune_error_add(error, "there is no '%s'; this target has", part->after[0].name);
	for (size_t i = 0; i < SPDK_COUNTOF(tune_sock_impl_sections); i++) {
		if (get_impl_opts(tune_sock_impl_sections[i].key, &opts))
			tune_error_add(error, " %s", tune_sock_impl_sections[i].key);
	}
	return error->code;
}

static void sock_write(const struct tune_part *part)
{
	spdk_sock_set_default_impl(part->after[0].name);
}

static const struct tune_section_ops sock_ops = {
	STARTUP_OPS,
	.read = sock_read,
	.adjust = sock_adjust,
	.write = sock_write,
};

const struct tune_section tune_sock_section = {
	.path = "sock",
	.key = "sock",
	TUNE_OPTIONS(sock_options),
	.ops = &sock_ops,
};
