#include "mix/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

static const char *const patterns[2][STREAM_OP_COUNT] = {
	{"read", "write", "trim", "flush", "zero"},
	{"randread", "randwrite", "randtrim", "flush", "randzero"},
};

const char *stream_pattern(const struct stream *stream)
{
	return patterns[stream->random][stream->op];
}

bool stream_read_size(uint64_t *bytes, bool *whole, const char *text, struct size_units units)
{
	return size_parse(text, units.kb_base, bytes, whole);
}

int stream_parse_size(uint64_t *bytes, uint64_t most, const char *what, const char *text,
		      struct size_units units, struct cause *cause)
{
	bool whole;

	if (!stream_read_size(bytes, &whole, text, units))
		return cause_set(cause, -EINVAL,
				 "%s \"%s\" is not a size; write 512, 0.5k, 4k or 1m", what,
				 excerpt(text).text);
	if (!whole)
		return cause_set(cause, -EINVAL,
				 "%s %s is not a whole number of bytes; use a multiple of 512",
				 what, excerpt(text).text);
	if (!*bytes || *bytes > most)
		return cause_set(cause, -EINVAL, "%s %s must be above 0 and at most %s", what,
				 excerpt(text).text, size_format(most).text);
	return 0;
}
