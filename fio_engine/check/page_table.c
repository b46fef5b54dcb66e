#include "check/page_table.h"

#include "base/rng.h"
#include "check/memory.h"

#define FIRST_BUCKETS 256

static struct cell **bucket_of(const struct page_table *table, uint64_t page)
{
	return &table->buckets[(page * GOLDEN_64 >> 32) & (table->bucket_count - 1)];
}

static void link_cell(struct page_table *table, struct cell *cell)
{
	struct cell **bucket = bucket_of(table, cell->page);

	cell->next = *bucket;
	*bucket = cell;
}

static void double_buckets(struct page_table *table)
{
	struct cell **old = table->buckets;
	size_t old_count = table->bucket_count;

	table->bucket_count = old_count ? 2 * old_count : FIRST_BUCKETS;
	table->buckets = memory_resize(NULL, 0, table->bucket_count * sizeof(struct cell *));
	for (size_t i = 0; i < old_count; i++)
		for (struct cell *cell = old[i], *next; cell; cell = next) {
			next = cell->next;
			link_cell(table, cell);
		}
	memory_free(old, old_count * sizeof(struct cell *));
}

struct cell *page_table_find(const struct page_table *table, uint64_t page)
{
	struct cell *cell = table->cell_count ? *bucket_of(table, page) : NULL;

	while (cell && cell->page != page)
		cell = cell->next;
	return cell;
}

void cell_append(struct cell *cell, struct candidate candidate)
{
	if (cell->count == cell->room)
		cell->candidates =
			memory_reach(cell->candidates, &cell->room, cell->count, sizeof(candidate));
	cell->candidates[cell->count++] = candidate;
}

struct cell *page_table_open(struct page_table *table, uint64_t page)
{
	struct cell *cell = page_table_find(table, page);

	if (cell)
		return cell;
	if (table->cell_count++ == table->bucket_count)
		double_buckets(table);
	cell = table->spare ?: memory_resize(NULL, 0, sizeof(*cell));
	table->spare = cell->next;

	uint32_t stamp = page_map_get(&table->map, page);

	cell->page = page;
	cell->count = 0;
	cell->is_in_map = stamp != STAMP_ANY;
	cell_append(cell, (struct candidate){.stamp = stamp & ~STAMP_FRESH,
					     .sectors = ALL_SECTORS,
					     .epoch = stamp & STAMP_FRESH ? table->epoch : 0});
	link_cell(table, cell);
	return cell;
}

void page_table_add(struct page_table *table, struct cell *cell, struct candidate candidate)
{
	if (!cell->is_in_map)
		page_map_set(&table->map, cell->page, STAMP_IN_CELL);
	cell->is_in_map = true;
	cell_append(cell, candidate);
}

bool cell_replace(struct cell *cell, unsigned sectors, uint64_t began_ns, uint64_t now_ns)
{
	bool was_unread = false;

	for (size_t i = 0, count = cell->count; i < count; i++) {
		struct candidate *old = &cell->candidates[i], part = *old;

		if (old->gone_ns || old->ended_ns > began_ns || !(old->sectors & sectors))
			continue;
		old->sectors &= ~sectors;
		was_unread |=
			!old->sectors && old->stamp != STAMP_ANY && !(old->stamp & STAMP_WAS_READ);
		part.sectors &= sectors;
		part.gone_ns = now_ns;
		if (cell->readers)
			cell_append(cell, part);
	}
	return was_unread;
}

void cell_forget(struct cell *cell, unsigned sectors, uint64_t before_ns)
{
	EACH_CANDIDATE(candidate, cell)
	if (candidate_is_stored(candidate) && candidate->ended_ns < before_ns)
		candidate->sectors &= ~sectors;
	cell_append(cell, (struct candidate){.stamp = STAMP_ANY, .sectors = sectors});
}

static void drop_cell(struct page_table *table, struct cell *cell)
{
	struct cell **link = bucket_of(table, cell->page);

	while (*link != cell)
		link = &(*link)->next;
	*link = cell->next;
	table->cell_count--;
	cell->next = table->spare;
	table->spare = cell;
}

void page_table_close(struct page_table *table, struct cell *cell, uint64_t oldest_read_ns)
{
	size_t kept = 0;
	bool is_any = true;

	EACH_CANDIDATE(candidate, cell)
	{
		if (!candidate->sectors ||
		    (candidate->gone_ns && (!cell->readers || candidate->gone_ns < oldest_read_ns)))
			continue;
		is_any &= candidate->stamp == STAMP_ANY && candidate->ended_ns < UNDER_WAY;
		cell->candidates[kept++] = *candidate;
	}
	cell->count = kept;

	const struct candidate *only = cell->candidates;

	if (cell->readers || (kept > 1 && !is_any) || only->ended_ns >= UNDER_WAY)
		return;
	if (cell->is_in_map && is_any)
		page_map_set(&table->map, cell->page, STAMP_ANY);
	else if (cell->is_in_map)
		page_map_set(&table->map, cell->page,
			     only->stamp | (only->epoch == table->epoch ? STAMP_FRESH : 0));
	drop_cell(table, cell);
}

void page_table_next_epoch(struct page_table *table)
{
	table->epoch++;
	page_map_clear_flags(&table->map);
}

static void free_cells(struct cell *cell)
{
	for (struct cell *next; cell; cell = next) {
		next = cell->next;
		memory_free(cell->candidates, cell->room * sizeof(struct candidate));
		memory_free(cell, sizeof(*cell));
	}
}

void page_table_free(struct page_table *table)
{
	for (size_t i = 0; i < table->bucket_count; i++)
		free_cells(table->buckets[i]);
	free_cells(table->spare);
	memory_free(table->buckets, table->bucket_count * sizeof(struct cell *));
	page_map_free(&table->map);
}
