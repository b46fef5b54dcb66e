/* Small additions to SPDK's JSON library. */
#pragma once

#include <spdk/stdinc.h>
#include <spdk/json.h>

/* The members of a parsed object; a key's value is key + 1. */
#define TUNE_JSON_FOREACH_KEY(key, object)                                                         \
	for ((key) = (object) + 1; (key)->type == SPDK_JSON_VAL_NAME;                              \
	     (key) += 1 + spdk_json_val_len((key) + 1))

/* NULL if there is no such member. */
const struct spdk_json_val *tune_json_member(const struct spdk_json_val *object, const char *name);

struct tune_json {
	char *text;
	size_t length;
	struct spdk_json_val *object;
};

/*
 * The parsed object whose members `write` writes, for the SPDK calls that take or give options
 * only as JSON. Returns 0 or -ENOMEM; free it either way.
 */
int tune_json_build(struct tune_json *json,
		    void (*write)(struct spdk_json_write_ctx *, const void *), const void *arg);
void tune_json_free(struct tune_json *json);
