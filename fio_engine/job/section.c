#include "job/section.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <spdk/base64.h>

#include "base/number.h"
#include "job/message.h"
#include "job/replaying.h"

static int parse_data(struct section *section, const char *option, const char *text,
		      unsigned kb_base, struct cause *cause)
{
	void *data = malloc(strlen(text) + 1);
	size_t length;
	int error;

	if (!data)
		error = cause_set(cause, -ENOMEM, "out of memory");
	else if (spdk_base64_decode(data, &length, text))
		error = cause_set(cause, -EINVAL, "%s is not base64", option);
	else if (section->kind == WORKLOAD_REPLAY)
		error = replay_file_open_buffer(&section->replay.file, data, length, option, cause);
	else if (section->kind == WORKLOAD_MIX)
		error = mix_parse_buffer(&section->own_mix, data, length, option, kb_base, cause);
	else
		error = timeline_parse_buffer(&section->timeline, data, length, option, kb_base,
					      cause);
	free(data);
	return error;
}

int section_parse(struct section *section, const struct workload *workload, const char *text,
		  unsigned kb_base, struct cause *cause)
{
	bool is_timeline = workload->kind == WORKLOAD_TIMELINE;

	section->kind = workload->kind;
	section->mix = is_timeline ? &section->timeline.mix : &section->own_mix;
	if (section->kind == WORKLOAD_REPLAY)
		section->mix = &section->replay.file.mix;
	if (workload->given == GIVEN_IN_BASE64)
		return parse_data(section, workload->option, text, kb_base, cause);
	if (section->kind == WORKLOAD_REPLAY)
		return replay_file_open(&section->replay.file, text, cause);
	if (is_timeline)
		return timeline_parse_file(&section->timeline, text, kb_base, cause);
	return workload->given == GIVEN_INLINE
		       ? mix_parse(&section->own_mix, text, kb_base, cause)
		       : mix_parse_file(&section->own_mix, text, kb_base, cause);
}

void section_free(struct section *section)
{
	places_free(&section->places);
	mix_free(&section->own_mix);
	timeline_free(&section->timeline);
	replay_file_close(&section->replay.file);
}

int section_make_plain(struct section *section, const struct stream streams[STREAM_DIRECTIONS],
		       struct cause *cause)
{
	section->mix = &section->own_mix;
	section->own_mix = (struct mix){.count = STREAM_DIRECTIONS,
					.streams = calloc(STREAM_DIRECTIONS, sizeof(*streams))};
	if (!section->mix->streams)
		return cause_set(cause, -ENOMEM, "out of memory");
	memcpy(section->mix->streams, streams, STREAM_DIRECTIONS * sizeof(*streams));
	return 0;
}

int section_scale(struct section *section, const struct timeline_scaling *scaling,
		  struct cause *cause)
{
	struct timeline *timeline = &section->timeline;
	int error = timeline_scale(timeline, scaling, cause);

	for (unsigned i = 0; i < timeline->warning_count; i++)
		say_warning("%s", timeline->warnings[i].text);
	return error ?: playback_init(&section->playback, timeline, section->job_count, cause);
}

static int check_commands(const struct section *section, const struct volume *volume,
			  struct cause *cause)
{
	bool is_plain = section->kind == WORKLOAD_PLAIN;

	for (unsigned i = 0; i < section->mix->count; i++) {
		const struct stream *stream = &section->mix->streams[i];
		bool lacks_trim = stream->op == STREAM_TRIM && !volume->can_trim;
		bool lacks_zero = stream->op == STREAM_ZERO && !volume->can_zero;

		if (!(lacks_trim || lacks_zero) || (is_plain && !stream->share))
			continue;
		cause_write(cause, "%s does not support %s out", volume->name,
			    lacks_trim ? "trim; leave trims" : "Write Zeroes; leave zero streams");
		if (!is_plain)
			mix_name_stream(section->mix, i, cause);
		return -ENOTSUP;
	}
	return 0;
}

int section_check(const struct section *section, const struct queue *queue,
		  const struct volume **coarsest, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < queue->volume_count && !error; i++) {
		if (queue->volumes[i].block_size > (*coarsest)->block_size)
			*coarsest = &queue->volumes[i];
		error = check_commands(section, &queue->volumes[i], cause);
	}
	return error;
}

/* Each job's own part is checked later, but fio would be first, with no word of the stream. */
static int check_room(const struct mix *mix, const struct volume *volume, struct cause *cause)
{
	struct window whole = {volume->name, volume->block_size, 0, volume->capacity, .jobs = 1};
	struct cursors cursors;

	/* A file may yet grow. */
	if (volume->address.kind == ADDRESS_KERNEL)
		return 0;

	int error = cursors_init(&cursors, mix, &whole, cause);

	if (!error)
		cursors_free(&cursors);
	return error;
}

static void warn_of_rounding(const struct mix *mix, const struct volume *volume)
{
	struct cause list = {""};

	for (unsigned i = 0; i < mix->count; i++)
		if (mix->streams[i].size != mix->streams[i].asked_size)
			cause_append(&list, "%s%s to %s", list.text[0] ? ", " : "",
				     mix->streams[i].name, size_format(mix->streams[i].size).text);
	if (list.text[0])
		say_warning("for %u-byte blocks, stream_round=up rounded %s", volume->block_size,
			    list.text);
}

int section_fit(struct section *section, const struct queue *queue, const struct volume *coarsest,
		bool round_up, struct cause *cause)
{
	if (section->kind == WORKLOAD_PLAIN)
		return 0;

	int error = mix_fit(section->mix, coarsest->name, coarsest->block_size, round_up, cause);

	if (!error && section->kind == WORKLOAD_REPLAY)
		return replaying_fit(&section->replay, queue, coarsest, round_up, cause);
	for (unsigned i = 0; i < queue->volume_count && !error; i++)
		error = check_room(section->mix, &queue->volumes[i], cause);
	if (!error)
		warn_of_rounding(section->mix, coarsest);
	return error;
}

int section_new_source(struct section *section, struct source **source,
		       const struct source_plan *plan, struct cause *cause)
{
	switch (section->kind) {
	case WORKLOAD_PLAIN:
		return plain_source_new(source, plan, cause);
	case WORKLOAD_MIX:
		return mix_source_new(source, plan, cause);
	case WORKLOAD_REPLAY:
		return replay_source_new(source, plan, &section->replay, cause);
	default:
		return player_new(source, plan, &section->playback, cause);
	}
}
