#include "check/judge.h"

#include <string.h>

static bool is_of_this_run(const struct ledger_form *form, struct mark mark)
{
	return (mark.generation >> PAYLOAD_VERSION_BITS) / LEDGER_FAMILY ==
	       form->series / LEDGER_FAMILY;
}

static bool is_of_this_volume(const struct ledger_form *form, struct mark mark)
{
	return mark.generation >> PAYLOAD_VERSION_BITS == form->series;
}

static bool is_uniform(const char *sector)
{
	return memcmp(sector, sector + 1, SECTOR - 1) == 0;
}

/* Of the first sector. It is FOUND_DATA only if all `count` are those of one write. */
static struct content look(const struct ledger_form *form, const char *sectors, unsigned count)
{
	struct content found = {.kind = FOUND_OTHER, .bytes = sectors};

	if (!payload_read_mark(sectors, &found.mark)) {
		if (!sectors[0] && is_uniform(sectors))
			found.kind = FOUND_ZEROES;
	} else if ((is_of_this_volume(form, found.mark) || mark_is_duplicate(found.mark)) &&
		   payload_matches(form->payload, found.mark, sectors, count)) {
		found.kind = FOUND_DATA;
	} else {
		found.kind = FOUND_MARK;
	}
	return found;
}

void judge_look(const struct ledger_form *form, const char *sectors, unsigned count,
		struct content *found)
{
	struct content first = look(form, sectors, count);

	for (size_t i = 0; i < count; i++) {
		if (first.kind == FOUND_DATA)
			found[i] = (struct content){FOUND_DATA,
						    {first.mark.sector + i, first.mark.generation},
						    sectors + i * SECTOR};
		else
			found[i] = look(form, sectors + i * SECTOR, 1);
	}
}

static bool has_mark(const struct content *found)
{
	return found->kind == FOUND_DATA || found->kind == FOUND_MARK;
}

static struct mark expected_mark(const struct ledger_form *form, uint32_t stamp, uint64_t sector)
{
	return payload_mark(form->payload, ledger_generation(form, stamp), sector);
}

static bool is_of_write(const struct ledger_form *form, const struct content *found, uint32_t stamp,
			uint64_t sector)
{
	if (stamp_is_zeroes(stamp))
		return found->kind == FOUND_ZEROES;

	struct mark mark = expected_mark(form, stamp, sector);

	return found->kind == FOUND_DATA && found->mark.generation == mark.generation &&
	       found->mark.sector == mark.sector;
}

static bool is_stray(const struct ledger_form *form, const struct content *found, uint64_t sector)
{
	return has_mark(found) && is_of_this_run(form, found->mark) &&
	       (!is_of_this_volume(form, found->mark) || found->mark.sector != sector);
}

/* Damage to a mark makes it another or none, but leaves one of its halves. */
static bool is_damaged(const struct ledger_form *form, const struct content *found, uint32_t stamp,
		       uint64_t sector)
{
	char start[20];

	if (stamp_is_zeroes(stamp))
		return false;
	payload_fill(form->payload, ledger_generation(form, stamp), sector * SECTOR, start,
		     sizeof(start));
	return !memcmp(start, found->bytes, 8) || !memcmp(start + 8, found->bytes + 8, 8) ||
	       !memcmp(start + 16, found->bytes + 16, 4);
}

static enum fault_kind name_fault(const struct ledger_form *form, const struct content *found,
				  uint32_t stamp, uint64_t sector)
{
	if (is_damaged(form, found, stamp, sector))
		return FAULT_CORRUPT;
	if (is_stray(form, found, sector))
		return FAULT_MISDIRECTED;
	if (!has_mark(found))
		return is_uniform(found->bytes) ? FAULT_LOST : FAULT_CORRUPT;
	if (is_of_this_volume(form, found->mark))
		return found->kind == FOUND_DATA ? FAULT_STALE : FAULT_CORRUPT;

	bool may_be_own = found->kind == FOUND_DATA && mark_is_duplicate(found->mark) &&
			  mark_is_duplicate(expected_mark(form, stamp, sector));

	return may_be_own ? FAULT_STALE : FAULT_LOST;
}

/* A volatile cache may give up a write, but not the flushed one that was there before it. */
static bool is_excused(struct knowledge *known, const struct candidate *expected,
		       const struct content *found, enum fault_kind kind, uint64_t sector)
{
	const struct ledger_form *form = &known->form;
	uint64_t page = sector / PAGE_SECTORS;

	if (!form->has_volatile_cache || expected->epoch == known->table.epoch ||
	    !chronicle_was_cut_off(&known->chronicle, expected->stamp, page))
		return false;

	unsigned floor = page_map_get(&known->floors, page);

	if (kind == FAULT_STALE)
		return mark_is_duplicate(found->mark) ||
		       stamp_tick((uint32_t)found->mark.generation) >= floor;
	/* What was there before the run may be anything. */
	return !floor &&
	       (kind == FAULT_LOST || (kind == FAULT_CORRUPT && !has_mark(found) &&
				       !is_damaged(form, found, expected->stamp, sector)));
}

static bool has_version(struct page_table *table, uint64_t page, uint32_t stamp)
{
	const struct cell *cell = page_table_find(table, page);

	if (!cell)
		return !((page_map_get(&table->map, page) ^ stamp) & STAMP_VERSION);
	EACH_CANDIDATE(candidate, cell)
	if (!((candidate->stamp ^ stamp) & STAMP_VERSION))
		return true;
	return false;
}

static void find_write(struct knowledge *known, const struct reading *reading, struct fault *fault)
{
	fault->times = chronicle_times(&known->chronicle, fault->stamp, fault->first_page);
	while (fault->first_page && has_version(&known->table, fault->first_page - 1, fault->stamp))
		fault->first_page--;
	while (has_version(&known->table, fault->end_page, fault->stamp))
		fault->end_page++;
	if (fault->kind < FAULT_TORN && !((reading->intact_stamp ^ fault->stamp) & STAMP_VERSION) &&
	    reading->intact_page >= fault->first_page)
		fault->kind = FAULT_TORN;
}

static void report(struct knowledge *known, const struct reading *reading, enum fault_kind kind,
		   uint32_t stamp, const struct content *found, uint64_t sector)
{
	struct fault fault = {.kind = kind,
			      .offset = sector * SECTOR,
			      .end = (sector + 1) * SECTOR,
			      .stamp = stamp,
			      .first_page = sector / PAGE_SECTORS,
			      .end_page = sector / PAGE_SECTORS + 1,
			      .found_ns = known->chronicle.now_ns,
			      .finder = reading->counts};

	if (faults_extend(&known->faults, &fault) || known->faults.count == FAULTS_LISTED)
		return;
	if (kind == FAULT_MISDIRECTED && is_of_this_volume(&known->form, found->mark)) {
		fault.stray_version = found->mark.generation & STAMP_VERSION;
		fault.stray_offset = found->mark.sector * SECTOR;
	}
	if (stamp != STAMP_ANY)
		find_write(known, reading, &fault);
	faults_add(&known->faults, &fault);
}

static bool is_legal(const struct candidate *candidate, const struct reading *reading,
		     unsigned index)
{
	return (candidate->sectors >> index & 1) &&
	       !(candidate->gone_ns && candidate->gone_ns < reading->began_ns);
}

/* The page cache and a RAM disk copy without a lock, so a read may catch a sector half written. */
static bool is_half_written(const struct ledger_form *form, const struct reading *reading,
			    const struct cell *cell, unsigned index, const char *bytes)
{
	uint64_t offset = (cell->page * PAGE_SECTORS + index) * SECTOR, words_found = 0;
	bool has_met_write = false;

	EACH_CANDIDATE(candidate, cell)
	{
		char version[SECTOR] = {0};

		if (!is_legal(candidate, reading, index))
			continue;
		if (!stamp_is_zeroes(candidate->stamp))
			payload_fill(form->payload, ledger_generation(form, candidate->stamp),
				     offset, version, SECTOR);
		for (size_t word = 0; word < SECTOR / 8; word++)
			words_found |= (uint64_t)!memcmp(version + 8 * word, bytes + 8 * word, 8)
				       << word;
		has_met_write |= candidate->ended_ns >= reading->began_ns;
	}
	return has_met_write && words_found == UINT64_MAX;
}

enum verdict {
	UNKNOWN,
	RIGHT,
	EXCUSED,
	WRONG
};

static enum verdict judge_sector(struct knowledge *known, struct reading *reading,
				 const struct cell *cell, unsigned index,
				 const struct content *found)
{
	uint64_t sector = cell->page * PAGE_SECTORS + index;
	const struct candidate *expected = NULL;
	bool may_be_any = false;

	EACH_CANDIDATE(candidate, cell)
	{
		if (!is_legal(candidate, reading, index))
			continue;
		if (candidate->stamp == STAMP_ANY) {
			may_be_any = true;
		} else if (is_of_write(&known->form, found, candidate->stamp, sector)) {
			reading->intact_stamp = candidate->stamp;
			reading->intact_page = cell->page;
			if (known->faults.count)
				faults_note_intact(&known->faults, candidate->stamp, cell->page);
			return RIGHT;
		} else if (candidate->ended_ns < reading->began_ns &&
			   (!expected || candidate->ended_ns > expected->ended_ns)) {
			expected = candidate;
		}
	}
	if (may_be_any || !expected) {
		if (!is_stray(&known->form, found, sector) ||
		    page_map_get(&known->reported, cell->page))
			return UNKNOWN;
		report(known, reading, FAULT_MISDIRECTED, STAMP_ANY, found, sector);
		return WRONG;
	}
	if (is_half_written(&known->form, reading, cell, index, found->bytes))
		return UNKNOWN;

	enum fault_kind kind = name_fault(&known->form, found, expected->stamp, sector);

	/* Of writes that overlapped, or failed, the target may have kept either. */
	EACH_CANDIDATE(candidate, cell)
	if ((candidate->sectors >> index & 1) && candidate->stamp != STAMP_ANY &&
	    candidate->ended_ns < reading->began_ns &&
	    (!candidate->gone_ns || candidate->gone_ns > reading->began_ns) &&
	    is_excused(known, candidate, found, kind, sector))
		return EXCUSED;
	report(known, reading, kind, expected->stamp, found, sector);
	return WRONG;
}

/* The read may have seen that one, and then does not show that this one has survived. */
static bool has_rival(const struct cell *cell, const struct candidate *candidate)
{
	EACH_CANDIDATE(other, cell)
	if (other != candidate && (other->sectors & candidate->sectors))
		return true;
	return false;
}

/* Small reads find a block's loss sector by sector. One that is found again is of another loss. */
static bool note_loss(struct page_map *losses, uint64_t page, unsigned sectors)
{
	unsigned before = page_map_get(losses, page);
	bool is_new = !before || (before & sectors);

	page_map_set(losses, page, is_new ? sectors : before | sectors);
	return is_new;
}

void judge_page(struct knowledge *known, struct reading *reading, struct cell *cell,
		unsigned sectors, const struct content found[PAGE_SECTORS])
{
	unsigned by_verdict[WRONG + 1] = {0};

	for (unsigned i = 0; i < PAGE_SECTORS; i++)
		if (sectors >> i & 1)
			by_verdict[judge_sector(known, reading, cell, i, &found[i])] |= 1U << i;
	reading->counts->blocks_checked += by_verdict[UNKNOWN] != sectors;
	if (by_verdict[WRONG])
		reading->counts->bad_blocks +=
			note_loss(&known->reported, cell->page, by_verdict[WRONG]);
	else if (by_verdict[EXCUSED])
		reading->counts->unflushed_gone +=
			note_loss(&known->excused, cell->page, by_verdict[EXCUSED]);
	if (by_verdict[EXCUSED] | by_verdict[WRONG]) {
		cell_forget(cell, by_verdict[EXCUSED] | by_verdict[WRONG], reading->began_ns);
		page_map_set(&known->floors, cell->page, 0);
	}
	EACH_CANDIDATE(candidate, cell)
	if (candidate_is_stored(candidate) && candidate->ended_ns < reading->began_ns &&
	    !(candidate->sectors & ~sectors)) {
		candidate->stamp |= STAMP_WAS_READ;
		if (reading->epoch != known->table.epoch || has_rival(cell, candidate))
			continue;
		candidate->epoch = reading->epoch;
		/* It has outlived any outage before the last flush, which so has saved it. */
		if (ledger_acked_ns(known, candidate) < known->chronicle.flushed_ns)
			candidate->stamp |= STAMP_DURABLE;
	}
}
