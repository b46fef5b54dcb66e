#include "data/payload.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/rng.h"

#define SECTOR_MASK ((UINT64_C(1) << PAYLOAD_SECTOR_BITS) - 1)
#define SERIES_BITS (64 - PAYLOAD_VERSION_BITS)
/* What a run of zeros costs is 5 bytes in lz4, and about 2 in zstd. */
#define MATCH_BYTES 3.3
/* The fraction of the root of 3. Addresses are scattered by two other such numbers. */
#define ROOT_3_64 UINT64_C(0xbb67ae8584caa73b)

/* Not AVX-512: some processors would lower their clock for all that the job does. */
#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

typedef uint32_t words __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t pairs __attribute__((vector_size(32)));

static uint64_t scramble(uint64_t bits)
{
	return rng_next(&(struct rng){bits});
}

static uint64_t unscramble(uint64_t bits)
{
	bits = (bits ^ (bits >> 31) ^ (bits >> 62)) * UINT64_C(0x319642b2d24d8ec3);
	bits = (bits ^ (bits >> 27) ^ (bits >> 54)) * UINT64_C(0x96de1b173f119089);
	return (bits ^ (bits >> 30) ^ (bits >> 60)) - GOLDEN_64;
}

void payload_init(struct payload *payload, struct ratios ratios, bool rotates_sets)
{
	struct rng rng = {0};

	*payload = (struct payload){.unit_sectors = ratios.dedupe_unit / SECTOR,
				    .rotates_sets = rotates_sets};
	if (ratios.dedupe > 1)
		payload->unique_below = (uint64_t)(0x1p64 / ratios.dedupe);
	for (unsigned i = 0; i < SECTOR / 4; i++)
		payload->salt[i] = (uint32_t)rng_next(&rng);
	memset(payload->kept, 0xff,
	       ratios.compress > 1 ? lround(SECTOR / ratios.compress - MATCH_BYTES) : SECTOR);
}

uint64_t payload_new_series(void)
{
	uint64_t bits;

	/* Not from randseed: a target that deduplicates remembers the last run too. */
	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) < 0)
		bits = scramble(clock_ns());
	/* Series 0 is that of the duplicates, and a job may count on through the next few. */
	return ((bits >> 1 >> PAYLOAD_VERSION_BITS) + 1) << PAYLOAD_VERSION_BITS;
}

/* The address alone decides whether a unit is unique, so the ratio outlasts any overwriting. */
struct mark payload_mark(const struct payload *payload, uint64_t generation, uint64_t sector)
{
	uint64_t unit = payload->unique_below ? sector / payload->unit_sectors : 0;

	if (unit * ROOT_3_64 <= payload->unique_below)
		return (struct mark){sector & SECTOR_MASK, generation};
	return (struct mark){sector % payload->unit_sectors,
			     (scramble(unit) + (payload->rotates_sets ? generation : 0)) %
				     PAYLOAD_SETS};
}

static inline void randomize(words *out, const words *salt, const words *key)
{
	words mixed = (*salt ^ *key) * 0x7feb352dU;

	*out = mixed ^ mixed >> 16;
}

VECTORIZED static void generate(const struct payload *payload, struct mark mark, char *sector,
				size_t count)
{
	const words *salt = (const words *)payload->salt, *kept = (const words *)payload->kept;
	bool keeps_all = payload->kept[SECTOR / 4 - 1] == UINT32_MAX;
	uint64_t series = mark.generation >> PAYLOAD_VERSION_BITS, blend = series * SILVER_64;
	uint64_t name = mark.generation << PAYLOAD_SECTOR_BITS | mark.sector;

	for (uint64_t next = scramble(name ^ blend); count--; sector += SECTOR) {
		uint64_t head[] = {next, scramble(next) ^ series};
		words key = (words)(pairs){next, next, next, next}, part;

		next = scramble(++name ^ blend); /* early, so that the next round need not wait */
		if (keeps_all) {
#pragma GCC unroll 16
			for (size_t i = 0; i < SECTOR / sizeof(words); i++)
				randomize((words *)sector + i, &salt[i], &key);
		} else {
#pragma GCC unroll 16
			for (size_t i = 0; i < SECTOR / sizeof(words); i++) {
				randomize(&part, &salt[i], &key);
				((words *)sector)[i] = part & kept[i];
			}
		}
		memcpy(sector, head, sizeof(head));
	}
}

void payload_fill(const struct payload *payload, uint64_t generation, uint64_t offset, void *buffer,
		  size_t length)
{
	for (size_t done = 0, bytes; done < length; done += bytes) {
		uint64_t sector = (offset + done) / SECTOR, skipped = (offset + done) % SECTOR;
		struct mark mark = payload_mark(payload, generation, sector);
		size_t count = (length - done) / SECTOR;

		if (skipped || !count) {
			char whole[SECTOR];

			bytes = length - done < SECTOR - skipped ? length - done : SECTOR - skipped;
			generate(payload, mark, whole, 1);
			memcpy((char *)buffer + done, whole + skipped, bytes);
			continue;
		}
		if (payload->unique_below) {
			size_t in_unit = payload->unit_sectors - sector % payload->unit_sectors;

			count = in_unit < count ? in_unit : count;
		}
		generate(payload, mark, (char *)buffer + done, count);
		bytes = count * SECTOR;
	}
}

bool payload_read_mark(const void *sector, struct mark *mark)
{
	uint64_t head[2];

	memcpy(head, sector, sizeof(head));

	uint64_t series = head[1] ^ scramble(head[0]);
	uint64_t name = unscramble(head[0]) ^ series * SILVER_64;

	*mark = (struct mark){name & SECTOR_MASK,
			      series << PAYLOAD_VERSION_BITS | name >> PAYLOAD_SECTOR_BITS};
	return !(series >> SERIES_BITS);
}

bool payload_matches(const struct payload *payload, struct mark mark, const void *sectors,
		     size_t count)
{
	char expected[PAYLOAD_MATCHED * SECTOR] __attribute__((aligned(64)));

	generate(payload, mark, expected, count);
	return memcmp(expected, sectors, count * SECTOR) == 0;
}
