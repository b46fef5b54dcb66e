#include "glue/verify.h"

#include <crc/crc32c.h>

#include "glue/steer.h"

/* Stands in a header's time, which fio never looks at. Runs with one seed differ in nothing else.
 */
static _Atomic uint32_t run_number;

static bool checks_age(const struct worker *worker)
{
	const struct thread_data *td = worker->td;

	return worker->job->section->kind != WORKLOAD_PLAIN && td_write(td) && !td->o.verify_only &&
	       td->o.verify != VERIFY_NULL && td->o.verify != VERIFY_PATTERN_NO_HDR;
}

void verify_start(struct worker *worker)
{
	const struct thread_data *td = worker->td;
	const struct thread_options *o = &td->o;
	uint32_t none = 0;

	atomic_compare_exchange_strong(&run_number, &none,
				       payload_new_series() >> PAYLOAD_VERSION_BITS | 1);
	worker->job->verified.is_on =
		o->verify != VERIFY_NONE &&
		(td_write(td) ? o->do_verify || o->verify_backlog : td_read(td));
}

/* verify_offset may leave a header anywhere, so it is copied out and in. */
static char *header_at(const struct thread_options *o, const struct io_u *io_u, size_t piece)
{
	return (char *)io_u->buf + piece + o->verify_offset;
}

void verify_send_write(const struct worker *worker, struct io_u *io_u)
{
	const struct thread_options *o = &worker->td->o;
	struct verify_header header;

	for (size_t at = 0; checks_age(worker) && at < io_u->buflen; at += o->verify_interval) {
		memcpy(&header, header_at(o, io_u, at), sizeof(header));
		header.time_sec = run_number;
		header.crc32 = fio_crc32c((const unsigned char *)&header,
					  offsetof(struct verify_header, crc32));
		memcpy(header_at(o, io_u, at), &header, sizeof(header));
	}
}

/* fio keeps the number of the last write to each place. A header without sense is for it to find.
 */
static bool is_stale(const struct worker *worker, const struct io_u *io_u)
{
	const struct thread_data *td = worker->td;
	struct verify_header header;

	for (size_t at = 0; at < io_u->buflen; at += td->o.verify_interval) {
		memcpy(&header, header_at(&td->o, io_u, at), sizeof(header));
		if (header.magic != FIO_HDR_MAGIC)
			return false;
		if (header.time_sec != run_number)
			return true;
		/* Another job of this run may have written it since, or before. */
		if (header.thread != td->thread_number)
			worker->job->verified.has_unknown_ages = true;
		else if (header.numberio != io_u->numberio)
			return true;
	}
	return false;
}

static int verify_read(struct thread_data *td, struct io_u **taken)
{
	struct worker *worker = td->io_ops_data;
	struct job *job = worker->job;
	const struct io_u *io_u = *taken;
	bool has_age = checks_age(worker) && (io_u->flags & IO_U_F_VER_LIST);
	bool is_old = has_age && is_stale(worker, io_u);
	struct mismatch mismatch = {
		.target = job->flight.queue.volumes[volume_of_file(io_u->file)].name,
		.offset = io_u->offset,
		.bytes = io_u->buflen};
	int error = worker->fio_verifier(td, taken);
	struct cause cause;

	job->verified.blocks += td->o.verify != VERIFY_NULL;
	job->verified.has_unknown_ages |= !has_age;
	if (!error && !is_old)
		return 0;
	mismatch.is_stale = !error;
	verify_results_add_mismatch(&job->verified, mismatch);
	cause_write(&cause, "verify: the %" PRIu64 " bytes at offset %" PRIu64 " of %s %s",
		    mismatch.bytes, mismatch.offset, mismatch.target,
		    error ? "are not what was written" : "are older than the last write to them");
	if (td->o.continue_on_error & ERROR_TYPE_VERIFY)
		return error ?: EILSEQ;
	job_fail(job, ERROR_KIND_CHECK, EILSEQ, cause.text);
	if (td->o.verify_fatal)
		steer_end(td);
	return error ?: EILSEQ;
}

/* Before 3.40 fio always expects the seeds of a job that also reads in the order of writing. */
static void accept_seed(const struct thread_options *o, struct io_u *io_u)
{
	memcpy(&io_u->rand_seed, header_at(o, io_u, 0) + offsetof(struct verify_header, rand_seed),
	       sizeof(io_u->rand_seed));
}

void verify_take_read(struct worker *worker, struct io_u *io_u)
{
	if ((io_u->flags & IO_U_F_VER_LIST) && worker->chooser.is_on)
		accept_seed(&worker->td->o, io_u);
	if (!io_u->end_io)
		return;
	worker->fio_verifier = io_u->end_io;
	io_u->end_io = verify_read;
}

/* With verify_async, other threads find the mismatches, and only fio's own message has the place.
 */
void verify_end(const struct worker *worker)
{
	const struct thread_data *td = worker->td;
	struct verify_results *verified = &worker->job->verified;

	if ((td->error == EILSEQ || td->first_error == EILSEQ) && !verified->mismatch_count)
		verified->mismatch_count = 1;
}
