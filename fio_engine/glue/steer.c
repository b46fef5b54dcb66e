#include "glue/steer.h"

#include <sys/stat.h>

#include "base/number.h"

#define LONGEST_TURN 16U
#define LARGEST_UNUSED_BUFFER (UINT64_C(64) << 10)

_Static_assert((int)STREAM_TRIM == DDIR_TRIM && (int)STREAM_FLUSH == DDIR_SYNC,
	       "stream_direction() gives fio's directions");

void steer_to_thread(struct thread_data *td)
{
	td->o.use_thread = 1; /* jobs share SPDK's memory and controllers */
}

void steer_sizes(struct thread_data *td, const struct mix *mix)
{
	static const unsigned flags[] = {TD_DDIR_READ, TD_DDIR_WRITE, TD_DDIR_TRIM};
	struct thread_options *o = &td->o;
	uint64_t least[DDIR_RWDIR_CNT] = {0}, most[DDIR_RWDIR_CNT] = {0}, smallest = UINT64_MAX;
	unsigned directions = 0;

	for (const struct stream *stream = mix->streams; stream < mix->streams + mix->count;
	     stream++) {
		unsigned ddir = stream_direction(stream->op);

		if (!ddir_rw(ddir))
			continue;
		directions |= flags[ddir];
		smallest = min(smallest, stream->size);
		/* Buffers are as large as any direction's largest I/O. */
		if (stream_has_data(stream)) {
			least[ddir] = min(least[ddir] ?: stream->size, stream->size);
			most[ddir] = max(most[ddir], stream->size);
		}
	}
	if (!directions)
		return;
	if (!most[DDIR_READ] && !most[DDIR_WRITE] && (directions & TD_DDIR_WRITE))
		smallest = min(smallest, LARGEST_UNUSED_BUFFER);
	o->td_ddir = directions; /* sequential, which spares fio its random map */
	for_each_rw_ddir(ddir) {
		o->bs[ddir] = o->ba[ddir] = o->min_bs[ddir] = least[ddir] ?: smallest;
		o->max_bs[ddir] = most[ddir] ?: smallest;
	}
	o->rw_min_bs = smallest;
}

void steer_attach(struct worker *worker)
{
	worker->td->io_ops_data = worker;
}

/* So that it lays them out, opens them and watches their disks. */
void steer_to_real_files(struct thread_data *td)
{
	td->flags &= ~((unsigned long long)(FIO_DISKLESSIO | FIO_NODISKUTIL) << TD_ENG_FLAG_SHIFT);
	if (!fio_option_is_set(&td->o, odirect))
		td->o.odirect = 1;
}

/* A header for each piece of this size, so that an I/O of any size starts with one. */
static unsigned verify_interval(struct thread_data *td, const struct mix *mix)
{
	uint64_t interval = fio_option_is_set(&td->o, verify_interval) ? td->o.verify_interval : 0;

	for (unsigned i = 0; i < mix->count; i++)
		if (mix->streams[i].op == STREAM_WRITE || !td_write(td))
			interval = greatest_common_divisor(interval, mix->streams[i].size);
	return interval;
}

static void steer_for_mix(struct thread_data *td, const struct mix *mix)
{
	struct thread_options *o = &td->o;

	steer_sizes(td, mix);
	o->norandommap = 1;
	o->bs_is_seq_rand = 0;
	o->overwrite |= td_read(td); /* a new file is filled, not left a hole */
	if (o->verify == VERIFY_NONE)
		return;
	o->verify_interval = verify_interval(td, mix);
	/* Otherwise a good piece makes fio forget a bad one before it in the same I/O. */
	o->verify_fatal |= !(o->continue_on_error & ERROR_TYPE_VERIFY);
	/*
	 * fio expects to read blocks back in the order in which it wrote them, which a mix does not
	 * keep. Each block's offset and checksum are still checked. See also accept_seed().
	 */
#if FIO_MINOR >= 38
	o->verify_write_sequence = 0;
#endif
#if FIO_MINOR >= 40
	o->verify_header_seed = 0;
#endif
}

static void steer_for_timeline(struct thread_options *o, const struct job *job)
{
	o->iodepth = o->iodepth_low = max(job_depth(job), 1U);
	o->iodepth_batch = min(o->iodepth_batch, o->iodepth);
	o->time_based = 1;
	/* For fio's estimate of the time left. The source ends the job before. */
	o->timeout = o->timeout ?: (job->section->timeline.length_ns + SECOND) / MICROSECOND;
}

/* fio's own buffers are then for the usual I/Os. */
static void steer_for_large_ios(struct thread_options *o, struct job *job)
{
	const struct section *section = job->section;
	struct large_buffers *large = &job->flight.large;

	*large = large_buffers_plan(
		section->mix, o->iodepth,
		section->kind == WORKLOAD_REPLAY ? section->replay.file.header.io_count : 0);
	if (!large->count)
		return;
	for_each_rw_ddir(ddir) {
		o->max_bs[ddir] = min(o->max_bs[ddir], (unsigned long long)large->above_bytes);
		o->bs[ddir] = o->ba[ddir] = o->min_bs[ddir] = min(o->min_bs[ddir], o->max_bs[ddir]);
	}
	o->rw_min_bs = min(o->rw_min_bs, (unsigned long long)large->above_bytes);
}

void steer_job(const struct worker *worker)
{
	struct thread_data *td = worker->td;
	struct thread_options *o = &td->o;
	const struct section *section = worker->job->section;
	const struct flight *flight = &worker->job->flight;

	steer_to_thread(td);
	if (section->kind != WORKLOAD_PLAIN)
		steer_for_mix(td, section->mix);
	/* The source ends a replay, however many bytes and however long that takes. */
	o->time_based |= section->kind == WORKLOAD_REPLAY;
	if (section->kind == WORKLOAD_TIMELINE)
		steer_for_timeline(o, worker->job);
	else if (flight->backend->gains_by_turns && !fio_option_is_set(o, file_service_type))
		td->file_service_nr =
			min(max(o->iodepth / flight->queue.volume_count, 1U), LONGEST_TURN);
	if (section->kind != WORKLOAD_PLAIN && o->verify == VERIFY_NONE)
		steer_for_large_ios(o, worker->job);
	if (!fio_option_is_set(o, iodepth_batch) && !fio_pauses_after_queueing(td))
		o->iodepth_batch = o->iodepth;
	if (!fio_option_is_set(o, iodepth_batch_complete_max) || !o->iodepth_batch_complete_max)
		o->iodepth_batch_complete_max = max(o->iodepth, o->iodepth_batch_complete_min);
	/* fio would call fsync(2) on a descriptor that it does not have. */
	if (!flight->backend->has_files) {
		o->end_fsync |= o->fsync_on_close;
		o->fsync_on_close = 0;
	}
}

static void replace_files(struct thread_data *td, const struct queue *queue)
{
	struct thread_options kept = td->o;

	td->o.unlink = 0;
	td->o.directory = NULL;
	close_and_free_files(td);
	td->files_size = 0;
	for (unsigned i = 0; i < queue->volume_count; i++) {
		add_file(td, queue->volumes[i].name, 0, 1);
		td->files[i]->filetype = FIO_TYPE_BLOCK;
	}
	td->o.directory = kept.directory;
	td->o.filename = kept.filename;
	td->o.open_files = td->o.nr_files;
}

void steer_files(const struct worker *worker)
{
	struct thread_data *td = worker->td;
	const struct flight *flight = &worker->job->flight;

	if (!flight->backend->has_files)
		replace_files(td, &flight->queue);
	for (unsigned i = 0; i < flight->queue.volume_count; i++) {
		td->files[i]->real_file_size = flight->queue.volumes[i].capacity;
		fio_file_set_size_known(td->files[i]);
	}
}

/* Just before fio works out the job's size: an earlier job may have laid a file out. */
void steer_file_sizes(const struct worker *worker)
{
	for (unsigned i = 0; i < worker->job->flight.queue.volume_count; i++) {
		struct fio_file *file = worker->td->files[i];
		struct stat status;

		if (file->filetype == FIO_TYPE_FILE && stat(file->file_name, &status) == 0)
			file->real_file_size = status.st_size;
	}
}

void steer_window(struct fio_file *file, uint64_t offset, uint64_t bytes)
{
	file->file_offset = offset;
	file->io_size = bytes;
}

void steer_buffers(struct thread_data *td, void *buffers)
{
	td->orig_buffer = buffers;
}

void steer_buffers_alone(struct thread_data *td)
{
	td->flags &= ~(unsigned long long)(TD_F_REFILL_BUFFERS | TD_F_SCRAMBLE_BUFFERS);
}

void steer_hand_over(struct thread_data *td)
{
	/* With a file alone: no direction, offset, size or flush of its own. */
	td->flags |= (unsigned long long)FIO_NOIO << TD_ENG_FLAG_SHIFT;
	td->o.serialize_overlap = 0; /* it requeues, which logs an I/O twice */
	/* It would end a job that is less than its largest I/O short of io_size. */
	for_each_rw_ddir(ddir)
		td->o.max_bs[ddir] = td->o.min_bs[ddir];
}

void steer_rates_off(struct thread_data *td)
{
	td->o.rate_process = RATE_PROCESS_LINEAR;
	for_each_rw_ddir(ddir)
		td->rate_bps[ddir] = 0;
}

void steer_direction(struct thread_data *td, unsigned ddir)
{
	bool is_set = ddir == DDIR_READ || ddir == DDIR_WRITE;

	/* fio keeps a direction until it has issued so many of it. */
	td->rwmix_issues = is_set ? ULONG_MAX : 0;
	if (is_set)
		td->rwmix_ddir = ddir;
}

void steer_count_trim(struct thread_data *td, uint64_t bytes)
{
	if (td_read(td) || td_write(td))
		td->io_issue_bytes[td_write(td) ? DDIR_WRITE : DDIR_READ] += bytes;
}

bool steer_to_file(struct thread_data *td, struct io_u *io_u, struct fio_file *file, bool is_extra)
{
	td->file_service_left += is_extra;
	if (file == io_u->file)
		return true;
	if (!fio_file_open(file) && td_io_open_file(td, file))
		return false;
	put_file_log(td, io_u->file);
	io_u->file = file;
	get_file(file);
	return true;
}

void steer_ramp_time(const struct worker *worker)
{
	const struct section *section = worker->job->section;
	struct thread_options *o = &worker->td->o;

	if (section->kind == WORKLOAD_REPLAY && section->replay.speed && o->ramp_time)
		o->ramp_time = (uint64_t)((double)o->ramp_time / section->replay.speed) ?: 1;
}

void steer_end_ramp(struct thread_data *td)
{
#if FIO_MINOR >= 42
	if (in_ramp_time(td))
		td->ramp_period_state = RAMP_PERIOD_FINISHING;
#endif
	ramp_time_over(td);
}

/*
 * fio counts an I/O when it is queued, and its bytes and latency when it completes. Left alone,
 * those in flight at the end of the ramp would have bytes but no count, and some no latency.
 */
void steer_recount(struct thread_data *td)
{
	memset(td->ts.total_io_u, 0, sizeof(td->ts.total_io_u));
	for (unsigned i = 0; i < td->io_u_all.nr; i++) {
		const struct io_u *io_u = td->io_u_all.io_us[i];

		if ((io_u->flags & IO_U_F_FLIGHT) && io_u->ddir <= DDIR_SYNC)
			td->ts.total_io_u[io_u->ddir]++;
	}
	if (td->runstate == TD_RAMP)
		td_set_runstate(td, TD_RUNNING);
}

void steer_forget(struct thread_data *td)
{
	for_each_rw_ddir(ddir)
		td->ts.total_io_u[ddir] = td->ts.io_bytes[ddir] = td->ts.runtime[ddir] = 0;
}

/*
 * Handed an error, fio would print it for each I/O, keep the I/O in its count and its IOPS, and
 * for a flush overlook it.
 */
void steer_postpone(struct io_u *io_u, uint64_t ns)
{
	io_u->start_time = ns_timespec(timespec_ns(&io_u->start_time) + ns);
	io_u->issue_time = ns_timespec(timespec_ns(&io_u->issue_time) + ns);
}

void steer_drop(struct thread_data *td, struct io_u *io_u, int error)
{
	if (error)
		update_error_count(td, error);
	if (io_u->ddir <= DDIR_SYNC && td->ts.total_io_u[io_u->ddir])
		td->ts.total_io_u[io_u->ddir]--;
	td->io_u_in_flight--;
#if FIO_MINOR >= 41
	invalidate_inflight(td, io_u); /* its record for verify_state_save */
#endif
	if (io_u->ipo)
		unlog_io_piece(td, io_u);
	clear_io_u(td, io_u);
}

void steer_housekeeping(struct thread_data *td)
{
	if (td->flags & TD_F_REGROW_LOGS)
		regrow_logs(td);
	if (td->update_rusage) {
		td->update_rusage = 0;
		update_rusage_stat(td);
		fio_sem_up(td->rusage_sem);
	}
	if (fio_runtime_is_over(td))
		steer_end(td);
}

void steer_error(struct thread_data *td, int error)
{
	td_verror(td, error, "streammix");
}

void steer_end(struct thread_data *td)
{
	fio_mark_td_terminate(td);
}
