#include "glue/refusals.h"

#include "backend/kernel/volume.h"
#include "base/number.h"
#include "job/message.h"

struct refusal {
	bool applies;
	const char *text;
};

#define REFUSE_FIRST(refusals, start, cause)                                                       \
	refuse_first(refusals, FIO_ARRAY_SIZE(refusals), start, cause)

static int refuse_first(const struct refusal *refusals, size_t count, const char *start,
			struct cause *cause)
{
	for (size_t i = 0; i < count; i++)
		if (refusals[i].applies)
			return cause_set(cause, -EINVAL, "%s%s", start, refusals[i].text);
	return 0;
}

static int refuse_always(struct thread_data *td, struct cause *cause)
{
	struct thread_options *o = &td->o;
	const struct refusal refusals[] = {
		{read_only && (td_write(td) || td_trim(td)),
		 "the job writes or trims, which --readonly forbids"},
		{read_only && o->unlink, "unlink: it deletes the target, which --readonly forbids"},
		{!o->create_serialize, NO_CREATE_SERIALIZE},
		{o->io_submit_mode == IO_MODE_OFFLOAD,
		 "io_submit_mode=offload: a queue pair belongs to one thread; leave it out"},
		{o->zone_mode == ZONE_MODE_ZBD, "zonemode=zbd: zones are not supported"},
		{o->bs_unaligned, "bs_unaligned: every I/O is whole blocks; leave it out"},
		{td->sync_file_range_nr, "sync_file_range: use fsync= or fdatasync= instead"},
		{o->read_iolog_chunked,
		 "read_iolog_chunked: the engine needs the largest size first; leave it out"},
		{fio_option_is_set(o, mem_type),
		 "iomem: the engine provides the buffers; see nvmf_hugepages, and leave it out"},
	};

	return REFUSE_FIRST(refusals, "", cause);
}

static unsigned streams_of(const struct mix *mix, enum stream_op op)
{
	unsigned count = 0;

	for (unsigned i = 0; i < mix->count; i++)
		count += mix->streams[i].op == op;
	return count;
}

static int refuse_with_mix(struct thread_data *td, const struct mix *mix, struct cause *cause)
{
	struct thread_options *o = &td->o;
	bool verifies = o->verify != VERIFY_NONE;
	const struct refusal refusals[] = {
		{o->zone_mode != ZONE_MODE_NONE, "zonemode: use a stream's range= instead"},
		{o->read_iolog_file, "read_iolog: both say which I/Os to do; keep one"},
		{verifies && o->experimental_verify,
		 "experimental_verify: it replays fio's own choices; leave it out"},
		{verifies && o->verify_state,
		 "verify_state_load: the state holds fio's own choices; use verify_only, with "
		 "number_ios for the part that was done"},
		{verifies && td_trim(td),
		 "verify if it has a trim stream, which would erase the data to check"},
		{verifies && streams_of(mix, STREAM_ZERO),
		 "verify if it has a zero stream, which would erase the data to check"},
		{streams_of(mix, STREAM_FLUSH) == mix->count,
		 "flushes alone: add a stream of writes"},
		{o->trim_percentage || o->trim_backlog,
		 "trim_percentage or trim_backlog: add a trim stream instead"},
		{o->random_distribution != FIO_RAND_DIST_RANDOM,
		 "random_distribution: use a stream's dist= instead"},
		{fio_option_is_set(o, ba), "blockalign: use a stream's align= instead"},
		{fio_option_is_set(o, file_lock_mode) && o->file_lock_mode != FILE_LOCK_NONE,
		 "lockfile: fio locks before the direction is known; leave it out"},
		{o->pre_read, "pre_read: read the file in a job before this one"},
		{o->rate_ign_think, "rate_ignore_thinktime: leave it out"},
		{o->fill_device, "fill_device: a stream starts again at its end; set size="},
		{o->block_error_hist, "block_error_percentiles: it needs one trim size"},
	};

	return REFUSE_FIRST(refusals, "a stream mix does not go with ", cause);
}

static int refuse_with_timeline(struct thread_data *td, struct cause *cause)
{
	struct thread_options *o = &td->o;
	struct io_log *log = td->lat_log ?: td->clat_log ?: td->slat_log ?: td->bw_log ?: td->iops_log;
	const struct refusal refusals[] = {
		{o->verify != VERIFY_NONE, "verify, whose reads would belong to no step"},
		{o->loops > 1, "loops: repeat its rows instead"},
		{ddir_rw_sum(o->rate) || ddir_rw_sum(o->rate_iops),
		 "rate or rate_iops: use its iops column, and timeline_iops_scale"},
		{o->latency_target, "latency_target: both set the depth"},
		{o->disable_lat,
		 "gtod_reduce or disable_lat: a step's depth follows from latencies"},
		{log && log->pending && log->pending->max_samples < o->iodepth,
		 "fio's logs at this depth unless iodepth= is as high as its deepest step"},
	};

	return REFUSE_FIRST(refusals, "a timeline does not go with ", cause);
}

static int refuse_with_replay(struct thread_data *td, struct cause *cause)
{
	struct thread_options *o = &td->o;
	const struct refusal refusals[] = {
		{o->verify != VERIFY_NONE, "verify, whose reads are not the trace's"},
		{o->loops > 1, "loops: it is played once"},
		{ddir_rw_sum(o->rate) || ddir_rw_sum(o->rate_iops),
		 "rate or rate_iops: use stream_speed"},
		{o->latency_target, "latency_target: use streammix curve"},
	};

	return REFUSE_FIRST(refusals, "a replay does not go with ", cause);
}

int refuse_options(const struct worker *worker, struct cause *cause)
{
	const struct job *job = worker->job;
	struct thread_data *td = worker->td;
	int error = refuse_always(td, cause) ?: kernel_refuse_held(&job->flight.queue, cause);

	if (!error && job->section->kind != WORKLOAD_PLAIN)
		error = refuse_with_mix(td, job->section->mix, cause);
	if (!error && job->section->kind == WORKLOAD_TIMELINE)
		error = refuse_with_timeline(td, cause);
	if (!error && job->section->kind == WORKLOAD_REPLAY)
		error = refuse_with_replay(td, cause);
	if (!error && td->o.sync_io && job->flight.backend->ignores_sync)
		say_warning("sync= has no effect on a namespace; fsync=1 flushes after each write");
	return error;
}

static int refuse_size(const char *option, uint64_t size, const struct volume *volume,
		       struct cause *cause)
{
	if (size % volume->block_size == 0)
		return 0;
	return cause_set(cause, -EINVAL, "%s=%s: %s has %u-byte blocks; use a multiple of that",
			 option, size_format(size).text, volume->name, volume->block_size);
}

int refuse_block_sizes(const struct worker *worker, struct cause *cause)
{
	const struct job *job = worker->job;
	const struct thread_options *o = &worker->td->o;
	int error = 0;

	for (unsigned i = 0; i < job->flight.queue.volume_count && !o->read_iolog_file; i++) {
		const struct volume *volume = &job->flight.queue.volumes[i];

		for_each_rw_ddir(ddir) {
			if (!job->section->mix->streams[ddir].share)
				continue;
			/* fio makes every size a multiple of the smallest. */
			error = error ?: refuse_size("bs", o->min_bs[ddir], volume, cause);
			error = error ?: refuse_size("blockalign", o->ba[ddir], volume, cause);
		}
	}
	return error;
}

int refuse_offsets(const struct worker *worker, struct cause *cause)
{
	const struct queue *queue = &worker->job->flight.queue;

	for (unsigned i = 0; i < queue->volume_count; i++) {
		const struct volume *volume = &queue->volumes[i];
		uint64_t offset = worker->td->files[i]->file_offset;

		if (offset % volume->block_size)
			return cause_set(cause, -EINVAL,
					 "offset %" PRIu64
					 ": %s has %u-byte blocks; use a multiple "
					 "of that, or offset_align",
					 offset, volume->name, volume->block_size);
	}
	return 0;
}
