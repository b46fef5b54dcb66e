#include "glue/choose.h"

#include "glue/check.h"
#include "glue/data.h"
#include "glue/fault.h"
#include "glue/io.h"
#include "glue/options.h"
#include "glue/shifting.h"
#include "glue/steer.h"
#include "job/fencing.h"

#define MOST_STEPS 64

/* fio takes anything else from ->prep as the end of the job's I/O, and not as an error. */
enum {
	PREP_GO_ON,
	PREP_END
};

/* fio drops this option from a job that it takes for a reader, as with a mix in [global]. */
static bool serializes_overlap(struct thread_data *td)
{
	if (td->o.serialize_overlap || !fio_option_is_set(&td->o, serialize_overlap))
		return td->o.serialize_overlap;

	const char *value = option_as_given(td, "serialize_overlap");

	return value && strcmp(value, "0") != 0;
}

void choose_start(struct worker *worker)
{
	struct thread_data *td = worker->td;
	struct chooser *chooser = &worker->chooser;

	bool is_plain = worker->job->section->kind == WORKLOAD_PLAIN;

	data_start(worker);
	if (!is_plain || worker->job->source->is_paced)
		steer_rates_off(td);
	if (is_plain)
		return;
	chooser->is_on = true;
	chooser->avoids_overlap = td->o.verify != VERIFY_NONE || serializes_overlap(td);
	chooser->number_ios = td->o.number_ios;
	chooser->flush_every = td->o.fsync_blocks ?: td->o.fdatasync_blocks;
	steer_hand_over(td);
}

/* For fsync= and fdatasync=. */
static void become_flush(struct worker *worker, struct io_u *io_u)
{
	struct thread_data *td = worker->td;
	struct fio_file *written = worker->chooser.last_written;

	worker->chooser.unflushed = 0;
	io_u->ddir = io_u->acct_ddir = td->o.fsync_blocks ? DDIR_SYNC : DDIR_DATASYNC;
	io_u->buflen = io_u->xfer_buflen = 0;
	steer_to_file(td, io_u, fio_file_open(written) ? written : io_u->file, true);
}

static bool await_next(struct worker *worker, struct source_io *next, struct io *io)
{
	struct job *job = worker->job;

	for (;;) {
		uint64_t now_ns = job->needs_time ? worker_now(worker) : 0;

		if (job->flight.loads)
			next->volume = flight_idlest(&job->flight, next->volume);

		enum source_answer answer = job_next(job, now_ns, next, io);

		if (answer == SOURCE_IO)
			return true;
		if (answer == SOURCE_END) {
			worker->chooser.has_ended = true;
			if (job->source->fault)
				fault_end_job(worker, ERROR_KIND_INPUT, EIO, job->source->fault);
			steer_end(worker->td);
			return false;
		}
		if (!io_wait(worker, next->due_ns, answer == SOURCE_FULL))
			return false;
	}
}

static void prepare_write(struct worker *worker, struct io_u *io_u)
{
	struct chooser *chooser = &worker->chooser;

	data_fill(worker, io_u);
	chooser->last_written = io_u->file;
	chooser->unflushed++;
}

/* Holds back an I/O of fio's choice until it is due. */
static int pace_plain(struct worker *worker, const struct io_u *io_u, struct io *io)
{
	struct source *source = worker->job->source;
	struct source_io next = {.op = (enum stream_op)io_u->ddir, .length = io_u->xfer_buflen};

	/* One that fio queues a second time has had its turn. */
	if (!ddir_rw(io_u->ddir) || io->wait.due_ns)
		return PREP_GO_ON;
	if (!await_next(worker, &next, io))
		return PREP_END;
	if (td_rw(worker->td) && source->is_paced)
		steer_direction(worker->td, plain_source_direction(source, worker->clock.now_ns));
	return PREP_GO_ON;
}

/* To the next place that the fence leaves free, unless fio keeps track of where it writes. */
static void move_plain(struct worker *worker, struct io_u *io_u)
{
	const struct thread_options *o = &worker->td->o;
	const struct fio_file *file = io_u->file;
	uint64_t end = min(file->file_offset + file->io_size, file->real_file_size);
	struct request request = {.op = (enum request_op)io_u->ddir,
				  .volume = volume_of_file(file),
				  .offset = io_u->offset,
				  .length = io_u->xfer_buflen};

	if (!ddir_rw(io_u->ddir) || !td_random(worker->td) || !o->time_based ||
	    o->verify != VERIFY_NONE || o->read_iolog_file || o->zone_mode != ZONE_MODE_NONE)
		return;
	for (unsigned i = 0; fencing_bars(worker->job, &request); i++) {
		if (i == MOST_STEPS)
			return;
		request.offset += request.length;
		if (request.offset + request.length > end)
			request.offset = file->file_offset;
	}
	worker->job->flight.queue.recovery.moved_writes += request.offset != io_u->offset;
	io_u->offset = request.offset;
}

/* An I/O waits for those that it overlaps, which is the target's doing. */
static bool await_overlaps(struct worker *worker, struct io *io)
{
	uint64_t since_ns = worker->clock.now_ns;

	while (flight_overlaps(&worker->job->flight, &io->request))
		if (!io_wait(worker, NEVER, true))
			return false;
	if (io->wait.due_ns)
		io->wait.held_ns += worker->clock.now_ns - max(since_ns, io->wait.due_ns);
	return true;
}

/* A wait for one of these is a wait for room, as in a depth that is too low. */
static bool await_large_buffer(struct worker *worker, struct io_u *io_u, struct io *io)
{
	uint64_t since_ns = worker->clock.now_ns;

	while (!(io_u->xfer_buf = large_buffers_take(&worker->job->flight.large, io)))
		if (!io_wait(worker, NEVER, true))
			return false;
	if (io->wait.due_ns) {
		io->wait.held_ns += worker->clock.now_ns - since_ns;
		io->wait.queue_ns += worker->clock.now_ns - since_ns;
	}
	return true;
}

int choose_io(struct thread_data *td, struct io_u *io_u)
{
	struct worker *worker = td->io_ops_data;
	struct chooser *chooser = &worker->chooser;
	struct io *io = &worker->job->flight.ios[io_u->index];

	if (worker->job->pauses)
		io_follow_thinktime(worker);
	io_follow_epoch(worker);
	io->is_chosen = false;
	/* Verify reads and the flush at the end are fio's own. */
	if (fio_unlikely(io_u->flags & (IO_U_F_VER_LIST | IO_U_F_NO_FILE_PUT))) {
		if ((io_u->flags & IO_U_F_VER_LIST) && !td->o.verify_backlog)
			job_rest(worker->job);
		return PREP_GO_ON;
	}
	if (worker->job->flight.checker && !check_has_room(worker))
		return PREP_END;
	if (!chooser->is_on && worker->job->flight.sampler.coverage.shift)
		shifting_move(worker, io_u);
	if (!chooser->is_on) {
		if (fio_unlikely(fence_stands(worker->job)))
			move_plain(worker, io_u);
		if (io_u->ddir == DDIR_WRITE)
			data_fill(worker, io_u);
		return worker->job->needs_time ? pace_plain(worker, io_u, io) : PREP_GO_ON;
	}
	steer_number_ios(td, chooser->number_ios);
	if (fio_unlikely(chooser->flush_every) && chooser->unflushed == chooser->flush_every) {
		become_flush(worker, io_u);
		return PREP_GO_ON;
	}

	unsigned proposed = volume_of_file(io_u->file);
	struct source_io next = {.volume = proposed};

	if (!await_next(worker, &next, io))
		return PREP_END;
	if (fio_unlikely(fence_stands(worker->job)))
		fencing_move(worker->job, &next, io);
	if (fio_unlikely(chooser->avoids_overlap) && !await_overlaps(worker, io))
		return PREP_END;
	if (large_buffers_serve(&worker->job->flight.large, next.length) &&
	    next.op <= STREAM_WRITE && !await_large_buffer(worker, io_u, io))
		return PREP_END;
	if (next.volume != proposed && !steer_to_file(td, io_u, td->files[next.volume], false))
		return PREP_END;
	io->is_chosen = true;
	io_u->ddir = io_u->acct_ddir = (enum fio_ddir)stream_direction(next.op);
	io_u->buflen = io_u->xfer_buflen = next.length;
	io_u->offset = io_u->verify_offset = next.offset;
	io_u->buf_filled_len = 0;
	if (next.op == STREAM_WRITE)
		prepare_write(worker, io_u);
	else if (next.op == STREAM_TRIM)
		steer_count_trim(td, next.length);
	return PREP_GO_ON;
}
