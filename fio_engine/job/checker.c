#include "job/checker.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"

#define LEAST_READ_BYTES (UINT64_C(32) << 10)
#define MOST_READ_BYTES (UINT64_C(1) << 20)
#define AFTER_INTERRUPT_NS (2 * SECOND)

/* A tag's state. */
struct check_slot {
	struct ledger *ledger; /* NULL: nothing is under way */
	struct ledger_access access;
	struct request own_read;
	struct request *waiting; /* the job's, behind that read */
	uint64_t waiting_since_ns, checked_to;
	uint64_t checked_ns; /* how long it has waited for the check alone */
	unsigned troubles;   /* failovers and outages, when it began to wait */
};

/* A write that starts inside a page touches one more. */
static uint64_t read_bytes(const struct queue *queue)
{
	uint64_t bytes = LEAST_READ_BYTES;

	while (bytes < queue->largest_io + CHECK_PAGE && bytes < MOST_READ_BYTES)
		bytes *= 2;
	return bytes;
}

uint64_t checker_buffer_bytes(const struct queue *queue)
{
	return queue->depth * read_bytes(queue);
}

static bool has_data(const struct checker *checker)
{
	return checker->backend != &backend_null;
}

int checker_start(struct checker *checker, struct cause *cause)
{
	const struct queue *queue = checker->queue;

	checker->read_bytes = read_bytes(queue);
	checker->buffers = checker->backend->alloc(checker_buffer_bytes(queue));
	checker->slots = calloc(queue->depth, sizeof(*checker->slots));
	checker->paths = calloc(queue->path_count + 1, sizeof(*checker->paths));
	if (!checker->buffers || !checker->slots || !checker->paths)
		return cause_set(
			cause, -ENOMEM,
			"out of memory for stream_check; lower iodepth, or raise nvmf_memory");
	for (unsigned i = 0; i < queue->path_count; i++)
		checker->paths[i] = ledgers_number_path(checker->ledgers[queue->paths[i].volume],
							queue->paths[i].address);
	for (unsigned i = 0; i < queue->volume_count; i++)
		checker->ledgers[i]->users++;
	checker->has_started = true;
	return 0;
}

static void note_trouble(struct checker *checker, uint64_t now_ns)
{
	const struct queue *queue = checker->queue;

	while (checker->failovers < queue->failover_count)
		ledger_note_failover(
			&checker->ledgers[queue->failovers[checker->failovers++].volume]->ledger,
			false, now_ns);
	while (checker->outages < queue->outage_count)
		ledger_note_failover(
			&checker->ledgers[queue->outages[checker->outages++].volume]->ledger, true,
			now_ns);
}

static void send(struct checker *checker, struct request *request, uint64_t now_ns)
{
	static const enum access_kind kinds[] = {
		[REQUEST_READ] = ACCESS_READ,	[REQUEST_WRITE] = ACCESS_WRITE,
		[REQUEST_TRIM] = ACCESS_TRIM,	[REQUEST_ZERO] = ACCESS_ZERO,
		[REQUEST_FLUSH] = ACCESS_FLUSH, [REQUEST_FLUSH_DATA] = ACCESS_FLUSH,
	};
	struct check_slot *slot = &checker->slots[request->tag];

	slot->ledger = &checker->ledgers[request->volume]->ledger;
	slot->access = (struct ledger_access){.kind = kinds[request->op],
					      .fua = request->fua,
					      .offset = request->offset,
					      .end = request->offset + request->length,
					      .buffer = request->buffer,
					      .counts = &checker->counts};
	ledger_begin(slot->ledger, &slot->access, now_ns);
	checker->backend->submit(checker->queue, request);
}

static void send_own_read(struct checker *checker, unsigned tag, unsigned volume,
			  struct range range, uint64_t now_ns)
{
	struct request *read = &checker->slots[tag].own_read;

	*read = (struct request){.op = REQUEST_READ,
				 .volume = volume,
				 .offset = range.offset,
				 .length = range.end - range.offset,
				 .buffer = checker->buffers + tag * checker->read_bytes,
				 .tag = tag};
	checker->own_reads++;
	send(checker, read, now_ns);
}

/* Reads the next blocks that the waiting request would cover unseen, or else sends it. */
static void go_on(struct checker *checker, struct check_slot *slot, uint64_t now_ns)
{
	struct request *request = slot->waiting;
	struct range left = {slot->checked_to, request->offset + request->length}, suspects = {0};

	if (left.offset < left.end)
		suspects = ledger_find_suspects(&checker->ledgers[request->volume]->ledger, left,
						checker->read_bytes);
	if (suspects.end) {
		slot->checked_to = round_up_to(suspects.end, CHECK_PAGE);
		checker->counts.early_reads++;
		send_own_read(checker, request->tag, request->volume, suspects, now_ns);
		return;
	}
	/* The wait for a path would have been the request's own. */
	if (slot->troubles == checker->failovers + checker->outages)
		slot->checked_ns = now_ns - slot->waiting_since_ns;
	slot->waiting = NULL;
	send(checker, request, now_ns);
}

void checker_submit(struct checker *checker, struct request *request, uint64_t now_ns)
{
	struct check_slot *slot = &checker->slots[request->tag];

	note_trouble(checker, now_ns);
	slot->checked_ns = 0;
	if (request->op == REQUEST_READ || request->op >= REQUEST_FLUSH ||
	    !checker->ledgers[request->volume]->ledger.has_failed_over) {
		send(checker, request, now_ns);
		return;
	}
	slot->waiting = request;
	slot->waiting_since_ns = now_ns;
	slot->checked_to = request->offset;
	slot->troubles = checker->failovers + checker->outages;
	go_on(checker, slot, now_ns);
}

static bool was_answered(int error)
{
	return error != ETIMEDOUT && error != ECONNRESET && error != ENOTCONN && error != ENODEV;
}

static void end(struct checker *checker, const struct request *request, uint64_t now_ns)
{
	struct check_slot *slot = &checker->slots[request->tag];
	enum access_outcome outcome = !request->error ? ACCESS_DONE
				      : was_answered(request->error) || request->is_withdrawn
					      ? ACCESS_REFUSED
					      : ACCESS_ABANDONED;

	checker->has_lost_target |= outcome == ACCESS_ABANDONED;
	if (request->op == REQUEST_READ && !has_data(checker))
		outcome = ACCESS_REFUSED;
	if (request == &slot->own_read && outcome != ACCESS_DONE &&
	    (!slot->waiting || outcome == ACCESS_REFUSED))
		checker->counts.unchecked +=
			range_pages((struct range){slot->access.offset, slot->access.end});
	if (slot->ledger)
		ledger_end(slot->ledger, &slot->access, outcome,
			   checker->paths[checker->queue->paths ? request->path : 0], now_ns);
	slot->ledger = NULL;
}

void checker_collect_all(struct checker *checker)
{
	struct queue *queue = checker->queue;
	uint64_t now_ns = clock_ns();

	while (checker->collected < queue->done_count) {
		struct request *request = queue->done[checker->collected];
		struct check_slot *slot = &checker->slots[request->tag];

		note_trouble(checker, now_ns);
		end(checker, request, now_ns);
		if (request != &slot->own_read) {
			request->fenced_ns += slot->checked_ns;
			checker->collected++;
			continue;
		}
		checker->own_reads--;
		queue->done[checker->collected] = queue->done[--queue->done_count];
		if (slot->waiting && was_answered(request->error)) {
			slot->waiting->was_sent_again = true;
			go_on(checker, slot, now_ns);
		} else if (slot->waiting) {
			request_fail(slot->waiting, request->error, "%s", request->why);
			slot->waiting->path = request->path;
			queue_finish(queue, slot->waiting);
			slot->waiting = NULL;
		}
	}
}

void checker_watch(struct checker *checker)
{
	for (unsigned tag = 0; checker->own_reads && tag < checker->queue->depth; tag++) {
		struct check_slot *slot = &checker->slots[tag];

		if (slot->waiting && slot->own_read.was_sent_again)
			slot->waiting->was_sent_again = true;
		slot->own_read.was_sent_again = false;
	}
}

static void abandon_all(struct checker *checker)
{
	for (unsigned tag = 0; tag < checker->queue->depth; tag++) {
		struct check_slot *slot = &checker->slots[tag];

		if (!slot->ledger)
			continue;
		ledger_end(slot->ledger, &slot->access, ACCESS_ABANDONED, 0, clock_ns());
		slot->ledger = NULL;
		checker->has_lost_target = true;
	}
	checker->own_reads = 0;
}

void checker_end_io(struct checker *checker)
{
	note_trouble(checker, clock_ns());
	abandon_all(checker);
	for (unsigned i = 0; i < checker->queue->volume_count; i++)
		ledger_rewind(&checker->ledgers[i]->ledger);
}

/* Returns the first volume that may have blocks left. */
static unsigned read_more(struct checker *checker, unsigned volume)
{
	const struct queue *queue = checker->queue;

	for (unsigned tag = 0; tag < queue->depth && checker->own_reads < queue->depth; tag++) {
		while (!checker->slots[tag].ledger && volume < queue->volume_count) {
			struct range range = ledger_take_unread(&checker->ledgers[volume]->ledger,
								checker->read_bytes);

			if (range.end)
				send_own_read(checker, tag, volume, range, clock_ns());
			else
				volume++;
		}
	}
	return volume;
}

static void give_up_all(struct checker *checker, uint64_t waited_ns)
{
	for (unsigned tag = 0; tag < checker->queue->depth; tag++) {
		struct request *read = &checker->slots[tag].own_read;

		if (checker->slots[tag].ledger && !read->was_sent_again)
			checker->backend->give_up(checker->queue, read, waited_ns, true);
		read->was_sent_again = false;
	}
}

void checker_read_back(struct checker *checker, bool is_interrupted)
{
	struct queue *queue = checker->queue;
	uint64_t start_ns = clock_ns(), answered_ns = start_ns, end_ns = UINT64_MAX;
	unsigned volume = 0;

	while (answered_ns < end_ns) {
		if (!checker->has_lost_target)
			volume = read_more(checker, volume);
		if (!checker->own_reads)
			break;
		checker->backend->poll(queue, MILLISECOND);

		uint64_t now_ns = clock_ns();
		bool is_late = now_ns - answered_ns > queue->timeout_ns;

		if (end_ns == UINT64_MAX && (is_interrupted || *queue->stop))
			end_ns = now_ns + AFTER_INTERRUPT_NS;
		if (!queue->done_count && is_late)
			give_up_all(checker, now_ns - answered_ns);
		else if (!queue->done_count && now_ns - answered_ns > 100 * MICROSECOND)
			sched_yield();
		if (queue->done_count || is_late || now_ns >= end_ns)
			answered_ns = now_ns;
		checker_collect(checker);
	}
	checker->read_back_ns = clock_ns() - start_ns;
	for (unsigned tag = 0; tag < queue->depth; tag++)
		if (checker->slots[tag].ledger)
			checker->counts.unchecked += range_pages((struct range){
				checker->slots[tag].access.offset, checker->slots[tag].access.end});
	abandon_all(checker);
	for (unsigned i = 0; i < queue->volume_count; i++) {
		struct shared_ledger *shared = checker->ledgers[i];
		struct range range;

		if (--shared->users)
			continue;
		while ((range = ledger_take_unread(&shared->ledger, MOST_READ_BYTES)).end)
			checker->counts.unchecked += range_pages(range);
	}
}

void checker_stop(struct checker *checker)
{
	if (checker->buffers)
		checker->backend->free(checker->buffers, checker_buffer_bytes(checker->queue));
	free(checker->slots);
	free(checker->paths);
}
