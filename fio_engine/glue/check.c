#include "glue/check.h"

#include "base/number.h"
#include "base/text.h"
#include "check/memory.h"
#include "glue/fault.h"
#include "glue/options.h"
#include "glue/steer.h"

static struct checker *checker_of(const struct worker *worker)
{
	return worker->job->flight.checker;
}

int check_read_options(struct worker *worker, struct cause *cause)
{
	const struct engine_options *options = worker->td->eo;
	struct flight *flight = &worker->job->flight;
	uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
	bool whole;

	if (!options->check)
		return 0;
	if (options->check_memory &&
	    (!size_parse(options->check_memory, worker->td->o.kb_base, &limit, &whole) || !limit))
		return cause_set(cause, -EINVAL, "stream_check_memory=%s: write a size, such as 8g",
				 excerpt(options->check_memory).text);
	if (!options->copy_reads)
		return cause_set(
			cause, -EINVAL,
			"stream_check needs the data of reads; leave out nvmf_copy_reads=0");
	flight->checker = calloc(1, sizeof(*flight->checker));
	if (!flight->checker)
		return cause_set(cause, -ENOMEM, "out of memory");
	flight->checker->queue = &flight->queue;
	flight->checker->memory_limit = limit;
	return 0;
}

/* fio reads a read_iolog only when its job starts. */
static bool may_write(const struct worker *worker)
{
	return worker->job->flight.queue.writes || worker->td->o.read_iolog_file;
}

static bool changes_blocks(const struct worker *worker)
{
	return may_write(worker) || worker->job->flight.queue.trims;
}

static bool run_together(const struct worker *a, const struct worker *b)
{
	for (const struct worker *later = min(a, b) + 1; later <= max(a, b); later++)
		if (later->td->o.stonewall)
			return false;
	return true;
}

/* The name of a volume on which both jobs use some of the same blocks, or NULL. */
static const char *common_volume(const struct worker *a, const struct worker *b)
{
	const struct queue *ours = &a->job->flight.queue, *theirs = &b->job->flight.queue;
	bool may_be_anywhere = a->td->o.read_iolog_file || b->td->o.read_iolog_file;

	for (unsigned i = 0; i < ours->volume_count; i++)
		for (unsigned k = 0; k < theirs->volume_count; k++)
			if ((may_be_anywhere || files_overlap(a->td->files[i], b->td->files[k])) &&
			    ledgers_are_one_volume(&ours->volumes[i], &theirs->volumes[k]))
				return ours->volumes[i].name;
	return NULL;
}

static int refuse_unchecked(const struct worker *worker, const struct worker *peers,
			    unsigned peer_count, struct cause *cause)
{
	for (const struct worker *peer = peers; peer < peers + peer_count; peer++) {
		if (!checker_of(peer) || peer->td->runstate == TD_REAPED ||
		    !run_together(worker, peer))
			continue;

		const char *name = common_volume(worker, peer);

		if (name)
			return cause_set(
				cause, -EINVAL,
				"it writes to the blocks of %s that job %s checks; set "
				"stream_check=1 in both, or keep them apart with offset and "
				"size",
				name, peer->job->name);
	}
	return 0;
}

/* For the jobs from a stonewall to the next: one without the check may cover what is known. */
static void close_ledgers(const struct worker *first, const struct worker *end)
{
	for (const struct worker *peer = first;
	     peer < end && (peer == first || !peer->td->o.stonewall); peer++) {
		const struct queue *queue = &peer->job->flight.queue;

		if (checker_of(peer) || !changes_blocks(peer))
			continue;
		for (unsigned i = 0; i < queue->volume_count; i++)
			ledgers_close(&queue->volumes[i]);
	}
}

/* Else a write may cover a part of a duplicate, which has to stay what it is. */
static bool writes_whole_units(const struct worker *worker)
{
	const struct section *section = worker->job->section;
	const struct thread_options *o = &worker->td->o;
	uint64_t unit = section->ratios.dedupe_unit;

	if (section->kind == WORKLOAD_PLAIN)
		return !o->read_iolog_file && o->min_bs[DDIR_WRITE] % unit == 0 &&
		       o->ba[DDIR_WRITE] % unit == 0;
	if (section->kind == WORKLOAD_REPLAY ||
	    (section->mix->fitted.footprint && unit > CHECK_PAGE))
		return false;
	for (unsigned i = 0; i < section->mix->count; i++) {
		const struct stream *stream = &section->mix->streams[i];

		if (stream->op == STREAM_WRITE &&
		    (stream->size % unit || stream->align % unit || stream->unaligned))
			return false;
	}
	return true;
}

static bool has_writer(const struct worker *peers, unsigned peer_count)
{
	for (const struct worker *peer = peers; peer < peers + peer_count; peer++)
		if (checker_of(peer) && may_write(peer))
			return true;
	return false;
}

int check_place(const struct worker *worker, const struct worker *peers, unsigned peer_count,
		struct cause *cause)
{
	struct checker *checker = checker_of(worker);
	const struct queue *queue = &worker->job->flight.queue;

	if (worker->td->o.stonewall)
		close_ledgers(worker, peers + peer_count);
	if (!checker)
		return changes_blocks(worker) ? refuse_unchecked(worker, peers, peer_count, cause)
					      : 0;
	if (!has_writer(peers, peer_count))
		return cause_set(cause, -EINVAL,
				 "stream_check: no job writes, so there is nothing to check");
	checker->backend = worker->job->flight.backend;
	checker->ledgers = calloc(queue->volume_count, sizeof(struct shared_ledger *));
	if (!checker->ledgers)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (unsigned i = 0; i < queue->volume_count; i++) {
		int error = ledgers_open(&checker->ledgers[i], &queue->volumes[i], cause);

		if (error)
			return error;
		if (may_write(worker) &&
		    !ledgers_add_writer(checker->ledgers[i], worker->job->section->ratios,
					writes_whole_units(worker)))
			return cause_set(
				cause, -EINVAL,
				"stream_check: another job writes to %s with other ratios; "
				"give all the same stream_compress and stream_dedupe",
				queue->volumes[i].name);
	}
	return 0;
}

bool check_has_room(struct worker *worker)
{
	uint64_t limit = checker_of(worker)->memory_limit;
	struct cause cause;

	if (memory_in_use() <= limit)
		return true;
	cause_write(
		&cause,
		"stream_check has reached its limit of %.0f MB of memory; write to fewer blocks, "
		"as with size=, or raise stream_check_memory",
		(double)limit / 1e6);
	fault_end_job(worker, ERROR_KIND_INPUT, ENOMEM, cause.text);
	return false;
}

static bool is_any_at_work(const struct worker *peers, unsigned peer_count)
{
	bool is_any = false;

	for (const struct worker *peer = peers; peer < peers + peer_count; peer++) {
		int state = peer->td->runstate;

		/* It may be waiting for this job's end, and the others for its own. */
		if (state == TD_NOT_CREATED && peer->td->o.wait_for)
			return false;
		is_any |= state != TD_NOT_CREATED && state < TD_EXITED && !peer->has_ended_io;
	}
	return is_any;
}

void check_read_back(struct worker *worker, const struct worker *peers, unsigned peer_count)
{
	struct checker *checker = checker_of(worker);
	bool checks = checker && checker->has_started;

	if (checks)
		checker_end_io(checker);
	worker->has_ended_io = true;
	if (!checks)
		return;
	while (is_any_at_work(peers, peer_count))
		sleep_ns(MILLISECOND);
	checker_read_back(checker, worker->job->outcome.was_interrupted);
}

static void describe_first_fault(const struct checker *checker, struct cause *cause)
{
	struct fault fault;

	for (unsigned i = 0; i < checker->queue->volume_count; i++) {
		if (!ledger_first_fault(&checker->ledgers[i]->ledger, &checker->counts, &fault))
			continue;
		cause_append(cause, "; the first is %s, at offset %" PRIu64 " of %s",
			     fault_kind_names[fault.kind], fault.offset, checker->ledgers[i]->name);
		return;
	}
}

/* Whether all jobs that check have ended, and none has had a written block to look at. */
static bool is_all_in_vain(const struct worker *peers, unsigned peer_count)
{
	for (const struct worker *peer = peers; peer < peers + peer_count; peer++)
		if (checker_of(peer) &&
		    (peer->state != WORKER_DONE || checker_of(peer)->counts.blocks_checked ||
		     checker_of(peer)->counts.unchecked))
			return false;
	return true;
}

void check_conclude(const struct worker *worker, const struct worker *peers, unsigned peer_count)
{
	const struct checker *checker = checker_of(worker);
	struct cause cause;

	if (!checker || !worker->has_started)
		return;
	if (checker->counts.bad_blocks) {
		cause_write(&cause, "job %s found %" PRIu64 " bad blocks", worker->job->name,
			    checker->counts.bad_blocks);
		describe_first_fault(checker, &cause);
	} else if (checker->counts.unchecked) {
		cause_write(&cause, "%" PRIu64 " written blocks could not be read back%s",
			    checker->counts.unchecked,
			    checker->backend == &backend_null ? ", as null:// keeps no data" : "");
	} else if (is_all_in_vain(peers, peer_count)) {
		cause_write(&cause, "no written block was left to check");
	} else {
		return;
	}
	say_error(ERROR_KIND_CHECK, EBADMSG, "stream_check: %s", cause.text);
	steer_error(worker->td, EBADMSG);
}
