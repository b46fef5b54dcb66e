#include "base/csv.h"

#include <string.h>

#include "base/number.h"

#define DIGITS "0123456789"

/* Closes the cell up over its quotes. Returns what follows it, or NULL if it never ends. */
static char *unquote(char *cell)
{
	char *in = cell + 1;

	for (; *in != '"' || in[1] == '"'; in++) {
		if (!*in)
			return NULL;
		in += *in == '"';
		*cell++ = *in;
	}
	*cell = '\0';
	return in + 1;
}

int csv_split(char *line, char delimiter, char **cells, int room)
{
	int count = 0;

	for (bool more = true; more;) {
		char *cell = line + strspn(line, " ");
		char *end = *cell == '"' ? unquote(cell) : strchrnul(cell, delimiter);

		if (!end)
			return -1;
		end += strspn(end, " ");
		if (*end && *end != delimiter)
			return -1;
		more = *end;
		*end = '\0';
		line = end + 1;
		cell = text_trim(cell);
		if (count < room)
			cells[count++] = cell;
		else if (*cell)
			count++;
	}
	return count;
}

static bool may_group_thousands(const char *cell, const char *mark)
{
	size_t before = mark - cell;

	return before >= 1 && before <= 3 && strspn(cell, DIGITS) == before && *cell != '0' &&
	       strspn(mark + 1, DIGITS) == 3 && !mark[4];
}

bool csv_number(const char *cell, char delimiter, double *value, struct cause *cause)
{
	const char *mark = strpbrk(cell, ".,");
	size_t length = strlen(cell);
	char pointed[128];

	cause->text[0] = '\0';
	if (!mark)
		return number_parse(cell, value);
	if (length >= sizeof(pointed))
		return false;
	memcpy(pointed, cell, length + 1);
	pointed[mark - cell] = '.';
	if (!number_parse(pointed, value))
		return false;
	if ((*mark == ',' || delimiter == ';') && may_group_thousands(cell, mark))
		cause_write(cause,
			    "%s may have decimals or a thousands separator; write %s0 or %.*s%s",
			    cell, pointed, (int)(mark - cell), cell, mark + 1);
	else if (*mark == ',' && delimiter == ',')
		cause_write(cause,
			    "%s has a decimal comma, though commas separate the fields; write %s",
			    excerpt(cell).text, excerpt(pointed).text);
	return !cause->text[0];
}
