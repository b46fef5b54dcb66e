/* The engine's options as fio stores them, and what their texts mean. docs/options.md lists them.
 */
#ifndef GLUE_OPTIONS_H
#define GLUE_OPTIONS_H

#include "backend/nvme/env.h"
#include "glue/fio_compat.h"
#include "job/section.h"

/* One of an option's repeated values. Jobs share these, and nobody frees them. */
struct piece {
	const struct piece *previous;
	char text[];
};

/* The stock plugins' own, where we have no option that means the same. */
struct stock_options {
	char *digests, *log_flags, *env_context, *rpc_address, *pi_checks;
	unsigned memory_mb, single_segment, print_queue_ids, use_sgl, ignored_number;
	int shm_id, pi_action;
	unsigned apptag, apptag_mask;
	unsigned wrr, interrupts, bit_bucket, vmd, zone_reset, zone_append, tracing;
};

/* The text of `last` and the pieces before it, to be freed. NULL without memory. */
char *pieces_join(const struct piece *last);

struct engine_options {
	struct thread_data *td; /* fio's; set only while it parses options */

	/* A job's workload replaces one that it inherits. NULL: it is a plain job. */
	const struct workload *workload, *rival; /* the rival is another of the same section */
	unsigned workload_section;
	char *workload_text;
	const struct piece *pieces;

	char *round, *iops, *arrival, *shift;
	char *compress, *dedupe, *dedupe_unit, *check_memory, *part;
	unsigned check;
	char *report, *interval, *log, *messages;
	unsigned report_intervals;
	char *speed, *replay_part, *warm_up;
	char *timeline_step, *qd_scale, *iops_scale;
	unsigned timeline_qd, pace;

	char *target, *last_more, *last_listed, *config, *list, *spread;
	const struct piece *more_targets, *listed;
	char *io_timeout, *connect_timeout, *keep_alive, *reconnect;
	char *multipath, *fence;
	unsigned allows_new_namespace;
	char *hostnqn, *tls_key, *dhchap_key, *dhchap_ctrlr_key;
	unsigned queue_pairs, queue_size, header_digest, data_digest, copy_reads, rdma_tos;
	char *congestion, *splice, *sock_impl, *zero_copy, *memory, *hugepages;

	struct stock_options stock;
};

extern struct fio_option engine_option_table[];

/* Reads the workload that the options name. */
int options_parse_workload(const struct engine_options *options, unsigned kb_base,
			   struct section *section, struct cause *cause);

/* The text of one of fio's options, or NULL. */
const char *option_as_given(struct thread_data *td, const char *option);

/* fio repeats a job's options in its output: blank a key that stands where its path belongs. */
void options_hide_keys(struct thread_data *td);

/* These leave the value alone if `text` is NULL. `words` ends with NULL. */
int option_duration(uint64_t *ns, const char *option, const char *text, bool may_be_zero,
		    struct cause *cause);
int option_number(double *number, const char *option, const char *text, struct cause *cause);
int option_choice(int *index, const char *option, const char *text, const char *const *words,
		  struct cause *cause);

/* Put the connection options that were given into an address. */
int options_to_address(const struct engine_options *options, struct address *address,
		       struct cause *cause);

/* Add a job's share of the options that hold for the whole process. */
int options_to_env(const struct engine_options *options, struct nvme_env *env, struct cause *cause);

/* Refuse the stock plugins' options that we cannot honour. */
int options_check_stock(const struct engine_options *options, const struct address *address,
			struct cause *cause);

#endif
