#pragma once

#include <spdk/jsonrpc.h>

/* Time requests for at least `keep_ms` more, and answer nvmf_tune_get_latency. */
void tune_latency_answer(struct spdk_jsonrpc_request *request, uint64_t keep_ms);

/* The target is stopping. */
void tune_latency_stop(void);
