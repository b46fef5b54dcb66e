#pragma once

#include <spdk/jsonrpc.h>

/* Visit every thread, then answer nvmf_tune_get_stats. */
void tune_stats_answer(struct spdk_jsonrpc_request *request);
