#include "record/json_value.h"

#include <math.h>

#include "base/text.h"

static int put(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -1;
}

writer *begin_object(FILE *file, uint32_t flags)
{
	writer *json = spdk_json_write_begin(put, file, flags);

	if (json)
		spdk_json_write_object_begin(json);
	return json;
}

int end_writing(writer *json)
{
	return spdk_json_write_end(json) ? -(errno ?: EIO) : 0;
}

int end_line(writer *json, FILE *file)
{
	spdk_json_write_object_end(json);
	return end_writing(json) ?: fputc('\n', file) == EOF ? -errno : 0;
}

void write_text(writer *json, const char *name, const char *text)
{
	spdk_json_write_name(json, name);
	if (!text) {
		spdk_json_write_null(json);
		return;
	}

	/* A job's name or a path may be any bytes, and JSON is UTF-8. */
	char *clean = text_is_printable(text) ? NULL : strdup(text);

	for (char *at = clean; at && *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	spdk_json_write_string(json, clean ?: text);
	free(clean);
}

void write_digits(writer *json, const char *name, int digits, double value)
{
	char text[32] = "null";

	if (isfinite(value))
		snprintf(text, sizeof(text), "%.*g", digits, value);
	spdk_json_write_name(json, name);
	spdk_json_write_val_raw(json, text, strlen(text));
}

void write_number(writer *json, const char *name, double value)
{
	write_digits(json, name, 12, value);
}
