/* The table of options, from which fio parses them and prints their help. */
#include "glue/options.h"

#include "glue/steer.h"

static const struct workload stream_mix = {"stream_mix", WORKLOAD_MIX, GIVEN_INLINE},
			     mix_file = {"stream_mix_file", WORKLOAD_MIX, GIVEN_AS_PATH},
			     mix_data = {"stream_mix_data", WORKLOAD_MIX, GIVEN_IN_BASE64},
			     timeline = {"stream_timeline", WORKLOAD_TIMELINE, GIVEN_AS_PATH},
			     timeline_data = {"stream_timeline_data", WORKLOAD_TIMELINE,
					      GIVEN_IN_BASE64},
			     replay = {"stream_replay", WORKLOAD_REPLAY, GIVEN_AS_PATH},
			     replay_data = {"stream_replay_data", WORKLOAD_REPLAY, GIVEN_IN_BASE64};

char *pieces_join(const struct piece *last)
{
	size_t length = 0;

	for (const struct piece *piece = last; piece; piece = piece->previous)
		length += strlen(piece->text);

	char *text = calloc(1, length + 1);

	for (const struct piece *piece = last; text && piece; piece = piece->previous) {
		length -= strlen(piece->text);
		memcpy(text + length, piece->text, strlen(piece->text));
	}
	return text;
}

int options_parse_workload(const struct engine_options *options, unsigned kb_base,
			   struct section *section, struct cause *cause)
{
	const struct workload *workload = options->workload;

	if (options->rival)
		return cause_set(cause, -EINVAL, "%s and %s exclude each other; keep one",
				 options->rival->option, workload->option);
	if (workload->given != GIVEN_IN_BASE64)
		return section_parse(section, workload, options->workload_text, kb_base, cause);

	char *text = pieces_join(options->pieces);
	int error = text ? section_parse(section, workload, text, kb_base, cause)
			 : cause_set(cause, -ENOMEM, "out of memory");

	free(text);
	return error;
}

static bool is_global(const struct engine_options *options)
{
	return !options->td->thread_number;
}

static void choose(struct engine_options *options, const struct workload *workload)
{
	unsigned section = 2 * thread_number + is_global(options) + 1;

	if (options->workload_section != section) {
		options->rival = NULL;
		options->pieces = NULL;
	} else if (options->workload != workload) {
		options->rival = options->workload;
	}
	options->workload_section = section;
	if (!is_global(options))
		steer_to_thread(options->td); /* for fio's "Starting 1 thread" */
	options->workload = workload;
}

static int add_piece(const struct piece **last, const char *text)
{
	struct piece *piece = malloc(sizeof(*piece) + strlen(text) + 1);

	if (!piece)
		return 1;
	piece->previous = *last;
	memcpy(piece->text, text, strlen(text) + 1);
	*last = piece;
	return 0;
}

static int on_workload(struct engine_options *options, const struct workload *workload,
		       const char *text)
{
	struct section section = {0};
	struct cause ignored;

	choose(options, workload);
	if (workload->given == GIVEN_IN_BASE64)
		return add_piece(&options->pieces, text);
	/*
	 * So that fio's first lines, and its own checks, are about the mix. Set-up reads it again,
	 * and reports what is wrong. [global] stays as it is: another engine's job may inherit it.
	 */
	if (!is_global(options) && !read_only &&
	    options_parse_workload(options, options->td->o.kb_base, &section, &ignored) == 0)
		steer_sizes(options->td, section.mix);
	section_free(&section);
	return 0;
}

#define DEFINE_CALLBACK(function, workload)                                                        \
	static int function(void *options, const char *text)                                       \
	{                                                                                          \
		return on_workload(options, &(workload), text);                                    \
	}

DEFINE_CALLBACK(on_mix, stream_mix)
DEFINE_CALLBACK(on_mix_file, mix_file)
DEFINE_CALLBACK(on_mix_data, mix_data)
DEFINE_CALLBACK(on_timeline, timeline)
DEFINE_CALLBACK(on_timeline_data, timeline_data)
DEFINE_CALLBACK(on_replay, replay)
DEFINE_CALLBACK(on_replay_data, replay_data)

static int on_target(void *options, const char *text)
{
	(void)text;
	((struct engine_options *)options)->more_targets = NULL;
	return 0;
}

static int on_more_targets(void *options, const char *text)
{
	const struct piece **last = &((struct engine_options *)options)->more_targets;

	return add_piece(last, ",") || add_piece(last, text);
}

static int on_listed(void *options, const char *text)
{
	const struct piece **last = &((struct engine_options *)options)->listed;

	return add_piece(last, ",") || add_piece(last, text) || add_piece(last, ",");
}

#define OPTION(option, kind, field, ...)                                                           \
	{                                                                                          \
		.name = (option), .lname = (option), .type = (kind),                               \
		.off1 = offsetof(struct engine_options, field), .category = FIO_OPT_C_ENGINE,      \
		.group = FIO_OPT_G_INVALID, .help = __VA_ARGS__                                    \
	}
#define TEXT(option, ...) OPTION(option, FIO_OPT_STR_STORE, __VA_ARGS__)
#define NUMBER(option, ...) OPTION(option, FIO_OPT_INT, __VA_ARGS__)
#define SWITCH(option, ...) OPTION(option, FIO_OPT_BOOL, __VA_ARGS__)
#define NO_EFFECT "From SPDK's plugins; has no effect"
#define REFUSED "From SPDK's plugins; must be off"

/* Durations and factors are texts: fio would read 0.5s as 0. */
struct fio_option engine_option_table[] = {
	TEXT("stream_mix", workload_text, "Streams: SIZE:PATTERN:WEIGHT[:key=value],...",
	     .cb = on_mix),
	TEXT("stream_mix_file", workload_text, "A file with a stream on each line",
	     .cb = on_mix_file),
	TEXT("stream_mix_data", workload_text, "That file in base64; repeat for a long one",
	     .cb = on_mix_data),
	TEXT("stream_round", round, "Sizes that the block size does not divide: error or up"),
	TEXT("stream_spread", spread, "I/Os over several targets: even or independent"),
	TEXT("stream_shift", shift,
	     "Moves all addresses, away from an earlier run's: a size, or random"),
	TEXT("stream_compress", compress, "Written data compresses by this factor (1)"),
	TEXT("stream_dedupe", dedupe, "What is stored deduplicates by this factor (1)"),
	TEXT("stream_dedupe_unit", dedupe_unit, "The size of the units that repeat (4k)"),
	SWITCH("stream_check", check, "Check every read, and read all written blocks back"),
	TEXT("stream_check_memory", check_memory, "The most that this takes (half of the host's)"),
	TEXT("stream_part", part, "K/N: only the Kth of N equal parts of the job's blocks"),
	TEXT("stream_report", report, "Path of the per-stream report, JSON or .csv"),
	TEXT("stream_iops", iops, "Offered load, over all of the section's jobs"),
	TEXT("stream_arrival", arrival, "How I/Os fall due: poisson, even or bursts"),
	TEXT("stream_interval", interval, "Figures for each interval of this length"),
	TEXT("stream_log", log, "Path of a JSON line for each interval, written as it ends"),
	SWITCH("stream_report_intervals", report_intervals, "0 leaves the intervals to the log",
	       .def = "1"),
	TEXT("stream_messages", messages, "Path of a JSON line for each error, warning and note"),
	TEXT("stream_timeline", workload_text, "A CSV file with a step on each row",
	     .cb = on_timeline),
	TEXT("stream_timeline_data", workload_text, "That file in base64; repeat for a long one",
	     .cb = on_timeline_data),
	TEXT("stream_replay", workload_text, "A trace, as streammix import --replay wrote it",
	     .cb = on_replay),
	TEXT("stream_replay_data", workload_text, "That file in base64; repeat for a long one",
	     .cb = on_replay_data),
	TEXT("stream_replay_part", replay_part,
	     "K/N: every Nth I/O from the Kth, for one of N hosts"),
	TEXT("stream_warm_up", warm_up, "Of a replay or a fitted mix: off, play, or done"),
	TEXT("stream_speed", speed, "A factor on the replay's pace (1); 0 for as fast as it goes"),
	TEXT("timeline_step", timeline_step, "One duration for every step"),
	NUMBER("timeline_qd", timeline_qd, "One qd for every step that is not idle",
	       .maxval = TIMELINE_MAX_QD),
	TEXT("timeline_qd_scale", qd_scale, "A factor on every step's qd"),
	TEXT("timeline_iops_scale", iops_scale, "A factor on every step's iops"),
	SWITCH("timeline_pace", pace, "0 ignores the steps' iops", .def = "1"),

	TEXT("nvmf_target", target,
	     "nvme+tcp://HOST[:PORT]/SUBNQN[/NSID], nvme+rdma://... or null://SIZE",
	     .cb = on_target),
	TEXT("nvmf_target_more", last_more, "More URIs than a line holds; may be repeated",
	     .cb = on_more_targets),
	TEXT("nvmf_list", list, "List the namespaces in place of any job: taken, all or contents"),
	TEXT("nvmf_listed", last_listed, "The only ids that a star may take; may be repeated",
	     .cb = on_listed),
	TEXT("nvmf_io_timeout", io_timeout, "How long an I/O may take (30s)"),
	TEXT("nvmf_connect_timeout", connect_timeout, "How long connecting may take (10s)"),
	TEXT("nvmf_keep_alive", keep_alive, "The keep-alive timeout (5s); 0 for none"),
	TEXT("nvmf_reconnect", reconnect, "How long an outage may last (0)"),
	TEXT("nvmf_multipath", multipath, "off, failover, round-robin or queue-depth"),
	TEXT("nvmf_fence", fence, "When later writes wait for lost ones: always, silence or off"),
	SWITCH("nvmf_allow_new_namespace", allows_new_namespace,
	       "Write to a namespace that comes back with other identifiers"),
	TEXT("nvmf_hostnqn", hostnqn, "The host's NQN", .alias = "hostnqn"),
	NUMBER("nvmf_queue_pairs", queue_pairs, "Queue pairs for each job and namespace (1)",
	       .minval = 1, .maxval = 1024),
	NUMBER("nvmf_queue_size", queue_size, "Commands in a queue pair (as iodepth needs)",
	       .maxval = UINT16_MAX),
	SWITCH("nvmf_header_digest", header_digest, "TCP header digests"),
	SWITCH("nvmf_data_digest", data_digest, "TCP data digests"),
	SWITCH("nvmf_copy_reads", copy_reads, "TCP: 0 drops the data of large reads unseen",
	       .def = "1"),
	TEXT("nvmf_tls_key", tls_key, "A file with the TLS pre-shared key"),
	TEXT("nvmf_dhchap_key", dhchap_key, "A file with the host's DH-HMAC-CHAP key"),
	TEXT("nvmf_dhchap_ctrlr_key", dhchap_ctrlr_key,
	     "A file with the controller's DH-HMAC-CHAP key"),
	NUMBER("nvmf_rdma_tos", rdma_tos, "RDMA's type of service", .maxval = UINT8_MAX),
	TEXT("nvmf_congestion", congestion, "TCP's congestion control (the system's)"),
	TEXT("nvmf_splice", splice, "TCP sends by reference: auto (on loopback), on or off"),
	TEXT("nvmf_sock_impl", sock_impl, "SPDK's socket implementation (posix)"),
	TEXT("nvmf_zero_copy", zero_copy, "Zero-copy sends: 0 or 1"),
	TEXT("nvmf_memory", memory, "SPDK's memory (as the jobs need)"),
	TEXT("nvmf_hugepages", hugepages, "auto, on or off"),

	TEXT("spdk_json_conf", config, "The spdk_bdev plugin's configuration",
	     .alias = "spdk_conf"),
	TEXT("digest_enable", stock.digests, "TCP digests: NONE, HEADER, DATA or BOTH"),
	NUMBER("mem_size_mb", stock.memory_mb, "nvmf_memory in MiB", .alias = "spdk_mem"),
	SWITCH("spdk_single_seg", stock.single_segment, "One file for all hugepages"),
	NUMBER("shm_id", stock.shm_id, "PCIe: share drives with SPDK's processes of this id",
	       .def = "-1"),
	TEXT("log_flags", stock.log_flags, "Print SPDK's log, with these flags"),
	TEXT("env_context", stock.env_context, "More arguments for DPDK"),
	NUMBER("print_qid_mappings", stock.print_queue_ids, "Print each job's queue numbers"),
	NUMBER("enable_sgl", stock.use_sgl, "From SPDK's plugins; has no effect on a fabric"),
	NUMBER("sge_size", stock.ignored_number, NO_EFFECT),
	NUMBER("disable_pcie_sgl_merge", stock.ignored_number, NO_EFFECT),
	NUMBER("arbitration_burst", stock.ignored_number, NO_EFFECT),
	NUMBER("low_weight", stock.ignored_number, NO_EFFECT),
	NUMBER("medium_weight", stock.ignored_number, NO_EFFECT),
	NUMBER("high_weight", stock.ignored_number, NO_EFFECT),
	NUMBER("wrr_priority", stock.ignored_number, NO_EFFECT),
	NUMBER("md_per_io_size", stock.ignored_number, NO_EFFECT),
	NUMBER("pi_act", stock.pi_action,
	       "1: the controller makes protection information; 0: the host", .def = "-1"),
	TEXT("pi_chk", stock.pi_checks, "What of it is checked: GUARD|REFTAG|APPTAG"),
	NUMBER("apptag", stock.apptag, "Its application tag", .def = "0x1234",
	       .maxval = UINT16_MAX),
	NUMBER("apptag_mask", stock.apptag_mask, "The bits of that tag that are checked",
	       .def = "0xffff", .maxval = UINT16_MAX),
	NUMBER("enable_wrr", stock.wrr, REFUSED),
	SWITCH("enable_interrupts", stock.interrupts, REFUSED),
	NUMBER("bit_bucket_data_len", stock.bit_bucket, REFUSED),
	NUMBER("enable_vmd", stock.vmd, REFUSED),
	NUMBER("initial_zone_reset", stock.zone_reset, REFUSED),
	NUMBER("zone_append", stock.zone_append, REFUSED),
	NUMBER("spdk_tracing", stock.tracing, REFUSED),
	TEXT("spdk_rpc_listen_addr", stock.rpc_address, "From SPDK's plugins; refused"),
	{.name = NULL},
};
