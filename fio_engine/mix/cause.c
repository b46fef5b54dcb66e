#include "mix/cause.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cause_write(struct cause *cause, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cause->text, sizeof(cause->text), format, args);
	va_end(args);
}

void cause_append(struct cause *cause, const char *format, ...)
{
	size_t used = strlen(cause->text);
	va_list args;

	va_start(args, format);
	vsnprintf(cause->text + used, sizeof(cause->text) - used, format, args);
	va_end(args);
}

void cause_prepend(struct cause *cause, const char *format, ...)
{
	struct cause rest = *cause;
	va_list args;

	va_start(args, format);
	vsnprintf(cause->text, sizeof(cause->text), format, args);
	va_end(args);
	cause_append(cause, "%s", rest.text);
}
