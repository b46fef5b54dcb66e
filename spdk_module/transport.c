#include "transport.h"

#include <spdk/config.h>

#ifdef SPDK_CONFIG_RDMA
#define HAVE_RDMA true
#else
#define HAVE_RDMA false
#endif

/* By their bit in Identify Controller's ONCS and FUSES. */
static const char *const oncs_names[TUNE_MASK_BITS] = {
	[0] = "nvmcmps", [2] = "nvmdsmsv", [3] = "nvmwzsv", [5] = "reservs", [8] = "nvmcpys",
};
static const char *const fuses_names[TUNE_MASK_BITS] = {"fcws"};

#define FIELD(field) TUNE_FIELD(struct spdk_nvmf_transport_opts, field)
#define RANGE(low, high) TUNE_NUMBER, .min = (low), .max = (high)
#define NUMBER(field, low, high) #field, RANGE(low, high), FIELD(field)
#define BOOL(field) #field, TUNE_BOOL, FIELD(field)
#define WHEN(tcp, rdma) .when = {TUNE_##tcp, TUNE_##rdma}

/*
 * transport->opts is public, and much of it is read late: per use (ANY_TIME), or when a host
 * connects. A queue pair sizes its buffers then, but checks each request against the current
 * values, hence NO_HOSTS. Options without a field go to the transport as JSON, once.
 */
// clang-format off
static const struct tune_option options[] = {
	/* Below 5, an SPDK host's four event requests fill the admin queue for good. */
	[TUNE_QUEUE_DEPTH] =
	{NUMBER(max_queue_depth, 5, UINT16_MAX),	WHEN(NO_HOSTS, NO_HOSTS)},
	[TUNE_CAPSULE_SIZE] =
	{NUMBER(in_capsule_data_size, 0, 1 << 30),	WHEN(NO_HOSTS, CREATION), .multiple_of = 16},
	[TUNE_MAX_IO_SIZE] =
	{NUMBER(max_io_size, 8192, 1 << 30),		WHEN(NO_HOSTS, NO_HOSTS)},
	[TUNE_IO_UNIT_SIZE] =
	{NUMBER(io_unit_size, 1024, 1 << 30),		WHEN(NO_HOSTS, NO_HOSTS), .multiple_of = 512,
							.ignored = SINCE_26_05},
	[TUNE_SHARED_BUFFERS] =
	{NUMBER(num_shared_buffers, 32, 1 << 30),	WHEN(CREATION, CREATION), .ignored = SINCE_26_05},
	[TUNE_BUF_CACHE_SIZE] =
	{NUMBER(buf_cache_size, 0, UINT32_MAX),		WHEN(CREATION, CREATION),
							.alias = SINCE_26_05 ? "iobuf_small_cache_size" : NULL},
	[TUNE_KAS] =
	{NUMBER(kas, 1, UINT16_MAX),			WHEN(ANY_TIME, ANY_TIME)},
	[TUNE_MIN_KATO] =
	{NUMBER(min_kato, 1, INT32_MAX),		WHEN(ANY_TIME, ANY_TIME)},
	[TUNE_NO_PASSTHRU] =
	{BOOL(disable_command_passthru),		WHEN(ANY_TIME, ANY_TIME), .unsaved = true},
	[TUNE_CONTROL_MSG_NUM] =
	{"control_msg_num", RANGE(1, UINT16_MAX),	WHEN(CREATION, ABSENT), .initial = 32,
							.unsaved = true},
	[TUNE_DATA_WR_POOL_SIZE] =
	{NUMBER(data_wr_pool_size, 1, INT32_MAX),	WHEN(ABSENT, CREATION)},
	{"max_io_qpairs_per_ctrlr", RANGE(1, UINT16_MAX - 1), FIELD(max_qpairs_per_ctrlr), .bias = 1,
							WHEN(NO_HOSTS, NO_HOSTS)},
	{NUMBER(max_aq_depth, 32, 4096),		WHEN(NO_HOSTS, NO_HOSTS)},
	{BOOL(dif_insert_or_strip),			WHEN(NO_HOSTS, CREATION)},
	{BOOL(zcopy),					WHEN(NO_HOSTS, NO_HOSTS)},
	{NUMBER(abort_timeout_sec, 0, INT32_MAX),	WHEN(ANY_TIME, ANY_TIME)},
	{NUMBER(acceptor_poll_rate, 0, 10000000),	WHEN(CREATION, CREATION), .unsaved = true},
	{NUMBER(ack_timeout, 0, INT32_MAX),		WHEN(NO_LISTENERS, ABSENT)},
	{"masked_oncs", TUNE_MASKED, .bit_names = oncs_names, FIELD(oncs),
							WHEN(NO_HOSTS, NO_HOSTS), .unsaved = true},
	{"masked_fuses", TUNE_MASKED, .bit_names = fuses_names, FIELD(fuses),
							WHEN(NO_HOSTS, NO_HOSTS), .unsaved = true},
	{"c2h_success", TUNE_BOOL,			WHEN(CREATION, ABSENT), .initial = true},
	{"sock_priority", RANGE(0, 16),			WHEN(CREATION, ABSENT)},
	{"num_cqe", RANGE(1, INT32_MAX),		WHEN(ABSENT, CREATION), .initial = 4096,
							.unsaved = true},
	{"max_srq_depth", RANGE(1, INT32_MAX),		WHEN(ABSENT, CREATION), .initial = 4096},
	{"no_srq", TUNE_BOOL,				WHEN(ABSENT, CREATION)},
	{"no_wr_batching", TUNE_BOOL,			WHEN(ABSENT, CREATION)},
	{"acceptor_backlog", RANGE(1, INT32_MAX),	WHEN(ABSENT, CREATION), .initial = 100},
#if SINCE_26_05
	{NUMBER(iobuf_large_cache_size, 0, UINT32_MAX),	WHEN(CREATION, CREATION)},
#endif
};
// clang-format on

#define COUNT SPDK_COUNTOF(options)
SPDK_STATIC_ASSERT(COUNT <= TUNE_MAX_OPTIONS, "raise TUNE_MAX_OPTIONS");

struct tune_transport_memory tune_transport_memory[TUNE_TRTYPE_COUNT];

/* The oldest, which is last: nvmf_create_target can add others, without poll groups. */
struct spdk_nvmf_tgt *tune_tgt(void)
{
	struct spdk_nvmf_tgt *oldest = NULL;

	for (struct spdk_nvmf_tgt *t = spdk_nvmf_get_first_tgt(); t; t = spdk_nvmf_get_next_tgt(t))
		oldest = t;
	return oldest;
}

struct spdk_nvmf_transport *tune_transport_find(enum tune_trtype trtype)
{
	struct spdk_nvmf_tgt *tgt = tune_tgt();

	return tgt ? spdk_nvmf_tgt_get_transport(tgt, tune_transport_sections[trtype].key) : NULL;
}

int tune_trtype_named(const char *name)
{
	for (int trtype = 0; trtype < TUNE_TRTYPE_COUNT; trtype++) {
		if (!strcasecmp(name, tune_transport_sections[trtype].key))
			return trtype;
	}
	return -1;
}

static bool has(const struct tune_section *section, size_t index)
{
	return options[index].when[tune_trtype_of(section)] != TUNE_ABSENT;
}

static bool is_pending(const struct tune_section *section)
{
	return !tune_transport_find(tune_trtype_of(section));
}

static void read_defaults(const struct tune_section *section, struct tune_value *values)
{
	struct spdk_nvmf_transport_opts opts = {0};

	for (size_t i = 0; i < COUNT; i++)
		values[i] = tune_number(options[i].initial);
	spdk_nvmf_transport_opts_init(section->key, &opts, sizeof(opts));
	tune_options_load(options, COUNT, &opts, values);
}

static bool read_values(const struct tune_section *section, struct tune_value *values)
{
	enum tune_trtype trtype = tune_trtype_of(section);
	const struct tune_transport_memory *memory = &tune_transport_memory[trtype];
	struct spdk_nvmf_transport *transport = tune_transport_find(trtype);
	const struct tune_value *known = transport ? memory->created : memory->stored;

	if (trtype == TUNE_RDMA && !HAVE_RDMA)
		return false;
	read_defaults(section, values);
	for (size_t i = 0; i < COUNT; i++) {
		if (known[i].set)
			values[i] = known[i];
	}
	if (transport)
		tune_options_load(options, COUNT, &transport->opts, values);
	return true;
}

static void trim(const struct tune_section *section, struct tune_value *values,
		 enum tune_listing listing)
{
	const struct tune_value *stored = tune_transport_memory[tune_trtype_of(section)].stored;
	struct tune_value defaults[COUNT];

	read_defaults(section, defaults);
	for (size_t i = 0; i < COUNT; i++) {
		if (!has(section, i) || options[i].ignored)
			values[i].set = false;
		else if (is_pending(section))
			values[i].set = stored[i].set;
		else if (listing == TUNE_LIST_UNSAVED)
			values[i].set =
				options[i].unsaved && values[i].number != defaults[i].number;
	}
}

static int adjust(struct tune_part *part, const struct tune_plan *plan, struct tune_error *error)
{
	enum tune_trtype trtype = tune_trtype_of(part->section);

	return tune_transport_adjust(trtype, &tune_transport_memory[trtype], part, plan, error);
}

static enum tune_need need(const struct tune_part *part, size_t index)
{
	enum tune_trtype trtype = tune_trtype_of(part->section);

	if (tune_transport_outgrows_creation(trtype, &tune_transport_memory[trtype], part, index))
		return TUNE_NEED_RESTART;
	switch (options[index].when[trtype]) {
	case TUNE_ANY_TIME:
		return TUNE_NEED_NOTHING;
	case TUNE_NO_HOSTS:
		return TUNE_NEED_NO_HOSTS;
	case TUNE_NO_LISTENERS:
		return TAILQ_EMPTY(&tune_transport_find(trtype)->listeners) ? TUNE_NEED_NO_HOSTS
									    : TUNE_NEED_RESTART;
	default:
		return TUNE_NEED_RESTART;
	}
}

static void write_values(const struct tune_part *part)
{
	enum tune_trtype trtype = tune_trtype_of(part->section);
	struct spdk_nvmf_transport *transport = tune_transport_find(trtype);

	for (size_t i = 0; i < COUNT; i++) {
		if (part->needs[i] == TUNE_NEED_LATER)
			tune_transport_memory[trtype].stored[i] = part->after[i];
		else if (transport && tune_part_changes(part, i))
			tune_options_store(&options[i], 1, &transport->opts, &part->after[i]);
	}
}

static const struct tune_section_ops ops = {
	.read = read_values,
	.trim = trim,
	.adjust = adjust,
	.is_pending = is_pending,
	.need = need,
	.write = write_values,
};

const struct tune_section tune_transport_sections[] = {
	[TUNE_TCP] = {"transports.TCP", "TCP", TUNE_TRANSPORTS, options, COUNT, &ops, has},
	[TUNE_RDMA] = {"transports.RDMA", "RDMA", TUNE_TRANSPORTS, options, COUNT, &ops, has},
};
