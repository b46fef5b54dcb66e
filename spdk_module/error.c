#include "error.h"

static bool continues_a_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void add(struct tune_error *error, const char *format, va_list args)
{
	static const char dots[] = "...";
	size_t used = strlen(error->message), room = sizeof(error->message) - used;
	char *cut = error->message + sizeof(error->message) - sizeof(dots);

	if ((size_t)vsnprintf(error->message + used, room, format, args) < room)
		return;
	/* SPDK's JSON writer gives up on a broken UTF-8 sequence, and a key may hold any text. */
	while (continues_a_character(*cut))
		cut--;
	memcpy(cut, dots, sizeof(dots));
}

int tune_fail(struct tune_error *error, int code, const char *format, ...)
{
	va_list args;

	error->code = code;
	error->message[0] = '\0';
	va_start(args, format);
	add(error, format, args);
	va_end(args);
	return code;
}

int tune_error_add(struct tune_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add(error, format, args);
	va_end(args);
	return error->code;
}

void tune_error_send(const struct tune_error *error, struct spdk_jsonrpc_request *request)
{
	spdk_jsonrpc_send_error_response(request, error->code, error->message);
}
