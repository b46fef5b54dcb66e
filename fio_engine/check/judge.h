/* Holds the data of a read against what is known of a volume, and names what is wrong with it. */
#ifndef CHECK_JUDGE_H
#define CHECK_JUDGE_H

#include "check/faults.h"
#include "check/page_table.h"
#include "data/payload.h"

/* A run's ledgers have the series of one family, so that data on the wrong volume is known. */
#define LEDGER_FAMILY (UINT64_C(1) << 16)

/* A job's. Blocks are pages of 4k. */
struct check_counts {
	uint64_t writes;	 /* acknowledged, zeroes among them */
	uint64_t blocks_checked; /* each time that a written block was read */
	uint64_t unchecked;	 /* blocks that had to be read, and could not be */
	uint64_t overwritten;	 /* blocks that were written again or trimmed before any read */
	uint64_t unflushed_gone; /* blocks that an outage took from a volatile cache */
	uint64_t bad_blocks;
	uint64_t early_reads; /* before an overwrite */
};

struct ledger_form {
	const struct payload *payload;
	uint64_t series;     /* a generation's upper part */
	uint32_t block_size; /* a power of two, from 512 */
	bool has_volatile_cache;
};

struct knowledge {
	struct ledger_form form;
	struct page_table table;
	struct page_map floors; /* the tick of a flushed write that an unflushed one has replaced */
	struct page_map reported, excused; /* the sectors of a page's last fault, and legal loss */
	struct chronicle chronicle;
	struct faults faults;
};

/* What a sector holds. */
struct content {
	enum {
		FOUND_DATA, /* all of what its mark says */
		FOUND_MARK, /* but not the rest, or that of another run */
		FOUND_ZEROES,
		FOUND_OTHER
	} kind;
	struct mark mark;
	const char *bytes;
};

/* A read that is being judged, page by page. */
struct reading {
	uint64_t began_ns;
	unsigned epoch;
	struct check_counts *counts; /* which also stand for the finder of a fault */
	uint32_t intact_stamp;	     /* of the last sector that was right */
	uint64_t intact_page;
};

/* The costly part, which needs no lock, for the sectors of one page. */
void judge_look(const struct ledger_form *form, const char *sectors, unsigned count,
		struct content *found);

/* `found` has a place for each sector of the page. Faults are counted once, and then forgotten. */
void judge_page(struct knowledge *known, struct reading *reading, struct cell *cell,
		unsigned sectors, const struct content found[PAGE_SECTORS]);

static inline uint64_t ledger_generation(const struct ledger_form *form, uint32_t stamp)
{
	return form->series << PAYLOAD_VERSION_BITS | (stamp & STAMP_VERSION);
}

/* No earlier than it really was, if its cell has been closed since. */
static inline uint64_t ledger_acked_ns(const struct knowledge *known,
				       const struct candidate *stored)
{
	return stored->ended_ns ?: known->chronicle.ticks[stamp_tick(stored->stamp)].last_ack_ns;
}

#endif
