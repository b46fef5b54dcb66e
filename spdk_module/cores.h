/* Sets of cores as users write them. */
#pragma once

#include <spdk/cpuset.h>
#include <spdk/json.h>

#include "error.h"

struct tune_cores_text {
	char text[SPDK_CPUSET_SIZE * 5];
};

/* The target's own cores. */
void tune_cores_all(struct spdk_cpuset *cores);

/* As a list: "0-3,8". */
const char *tune_cores_format(const struct spdk_cpuset *cores, struct tune_cores_text *buffer);

/*
 * "0-3,8", "[0-3]", "0xf", "all", a number or an array of numbers: at least one core, and all
 * of them the target's. On failure adds the reason to the error's message and returns its code.
 */
int tune_cores_decode(const struct spdk_json_val *json, struct spdk_cpuset *cores,
		      struct tune_error *error);
