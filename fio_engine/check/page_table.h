/*
 * What each page of a volume may legally hold. Most pages have one stamp. A page has a cell, with
 * a list of candidates, while I/O is under way on it, or while its sectors differ or are in doubt.
 * All times are moments of the chronicle, so no two are equal.
 */
#ifndef CHECK_PAGE_TABLE_H
#define CHECK_PAGE_TABLE_H

#include "check/stamp.h"

#define UNDER_WAY (UINT64_C(1) << 63)

/* A write whose data some sectors of a page may hold. */
struct candidate {
	uint32_t stamp; /* without STAMP_FRESH */
	unsigned sectors : 8;
	unsigned epoch : 24; /* in which it was last written or read */
	uint64_t ended_ns;   /* 0: long ago. Until it has ended, UNDER_WAY and when it began */
	uint64_t
		gone_ns; /* when it was replaced, which reads that began before may not see; or 0 */
};

struct cell {
	struct cell *next;
	uint64_t page;
	struct candidate *candidates;
	size_t count, room;
	unsigned readers;
	bool is_in_map;
};

/* Set `epoch` to 1, and zero the rest. */
struct page_table {
	struct page_map map;
	struct cell **buckets, *spare;
	size_t bucket_count, cell_count;
	unsigned epoch; /* one more at each failover */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here */
#define EACH_CANDIDATE(name, cell)                                                                 \
	for (struct candidate *name = (cell)->candidates;                                          \
	     name < (cell)->candidates + (cell)->count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if the page has no cell. */
struct cell *page_table_find(const struct page_table *table, uint64_t page);

/* The page's cell, which is made if it has none. */
struct cell *page_table_open(struct page_table *table, uint64_t page);

/* Drops what no read that began at `oldest_read_ns` or later can see, and the cell if it can. */
void page_table_close(struct page_table *table, struct cell *cell, uint64_t oldest_read_ns);

/* From now on the map shows that the page was written. */
void page_table_add(struct page_table *table, struct cell *cell, struct candidate candidate);

void page_table_next_epoch(struct page_table *table);
void page_table_free(struct page_table *table);

/* Moves the candidates. */
void cell_append(struct cell *cell, struct candidate candidate);

/*
 * A write to `sectors` has been acknowledged, and replaces all that had ended before it began.
 * Returns whether that was the end of a write which nobody had read.
 */
bool cell_replace(struct cell *cell, unsigned sectors, uint64_t began_ns, uint64_t now_ns);

/* The writes that had ended before that time say nothing of these sectors any more. */
void cell_forget(struct cell *cell, unsigned sectors, uint64_t before_ns);

/* Written, no longer under way, and not replaced. */
static inline bool candidate_is_stored(const struct candidate *candidate)
{
	return candidate->stamp != STAMP_ANY && candidate->ended_ns < UNDER_WAY &&
	       !candidate->gone_ns && candidate->sectors;
}

/* The sectors of a page that lie in [offset, end), which must touch it. */
static inline unsigned page_sectors(uint64_t page, uint64_t offset, uint64_t end)
{
	uint64_t start = page * CHECK_PAGE, size = CHECK_PAGE / PAGE_SECTORS;
	unsigned first = offset > start ? (offset - start) / size : 0;
	unsigned last = end < start + CHECK_PAGE ? (end - start) / size : PAGE_SECTORS;

	return (1U << last) - (1U << first);
}

#endif
