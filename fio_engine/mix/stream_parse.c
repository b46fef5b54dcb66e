#include "mix/stream_parse.h"

#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "mix/stream_keys.h"

static const char *const snia_ops[STREAM_OP_COUNT] = {"r", "w", "t", "f", "z"};

static int malformed(bool weighted, struct cause *cause)
{
	return cause_set(cause, -EINVAL, "not a stream; write %s",
			 weighted ? "SIZE:PATTERN:WEIGHT, such as 4k:randread:70, or RND 4K R 70%"
				  : "SIZE:PATTERN, such as 4k:randread, or RND 4K R");
}

static int parse_pattern(struct stream *stream, const char *text, struct cause *cause)
{
	for (unsigned i = 0; i < 2 * STREAM_OP_COUNT; i++) {
		stream->random = i / STREAM_OP_COUNT;
		stream->op = i % STREAM_OP_COUNT;
		if (text_is(text, stream_pattern(stream)))
			return 0;
	}
	return cause_set(cause, -EINVAL,
			 "unknown pattern \"%s\"; use read, write, trim or zero, or the same "
			 "after rand, with a stream for each direction",
			 excerpt(text).text);
}

static int parse_snia_op(struct stream *stream, const char *text, struct cause *cause)
{
	for (stream->op = 0; stream->op < STREAM_OP_COUNT; stream->op++) {
		if (text_is(text, snia_ops[stream->op]) ||
		    text_is(text, stream_pattern(&(struct stream){.op = stream->op})))
			return 0;
	}
	return cause_set(cause, -EINVAL, "unknown direction \"%s\"; use R, W, T (trim) or Z (zero)",
			 excerpt(text).text);
}

static int parse_weight(struct stream *stream, char *text, struct cause *cause)
{
	if (!text || !*text || strchr(text, '='))
		return cause_set(cause, -EINVAL,
				 "it has no weight; put one after the pattern, as in "
				 "4k:randread:70 or RND 4K R 70%%");

	struct excerpt typed = excerpt(text);

	number_strip_percent(text);
	if (!number_parse(text, &stream->share))
		return cause_set(cause, -EINVAL,
				 "weight \"%s\" is not a finite number; write one such as 18.5, "
				 "and put commas between streams",
				 typed.text);
	if (stream->share <= 0)
		return cause_set(cause, -EINVAL,
				 "weight %s is not positive; raise it, or leave the stream out",
				 typed.text);
	return 0;
}

static char *next_word(char **rest)
{
	char *word;

	do
		word = text_next_field(rest, " \t:");
	while (word && !*word);
	return word;
}

static int parse_size(struct stream *stream, const char *text, struct size_units units,
		      struct cause *cause)
{
	uint64_t most = stream->op == STREAM_TRIM ? STREAM_MAX_TRIM : STREAM_MAX_SIZE;

	return stream_parse_size(&stream->size, most, "size", text, units, cause);
}

/* What follows RND or SEQ. */
static int parse_snia(struct stream *stream, char *rest, bool weighted, struct size_units units,
		      struct cause *cause)
{
	const char *key_separators = strchr(rest, ':') ? ":" : " \t";
	char *size = next_word(&rest);
	char *op = next_word(&rest);

	if (!op)
		return malformed(weighted, cause);

	int error = parse_snia_op(stream, op, cause);

	if (!error)
		error = parse_size(stream, size, units, cause);
	if (!error && weighted)
		error = parse_weight(stream, next_word(&rest), cause);
	if (error || !rest)
		return error;
	rest += strspn(rest, " \t%");
	return stream_parse_keys(stream, rest, key_separators, units, cause);
}

static int parse_fields(struct stream *stream, char *rest, bool weighted, struct size_units units,
			struct cause *cause)
{
	char *size = text_next_field(&rest, ":");
	char *pattern = text_next_field(&rest, ":");

	if (!pattern)
		return malformed(weighted, cause);

	int error = parse_pattern(stream, pattern, cause);

	if (!error)
		error = parse_size(stream, size, units, cause);
	if (!error && weighted)
		error = parse_weight(stream, text_next_field(&rest, ":"), cause);
	return error ? error : stream_parse_keys(stream, rest, ":", units, cause);
}

/* What follows the word flush. */
static int parse_flush(struct stream *stream, char *rest, bool weighted, struct size_units units,
		       struct cause *cause)
{
	const char *key_separators = strchr(rest, ':') ? ":" : " \t";
	int error = weighted ? parse_weight(stream, next_word(&rest), cause) : 0;

	stream->op = STREAM_FLUSH;
	if (error || !rest)
		return error;
	return stream_parse_keys(stream, rest + strspn(rest, " \t%"), key_separators, units, cause);
}

static int parse_spelling(struct stream *stream, char *text, bool weighted, struct size_units units,
			  struct cause *cause)
{
	char first[sizeof("sequential")] = "";
	size_t length = strcspn(text, " \t:");

	if (length < sizeof(first))
		memcpy(first, text, length);
	if (text_is(first, "flush"))
		return parse_flush(stream, text + length, weighted, units, cause);
	stream->random =
		text_is(first, "rnd") || text_is(first, "rand") || text_is(first, "random");
	if (stream->random || text_is(first, "seq") || text_is(first, "sequential"))
		return parse_snia(stream, text + length, weighted, units, cause);
	return parse_fields(stream, text, weighted, units, cause);
}

int stream_parse(struct stream *stream, char *text, bool weighted, struct size_units units,
		 struct cause *cause)
{
	*stream = (struct stream){
		.from = {.is_percent = true},
		.to = {.is_percent = true, .percent = 100},
	};

	int error = parse_spelling(stream, text_trim(text), weighted, units, cause);

	if (!error && stream->op == STREAM_FLUSH && stream->size)
		return cause_set(cause, -EINVAL, "a flush has no size; write %s",
				 weighted ? "flush:WEIGHT" : "flush");
	stream->asked_size = stream->size;
	return error;
}
