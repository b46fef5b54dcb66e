#include "option.h"

#include "cores.h"

struct tune_value tune_name(const char *name)
{
	struct tune_value value = {.set = name != NULL};

	snprintf(value.name, sizeof(value.name), "%s", name ? name : "");
	return value;
}

static int bit_named(const struct tune_option *option, const struct spdk_json_val *json)
{
	for (int bit = 0; bit < TUNE_MASK_BITS; bit++) {
		if (option->bit_names[bit] && spdk_json_strequal(json, option->bit_names[bit]))
			return bit;
	}
	return -1;
}

static uint64_t named_bits(const struct tune_option *option)
{
	uint64_t bits = 0;

	for (int bit = 0; bit < TUNE_MASK_BITS; bit++)
		bits |= option->bit_names[bit] ? SPDK_BIT(bit) : 0;
	return bits;
}

static int decode_masked(const struct tune_option *option, const struct spdk_json_val *json,
			 uint64_t *bits, struct tune_error *error)
{
	int bit;

	*bits = 0;
	if (json->type == SPDK_JSON_VAL_ARRAY_BEGIN) {
		for (json++; json->type == SPDK_JSON_VAL_STRING; json++) {
			if (spdk_json_strequal(json, "all"))
				*bits = named_bits(option);
			else if ((bit = bit_named(option, json)) >= 0)
				*bits |= SPDK_BIT(bit);
			else
				break;
		}
		if (json->type == SPDK_JSON_VAL_ARRAY_END)
			return 0;
	}
	tune_error_add(error, "expected a list with any of: all");
	for (bit = 0; bit < TUNE_MASK_BITS; bit++) {
		if (option->bit_names[bit])
			tune_error_add(error, ", %s", option->bit_names[bit]);
	}
	return error->code;
}

static int decode_name(const struct spdk_json_val *json, struct tune_value *value,
		       struct tune_error *error)
{
	if (json->type != SPDK_JSON_VAL_STRING || json->len >= sizeof(value->name) ||
	    memchr(json->start, '\0', json->len))
		return tune_error_add(error, "expected a name");
	snprintf(value->name, sizeof(value->name), "%.*s", (int)json->len, (char *)json->start);
	return 0;
}

/* SPDK's own conversion lets some numbers past 64 bits wrap, and loops over a huge exponent. */
static int decode_number(const struct tune_option *option, const struct spdk_json_val *json,
			 uint64_t *number, struct tune_error *error)
{
	const double exact_up_to = 0x1p53;
	char text[32];
	double real;

	if (json->type == SPDK_JSON_VAL_NUMBER && json->len < sizeof(text)) {
		snprintf(text, sizeof(text), "%.*s", (int)json->len, (char *)json->start);
		real = strtod(text, NULL);
		if (real >= 0 && real < exact_up_to && real == (double)(uint64_t)real) {
			*number = (uint64_t)real;
			return 0;
		}
	}
	return tune_error_add(error, "expected a whole number from %" PRIu64 " to %" PRIu64,
			      option->min, option->max);
}

int tune_option_decode(const struct tune_option *option, const struct spdk_json_val *json,
		       struct tune_value *value, struct tune_error *error)
{
	value->set = true;
	switch (option->type) {
	case TUNE_NUMBER:
		return decode_number(option, json, &value->number, error);
	case TUNE_BOOL:
		value->number = json->type == SPDK_JSON_VAL_TRUE;
		if (value->number || json->type == SPDK_JSON_VAL_FALSE)
			return 0;
		return tune_error_add(error, "expected true or false");
	case TUNE_NAME:
		return decode_name(json, value, error);
	case TUNE_CORES:
		return tune_cores_decode(json, &value->cores, error);
	case TUNE_MASKED:
		return decode_masked(option, json, &value->number, error);
	default:
		value->json = json;
		return 0;
	}
}

int tune_option_check(const struct tune_option *option, const struct tune_value *value,
		      struct tune_error *error)
{
	if (option->type != TUNE_NUMBER)
		return 0;
	if (value->number < option->min || value->number > option->max)
		return tune_error_add(error,
				      "%" PRIu64 " is out of range (%" PRIu64 " to %" PRIu64 ")",
				      value->number, option->min, option->max);
	if (option->multiple_of && value->number % option->multiple_of)
		return tune_error_add(error, "%" PRIu64 " is not a multiple of %" PRIu64,
				      value->number, option->multiple_of);
	return 0;
}

bool tune_option_equal(const struct tune_option *option, const struct tune_value *a,
		       const struct tune_value *b)
{
	if (!a->set || !b->set)
		return a->set == b->set;
	if (option->type == TUNE_NAME)
		return !strcmp(a->name, b->name);
	if (option->type == TUNE_CORES)
		return spdk_cpuset_equal(&a->cores, &b->cores);
	return a->number == b->number;
}

static void write_masked(const struct tune_option *option, uint64_t bits,
			 struct spdk_json_write_ctx *w)
{
	spdk_json_write_array_begin(w);
	for (int bit = 0; bit < TUNE_MASK_BITS; bit++) {
		if (bits & SPDK_BIT(bit))
			spdk_json_write_string(w, option->bit_names[bit]);
	}
	spdk_json_write_array_end(w);
}

void tune_option_write(const struct tune_option *option, const char *key,
		       const struct tune_value *value, struct spdk_json_write_ctx *w)
{
	struct tune_cores_text cores;

	spdk_json_write_name(w, key);
	if (!value->set)
		spdk_json_write_null(w);
	else if (option->type == TUNE_BOOL)
		spdk_json_write_bool(w, value->number);
	else if (option->type == TUNE_NAME)
		spdk_json_write_string(w, value->name);
	else if (option->type == TUNE_CORES)
		spdk_json_write_string(w, tune_cores_format(&value->cores, &cores));
	else if (option->type == TUNE_MASKED)
		write_masked(option, value->number, w);
	else
		spdk_json_write_uint64(w, value->number);
}

SPDK_STATIC_ASSERT(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
		   "fields are copied by their low bytes");

void tune_options_load(const struct tune_option *options, size_t count, const void *fields,
		       struct tune_value *values)
{
	for (size_t i = 0; i < count; i++) {
		const struct tune_option *option = &options[i];
		uint64_t raw = 0;

		if (!option->size)
			continue;
		memcpy(&raw, (const char *)fields + option->offset, option->size);
		if (option->type == TUNE_MASKED)
			values[i] = tune_number(~raw & named_bits(option));
		else
			values[i] = tune_number(raw - option->bias);
	}
}

void tune_options_store(const struct tune_option *options, size_t count, void *fields,
			const struct tune_value *values)
{
	for (size_t i = 0; i < count; i++) {
		const struct tune_option *option = &options[i];
		uint64_t raw;

		if (!option->size || !values[i].set)
			continue;
		raw = option->type == TUNE_MASKED ? ~values[i].number
						  : values[i].number + option->bias;
		memcpy((char *)fields + option->offset, &raw, option->size);
	}
}

/* Levenshtein's, a row at a time, ignoring letter case. */
static size_t edit_distance(const char *text, size_t length, const char *name)
{
	size_t row[64], width = spdk_min(strlen(name), SPDK_COUNTOF(row) - 1);

	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (size_t i = 0; i < length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			size_t replace = diagonal + (strncasecmp(&text[i], &name[j - 1], 1) != 0);
			size_t insert = spdk_min(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = spdk_min(replace, insert);
		}
	}
	return row[width];
}

void tune_nearest_offer(struct tune_nearest *nearest, const char *name)
{
	size_t distance = edit_distance(nearest->unknown, nearest->length, name);

	if (!nearest->name || distance < nearest->distance) {
		nearest->name = name;
		nearest->distance = distance;
	}
}
