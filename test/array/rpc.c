/* The model array's RPCs. test/harness/model_array.py is their client. */
#include <spdk/rpc.h>
#include <spdk/string.h>
#include <spdk/util.h>

#include "bdev.h"

struct params {
	struct array_settings settings;
	char *kind;
	uint64_t after;
};

#define PARAM(name, field, type)                                                                   \
	{                                                                                          \
		name, offsetof(struct params, field), spdk_json_decode_##type, true                \
	}

static const struct spdk_json_object_decoder decoders[] = {
	{"name", offsetof(struct params, settings.name), spdk_json_decode_string, false},
	PARAM("uuid", settings.uuid, uuid),
	PARAM("bytes", settings.store.bytes, uint64),
	PARAM("block_size", settings.store.block_size, uint64),
	PARAM("volatile_bytes", settings.store.volatile_bytes, uint64),
	PARAM("filled", settings.store.filled, bool),
	PARAM("keeps_data", settings.store.keeps_data, bool),
	PARAM("file", settings.store.file, string),
	PARAM("cache_bytes", settings.cache_bytes, uint64),
	PARAM("line_bytes", settings.line_bytes, uint64),
	PARAM("caches_writes", settings.caches_writes, bool),
	PARAM("channels", settings.speed.channels, uint64),
	PARAM("read_us", settings.speed.read_us, uint64),
	PARAM("write_us", settings.speed.write_us, uint64),
	PARAM("us_per_mib", settings.speed.us_per_mib, uint64),
	PARAM("buffer_bytes", settings.speed.buffer_bytes, uint64),
	PARAM("pause_us", settings.speed.pause_us, uint64),
	PARAM("pause_every_us", settings.speed.pause_every_us, uint64),
	PARAM("kind", kind, string),
	PARAM("after", after, uint64),
};

static bool is_possible(const struct media_speed *speed)
{
	return speed->channels && speed->channels <= MEDIA_MAX_CHANNELS;
}

static int create(struct array *none, const struct params *params)
{
	const struct array_settings *settings = &params->settings;

	(void)none;
	if (!settings->store.block_size || !settings->line_bytes || !is_possible(&settings->speed))
		return -EINVAL;
	return array_create(settings);
}

static int set_speed(struct array *array, const struct params *params)
{
	if (!is_possible(&params->settings.speed))
		return -EINVAL;
	array->media.speed = params->settings.speed;
	return 0;
}

static int plant(struct array *array, const struct params *params)
{
	for (enum fault_kind kind = 0; params->kind && kind < FAULT_KINDS; kind++)
		if (!strcmp(params->kind, fault_names[kind]))
			return faults_plant(&array->faults, kind, params->after) ? 0 : -ENOSPC;
	return -EINVAL;
}

static int cut_power(struct array *array, const struct params *params)
{
	(void)params;
	cache_empty(&array->cache);
	array->counters.dropped_blocks += store_cut_power(&array->store);
	return 0;
}

static int get_stats(struct array *array, const struct params *params)
{
	(void)params;
	media_advance(&array->media, array_now_ns());
	return 0;
}

static void write_faults(struct spdk_json_write_ctx *json, const struct faults *faults)
{
	spdk_json_write_named_array_begin(json, "faults");
	for (const struct fault *fault = faults->all; fault < faults->all + faults->count;
	     fault++) {
		if (!fault->bytes)
			continue;
		spdk_json_write_object_begin(json);
		spdk_json_write_named_string(json, "kind", fault_names[fault->kind]);
		spdk_json_write_named_uint64(json, "write", fault->write);
		spdk_json_write_named_uint64(json, "offset", fault->offset);
		spdk_json_write_named_uint64(json, "bytes", fault->bytes);
		spdk_json_write_named_uint64(json, "landed_at", fault->landed_at);
		spdk_json_write_object_end(json);
	}
	spdk_json_write_array_end(json);
}

static void send_stats(struct spdk_jsonrpc_request *request, const struct array *array)
{
	const struct array_counters *counters = &array->counters;
	struct spdk_json_write_ctx *json = spdk_jsonrpc_begin_result(request);

	spdk_json_write_object_begin(json);
	spdk_json_write_named_uint64(json, "hits", counters->hits);
	spdk_json_write_named_uint64(json, "misses", counters->misses);
	spdk_json_write_named_uint64(json, "unwritten_reads", counters->unwritten_reads);
	spdk_json_write_named_uint64(json, "writes", counters->writes);
	spdk_json_write_named_uint64(json, "fua_writes", counters->fua_writes);
	spdk_json_write_named_uint64(json, "unmaps", counters->unmaps);
	spdk_json_write_named_uint64(json, "flushes", counters->flushes);
	spdk_json_write_named_uint64(json, "dropped_blocks", counters->dropped_blocks);
	spdk_json_write_named_uint64(json, "blocked_writes", array->media.blocked_writes);
	spdk_json_write_named_uint64(json, "buffered_bytes", array->media.buffered_bytes);
	spdk_json_write_named_uint64(json, "busy_us", array->media.busy_ns / 1000);
	write_faults(json, &array->faults);
	spdk_json_write_object_end(json);
	spdk_jsonrpc_end_result(request, json);
}

/* Every call on an array that exists answers with its counters. */
static void call(struct spdk_jsonrpc_request *request, const struct spdk_json_val *values,
		 int (*action)(struct array *, const struct params *))
{
	struct params params = {0};
	bool is_valid = values &&
			!spdk_json_decode_object(values, decoders, SPDK_COUNTOF(decoders), &params);
	struct array *array = is_valid ? array_find(params.settings.name) : NULL;
	int error = is_valid ? -ENODEV : -EINVAL;

	if (array)
		pthread_mutex_lock(&array->lock);
	if (array || (is_valid && action == create))
		error = action(array, &params);
	if (error)
		spdk_jsonrpc_send_error_response(request, error, spdk_strerror(-error));
	else if (array)
		send_stats(request, array);
	else
		spdk_jsonrpc_send_bool_response(request, true);
	if (array)
		pthread_mutex_unlock(&array->lock);
	free(params.settings.name);
	free(params.settings.store.file);
	free(params.kind);
}

#define METHOD(action)                                                                             \
	static void rpc_##action(struct spdk_jsonrpc_request *request,                             \
				 const struct spdk_json_val *values)                               \
	{                                                                                          \
		call(request, values, action);                                                     \
	}                                                                                          \
	SPDK_RPC_REGISTER("bdev_array_" #action, rpc_##action, SPDK_RPC_RUNTIME)

METHOD(create)
METHOD(set_speed)
METHOD(plant)
METHOD(cut_power)
METHOD(get_stats)
