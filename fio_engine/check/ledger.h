/*
 * What has been written to one volume, and so what a read of it may return: any write that began
 * before the read ended, unless another began after it had ended and was acknowledged before the
 * read began. All jobs on the volume share it; each call takes its lock. It is handed the time.
 */
#ifndef CHECK_LEDGER_H
#define CHECK_LEDGER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "check/judge.h"

enum access_kind {
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_TRIM,
	ACCESS_ZERO,
	ACCESS_FLUSH
};

enum access_outcome {
	ACCESS_DONE,
	ACCESS_REFUSED,	  /* it may have been carried out, but will not be later */
	ACCESS_ABANDONED, /* it may be carried out at any time */
};

/* An I/O, from ledger_begin() to ledger_end(). It must not move meanwhile. */
struct ledger_access {
	enum access_kind kind;
	bool fua;
	uint64_t offset, end; /* multiples of 512 */
	void *buffer;
	struct check_counts *counts;

	/* The ledger's. */
	uint64_t began_ns;
	uint32_t version, epoch;
	TAILQ_ENTRY(ledger_access) link;
};

struct ledger {
	pthread_mutex_t lock;
	struct knowledge known;
	TAILQ_HEAD(, ledger_access) reads, trims; /* under way, oldest first */
	atomic_bool has_failed_over;		  /* may be read without the lock */
	unsigned last_number;
	uint64_t unread_page; /* how far the reading back has come */
};

struct range {
	uint64_t offset, end;
};

void ledger_init(struct ledger *ledger, struct ledger_form form);

void ledger_free(struct ledger *ledger);

/* Before the I/O is sent. Fills the buffer of a write. */
void ledger_begin(struct ledger *ledger, struct ledger_access *access, uint64_t now_ns);

/* Judges the data of a read. `path` is below STAMP_PATHS. */
void ledger_end(struct ledger *ledger, struct ledger_access *access, enum access_outcome outcome,
		unsigned path, uint64_t now_ns);

/* The I/O has left a path, or an outage has ended. Before the I/Os that finished meanwhile end. */
void ledger_note_failover(struct ledger *ledger, bool is_outage, uint64_t now_ns);

/*
 * The first blocks in `within` that were written before the last failover and not read since, up to
 * `most` bytes, which is a multiple of the page and block sizes. Empty if there are none.
 */
struct range ledger_find_suspects(struct ledger *ledger, struct range within, uint64_t most);

/* The ledger's first fault that a job with these counts found. False if there is none. */
bool ledger_first_fault(struct ledger *ledger, const struct check_counts *finder,
			struct fault *fault);

/* The next written blocks to read back, likewise. Each is handed out once until the rewind. */
struct range ledger_take_unread(struct ledger *ledger, uint64_t most);
void ledger_rewind(struct ledger *ledger);

static inline uint64_t range_pages(struct range range)
{
	return (range.end + CHECK_PAGE - 1) / CHECK_PAGE - range.offset / CHECK_PAGE;
}

#endif
