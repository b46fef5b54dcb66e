#include "job/message.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <spdk/base64.h>

#include "record/report.h"

#define PIECE 720 /* bytes; a multiple of 3 whose line fits one of fio's messages */

static void put_on_stderr(const char *line, int length)
{
	fprintf(stderr, "%.*s\n", length, line);
}

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static line_writer *put_line = put_on_stderr;
static bool has_copy;
static FILE *copy; /* NULL for "-" */

void message_redirect(line_writer *writer)
{
	put_line = writer;
}

int message_copy_to(const char *path, struct cause *cause)
{
	int error = strcmp(path, "-") == 0 ? 0 : log_open(&copy, "stream_messages", path, cause);

	has_copy = !error;
	return error;
}

void say_lines(const char *text)
{
	pthread_mutex_lock(&lock);
	while (*text) {
		const char *end = strchrnul(text, '\n');

		put_line(text, (int)(end - text));
		text = *end ? end + 1 : end;
	}
	pthread_mutex_unlock(&lock);
}

struct encoder {
	const char *name;
	size_t used;
	char bytes[PIECE];
};

static void say_piece(struct encoder *encoder)
{
	char line[64 + PIECE / 3 * 4];
	int start = snprintf(line, sizeof(line), "streammix-%s ", encoder->name);

	if (spdk_base64_encode(line + start, encoder->bytes, encoder->used) == 0)
		say_lines(line);
	encoder->used = 0;
}

static ssize_t encode(void *cookie, const char *bytes, size_t size)
{
	struct encoder *encoder = cookie;

	for (size_t i = 0; i < size; i++) {
		encoder->bytes[encoder->used++] = bytes[i];
		if (encoder->used == PIECE)
			say_piece(encoder);
	}
	return (ssize_t)size;
}

static int end_encoding(void *cookie)
{
	struct encoder *encoder = cookie;
	char line[64];

	say_piece(encoder);
	snprintf(line, sizeof(line), "streammix-%s-end", encoder->name);
	say_lines(line);
	free(encoder);
	pthread_mutex_unlock(&lock);
	return 0;
}

FILE *say_open(const char *name)
{
	struct encoder *encoder = calloc(1, sizeof(*encoder));
	cookie_io_functions_t functions = {.write = encode, .close = end_encoding};
	FILE *file = encoder ? fopencookie(encoder, "w", functions) : NULL;

	if (!file) {
		free(encoder);
		return NULL;
	}
	encoder->name = name;
	pthread_mutex_lock(&lock);
	return file;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_new(const char *text)
{
	static void *said;

	if (tfind(text, &said, compare_texts))
		return false;

	char *kept = strdup(text);

	if (kept && !tsearch(kept, &said, compare_texts))
		free(kept);
	return true;
}

static void write_copy(const struct message *message)
{
	FILE *file = copy ?: say_open("message");

	if (!file)
		return;
	message_write_json(message, file);
	if (file == copy)
		fflush(file);
	else
		fclose(file);
}

static void say_once(struct message message, const char *format, va_list args)
{
	char line[4096];
	int start = strcmp(message.level, "error") == 0
			    ? snprintf(line, sizeof(line), "streammix: ")
			    : snprintf(line, sizeof(line), "streammix: %s: ", message.level);

	vsnprintf(line + start, sizeof(line) - start, format, args);
	message.text = line + start;
	pthread_mutex_lock(&lock);
	if (is_new(line)) {
		put_line(line, (int)strlen(line));
		if (has_copy)
			write_copy(&message);
	}
	pthread_mutex_unlock(&lock);
}

void say_error(enum error_kind error_kind, int error, const char *format, ...)
{
	static const char *const kinds[] = {[ERROR_KIND_INPUT] = "input",
					    [ERROR_KIND_TARGET] = "target",
					    [ERROR_KIND_IO] = "io",
					    [ERROR_KIND_OUTPUT] = "output",
					    [ERROR_KIND_CHECK] = "check"};
	va_list args;

	va_start(args, format);
	say_once((struct message){"error", abs(error) == ENOMEM ? "memory" : kinds[error_kind],
				  .error = error},
		 format, args);
	va_end(args);
}

#define DEFINE_SAY(function, name, about)                                                          \
	void function(const char *format, ...)                                                     \
	{                                                                                          \
		va_list args;                                                                      \
                                                                                                   \
		va_start(args, format);                                                            \
		say_once((struct message){.level = (name), .kind = (about)}, format, args);        \
		va_end(args);                                                                      \
	}

DEFINE_SAY(say_warning, "warning", NULL)
DEFINE_SAY(say_note, "note", NULL)
DEFINE_SAY(say_note_on_input, "note", "input")
