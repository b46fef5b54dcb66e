/* Carries out a plan, all or nothing, and answers its request. One change runs at a time. */
#pragma once

#include "section.h"

struct tune_controls {
	bool dry_run, disconnect;
	uint64_t timeout_ms;
};

/* Takes over the plan, which holds only asked values, and the request. */
void tune_change_start(struct tune_plan *plan, struct tune_controls controls,
		       struct spdk_jsonrpc_request *request);

/* The target is stopping: give up the change under way, and refuse any other. */
void tune_change_stop(void);

bool tune_change_ever_succeeded(void);
