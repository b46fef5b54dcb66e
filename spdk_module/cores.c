#include "cores.h"

#include <spdk/env.h>
#include <spdk/string.h>

void tune_cores_all(struct spdk_cpuset *cores)
{
	uint32_t core;

	spdk_cpuset_zero(cores);
	SPDK_ENV_FOREACH_CORE(core)
		spdk_cpuset_set_cpu(cores, core, true);
}

static bool has(const struct spdk_cpuset *cores, uint32_t core)
{
	return core < SPDK_CPUSET_SIZE && spdk_cpuset_get_cpu(cores, core);
}

const char *tune_cores_format(const struct spdk_cpuset *cores, struct tune_cores_text *buffer)
{
	char *end = buffer->text;

	*end = '\0';
	for (uint32_t core = 0; core < SPDK_CPUSET_SIZE; core++) {
		if (!has(cores, core))
			continue;
		if (!has(cores, core - 1))
			end += sprintf(end, "%s%u", end == buffer->text ? "" : ",", core);
		else if (!has(cores, core + 1))
			end += sprintf(end, "-%u", core);
	}
	return buffer->text;
}

/* SPDK's parser takes "1-2-3" for 2-3, and wraps numbers past 32 bits. */
static bool is_plain_list(const char *text)
{
	unsigned int digits = 0, dashes = 0;

	for (; *text; text++) {
		digits = isdigit((unsigned char)*text) ? digits + 1 : 0;
		dashes = *text == ',' ? 0 : dashes + (*text == '-');
		if (digits > 4 || dashes > 1 || !strchr("0123456789,- \t", *text))
			return false;
	}
	return true;
}

/* SPDK reads a bare "3" as a mask, which is rarely what was meant. */
static bool parse(char *text, struct spdk_cpuset *cores)
{
	size_t length = strlen(spdk_str_trim(text));
	char *list;
	bool ok;

	if (!strcasecmp(text, "all")) {
		tune_cores_all(cores);
		return true;
	}
	if (!strncasecmp(text, "0x", 2))
		return length <= 2 + SPDK_CPUSET_SIZE / 4 && spdk_cpuset_parse(cores, text) == 0;
	if (text[0] == '[' && text[length - 1] == ']') {
		text[length - 1] = '\0';
		text++;
	}
	if (!text[0])
		return true;
	list = spdk_sprintf_alloc("[%s]", text);
	ok = list && is_plain_list(text) && spdk_cpuset_parse(cores, list) == 0;
	free(list);
	return ok;
}

static bool add_core(const struct spdk_json_val *json, struct spdk_cpuset *cores)
{
	uint32_t core;

	/* SPDK counts an exponent down one by one, and 0e99999999999 would stop the target. */
	if (json->len > sizeof("1024.0") || spdk_json_decode_uint32(json, &core) ||
	    core >= SPDK_CPUSET_SIZE)
		return false;
	spdk_cpuset_set_cpu(cores, core, true);
	return true;
}

static bool decode(const struct spdk_json_val *json, struct spdk_cpuset *cores)
{
	char *text;
	bool ok;

	if (json->type == SPDK_JSON_VAL_NUMBER)
		return add_core(json, cores);
	if (json->type == SPDK_JSON_VAL_ARRAY_BEGIN) {
		while (add_core(++json, cores))
			;
		return json->type == SPDK_JSON_VAL_ARRAY_END;
	}
	text = spdk_json_strdup(json);
	ok = text && parse(text, cores);
	free(text);
	return ok;
}

int tune_cores_decode(const struct spdk_json_val *json, struct spdk_cpuset *cores,
		      struct tune_error *error)
{
	struct spdk_cpuset all, outside;
	struct tune_cores_text text;

	spdk_cpuset_zero(cores);
	if (!decode(json, cores))
		return tune_error_add(error,
				      "expected a list such as 0-3,8, a mask such as 0xf, or all");
	if (spdk_cpuset_count(cores) == 0)
		return tune_error_add(error,
				      "the set is empty; I/O threads need at least one core");

	tune_cores_all(&all);
	spdk_cpuset_copy(&outside, &all);
	spdk_cpuset_negate(&outside);
	spdk_cpuset_and(&outside, cores);
	if (spdk_cpuset_count(&outside) == 0)
		return 0;
	tune_error_add(error, "%s is outside the target's core mask",
		       tune_cores_format(&outside, &text));
	return tune_error_add(error, " (%s); restart it with a wider -m",
			      tune_cores_format(&all, &text));
}
