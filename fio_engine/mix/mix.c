#include "mix/mix.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "mix/stream_parse.h"

int mix_add(struct mix *mix, char *text, bool weighted, unsigned kb_base, struct cause *cause)
{
	if (mix->count == MIX_MAX_STREAMS)
		return cause_set(cause, -E2BIG,
				 "there are more than %d streams; leave out the rarest",
				 MIX_MAX_STREAMS);

	/* The array doubles: it is full when the count is a power of two. */
	if (!(mix->count & (mix->count - 1))) {
		struct stream *grown =
			reallocarray(mix->streams, mix->count ? 2 * mix->count : 1, sizeof(*grown));

		if (!grown)
			return cause_set(cause, -ENOMEM, "out of memory");
		mix->streams = grown;
	}

	struct excerpt typed = excerpt(text);
	int error = stream_parse(&mix->streams[mix->count], text, weighted,
				 (struct size_units){kb_base}, cause);

	if (error)
		cause_prepend(cause, "stream %u (%s): ", mix->count + 1, typed.text);
	else
		mix->count++;
	return error;
}

static bool name_is_taken(const struct mix *mix, unsigned before, const char *name)
{
	for (unsigned i = 0; i < before; i++) {
		if (!strcmp(mix->streams[i].name, name))
			return true;
	}
	return false;
}

/* A repeated name gets its stream's position: "4k:read", "4k:read@3". */
static void make_name_unique(struct mix *mix, unsigned index)
{
	char *name = mix->streams[index].name;
	size_t length = strlen(name);

	for (unsigned number = index + 1; name_is_taken(mix, index, name); number++)
		snprintf(name + length, STREAM_NAME_SIZE - length, "@%u", number);
}

static bool sets(const char *text, const char *name)
{
	size_t length = strlen(name);

	return !strncasecmp(text, name, length) && text[length + strspn(text + length, " ")] == '=';
}

static bool sets_ratio(const char *text)
{
	return sets(text, "compress") || sets(text, "dedupe") || sets(text, "dedupe_unit");
}

bool mix_is_setting(const char *text)
{
	return sets(text, "footprint") || sets(text, "runs") || sets(text, "bursts") ||
	       sets_ratio(text);
}

int mix_set(struct mix *mix, char *text, unsigned kb_base, struct cause *cause)
{
	struct size_units units = {kb_base};
	struct excerpt typed = excerpt(text);
	bool is_ratio = sets_ratio(text);
	const char *name = text_next_field(&text, "=");
	const char *advice = is_ratio ? ratios_parse(&mix->ratios, name, text_trim(text), units)
				      : fitted_parse(&mix->fitted, name, text_trim(text), units);

	return advice ? cause_set(cause, -EINVAL, "%s: %s", typed.text, advice) : 0;
}

int mix_finish(struct mix *mix, struct cause *cause)
{
	uint64_t distances[STREAM_MAX_REUSES + 1];

	for (unsigned i = 0; i < mix->count; i++) {
		struct stream *stream = &mix->streams[i];

		if (!stream->named && stream->op == STREAM_FLUSH)
			snprintf(stream->name, sizeof(stream->name), "%s", stream_pattern(stream));
		else if (!stream->named)
			snprintf(stream->name, sizeof(stream->name), "%s:%s%s",
				 size_format(stream->asked_size).text, stream_pattern(stream),
				 stream->fua ? ":fua" : "");
		make_name_unique(mix, i);
		if (fitted_check(&mix->fitted, stream, cause)) {
			mix_name_stream(mix, i, cause);
			return -EINVAL;
		}
	}
	if (fitted_distances(mix->streams, mix->count, distances) > STREAM_MAX_REUSES)
		return cause_set(cause, -E2BIG,
				 "there are more than %d reuse distances; let streams share them",
				 STREAM_MAX_REUSES);
	return 0;
}

bool weights_normalise(double *weights, unsigned count)
{
	double largest = 0, sum = 0;
	int exponent;

	for (unsigned i = 0; i < count; i++)
		largest = fmax(largest, weights[i]);
	if (!largest)
		return false;

	/* Scaling by a power of two keeps the sum finite, and rounds nothing. */
	frexp(largest, &exponent);
	for (unsigned i = 0; i < count; i++) {
		weights[i] = ldexp(weights[i], -exponent);
		sum += weights[i];
	}
	for (unsigned i = 0; i < count; i++)
		weights[i] /= sum;
	return true;
}

static void normalise_shares(struct mix *mix)
{
	double shares[MIX_MAX_STREAMS];
	unsigned count = mix->count;

	for (unsigned i = 0; i < count; i++)
		shares[i] = mix->streams[i].share;
	weights_normalise(shares, count);
	for (unsigned i = 0; i < count; i++)
		mix->streams[i].share = shares[i];
}

static int parse_line(struct mix *mix, char *line, unsigned kb_base, struct cause *cause)
{
	unsigned before = mix->count;

	line[strcspn(line, "#")] = '\0';
	for (char *item; (item = text_next_field(&line, ","));) {
		double number;
		bool may_be_fraction = mix->count > before && !strchr(item, ':');
		int error = mix_is_setting(item) ? mix_set(mix, item, kb_base, cause)
			    : *item		 ? mix_add(mix, item, true, kb_base, cause)
						 : 0;

		if (!error)
			continue;
		number_strip_percent(item);
		if (may_be_fraction && number_parse(item, &number))
			cause_append(cause, "; commas separate streams, so write 18.5, not 18,5");
		return error;
	}
	return 0;
}

/* `origin` is NULL for an option's value, which has no lines to speak of. Frees the text. */
static int parse_text(struct mix *mix, struct text *text, const char *origin, unsigned kb_base,
		      struct cause *cause)
{
	int error = 0;

	for (char *line; !error && (line = text_next_line(text));)
		error = parse_line(mix, line, kb_base, cause);
	if (error && origin)
		cause_prepend(cause, "%s, line %u: ", origin, text->line);
	text_free(text);
	if (!error && !mix->count)
		error = cause_set(
			cause, -EINVAL,
			"%s has no streams; write some, such as 4k:randread:70,4k:write:30",
			origin ? origin : "the mix");
	if (!error && (error = mix_finish(mix, cause)) && origin)
		cause_prepend(cause, "%s: ", origin);
	if (error) {
		mix_free(mix);
		return error;
	}
	normalise_shares(mix);
	return 0;
}

static int unreadable(int error, const char *origin, struct cause *cause)
{
	cause_prepend(cause, "%s: ", origin ? origin : "the mix");
	return error;
}

int mix_parse_buffer(struct mix *mix, const void *data, size_t length, const char *origin,
		     unsigned kb_base, struct cause *cause)
{
	struct text text;
	int error = text_from_buffer(&text, data, length, MIX_MAX_BYTES, cause);

	*mix = (struct mix){0};
	return error ? unreadable(error, origin, cause)
		     : parse_text(mix, &text, origin, kb_base, cause);
}

int mix_parse(struct mix *mix, const char *text, unsigned kb_base, struct cause *cause)
{
	return mix_parse_buffer(mix, text, strlen(text), NULL, kb_base, cause);
}

int mix_parse_file(struct mix *mix, const char *path, unsigned kb_base, struct cause *cause)
{
	struct text text;
	int error = text_from_file(&text, path, MIX_MAX_BYTES, cause);

	*mix = (struct mix){0};
	return error ? unreadable(error, path, cause)
		     : parse_text(mix, &text, path, kb_base, cause);
}

void mix_free(struct mix *mix)
{
	free(mix->streams);
	*mix = (struct mix){0};
}

void mix_name_stream(const struct mix *mix, unsigned index, struct cause *cause)
{
	cause_prepend(cause, "stream %u (%s): ", index + 1, mix->streams[index].name);
}

static int misfit(const struct stream *stream, const char *label, uint32_t block_size,
		  struct cause *cause)
{
	bool size_fits = stream->asked_size % block_size == 0;
	uint64_t bytes = size_fits ? stream->align : stream->asked_size;

	cause_write(
		cause, "%s has %" PRIu32 "-byte blocks; set stream_round=up or %s a multiple of %s",
		label, block_size, size_fits ? "make align" : "use", size_format(block_size).text);
	if (bytes % 1000 == 0 && bytes % 512)
		cause_append(cause, " (with kb_base=1000, 4k is 4000 bytes and 4KiB 4096)");
	return -EINVAL;
}

int mix_fit(struct mix *mix, const char *label, uint32_t block_size, bool round_up,
	    struct cause *cause)
{
	for (unsigned i = 0; i < mix->count; i++) {
		struct stream *stream = &mix->streams[i];

		if (!round_up && (stream->asked_size % block_size || stream->align % block_size)) {
			int error = misfit(stream, label, block_size, cause);

			mix_name_stream(mix, i, cause);
			return error;
		}
		stream->size = round_up_to(stream->asked_size, block_size);
	}
	return 0;
}
