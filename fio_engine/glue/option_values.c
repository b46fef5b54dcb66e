/* What the options' texts mean. */
#include "glue/options.h"

#include "base/number.h"
#include "base/text.h"

#define MIB (UINT64_C(1) << 20)

static struct print_option *given_at(struct flist_head *entry)
{
	return flist_entry(entry, struct print_option, list);
}

const char *option_as_given(struct thread_data *td, const char *option)
{
	struct flist_head *lists[] = {&get_global_options()->opt_list, &td->opt_list}, *entry;
	const char *value = NULL;

	for (size_t i = 0; i < FIO_ARRAY_SIZE(lists); i++)
		flist_for_each(entry, lists[i])
			if (strcmp(given_at(entry)->name, option) == 0)
				value = given_at(entry)->value;
	return value;
}

void options_hide_keys(struct thread_data *td)
{
	struct flist_head *lists[] = {&get_global_options()->opt_list, &td->opt_list}, *entry;

	for (size_t i = 0; i < FIO_ARRAY_SIZE(lists); i++)
		flist_for_each(entry, lists[i]) {
			char *value = given_at(entry)->value;

			if (value && holds_key(value))
				memset(value, '*', strlen(value));
		}
}

int option_duration(uint64_t *ns, const char *option, const char *text, bool may_be_zero,
		    struct cause *cause)
{
	double parsed;

	if (!text)
		return 0;
	if (!duration_parse(text, &parsed) ||
	    (parsed < MICROSECOND && !(may_be_zero && parsed == 0)))
		return cause_set(cause, -EINVAL, "%s=%s: write a time%s, such as 500ms, 2s or 5m",
				 option, excerpt(text).text, may_be_zero ? "" : " above 0");
	*ns = (uint64_t)(parsed + 0.5);
	return 0;
}

int option_number(double *number, const char *option, const char *text, struct cause *cause)
{
	if (text && !number_parse(text, number))
		return cause_set(cause, -EINVAL, "%s=%s: write a number, such as 0.5 or 2", option,
				 excerpt(text).text);
	return 0;
}

int option_choice(int *index, const char *option, const char *text, const char *const *words,
		  struct cause *cause)
{
	if (!text)
		return 0;
	for (int i = 0; words[i]; i++)
		if (text_is(text, words[i])) {
			*index = i;
			return 0;
		}
	cause_write(cause, "%s=%s: write %s", option, excerpt(text).text, words[0]);
	for (int i = 1; words[i]; i++)
		cause_append(cause, "%s%s", words[i + 1] ? ", " : " or ", words[i]);
	return -EINVAL;
}

static int set_times(const struct engine_options *options, struct link_options *link,
		     struct cause *cause)
{
	uint64_t keep_alive_ns = link->keep_alive_ms * MILLISECOND;

	if (option_duration(&link->connect_timeout_ns, "nvmf_connect_timeout",
			    options->connect_timeout, false, cause) ||
	    option_duration(&link->reconnect_ns, "nvmf_reconnect", options->reconnect, true,
			    cause) ||
	    option_duration(&keep_alive_ns, "nvmf_keep_alive", options->keep_alive, true, cause))
		return -EINVAL;
	/* Keep-alives go out at half the timeout, from a thread that wakes ten times a second. */
	if (options->keep_alive && keep_alive_ns &&
	    (keep_alive_ns < SECOND || keep_alive_ns / MILLISECOND > UINT32_MAX))
		return cause_set(cause, -EINVAL, "nvmf_keep_alive must be 0, or from 1s to 49d");
	link->keep_alive_ms = keep_alive_ns / MILLISECOND;
	return 0;
}

static int set_paths(const struct engine_options *options, struct link_options *link,
		     struct cause *cause)
{
	static const char *const policy_words[] = {[MULTIPATH_OFF] = "off",
						   [MULTIPATH_FAILOVER] = "failover",
						   [MULTIPATH_ROUND_ROBIN] = "round-robin",
						   [MULTIPATH_QUEUE_DEPTH] = "queue-depth",
						   NULL};
	static const char *const fence_words[] = {
		[FENCE_ALWAYS] = "always", [FENCE_SILENCE] = "silence", [FENCE_OFF] = "off", NULL};
	int policy = (int)link->multipath, fence = FENCE_ALWAYS;

	if (option_choice(&policy, "nvmf_multipath", options->multipath, policy_words, cause) ||
	    option_choice(&fence, "nvmf_fence", options->fence, fence_words, cause))
		return -EINVAL;
	link->multipath = policy;
	link->fence = fence;
	link->allows_new_namespace = options->allows_new_namespace;
	return 0;
}

static int set_sending(const struct engine_options *options, struct link_options *link,
		       struct cause *cause)
{
	static const char *const words[] = {
		[SPLICE_AUTO] = "auto", [SPLICE_ON] = "on", [SPLICE_OFF] = "off", NULL};
	int splicing = SPLICE_AUTO;

	if (option_choice(&splicing, "nvmf_splice", options->splice, words, cause))
		return -EINVAL;
	link->splicing = splicing;
	link->congestion = options->congestion;
	return 0;
}

static int set_protection(const struct stock_options *stock, struct protection_options *protection,
			  struct cause *cause)
{
	static const char *const words[] = {"guard", "reftag", "apptag", "none", NULL};
	bool *const checks[] = {&protection->checks_guard, &protection->checks_reftag,
				&protection->checks_apptag, &(bool){false}};
	char copy[128], *rest = copy, *word;

	if (stock->pi_action > 1)
		return cause_set(cause, -EINVAL, "pi_act=%d: write 0 or 1", stock->pi_action);
	if (stock->pi_action >= 0)
		protection->action =
			stock->pi_action ? PROTECTION_BY_CONTROLLER : PROTECTION_BY_HOST;
	protection->apptag = stock->apptag;
	protection->apptag_mask = stock->apptag_mask;
	snprintf(copy, sizeof(copy), "%s", stock->pi_checks ?: "");
	while ((word = strtok_r(rest, "|,+: \"", &rest))) {
		int index;

		if (option_choice(&index, "pi_chk", word, words, cause))
			return -EINVAL;
		*checks[index] = true;
	}
	return 0;
}

int options_to_address(const struct engine_options *options, struct address *address,
		       struct cause *cause)
{
	static const char *const digest_words[] = {"none", "header", "data", "both", NULL};
	struct link_options *link = &address->link;
	int digests = 0;

	if (option_choice(&digests, "digest_enable", options->stock.digests, digest_words, cause) ||
	    (options->hostnqn && address_set(address, "hostnqn", options->hostnqn, cause)))
		return -EINVAL;
	link->header_digest |= options->header_digest || (digests & 1);
	link->data_digest |= options->data_digest || (digests & 2);
	link->tls_key = options->tls_key ?: link->tls_key;
	link->dhchap_key = options->dhchap_key ?: link->dhchap_key;
	link->dhchap_ctrlr_key = options->dhchap_ctrlr_key ?: link->dhchap_ctrlr_key;
	link->rdma_tos = options->rdma_tos ?: link->rdma_tos;
	link->queue_pairs = options->queue_pairs ?: link->queue_pairs;
	link->queue_size = options->queue_size;
	if (set_sending(options, link, cause) ||
	    set_protection(&options->stock, &address->protection, cause))
		return -EINVAL;
	return set_times(options, link, cause) ?: set_paths(options, link, cause);
}

static int conflict(const char *option, struct cause *cause)
{
	return cause_set(cause, -EINVAL,
			 "%s holds for all jobs, and they disagree; set it once, in [global]",
			 option);
}

static int agree_on_text(const char **agreed, const char *option, const char *text,
			 struct cause *cause)
{
	if (text && *agreed && strcmp(text, *agreed) != 0)
		return conflict(option, cause);
	*agreed = *agreed ?: text;
	return 0;
}

static int agree_on_choice(int *agreed, const char *option, const char *text,
			   const char *const *words, struct cause *cause)
{
	int choice = *agreed;

	if (option_choice(&choice, option, text, words, cause))
		return -EINVAL;
	if (*agreed >= 0 && choice != *agreed)
		return conflict(option, cause);
	*agreed = choice;
	return 0;
}

static int add_memory(const struct engine_options *options, struct nvme_env *env,
		      struct cause *cause)
{
	uint64_t bytes = options->stock.memory_mb * MIB;
	bool whole;

	if (options->memory && (!size_parse(options->memory, 1024, &bytes, &whole) ||
				bytes < 16 * MIB || bytes / MIB > INT32_MAX))
		return cause_set(cause, -EINVAL,
				 "nvmf_memory=%s: write a size from 16m, such as 1g",
				 excerpt(options->memory).text);
	env->memory_bytes = max(env->memory_bytes, bytes);
	return 0;
}

int options_to_env(const struct engine_options *options, struct nvme_env *env, struct cause *cause)
{
	static const char *const switch_words[] = {"0", "1", NULL};
	static const char *const hugepage_words[] = {
		[HUGEPAGES_AUTO] = "auto", [HUGEPAGES_ON] = "on", [HUGEPAGES_OFF] = "off", NULL};
	const struct stock_options *stock = &options->stock;

	env->single_segment |= stock->single_segment;
	env->shm_id = max(env->shm_id, stock->shm_id);
	if (agree_on_text(&env->sock_impl, "nvmf_sock_impl", options->sock_impl, cause) ||
	    agree_on_text(&env->config_path, "spdk_json_conf", options->config, cause) ||
	    agree_on_text(&env->log_flags, "log_flags", stock->log_flags, cause) ||
	    agree_on_text(&env->dpdk_arguments, "env_context", stock->env_context, cause) ||
	    agree_on_choice(&env->zero_copy, "nvmf_zero_copy", options->zero_copy, switch_words,
			    cause) ||
	    agree_on_choice(&env->hugepages, "nvmf_hugepages", options->hugepages, hugepage_words,
			    cause))
		return -EINVAL;
	return add_memory(options, env, cause);
}

int options_check_stock(const struct engine_options *options, const struct address *address,
			struct cause *cause)
{
	const struct stock_options *stock = &options->stock;
	const struct {
		bool is_set;
		const char *option, *reason;
	} refusals[] = {
		{stock->wrr, "enable_wrr", "queue priorities are not supported"},
		{stock->interrupts, "enable_interrupts", "the engine always polls"},
		{stock->bit_bucket, "bit_bucket_data_len", "bit buckets are not supported"},
		{stock->use_sgl && address->kind != ADDRESS_TCP, "enable_sgl",
		 "buffers are never split into segments, which only on TCP makes no difference"},
		{stock->vmd, "enable_vmd", "drives behind a VMD are not supported"},
		{stock->zone_reset, "initial_zone_reset", "zones are not supported"},
		{stock->zone_append, "zone_append", "zones are not supported"},
		{stock->tracing, "spdk_tracing", "SPDK's tracing is not built in"},
		{stock->rpc_address, "spdk_rpc_listen_addr", "the engine has no RPC server"},
	};

	for (size_t i = 0; i < FIO_ARRAY_SIZE(refusals); i++)
		if (refusals[i].is_set)
			return cause_set(cause, -ENOTSUP, "%s: %s; leave the option out",
					 refusals[i].option, refusals[i].reason);
	return 0;
}
