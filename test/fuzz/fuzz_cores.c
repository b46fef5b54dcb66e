/* The target module's sets of cores: each input as a JSON string, and as JSON. */
#include "fuzz.h"

#include <spdk/env.h>

#include "../../spdk_module/cores.h"

#define TARGET_CORES 48

/* These two are all that the parser asks of a running target. */
uint32_t spdk_env_get_first_core(void)
{
	return 0;
}

uint32_t spdk_env_get_next_core(uint32_t core)
{
	return core + 1 < TARGET_CORES ? core + 1 : UINT32_MAX;
}

static int decode_string(const void *text, size_t length, struct spdk_cpuset *cores)
{
	struct spdk_json_val json = {(void *)text, length, SPDK_JSON_VAL_STRING};
	struct tune_error error = {.code = TUNE_BAD_INPUT};

	return tune_cores_decode(&json, cores, &error);
}

static void check_reads_back(const struct spdk_cpuset *cores)
{
	struct tune_cores_text buffer;
	const char *text = tune_cores_format(cores, &buffer);
	struct spdk_cpuset again;

	assert(spdk_cpuset_count(cores) <= TARGET_CORES);
	assert(!decode_string(text, strlen(text), &again) && spdk_cpuset_equal(cores, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tune_error error = {.code = TUNE_BAD_INPUT};
	struct spdk_json_val values[64];
	struct spdk_cpuset cores;
	ssize_t count = spdk_json_parse((void *)data, size, values, 64, NULL, 0);

	if (!decode_string(data, size, &cores))
		check_reads_back(&cores);
	if (count > 0 && count <= 64 && !tune_cores_decode(values, &cores, &error))
		check_reads_back(&cores);
	return 0;
}
