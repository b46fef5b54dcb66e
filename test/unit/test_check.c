/* The check's rules, against a disk in memory that does all that a target may, on a fake clock. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/rng.h"
#include "check/ledger.h"
#include "check/memory.h"
#include "unit.h"

#define SECTORS 512
#define DISK_BYTES ((uint64_t)SECTORS * SECTOR)
#define LARGEST (32 * KIB)
#define DEPTH 256
#ifndef SEEDS
#define SEEDS 140
#endif

struct command {
	struct ledger_access access;
	bool is_busy, is_abandoned;
	uint64_t left; /* a bit for each sector that it has yet to carry out */
	char buffer[LARGEST];
};

static struct {
	struct rng rng;
	uint64_t now_ns;
	struct payload payload;
	struct ledger ledger;
	struct check_counts counts;
	char cache[DISK_BYTES], medium[DISK_BYTES];
	struct command commands[DEPTH];
} rig;

static uint64_t draw(uint64_t limit)
{
	return rng_below(&rig.rng, limit);
}

static void start(uint64_t seed, struct ratios ratios, bool is_volatile)
{
	memset(&rig, 0, sizeof(rig));
	rng_seed(&rig.rng, seed);
	payload_init(&rig.payload, ratios, true);
	ledger_init(&rig.ledger,
		    (struct ledger_form){&rig.payload, LEDGER_FAMILY, SECTOR, is_volatile});
}

static void finish(void)
{
	ledger_free(&rig.ledger);
	assert_int_equal(memory_in_use(), 0);
}

static uint64_t now(void)
{
	return rig.now_ns += draw(200 * MICROSECOND);
}

static void ask(struct command *command)
{
	const struct ledger_access *access = &command->access;
	uint64_t sectors = (access->end - access->offset) / SECTOR;

	command->left = access->kind == ACCESS_FLUSH ? 1 : UINT64_MAX >> (64 - sectors);
}

static void begin(struct command *command, enum access_kind kind, uint64_t offset, uint64_t bytes,
		  bool fua)
{
	command->access = (struct ledger_access){.kind = kind,
						 .fua = fua,
						 .offset = offset,
						 .end = offset + bytes,
						 .buffer = command->buffer,
						 .counts = &rig.counts};
	command->is_busy = true;
	ask(command);
	ledger_begin(&rig.ledger, &command->access, now());
}

static void carry_out(struct command *command, uint64_t sectors)
{
	const struct ledger_access *access = &command->access;

	for (sectors &= command->left, command->left &= ~sectors; sectors; sectors &= sectors - 1) {
		uint64_t at = (uint64_t)__builtin_ctzll(sectors) * SECTOR;
		char *stored = rig.cache + access->offset + at;

		if (access->kind == ACCESS_FLUSH)
			memcpy(rig.medium, rig.cache, DISK_BYTES);
		else if (access->kind == ACCESS_READ)
			memcpy(command->buffer + at, stored, SECTOR);
		else if (access->kind == ACCESS_WRITE)
			memcpy(stored, command->buffer + at, SECTOR);
		else if (access->kind == ACCESS_ZERO || draw(2))
			memset(stored, access->kind == ACCESS_TRIM && draw(2) ? 0xff : 0, SECTOR);
		if (access->fua)
			memcpy(rig.medium + access->offset + at, stored, SECTOR);
	}
}

static void end(struct command *command, enum access_outcome outcome)
{
	if (outcome == ACCESS_DONE)
		carry_out(command, UINT64_MAX);
	ledger_end(&rig.ledger, &command->access, outcome, 1, now());
	command->is_busy = command->is_abandoned = outcome == ACCESS_ABANDONED;
}

static void run(enum access_kind kind, uint64_t offset, uint64_t bytes)
{
	begin(rig.commands, kind, offset, bytes, false);
	end(rig.commands, ACCESS_DONE);
}

static void read_back(void)
{
	for (struct range range; (range = ledger_take_unread(&rig.ledger, LARGEST)).end;)
		run(ACCESS_READ, range.offset, range.end - range.offset);
}

/* Commands under way are sent again afterwards. */
static void fail_over(bool loses_cache)
{
	if (loses_cache)
		memcpy(rig.cache, rig.medium, DISK_BYTES);
	for (struct command *command = rig.commands; command < rig.commands + DEPTH; command++)
		if (command->is_busy && !command->is_abandoned)
			ask(command);
	ledger_note_failover(&rig.ledger, loses_cache, now());
}

static void begin_any(struct command *command, bool is_aligned)
{
	static const enum access_kind kinds[] = {
		ACCESS_READ,  ACCESS_READ,  ACCESS_READ, ACCESS_WRITE, ACCESS_WRITE, ACCESS_WRITE,
		ACCESS_WRITE, ACCESS_WRITE, ACCESS_ZERO, ACCESS_TRIM,  ACCESS_FLUSH};
	enum access_kind kind = kinds[draw(draw(4) ? 8 : COUNT(kinds))];
	uint64_t unit = is_aligned ? CHECK_PAGE : SECTOR;
	uint64_t bytes = (1 + draw(draw(4) ? 2 : LARGEST / unit)) * unit;

	if (kind == ACCESS_FLUSH)
		begin(command, kind, 0, 0, false);
	else
		begin(command, kind, draw((DISK_BYTES - bytes) / unit + 1) * unit, bytes,
		      (kind == ACCESS_WRITE || kind == ACCESS_ZERO) && !draw(8));
}

static void work_at_random(unsigned steps, unsigned depth, bool is_aligned, bool has_trouble)
{
	while (steps--) {
		struct command *command = &rig.commands[draw(depth)];
		uint64_t sector = draw(SECTORS);

		if (!command->is_busy)
			begin_any(command, is_aligned);
		else if (command->is_abandoned)
			carry_out(command, draw(50) ? 0 : rng_next(&rig.rng));
		else if (draw(2))
			carry_out(command, rng_next(&rig.rng));
		else if (has_trouble && !draw(50))
			end(command, command == rig.commands || draw(10) ? ACCESS_REFUSED
									 : ACCESS_ABANDONED);
		else
			end(command, ACCESS_DONE);
		memcpy(rig.medium + sector * SECTOR, rig.cache + sector * SECTOR, SECTOR);
		if (has_trouble && !draw(500))
			fail_over(rig.ledger.known.form.has_volatile_cache && draw(2));
	}
	for (unsigned i = 0; i < depth; i++)
		if (rig.commands[i].is_busy && !rig.commands[i].is_abandoned)
			end(&rig.commands[i], ACCESS_DONE);
}

static struct ratios ratios_of(uint64_t seed)
{
	return (struct ratios){seed % 3 ? 1 : 20, seed % 5 ? 1 : 3, CHECK_PAGE};
}

TEST(a_target_that_keeps_the_rules_has_no_fault)
{
	static const unsigned depths[] = {1, 2, 8, 32, DEPTH};
	uint64_t checked = 0, gone = 0, seeds = SEEDS;

	for (uint64_t seed = 0; seed < seeds; seed++) {
		start(seed, ratios_of(seed), seed / 7 % 2);
		for (size_t i = 0; seed % 2 && i < DISK_BYTES; i++)
			rig.cache[i] = rig.medium[i] = (char)draw(256);
		work_at_random(4000, depths[draw(COUNT(depths))], draw(2), seed % 7);
		read_back();
		if (rig.counts.bad_blocks)
			fail_msg("seed %lu: a %s write at %lu", seed,
				 fault_kind_names[rig.ledger.known.faults.all->kind],
				 rig.ledger.known.faults.all->offset);
		checked += rig.counts.blocks_checked;
		gone += rig.counts.unflushed_gone;
		finish();
	}
	assert_true(checked > 200 * seeds && gone > seeds);
}

static void plant(enum fault_kind kind, uint64_t offset, uint64_t bytes)
{
	static char before[LARGEST];
	char *stored = rig.cache + offset;
	uint64_t half = draw(2) * bytes / 2;

	run(ACCESS_WRITE, offset, bytes);
	memcpy(before, stored, bytes);
	run(ACCESS_WRITE, offset, bytes);
	if (kind == FAULT_MISDIRECTED)
		memcpy(rig.cache + (offset + DISK_BYTES / 2) % (DISK_BYTES - LARGEST), stored,
		       bytes);
	if (kind == FAULT_LOST)
		memset(stored, 0, bytes);
	else if (kind == FAULT_TORN)
		memcpy(stored + half, before + half, bytes / 2);
	else if (kind == FAULT_CORRUPT)
		stored[draw(2) ? draw(24) : draw(bytes)] ^= (char)(1 << draw(8));
	else
		memcpy(stored, before, bytes);
}

TEST(each_kind_of_fault_is_found_and_named)
{
	for (uint64_t seed = 0; seed < 400; seed++) {
		enum fault_kind kind = seed % FAULT_KINDS;

		start(seed, (struct ratios){seed % 3 ? 1 : 4, 1, CHECK_PAGE}, false);
		work_at_random(300, 32, draw(2), false);
		for (uint64_t at = 0; at < DISK_BYTES; at += LARGEST)
			run(ACCESS_WRITE, at, LARGEST);

		uint64_t bytes = (2 * KIB) << draw(5);
		uint64_t offset = draw(DISK_BYTES / bytes) * bytes;
		const struct faults *faults = &rig.ledger.known.faults;
		bool is_in_place = false;

		plant(kind, offset, bytes);
		read_back();
		ledger_rewind(&rig.ledger);
		read_back();
		assert_in_range(faults->count, 1, kind == FAULT_MISDIRECTED ? 3 : 1);
		for (const struct fault *fault = faults->all; fault < faults->all + faults->count;
		     fault++) {
			if (fault->kind != kind)
				fail_msg("seed %lu: %s", seed, fault_kind_names[fault->kind]);
			is_in_place |= fault->offset >= offset && fault->end <= offset + bytes;
		}
		assert_true(is_in_place);
		finish();
	}
}

TEST(a_lost_write_of_duplicates_is_found)
{
	start(1, (struct ratios){2, 100, CHECK_PAGE}, false);
	for (uint64_t at = 0; at < DISK_BYTES; at += CHECK_PAGE)
		plant(FAULT_STALE, at, CHECK_PAGE);
	read_back();
	assert_int_equal(rig.counts.bad_blocks, DISK_BYTES / CHECK_PAGE);
	finish();
}

TEST(a_block_counts_once_for_each_loss_however_small_the_reads)
{
	for (unsigned is_volatile = 0; is_volatile < 2; is_volatile++) {
		start(1, RATIOS_DEFAULT, is_volatile);
		for (unsigned losses = 1; losses <= 2; losses++) {
			run(ACCESS_WRITE, 0, CHECK_PAGE);
			fail_over(true);
			for (uint64_t at = 0; at < CHECK_PAGE; at += SECTOR)
				run(ACCESS_READ, at, SECTOR);
			assert_int_equal(rig.counts.bad_blocks, is_volatile ? 0 : losses);
			assert_int_equal(rig.counts.unflushed_gone, is_volatile ? losses : 0);
		}
		finish();
	}
}

TEST(a_read_may_not_be_older_than_what_was_acknowledged_when_it_began)
{
	for (int began_before = 0; began_before < 2; began_before++) {
		struct command *read = &rig.commands[1];

		start(1, RATIOS_DEFAULT, false);
		run(ACCESS_WRITE, 0, CHECK_PAGE);
		memcpy(read->buffer, rig.cache, CHECK_PAGE);
		if (began_before)
			begin(read, ACCESS_READ, 0, CHECK_PAGE, false);
		run(ACCESS_WRITE, 0, CHECK_PAGE);
		if (!began_before)
			begin(read, ACCESS_READ, 0, CHECK_PAGE, false);
		read->left = 0;
		end(read, ACCESS_DONE);
		assert_int_equal(rig.counts.bad_blocks, !began_before);
		finish();
	}
}

TEST(a_sector_may_be_half_written_only_while_a_write_is_under_way)
{
	struct command *write = rig.commands + 1;

	for (unsigned is_over = 0; is_over < 2; is_over++) {
		char old[SECTOR];

		start(1, RATIOS_DEFAULT, false);
		run(ACCESS_WRITE, 0, 4 * KIB);
		memcpy(old, rig.cache, SECTOR);
		begin(write, ACCESS_WRITE, 0, 4 * KIB, false);
		carry_out(write, UINT64_MAX);
		if (is_over)
			end(write, ACCESS_DONE);
		memcpy(rig.cache + 128, old + 128, SECTOR - 128);
		run(ACCESS_READ, 0, 4 * KIB);
		assert_int_equal(rig.counts.bad_blocks, is_over);
		if (!is_over) {
			rig.cache[200] ^= 1;
			run(ACCESS_READ, 0, 4 * KIB);
			assert_int_equal(rig.counts.bad_blocks, 1);
			end(write, ACCESS_DONE);
		}
		finish();
	}
}

TEST(only_what_was_neither_flushed_nor_fua_may_be_gone_after_an_outage)
{
	static const struct {
		const char *steps; /* Write, write with fUa, Flush, Outage, failoVer, Read */
		bool is_volatile;
		unsigned faults, gone;
	} cases[] = {
		{"WO", true, 0, 1},    {"WO", false, 1, 0},  {"WV", true, 1, 0},
		{"WFO", true, 1, 0},   {"UO", true, 1, 0},   {"FWO", true, 0, 1},
		{"WOF", true, 0, 1},   {"OW", true, 1, 0},   {"WFWO", true, 1, 0},
		{"UWWO", true, 1, 0},  {"WWO", true, 0, 1},  {"WOR", true, 1, 0},
		{"WOFRO", true, 1, 0}, {"WORO", true, 0, 1},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		start(i, RATIOS_DEFAULT, cases[i].is_volatile);
		for (const char *step = cases[i].steps; *step; step++) {
			if (*step == 'O' || *step == 'V') {
				ledger_note_failover(&rig.ledger, *step == 'O', now());
				continue;
			}
			begin(rig.commands,
			      *step == 'F'   ? ACCESS_FLUSH
			      : *step == 'R' ? ACCESS_READ
					     : ACCESS_WRITE,
			      0, CHECK_PAGE, *step == 'U');
			end(rig.commands, ACCESS_DONE);
		}
		memset(rig.cache, 0, CHECK_PAGE);
		read_back();
		if (rig.counts.bad_blocks != cases[i].faults ||
		    rig.counts.unflushed_gone != cases[i].gone)
			fail_msg("%s: %lu faults", cases[i].steps, rig.counts.bad_blocks);
		finish();
	}
}

TEST(after_a_failover_a_block_is_suspect_until_it_is_read)
{
	struct range all = {0, DISK_BYTES};

	start(1, RATIOS_DEFAULT, false);
	run(ACCESS_WRITE, 8 * KIB, 8 * KIB);
	assert_int_equal(ledger_find_suspects(&rig.ledger, all, LARGEST).end, 0);
	fail_over(false);
	run(ACCESS_WRITE, 0, 4 * KIB);
	run(ACCESS_READ, 8 * KIB, SECTOR);
	assert_int_equal(ledger_find_suspects(&rig.ledger, all, LARGEST).offset, 8 * KIB);
	assert_int_equal(ledger_find_suspects(&rig.ledger, all, LARGEST).end, 16 * KIB);
	run(ACCESS_READ, 8 * KIB, 8 * KIB);
	assert_int_equal(ledger_find_suspects(&rig.ledger, all, LARGEST).end, 0);
	finish();
}

TEST(an_old_write_still_has_its_time)
{
	start(1, RATIOS_DEFAULT, false);
	run(ACCESS_WRITE, CHECK_PAGE, CHECK_PAGE);
	rig.now_ns = 3600 * SECOND;
	plant(FAULT_LOST, 0, CHECK_PAGE);

	uint64_t acked_ns = rig.now_ns;

	for (unsigned i = 0; i < 20000; i++)
		run(ACCESS_WRITE, CHECK_PAGE, SECTOR);
	read_back();

	struct write_times times = rig.ledger.known.faults.all->times;

	assert_false(times.are_exact);
	assert_in_range(acked_ns, times.began_ns, times.acked_ns);
	assert_in_range(times.acked_ns - times.began_ns, 1, 2 * SECOND);
	finish();
}

TEST(the_map_keeps_its_values_in_little_memory)
{
	static uint32_t values[64 * KIB];
	struct page_map map = {0};

	rng_seed(&rig.rng, 1);
	for (unsigned i = 0; i < 4 * COUNT(values); i++) {
		uint64_t page = draw(COUNT(values)), other = draw(COUNT(values));

		page_map_set(&map, page, values[page] = draw(8) ? draw(1 << PAGE_MAP_BITS) : 0);
		assert_int_equal(page_map_get(&map, other), values[other]);
		if (i == 2000)
			assert_in_range(memory_in_use(), 1, 20 * i);
	}
	assert_in_range(memory_in_use() * (TIB / CHECK_PAGE / COUNT(values)), 1, 950e6);
	page_map_clear_flags(&map);
	for (uint64_t page = 0; page < COUNT(values); page++) {
		uint32_t value = values[page] & ~PAGE_MAP_FLAG;

		assert_int_equal(page_map_get(&map, page), value);
		assert_int_equal(page_map_next(&map, page, page + 1), value ? page : NO_PAGE);
	}
	page_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_target_that_keeps_the_rules_has_no_fault),
		cmocka_unit_test(each_kind_of_fault_is_found_and_named),
		cmocka_unit_test(a_lost_write_of_duplicates_is_found),
		cmocka_unit_test(a_block_counts_once_for_each_loss_however_small_the_reads),
		cmocka_unit_test(a_read_may_not_be_older_than_what_was_acknowledged_when_it_began),
		cmocka_unit_test(a_sector_may_be_half_written_only_while_a_write_is_under_way),
		cmocka_unit_test(only_what_was_neither_flushed_nor_fua_may_be_gone_after_an_outage),
		cmocka_unit_test(after_a_failover_a_block_is_suspect_until_it_is_read),
		cmocka_unit_test(an_old_write_still_has_its_time),
		cmocka_unit_test(the_map_keeps_its_values_in_little_memory),
	};

	return cmocka_run_group_tests_name("check", tests, NULL, NULL);
}
