/* Requests are timed from the first call until the last caller's time has run out. */
#include "latency.h"

#include <spdk/env.h>
#include <spdk/string.h>
#include <spdk/thread.h>

#include "error.h"
#include "probe.h"

#define CHECK_PERIOD_US 100000

static struct {
	struct spdk_poller *poller; /* NULL while nothing is timed */
	uint64_t began_ticks, end_ticks;
	bool is_stopping;
} g_timing;

struct reading {
	struct spdk_jsonrpc_request *request;
	uint64_t began_ticks;
	bool lacks_memory;
	struct tune_histograms sum;
};

static void stop_timing(void)
{
	tune_probe_switch(false);
	spdk_poller_unregister(&g_timing.poller);
}

void tune_latency_stop(void)
{
	g_timing.is_stopping = true;
	stop_timing();
}

static void free_thread(void *unused)
{
	(void)unused;
	tune_probe_free_thread();
}

static void freed(void *unused)
{
	(void)unused;
}

static int check(void *unused)
{
	(void)unused;
	if (spdk_get_ticks() < g_timing.end_ticks) {
		tune_probe_limited_bdevs();
	} else {
		stop_timing();
		spdk_for_each_thread(free_thread, NULL, freed);
	}
	return SPDK_POLLER_IDLE;
}

static uint64_t to_us(double ticks)
{
	return (uint64_t)(2 * ticks * SPDK_SEC_TO_USEC / spdk_get_ticks_hz() + 1) / 2;
}

static void write_kind(int kind, const struct tune_bucket *buckets, struct spdk_json_write_ctx *w)
{
	static const char *const directions[] = {
		[TUNE_READ] = "read", [TUNE_WRITE] = "write", [TUNE_OTHER] = "other"};
	int direction = kind / TUNE_SIZES;

	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "direction", directions[direction]);
	spdk_json_write_named_uint32(
		w, "size", direction == TUNE_OTHER ? 0 : TUNE_SMALLEST_SIZE << kind % TUNE_SIZES);
	spdk_json_write_named_array_begin(w, "buckets");
	for (int index = 0; index < TUNE_BUCKETS; index++) {
		if (!buckets[index].ios)
			continue;
		spdk_json_write_array_begin(w);
		spdk_json_write_int32(w, index);
		spdk_json_write_uint64(w, buckets[index].ios);
		spdk_json_write_uint64(w, to_us(buckets[index].bdev_ticks));
		for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
			spdk_json_write_uint64(w, to_us(buckets[index].ticks[stage]));
		spdk_json_write_array_end(w);
	}
	spdk_json_write_array_end(w);
	spdk_json_write_object_end(w);
}

static void send_result(const struct reading *reading)
{
	static const char *const stages[] = {
		[TUNE_STAGE_CPU] = "target_cpu",  [TUNE_STAGE_BUFFERS] = "target_buffers",
		[TUNE_STAGE_NETWORK] = "network", [TUNE_STAGE_QOS] = "qos",
		[TUNE_STAGE_BACKEND] = "backend",
	};
	struct spdk_json_write_ctx *w = spdk_jsonrpc_begin_result(reading->request);

	spdk_json_write_object_begin(w);
	spdk_json_write_named_uint64(w, "since_us", to_us(reading->began_ticks));
	spdk_json_write_named_uint64(w, "elapsed_us",
				     to_us(spdk_get_ticks() - reading->began_ticks));
	spdk_json_write_named_bool(w, "polls", !spdk_interrupt_mode_is_enabled());
	spdk_json_write_named_uint64(w, "missed", reading->sum.missed);
	spdk_json_write_named_array_begin(w, "stages");
	for (int stage = 0; stage < TUNE_STAGE_COUNT; stage++)
		spdk_json_write_string(w, stages[stage]);
	spdk_json_write_array_end(w);
	spdk_json_write_named_array_begin(w, "requests");
	for (int kind = 0; kind < TUNE_KINDS; kind++) {
		if (reading->sum.is_used[kind])
			write_kind(kind, reading->sum.buckets[kind], w);
	}
	spdk_json_write_array_end(w);
	spdk_json_write_object_end(w);
	spdk_jsonrpc_end_result(reading->request, w);
}

static void read_thread(void *arg)
{
	struct reading *reading = arg;

	reading->lacks_memory |= !tune_probe_read_thread(&reading->sum);
}

static void finish(void *arg)
{
	struct reading *reading = arg;

	if (reading->lacks_memory)
		spdk_jsonrpc_send_error_response(reading->request, TUNE_FAILED,
						 spdk_strerror(ENOMEM));
	else
		send_result(reading);
	free(reading);
}

static bool keep_timing(uint64_t keep_ms)
{
	uint64_t now = spdk_get_ticks();

	if (!g_timing.poller) {
		g_timing.poller =
			spdk_poller_register_named(check, NULL, CHECK_PERIOD_US, "tune_latency");
		if (!g_timing.poller)
			return false;
		g_timing.began_ticks = now;
		tune_probe_switch(true);
	}
	g_timing.end_ticks =
		spdk_max(g_timing.end_ticks, now + keep_ms * spdk_get_ticks_hz() / 1000);
	tune_probe_limited_bdevs();
	return true;
}

void tune_latency_answer(struct spdk_jsonrpc_request *request, uint64_t keep_ms)
{
	struct reading *reading = calloc(1, sizeof(*reading));

	if (!reading || g_timing.is_stopping || !keep_timing(keep_ms)) {
		spdk_jsonrpc_send_error_response(request, TUNE_FAILED,
						 g_timing.is_stopping ? "the target is stopping"
								      : spdk_strerror(ENOMEM));
		free(reading);
		return;
	}
	reading->request = request;
	reading->began_ticks = g_timing.began_ticks;
	spdk_for_each_thread(read_thread, reading, finish);
}
