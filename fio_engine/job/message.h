/* The engine's words to the user. They go to stderr, as fio's log would put them into its JSON. */
#ifndef JOB_MESSAGE_H
#define JOB_MESSAGE_H

#include <stdio.h>

#include "base/cause.h"

/* An error's kind, for programs. Lack of memory is a kind of its own, told by the errno. */
enum error_kind {
	ERROR_KIND_INPUT,
	ERROR_KIND_TARGET,
	ERROR_KIND_IO,
	ERROR_KIND_OUTPUT,
	ERROR_KIND_CHECK /* the data was wrong, or could not be checked */
};

/* For a fio server, whose lines have to reach its client. Called by one thread at a time. */
typedef void line_writer(const char *line, int length);
void message_redirect(line_writer *writer);

/* stream_messages: from now on all that is said also goes there, as JSON lines. */
int message_copy_to(const char *path, struct cause *cause);

/* Lines that start with "streammix: ". Each text is said once, however many jobs have cause to. */
void say_error(enum error_kind error_kind, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void say_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* One that may mean that the job is not what its author had in mind. */
void say_note_on_input(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whole lines, as they are. */
void say_lines(const char *text);

/*
 * For the path "-": what is written becomes lines that survive the way from a fio server to its
 * client, "streammix-NAME BASE64", and fclose() adds "streammix-NAME-end". NULL without memory.
 */
FILE *say_open(const char *name);

#endif
