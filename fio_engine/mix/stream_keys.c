#include "mix/stream_keys.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SECTOR 512

struct value_text {
	char text[STREAM_KEYS_SIZE * 3 / 4];
};

static const struct dist_model {
	const char *name;
	double low, high; /* of the parameter */
	bool ends_allowed;
	const char *usage;
} dist_models[] = {
	[DIST_UNIFORM] = {"uniform", 0, 0, true, "no parameter"},
	[DIST_ZIPF] = {"zipf", 0, 100, false, "a theta between 0 and 100, as in dist=zipf/1.2"},
	[DIST_PARETO] = {"pareto", 0, 1, false, "a power between 0 and 1, as in dist=pareto/0.2"},
	[DIST_NORMAL] = {"normal", 0, 100, true, "a deviation from 0 to 100, as in dist=normal/10"},
};

static int parse_name(struct stream *stream, char *value, struct size_units units,
		      struct cause *cause)
{
	size_t length = strlen(value);

	(void)units;
	if (!length || length > STREAM_MAX_NAME)
		return cause_set(cause, -EINVAL, "a name must have 1 to %d bytes", STREAM_MAX_NAME);
	if (!text_is_printable(value) || strpbrk(value, ",#"))
		return cause_set(
			cause, -EINVAL,
			"a name must be UTF-8 text without commas, # or control characters");
	memcpy(stream->name, value, length + 1);
	stream->named = true;
	return 0;
}

static void format_name(const struct stream *stream, struct value_text *value)
{
	if (stream->named)
		memcpy(value->text, stream->name, sizeof(stream->name));
}

static bool parse_bound(struct bound *bound, char *text, bool bare_is_percent,
			struct size_units units)
{
	double bare;
	bool whole;

	*bound = (struct bound){0};
	bound->is_percent =
		number_strip_percent(text) || (bare_is_percent && number_parse(text, &bare));
	if (bound->is_percent)
		return number_parse(text, &bound->percent) && bound->percent >= 0 &&
		       bound->percent <= 100;
	return stream_read_size(&bound->bytes, &whole, text, units);
}

static bool range_is_empty(const struct bound *from, const struct bound *to)
{
	if (from->is_percent != to->is_percent)
		return false;
	return to->is_percent ? from->percent >= to->percent : from->bytes >= to->bytes;
}

/* "1-2g" starts at byte 1, which nobody means. */
static bool start_lacks_unit(const char *from, const char *to, uint64_t from_bytes)
{
	double bare;

	return number_parse(from, &bare) && bare > 0 && !number_parse(to, &bare) &&
	       (!from_bytes || from_bytes % SECTOR);
}

static int parse_range(struct stream *stream, char *value, struct size_units units,
		       struct cause *cause)
{
	struct excerpt typed = excerpt(value);
	char *from = text_next_field(&value, "-");
	char *to = value ? text_trim(value) : NULL;

	if (!to || !parse_bound(&stream->to, to, false, units) ||
	    !parse_bound(&stream->from, from, stream->to.is_percent, units))
		return cause_set(cause, -EINVAL,
				 "range=%s is not a range; write START-END within 0-100%%, as in "
				 "range=0-50%%, or in bytes, as in range=1g-2g",
				 typed.text);
	if (!stream->from.is_percent && start_lacks_unit(from, to, stream->from.bytes))
		return cause_set(cause, -EINVAL,
				 "range=%s has a unit on its end only; give both one, as in "
				 "range=1g-2g",
				 typed.text);
	if (range_is_empty(&stream->from, &stream->to))
		return cause_set(cause, -EINVAL,
				 "range=%s is empty; its end must be above its start", typed.text);
	return 0;
}

static void append_bound(struct value_text *value, const char *before, const struct bound *bound)
{
	size_t used = strlen(value->text), room = sizeof(value->text) - used;

	if (!bound->is_percent) {
		/* Bare bytes in front of a percentage would be read back as percent. */
		const char *unit = !*before && bound->bytes % 1024 ? "b" : "";

		snprintf(value->text + used, room, "%s%s%s", before, size_format(bound->bytes).text,
			 unit);
		return;
	}

	/* Not %g: an exponent's minus sign would split the range. */
	char digits[32];
	int length = snprintf(digits, sizeof(digits), "%.12f", bound->percent);

	while (digits[length - 1] == '0')
		length--;
	length -= digits[length - 1] == '.';
	snprintf(value->text + used, room, "%s%.*s%%", before, length, digits);
}

static void format_range(const struct stream *stream, struct value_text *value)
{
	if (!stream_has_range(stream))
		return;
	append_bound(value, "", &stream->from);
	append_bound(value, "-", &stream->to);
}

static int parse_align(struct stream *stream, char *value, struct size_units units,
		       struct cause *cause)
{
	return stream_parse_size(&stream->align, STREAM_MAX_SIZE, "align", value, units, cause);
}

static void format_align(const struct stream *stream, struct value_text *value)
{
	if (stream->align)
		snprintf(value->text, sizeof(value->text), "%s", size_format(stream->align).text);
}

static bool model_takes(const struct dist_model *model, double parameter)
{
	if (parameter == model->low || parameter == model->high)
		return model->ends_allowed;
	return parameter > model->low && parameter < model->high;
}

static int parse_dist(struct stream *stream, char *value, struct size_units units,
		      struct cause *cause)
{
	struct dist *dist = &stream->dist;
	const char *name = text_next_field(&value, "/");

	(void)units;
	if (text_is(name, "random")) /* fio's word */
		name = dist_models[DIST_UNIFORM].name;
	while (!text_is(name, dist_models[dist->kind].name)) {
		if (++dist->kind == COUNT(dist_models))
			return cause_set(
				cause, -EINVAL,
				"unknown dist \"%s\"; use uniform, zipf/THETA, pareto/POWER "
				"or normal/DEVIATION",
				excerpt(name).text);
	}

	const struct dist_model *model = &dist_models[dist->kind];

	if ((value && !number_parse(value, &dist->parameter)) ||
	    !model_takes(model, dist->parameter))
		return cause_set(cause, -EINVAL, "dist=%s takes %s", model->name, model->usage);
	if (dist->kind != DIST_UNIFORM && !stream->random)
		return cause_set(cause, -EINVAL,
				 "dist is for random streams; leave it out, or use rand%s",
				 stream_pattern(stream));
	return 0;
}

static void format_dist(const struct stream *stream, struct value_text *value)
{
	if (stream->dist.kind != DIST_UNIFORM)
		snprintf(value->text, sizeof(value->text), "%s/%.15g",
			 dist_models[stream->dist.kind].name, stream->dist.parameter);
}

static int parse_fua(struct stream *stream, char *value, struct size_units units,
		     struct cause *cause)
{
	(void)units;
	stream->fua = text_is(value, "1");
	if (!stream->fua && !text_is(value, "0"))
		return cause_set(cause, -EINVAL, "fua=%s: write 0 or 1", excerpt(value).text);
	if (stream->fua && stream->op != STREAM_WRITE && stream->op != STREAM_ZERO)
		return cause_set(cause, -EINVAL, "fua is for writes and zeros; leave it out");
	return 0;
}

static void format_fua(const struct stream *stream, struct value_text *value)
{
	if (stream->fua)
		value->text[0] = '1';
}

static bool parse_share(double *share, char *text)
{
	number_strip_percent(text);
	if (!number_parse(text, share))
		return false;
	*share /= 100;
	return *share >= 0 && *share <= 1;
}

static int parse_reuse(struct stream *stream, char *value, struct size_units units,
		       struct cause *cause)
{
	double all = 0;
	bool whole;

	for (char *pair; (pair = text_next_field(&value, "+"));) {
		struct reuse *reuse = &stream->reuses[stream->reuse_count];

		if (stream->reuse_count++ == STREAM_MAX_REUSES ||
		    !stream_read_size(&reuse->distance, &whole, text_next_field(&pair, "/"),
				      units) ||
		    !reuse->distance || !pair || !parse_share(&reuse->share, pair) ||
		    (all += reuse->share) > 1 + 1e-9)
			return cause_set(cause, -EINVAL,
					 "reuse takes up to %d distances with percentages, 100 at "
					 "most in all, as in reuse=64m/30+2g/25",
					 STREAM_MAX_REUSES);
	}
	return 0;
}

static void format_reuse(const struct stream *stream, struct value_text *value)
{
	size_t used = 0;

	for (unsigned i = 0; i < stream->reuse_count; i++)
		used += snprintf(value->text + used, sizeof(value->text) - used, "%s%s/%.12g",
				 i ? "+" : "", size_format(stream->reuses[i].distance).text,
				 100 * stream->reuses[i].share);
}

static int parse_unaligned(struct stream *stream, char *value, struct size_units units,
			   struct cause *cause)
{
	(void)units;
	if (!parse_share(&stream->unaligned, value))
		return cause_set(cause, -EINVAL,
				 "unaligned takes a percentage, as in unaligned=30");
	return 0;
}

static void format_unaligned(const struct stream *stream, struct value_text *value)
{
	if (stream->unaligned)
		snprintf(value->text, sizeof(value->text), "%.12g", 100 * stream->unaligned);
}

static const struct key {
	const char *name;
	int (*parse)(struct stream *stream, char *value, struct size_units units,
		     struct cause *cause);
	void (*format)(const struct stream *stream, struct value_text *value);
} keys[] = {
	{"name", parse_name, format_name},
	{"range", parse_range, format_range},
	{"align", parse_align, format_align},
	{"dist", parse_dist, format_dist},
	{"fua", parse_fua, format_fua},
	{"reuse", parse_reuse, format_reuse},
	{"unaligned", parse_unaligned, format_unaligned},
};

static int parse_key(struct stream *stream, char *field, bool seen[], struct size_units units,
		     struct cause *cause)
{
	const char *name = text_next_field(&field, "=");

	if (!field)
		return cause_set(cause, -EINVAL, "\"%s\" is not a key=value; %s",
				 excerpt(name).text,
				 stream->share ? "separate streams with commas"
					       : "a timeline has its weights in the rows");
	for (size_t i = 0; i < COUNT(keys); i++) {
		if (!text_is(name, keys[i].name))
			continue;
		if (seen[i])
			return cause_set(cause, -EINVAL, "%s is given twice; keep one",
					 keys[i].name);
		if (stream->op == STREAM_FLUSH && keys[i].parse != parse_name)
			return cause_set(cause, -EINVAL, "a flush has no %s; leave it out",
					 keys[i].name);
		seen[i] = true;
		return keys[i].parse(stream, text_trim(field), units, cause);
	}
	if (text_is(name, "compress") || text_is(name, "dedupe") || text_is(name, "dedupe_unit"))
		return cause_set(cause, -EINVAL,
				 "%s= holds for the whole mix; put it after a comma, or on a line "
				 "of its own",
				 name);
	return cause_set(
		cause, -EINVAL,
		"unknown key \"%s\"; use name, range, align, dist, fua, reuse or unaligned",
		excerpt(name).text);
}

int stream_parse_keys(struct stream *stream, char *text, const char *separators,
		      struct size_units units, struct cause *cause)
{
	bool seen[COUNT(keys)] = {false};
	int error = 0;

	for (char *field; !error && (field = text_next_field(&text, separators));) {
		if (*field)
			error = parse_key(stream, field, seen, units, cause);
	}
	return error;
}

void stream_format_keys(const struct stream *stream, char text[STREAM_KEYS_SIZE])
{
	size_t used = 0;

	text[0] = '\0';
	for (size_t i = 0; i < COUNT(keys); i++) {
		struct value_text value = {""};

		keys[i].format(stream, &value);
		if (*value.text)
			used += snprintf(text + used, STREAM_KEYS_SIZE - used, ":%s=%s",
					 keys[i].name, value.text);
	}
}
