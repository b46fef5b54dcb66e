#include "check/ledger.h"

#include "base/number.h"
#include "check/memory.h"

/* Judged under one hold of the lock. */
#define BATCH_PAGES 16

void ledger_init(struct ledger *ledger, struct ledger_form form)
{
	*ledger = (struct ledger){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
				  .known = {.form = form, .table.epoch = 1}};
	TAILQ_INIT(&ledger->reads);
	TAILQ_INIT(&ledger->trims);
}

void ledger_free(struct ledger *ledger)
{
	/* Only copies of abandoned ones are left. */
	for (struct ledger_access *trim = TAILQ_FIRST(&ledger->trims), *next; trim; trim = next) {
		next = TAILQ_NEXT(trim, link);
		memory_free(trim, sizeof(*trim));
	}
	page_table_free(&ledger->known.table);
	page_map_free(&ledger->known.floors);
	page_map_free(&ledger->known.reported);
	page_map_free(&ledger->known.excused);
	chronicle_free(&ledger->known.chronicle);
	faults_free(&ledger->known.faults);
}

static uint64_t first_page(const struct ledger_access *access)
{
	return access->offset / CHECK_PAGE;
}

static uint64_t end_page(const struct ledger_access *access)
{
	return (access->end + CHECK_PAGE - 1) / CHECK_PAGE;
}

static unsigned sectors_of(const struct ledger_access *access, uint64_t page)
{
	return page_sectors(page, access->offset, access->end);
}

static void close_cell(struct ledger *ledger, struct cell *cell)
{
	const struct ledger_access *oldest = TAILQ_FIRST(&ledger->reads);

	page_table_close(&ledger->known.table, cell, oldest ? oldest->began_ns : UINT64_MAX);
}

static struct candidate *candidate_of(const struct cell *cell, const struct ledger_access *access)
{
	EACH_CANDIDATE(candidate, cell)
	if (candidate->ended_ns == (UNDER_WAY | access->began_ns))
		return candidate;
	return NULL;
}

static void add_candidate(struct ledger *ledger, struct cell *cell,
			  const struct ledger_access *access)
{
	page_table_add(&ledger->known.table, cell,
		       (struct candidate){.stamp = access->version,
					  .sectors = sectors_of(access, cell->page),
					  .epoch = access->epoch,
					  .ended_ns = UNDER_WAY | access->began_ns});
}

/* One that the pages do not have yet, or a lost write would look like the one before it. */
static uint32_t choose_version(struct ledger *ledger, const struct ledger_access *access)
{
	struct knowledge *known = &ledger->known;
	unsigned tick = chronicle_tick(&known->chronicle), set = PAYLOAD_SETS;
	__uint128_t taken = 1;

	for (uint64_t page = first_page(access); page < end_page(access); page++) {
		struct cell *cell = page_table_open(&known->table, page);

		EACH_CANDIDATE(candidate, cell)
		{
			if (stamp_tick(candidate->stamp) == tick)
				taken |= (__uint128_t)1 << candidate->stamp % STAMP_NUMBERS;
			if (known->form.payload->rotates_sets && page == first_page(access) &&
			    candidate->stamp != STAMP_ANY)
				set = candidate->stamp % PAYLOAD_SETS;
		}
	}
	if (access->kind == ACCESS_ZERO)
		return tick * STAMP_NUMBERS;
	for (unsigned tries = 0; tries < STAMP_NUMBERS; tries++) {
		ledger->last_number = ledger->last_number % (STAMP_NUMBERS - 1) + 1;
		if (!(taken >> ledger->last_number & 1) &&
		    ledger->last_number % PAYLOAD_SETS != set)
			break;
	}
	return tick * STAMP_NUMBERS + ledger->last_number;
}

static void begin_write(struct ledger *ledger, struct ledger_access *access)
{
	const struct ledger_access *trim;

	access->version = choose_version(ledger, access);
	for (uint64_t page = first_page(access); page < end_page(access); page++) {
		struct cell *cell = page_table_open(&ledger->known.table, page);

		TAILQ_FOREACH(trim, &ledger->trims, link)
			if (page >= first_page(trim) && page < end_page(trim) &&
			    !candidate_of(cell, trim))
				add_candidate(ledger, cell, trim);
		add_candidate(ledger, cell, access);
		if (access->kind == ACCESS_ZERO)
			page_map_set(&ledger->known.floors, page, 0);
	}
}

/* A trim may be of gigabytes, so it gets cells only where it meets other I/O or ends in a page. */
static void begin_trim(struct ledger *ledger, struct ledger_access *access)
{
	struct page_table *table = &ledger->known.table;

	TAILQ_INSERT_TAIL(&ledger->trims, access, link);
	for (uint64_t page = first_page(access);
	     (page = page_map_next(&table->map, page, end_page(access))) != NO_PAGE; page++) {
		page_map_set(&ledger->known.floors, page, 0);
		if (sectors_of(access, page) != ALL_SECTORS || page_table_find(table, page)) {
			add_candidate(ledger, page_table_open(table, page), access);
			continue;
		}
		access->counts->overwritten += !(page_map_get(&table->map, page) & STAMP_WAS_READ);
		page_map_set(&table->map, page, STAMP_ANY);
	}
}

void ledger_begin(struct ledger *ledger, struct ledger_access *access, uint64_t now_ns)
{
	struct knowledge *known = &ledger->known;

	pthread_mutex_lock(&ledger->lock);
	access->began_ns = chronicle_moment(&known->chronicle, now_ns);
	access->epoch = known->table.epoch;
	access->version = STAMP_ANY;
	if (access->kind == ACCESS_READ) {
		TAILQ_INSERT_TAIL(&ledger->reads, access, link);
		for (uint64_t page = first_page(access); page < end_page(access); page++)
			page_table_open(&known->table, page)->readers++;
	} else if (access->kind == ACCESS_TRIM) {
		begin_trim(ledger, access);
	} else if (access->kind != ACCESS_FLUSH) {
		begin_write(ledger, access);
	}
	pthread_mutex_unlock(&ledger->lock);
	if (access->kind == ACCESS_WRITE)
		payload_fill(known->form.payload, ledger_generation(&known->form, access->version),
			     access->offset, access->buffer, access->end - access->offset);
}

/* If the write replaces just one, and that is on the medium, no outage may go back further. */
static void raise_floor(struct knowledge *known, const struct cell *cell,
			const struct ledger_access *access)
{
	const struct candidate *old = cell->candidates;

	if (cell->count != 2 || access->kind != ACCESS_WRITE || !candidate_is_stored(old) ||
	    old->sectors != ALL_SECTORS || old->ended_ns > access->began_ns ||
	    stamp_is_zeroes(old->stamp))
		return;

	if ((old->stamp & STAMP_DURABLE) ||
	    (old->epoch == known->table.epoch &&
	     ledger_acked_ns(known, old) < known->chronicle.flushed_ns))
		page_map_set(&known->floors, cell->page, stamp_tick(old->stamp));
}

static void end_change(struct ledger *ledger, const struct ledger_access *access,
		       enum access_outcome outcome, unsigned path)
{
	struct knowledge *known = &ledger->known;
	uint64_t now_ns = known->chronicle.now_ns;
	bool is_trim = access->kind == ACCESS_TRIM;

	for (uint64_t page = first_page(access); page < end_page(access); page++) {
		if (is_trim &&
		    (page = page_map_next(&known->table.map, page, end_page(access))) == NO_PAGE)
			break;

		struct cell *cell = page_table_find(&known->table, page);
		struct candidate *own = cell ? candidate_of(cell, access) : NULL;

		if (!own)
			continue;
		own->ended_ns = now_ns;
		if (!is_trim && outcome == ACCESS_DONE)
			own->stamp |= path << STAMP_PATH_SHIFT | (access->fua ? STAMP_DURABLE : 0);
		if (outcome == ACCESS_DONE && known->form.has_volatile_cache)
			raise_floor(known, cell, access);
		if (outcome == ACCESS_DONE)
			access->counts->overwritten +=
				cell_replace(cell, own->sectors, access->began_ns, now_ns);
		close_cell(ledger, cell);
	}
	if (is_trim || outcome != ACCESS_DONE)
		return;
	access->counts->writes++;
	chronicle_add_write(&known->chronicle,
			    (struct write_record){access->began_ns, now_ns, first_page(access),
						  end_page(access) - first_page(access),
						  access->version});
}

static void end_read(struct ledger *ledger, struct ledger_access *access, bool has_data,
		     uint64_t now_ns)
{
	struct knowledge *known = &ledger->known;
	struct reading reading = {access->began_ns, access->epoch, access->counts, STAMP_ANY, 0};
	struct content found[BATCH_PAGES * PAGE_SECTORS];

	for (uint64_t first = first_page(access), end; first < end_page(access); first = end) {
		uint64_t start = first * CHECK_PAGE;

		end = first + BATCH_PAGES < end_page(access) ? first + BATCH_PAGES
							     : end_page(access);
		for (uint64_t page = first; has_data && page < end; page++) {
			unsigned sectors = sectors_of(access, page);
			uint64_t at = page * CHECK_PAGE + (uint64_t)__builtin_ctz(sectors) * SECTOR;

			judge_look(&known->form, (char *)access->buffer + (at - access->offset),
				   __builtin_popcount(sectors), &found[(at - start) / SECTOR]);
		}
		pthread_mutex_lock(&ledger->lock);
		chronicle_moment(&known->chronicle, now_ns);
		for (uint64_t page = first; page < end; page++) {
			struct cell *cell = page_table_open(&known->table, page);

			if (has_data)
				judge_page(known, &reading, cell, sectors_of(access, page),
					   &found[(page - first) * PAGE_SECTORS]);
			cell->readers--;
			close_cell(ledger, cell);
		}
		if (end == end_page(access))
			TAILQ_REMOVE(&ledger->reads, access, link);
		pthread_mutex_unlock(&ledger->lock);
	}
}

void ledger_end(struct ledger *ledger, struct ledger_access *access, enum access_outcome outcome,
		unsigned path, uint64_t now_ns)
{
	struct chronicle *chronicle = &ledger->known.chronicle;

	if (access->kind == ACCESS_READ) {
		end_read(ledger, access, outcome == ACCESS_DONE, now_ns);
		return;
	}
	pthread_mutex_lock(&ledger->lock);
	chronicle_moment(chronicle, now_ns);
	if (access->kind == ACCESS_TRIM && outcome == ACCESS_ABANDONED) {
		/* It stays under way for ever, and the caller may use its memory again. */
		struct ledger_access *copy = memory_resize(NULL, 0, sizeof(*copy));

		*copy = *access;
		TAILQ_INSERT_TAIL(&ledger->trims, copy, link);
	}
	if (access->kind == ACCESS_TRIM)
		TAILQ_REMOVE(&ledger->trims, access, link);
	/* A flush that was sent again after an outage has saved nothing. */
	if (access->kind == ACCESS_FLUSH && outcome == ACCESS_DONE &&
	    access->epoch == ledger->known.table.epoch && access->began_ns > chronicle->flushed_ns)
		chronicle->flushed_ns = access->began_ns;
	if (access->kind != ACCESS_FLUSH && outcome != ACCESS_ABANDONED)
		end_change(ledger, access, outcome, path);
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_note_failover(struct ledger *ledger, bool is_outage, uint64_t now_ns)
{
	pthread_mutex_lock(&ledger->lock);
	chronicle_moment(&ledger->known.chronicle, now_ns);
	chronicle_add_failover(&ledger->known.chronicle, is_outage);
	page_table_next_epoch(&ledger->known.table);
	ledger->has_failed_over = true;
	pthread_mutex_unlock(&ledger->lock);
}

/* Those that hold a write, or only one that is not fresh. */
static unsigned sectors_to_read(struct page_table *table, uint64_t page, bool takes_fresh)
{
	const struct cell *cell = page_table_find(table, page);
	unsigned sectors = 0;

	if (!cell) {
		uint32_t stamp = page_map_get(&table->map, page);

		return stamp != STAMP_ANY && (takes_fresh || !(stamp & STAMP_FRESH)) ? ALL_SECTORS
										     : 0;
	}
	EACH_CANDIDATE(candidate, cell)
	if (candidate_is_stored(candidate) && (takes_fresh || candidate->epoch != table->epoch))
		sectors |= candidate->sectors;
	return sectors;
}

/* A run of such pages. It ends with the last written sector, as a file may. */
static struct range find_run(struct knowledge *known, uint64_t page, uint64_t end, uint64_t most,
			     bool takes_fresh)
{
	struct page_table *table = &known->table;
	uint32_t block_size = known->form.block_size;
	unsigned sectors = 0, next;

	while ((page = page_map_next(&table->map, page, end)) != NO_PAGE &&
	       !(sectors = sectors_to_read(table, page, takes_fresh)))
		page++;
	if (!sectors)
		return (struct range){0};

	uint64_t offset = page * CHECK_PAGE / block_size * block_size;

	while (page + 1 < end && (page + 2) * CHECK_PAGE - offset <= most &&
	       (next = sectors_to_read(table, page + 1, takes_fresh))) {
		sectors = next;
		page++;
	}

	uint64_t bytes = (uint64_t)(32 - __builtin_clz(sectors)) * SECTOR;

	return (struct range){offset, round_up_to(page * CHECK_PAGE + bytes, block_size)};
}

struct range ledger_find_suspects(struct ledger *ledger, struct range within, uint64_t most)
{
	pthread_mutex_lock(&ledger->lock);

	struct range range =
		find_run(&ledger->known, within.offset / CHECK_PAGE,
			 within.offset / CHECK_PAGE + range_pages(within), most, false);

	pthread_mutex_unlock(&ledger->lock);
	return range;
}

bool ledger_first_fault(struct ledger *ledger, const struct check_counts *finder,
			struct fault *fault)
{
	const struct faults *faults = &ledger->known.faults;
	bool is_found = false;

	pthread_mutex_lock(&ledger->lock);
	for (size_t i = 0; i < faults->count && !is_found; i++) {
		*fault = faults->all[i];
		is_found = fault->finder == finder;
	}
	pthread_mutex_unlock(&ledger->lock);
	return is_found;
}

/* Only a read of both of its parts can tell that a write is torn, so it is not cut in two. */
static uint64_t end_of_whole_writes(struct page_map *map, struct range range)
{
	uint64_t page = range.end / CHECK_PAGE;
	uint32_t version = page_map_get(map, page) & STAMP_VERSION;

	while (version > STAMP_IN_CELL && page * CHECK_PAGE > range.offset &&
	       (page_map_get(map, page - 1) & STAMP_VERSION) == version)
		page--;
	return page * CHECK_PAGE > range.offset && page < range.end / CHECK_PAGE ? page * CHECK_PAGE
										 : range.end;
}

struct range ledger_take_unread(struct ledger *ledger, uint64_t most)
{
	pthread_mutex_lock(&ledger->lock);

	struct range range = find_run(&ledger->known, ledger->unread_page, NO_PAGE, most, true);

	if (range.end && ledger->known.form.block_size <= CHECK_PAGE)
		range.end = end_of_whole_writes(&ledger->known.table.map, range);
	ledger->unread_page = range.end ? range.offset / CHECK_PAGE + range_pages(range) : NO_PAGE;
	pthread_mutex_unlock(&ledger->lock);
	return range;
}

void ledger_rewind(struct ledger *ledger)
{
	pthread_mutex_lock(&ledger->lock);
	ledger->unread_page = 0;
	pthread_mutex_unlock(&ledger->lock);
}
