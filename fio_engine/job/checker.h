/*
 * A job's part of stream_check. It stands between the job's flight and the backend, shows each
 * request to the ledger of its volume, and adds the reads that the check needs. Those go in the
 * place of a request of the job's, so the depth stays the same, and are in none of its figures.
 */
#ifndef JOB_CHECKER_H
#define JOB_CHECKER_H

#include "backend/backend.h"
#include "job/ledgers.h"

struct checker {
	/* Set while planning. */
	const struct backend *backend;
	struct queue *queue;
	struct shared_ledger **ledgers; /* by volume */
	uint64_t memory_limit;

	struct check_counts counts;
	uint64_t read_back_ns;
	uint64_t read_bytes; /* the most that one of its own reads takes */
	char *buffers;	     /* for those, by tag */
	struct check_slot *slots;
	uint8_t *paths;		     /* the ledger's number for each of the queue's */
	unsigned collected;	     /* of the queue's finished requests, from the first */
	unsigned failovers, outages; /* of the queue's, that the ledgers know */
	unsigned own_reads;	     /* outstanding */
	bool has_started, has_lost_target;
};

/* What checker_start() will take of the backend's memory. */
uint64_t checker_buffer_bytes(const struct queue *queue);

/* After the backend's start(), and after its stop(). */
int checker_start(struct checker *checker, struct cause *cause);
void checker_stop(struct checker *checker);

/* In place of the backend's submit(). Fills the buffer of a write. */
void checker_submit(struct checker *checker, struct request *request, uint64_t now_ns);

/* For checker_collect(). */
void checker_collect_all(struct checker *checker);

/* Before the job looks at the queue's finished requests. It lowers `collected` as it takes them. */
static inline void checker_collect(struct checker *checker)
{
	if (checker->collected < checker->queue->done_count)
		checker_collect_all(checker);
}

/* Before the job looks for late requests: one whose read was sent again counts as sent again. */
void checker_watch(struct checker *checker);

/* When the job has done its own I/O. It may then wait for the other jobs. */
void checker_end_io(struct checker *checker);

/*
 * Reads back written blocks until the job's ledgers have none left, but after an interrupt only for
 * two seconds. The last job to leave a ledger counts those that nobody could read.
 */
void checker_read_back(struct checker *checker, bool is_interrupted);

#endif
