/* The JSON-RPC methods; docs/tuning.md is their reference. */
#include <spdk/rpc.h>
#include <spdk/string.h>

#include "change.h"
#include "json.h"
#include "latency.h"
#include "profile.h"
#include "scheduler.h"
#include "stats.h"
#include "transport.h"

#define ANY_STATE (SPDK_RPC_STARTUP | SPDK_RPC_RUNTIME)
#define DEFAULT_KEEP_MS 60000
#define MAX_KEEP_MS 100000000

enum {
	DRY_RUN,
	DISCONNECT,
	TIMEOUT_MS,
	SUBJECT,
	TGT_NAME
};

#define COMMON_PARAMS                                                                              \
	[DRY_RUN] = {"dry_run", .type = TUNE_BOOL},                                                \
	[DISCONNECT] = {"disconnect", .type = TUNE_BOOL},                                          \
	[TIMEOUT_MS] = {"timeout_ms", TUNE_NUMBER, .min = 1, .max = 600000}

static const struct tune_option scheduler_params[] = {COMMON_PARAMS};

static const struct tune_option transport_params[] = {
	COMMON_PARAMS,
	[SUBJECT] = {"trtype", .type = TUNE_NAME},
	[TGT_NAME] = {"tgt_name", .type = TUNE_NAME},
};

static const struct tune_option apply_params[] = {
	COMMON_PARAMS,
	[SUBJECT] = {"profile", .type = TUNE_JSON},
};

/* A setter's request while it is decoded. `own` holds the parameters that are not settings. */
struct call {
	const struct spdk_json_val *params;
	struct tune_plan *plan;
	struct tune_part own;
	struct tune_error error;
};

static int decode_trtype(struct call *call)
{
	const struct spdk_json_val *json =
		tune_json_member(call->params, transport_params[SUBJECT].name);
	char *name = json ? spdk_json_strdup(json) : NULL;
	int trtype = name ? tune_trtype_named(name) : -1;

	free(name);
	if (trtype < 0)
		return tune_fail(&call->error, TUNE_BAD_INPUT,
				 "trtype: expected TCP or RDMA, once");
	return trtype;
}

static int decode_transport(struct call *call)
{
	const struct tune_value *tgt_name = &call->own.asked[TGT_NAME];
	int trtype = decode_trtype(call);

	if (trtype < 0 ||
	    tune_params_decode(call->params, &call->plan->parts[TUNE_TRANSPORT_TCP + trtype],
			       &call->own, &call->error))
		return call->error.code;
	if (tgt_name->set && tune_tgt() &&
	    strcmp(tgt_name->name, spdk_nvmf_tgt_get_name(tune_tgt())) != 0)
		return tune_fail(&call->error, TUNE_BAD_INPUT,
				 "tgt_name: only the application's own target, %s, can be tuned",
				 spdk_nvmf_tgt_get_name(tune_tgt()));
	return 0;
}

static int decode_scheduler(struct call *call)
{
	struct tune_part *part = &call->plan->parts[TUNE_SCHEDULER];

	if (tune_params_decode(call->params, part, &call->own, &call->error))
		return call->error.code;
	tune_scheduler_ask_default(part);
	return 0;
}

static int decode_apply(struct call *call)
{
	const struct tune_value *profile = &call->own.asked[SUBJECT];

	if (tune_params_decode(call->params, NULL, &call->own, &call->error))
		return call->error.code;
	if (!profile->set)
		return tune_fail(&call->error, TUNE_BAD_INPUT,
				 "profile: this parameter is required");
	return tune_profile_decode(profile->json, call->plan, &call->error);
}

static int decode_controls(struct call *call, struct tune_controls *controls)
{
	const struct tune_value *own = call->own.asked;

	controls->dry_run = own[DRY_RUN].number;
	controls->disconnect = own[DISCONNECT].number;
	controls->timeout_ms = TUNE_DEFAULT_TIMEOUT_MS;
	if (!own[TIMEOUT_MS].set)
		return 0;
	controls->timeout_ms = own[TIMEOUT_MS].number;
	tune_blame(&call->error, call->own.section, TIMEOUT_MS);
	return tune_option_check(&call->own.section->options[TIMEOUT_MS], &own[TIMEOUT_MS],
				 &call->error);
}

static void run_setter(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params,
		       struct tune_section own, int (*decode)(struct call *))
{
	struct call call = {.params = params, .plan = tune_plan_create(), .own.section = &own};
	struct tune_controls controls;

	if (!call.plan) {
		spdk_jsonrpc_send_error_response(request, TUNE_FAILED, spdk_strerror(ENOMEM));
	} else if (decode(&call) || decode_controls(&call, &controls)) {
		tune_error_send(&call.error, request);
		free(call.plan);
	} else {
		tune_change_start(call.plan, controls, request);
	}
}

#define OWN(table) ((struct tune_section){.path = "", TUNE_OPTIONS(table)})

static void rpc_set_transport(struct spdk_jsonrpc_request *request,
			      const struct spdk_json_val *params)
{
	run_setter(request, params, OWN(transport_params), decode_transport);
}
SPDK_RPC_REGISTER("nvmf_tune_set_transport", rpc_set_transport, ANY_STATE)

static void rpc_set_scheduler(struct spdk_jsonrpc_request *request,
			      const struct spdk_json_val *params)
{
	run_setter(request, params, OWN(scheduler_params), decode_scheduler);
}
SPDK_RPC_REGISTER("nvmf_tune_set_scheduler", rpc_set_scheduler, ANY_STATE)

static void rpc_apply(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	run_setter(request, params, OWN(apply_params), decode_apply);
}
SPDK_RPC_REGISTER("nvmf_tune_apply", rpc_apply, ANY_STATE)

static bool refuse_any_params(struct spdk_jsonrpc_request *request,
			      const struct spdk_json_val *params)
{
	struct tune_error error;

	if (!tune_params_decode(params, NULL, NULL, &error))
		return false;
	tune_error_add(&error, "; this method has no parameters");
	tune_error_send(&error, request);
	return true;
}

static void rpc_get(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	struct spdk_json_write_ctx *w;
	struct tune_plan *listed;

	if (refuse_any_params(request, params))
		return;
	listed = tune_profile_read(TUNE_LIST_IN_EFFECT);
	if (!listed) {
		spdk_jsonrpc_send_error_response(request, TUNE_FAILED, spdk_strerror(ENOMEM));
		return;
	}
	w = spdk_jsonrpc_begin_result(request);
	tune_profile_write(listed, w);
	spdk_jsonrpc_end_result(request, w);
	free(listed);
}
SPDK_RPC_REGISTER("nvmf_tune_get", rpc_get, ANY_STATE)

static void rpc_get_stats(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	if (!refuse_any_params(request, params))
		tune_stats_answer(request);
}
SPDK_RPC_REGISTER("nvmf_tune_get_stats", rpc_get_stats, ANY_STATE)

static void rpc_get_latency(struct spdk_jsonrpc_request *request,
			    const struct spdk_json_val *params)
{
	static const struct tune_option keep[] = {
		{"keep_ms", TUNE_NUMBER, .min = 1, .max = MAX_KEEP_MS}};
	const struct tune_section section = OWN(keep);
	struct tune_part own = {.section = &section};
	struct tune_error error;

	if (tune_params_decode(params, NULL, &own, &error)) {
		tune_error_send(&error, request);
		return;
	}
	if (!own.asked[0].set)
		own.asked[0] = tune_number(DEFAULT_KEEP_MS);
	tune_blame(&error, &section, 0);
	if (tune_option_check(keep, own.asked, &error))
		tune_error_send(&error, request);
	else
		tune_latency_answer(request, own.asked[0].number);
}
SPDK_RPC_REGISTER("nvmf_tune_get_latency", rpc_get_latency, SPDK_RPC_RUNTIME)
