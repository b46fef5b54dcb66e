#include "job/replaying.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "job/message.h"

#define LONGEST_NS 0x1p62
#define TAKES_A_WHILE_IOS 20000000

int replaying_load(struct replay *replay, const char *speed, const char *part, unsigned jobs,
		   struct cause *cause)
{
	const struct replay_header *header = &replay->file.header;

	replay->speed = 1;
	replay->parts = 1;
	replay->jobs = jobs;
	if (speed && (!number_parse(speed, &replay->speed) || replay->speed < 0))
		return cause_set(
			cause, -EINVAL,
			"stream_speed=%s: give a factor such as 3 or 0.5, or 0 for as fast "
			"as the depth allows",
			excerpt(speed).text);
	if (replay->speed && (double)header->length_ns / replay->speed > LONGEST_NS)
		return cause_set(cause, -EINVAL, "stream_speed=%s: that would take over a century",
				 excerpt(speed).text);
	if (part && !part_parse(part, &replay->part, &replay->parts))
		return cause_set(cause, -EINVAL, "stream_replay_part=%s: " PART_ADVICE,
				 excerpt(part).text);
	if (header->io_count > TAKES_A_WHILE_IOS)
		say_note("checking the %" PRIu64 " I/Os of %s", header->io_count,
			 replay->file.name);

	int error = replay_file_verify(&replay->file, cause);

	if (error || !replay->is_warm_up)
		return error;
	if (!replay->file.warm_up_count)
		return cause_set(cause, -EINVAL,
				 "stream_warm_up: %s has no warm-up; an import with --busiest "
				 "writes one if the stretch comes back to earlier blocks",
				 replay->file.name);
	replay_file_to_warm_up(&replay->file);
	replay->speed = 0;
	return 0;
}

int replaying_fit(const struct replay *replay, const struct queue *queue,
		  const struct volume *coarsest, bool round_up, struct cause *cause)
{
	const struct replay_header *header = &replay->file.header;
	bool rounds = header->alignment % coarsest->block_size;

	if (rounds && !round_up)
		return cause_set(cause, -EINVAL,
				 "%s has %u-byte blocks, and the trace's offsets and sizes are "
				 "multiples of only %u; set stream_round=up",
				 coarsest->name, coarsest->block_size, header->alignment);
	if (rounds)
		say_warning("for %u-byte blocks, stream_round=up rounded the trace's offsets down "
			    "and its sizes up",
			    coarsest->block_size);
	if (header->device_count < queue->volume_count)
		say_warning("the trace has %u device%s, so %u of the %u namespaces get no I/O",
			    header->device_count, header->device_count == 1 ? "" : "s",
			    queue->volume_count - header->device_count, queue->volume_count);
	return 0;
}

static double megabytes(uint64_t bytes)
{
	return (double)bytes / 1e6;
}

void replaying_announce(const struct replay *replay, const char *job_name)
{
	const struct replay_header *header = &replay->file.header;
	const struct packing *packing = &replay->packing;
	uint64_t ios = (header->io_count + replay->parts - 1 - replay->part) / replay->parts;

	if (replay->speed)
		say_note("job %s replays %" PRIu64 " I/Os in %.6g s", job_name, ios,
			 ns_seconds(replay_length_ns(replay)));
	else
		say_note("job %s replays %" PRIu64 " I/Os as fast as it can", job_name, ios);
	if (packing->is_folded)
		say_warning("the trace's addresses are packed and folded: it uses %.1f MB, and has "
			    "room for %.1f MB; places that were apart are now one, so a cache hits "
			    "more often than on the trace",
			    megabytes(packing->packed_bytes), megabytes(packing->room_bytes));
	else if (packing->space != SPACE_TRACED)
		say_warning(
			"the trace's addresses reach %.1f MB, beyond the room of %.1f MB, and are "
			"packed into %.1f MB by leaving out unused pieces of %s; reuse and "
			"sequential runs are the trace's, distances are not",
			megabytes(packing->traced_bytes), megabytes(packing->room_bytes),
			megabytes(packing->packed_bytes),
			size_format(UINT64_C(1) << header->grain_bits[packing->space - 1]).text);
}

struct replay_result replaying_result(const struct replay *replay)
{
	const struct packing *packing = &replay->packing;

	return (struct replay_result){.ios = replay->file.header.io_count,
				      .seconds = ns_seconds(replay->file.header.length_ns),
				      .speed = replay->speed,
				      .addresses = packing->is_folded		    ? "folded"
						   : packing->space == SPACE_TRACED ? "traced"
										    : "packed"};
}
