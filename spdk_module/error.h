/* A refusal: a JSON-RPC error code, and a message written where the cause is known. */
#pragma once

#include <spdk/stdinc.h>
#include <spdk/jsonrpc.h>

enum {
	TUNE_BAD_INPUT = SPDK_JSONRPC_ERROR_INVALID_PARAMS,
	TUNE_FAILED = SPDK_JSONRPC_ERROR_INTERNAL_ERROR,
	TUNE_NEEDS_RESTART = SPDK_JSONRPC_ERROR_INVALID_STATE,
	TUNE_LACKS_MEMORY = -ENOMEM, /* the values are good, but not for this target */
	TUNE_HOSTS_CONNECTED = -EBUSY,
	TUNE_UNDER_WAY = -EINPROGRESS,
	TUNE_TIMED_OUT = -ETIMEDOUT,
};

struct tune_error {
	int code;
	char message[2048];
};

/* Start the message afresh. Returns code. */
int tune_fail(struct tune_error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Add to the message; one that overflows ends in "...". Returns the error's code. */
int tune_error_add(struct tune_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void tune_error_send(const struct tune_error *error, struct spdk_jsonrpc_request *request);
