#include "job/ledgers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/number.h"

#define LARGEST_BLOCK (32U << 10)

static struct shared_ledger *all;
static uint64_t next_series;

/* A file or a device may have several names. */
static void make_key(uint8_t key[16], const struct volume *volume)
{
	uint64_t numbers[2] = {volume->name_hash, volume->capacity};
	struct stat status;

	if (volume->address.kind == ADDRESS_KERNEL && stat(volume->address.path, &status) == 0) {
		numbers[0] = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
		numbers[1] = S_ISBLK(status.st_mode) ? 0 : status.st_ino;
	}
	memcpy(key, numbers, sizeof(numbers));
	if (volume->address.kind != ADDRESS_KERNEL && volume->address.kind != ADDRESS_NULL)
		memcpy(key, volume->identity, sizeof(volume->identity));
}

bool ledgers_are_one_volume(const struct volume *a, const struct volume *b)
{
	uint8_t keys[2][16];

	make_key(keys[0], a);
	make_key(keys[1], b);
	return memcmp(keys[0], keys[1], sizeof(keys[0])) == 0;
}

static struct shared_ledger *find(const struct volume *volume)
{
	struct shared_ledger *shared = all;
	uint8_t key[16];

	make_key(key, volume);
	while (shared && (shared->is_closed || memcmp(shared->key, key, sizeof(key)) != 0))
		shared = shared->next;
	return shared;
}

int ledgers_open(struct shared_ledger **shared, const struct volume *volume, struct cause *cause)
{
	uint32_t block_size = volume->block_size;

	if (block_size < SECTOR || block_size > LARGEST_BLOCK || (block_size & (block_size - 1)))
		return cause_set(cause, -EINVAL,
				 "stream_check: %s has %u-byte blocks; it takes powers of two from "
				 "512 to 32k, without metadata in the job's buffers",
				 volume->name, block_size);
	if (volume->capacity / SECTOR > UINT64_C(1) << PAYLOAD_SECTOR_BITS)
		return cause_set(
			cause, -EINVAL,
			"stream_check: %s is above the limit of 512 TiB; use a smaller one",
			volume->name);

	struct shared_ledger *made = find(volume);

	if (!made) {
		made = calloc(1, sizeof(*made));
		if (!made)
			return cause_set(cause, -ENOMEM, "out of memory");
		if (next_series % LEDGER_FAMILY == 0)
			next_series = round_up_to(payload_new_series() >> PAYLOAD_VERSION_BITS,
						  LEDGER_FAMILY);
		payload_init(&made->payload, RATIOS_DEFAULT, false);
		ledger_init(&made->ledger,
			    (struct ledger_form){&made->payload, next_series++, block_size, false});
		make_key(made->key, volume);
		made->name = volume->name;
		made->next = all;
		all = made;
	}
	/* Without riding it out, a job never sees the end of an outage. */
	made->ledger.known.form.has_volatile_cache |=
		volume->has_volatile_cache && rides_out_faults(&volume->address.link);
	*shared = made;
	return 0;
}

void ledgers_close(const struct volume *volume)
{
	struct shared_ledger *shared = all ? find(volume) : NULL;

	if (!shared)
		return;
	shared->is_closed = true;
	next_series = 0; /* or its data would seem to be of another volume */
}

bool ledgers_add_writer(struct shared_ledger *shared, struct ratios ratios, bool has_whole_units)
{
	struct ratios *own = &shared->ratios;

	if (!own->compress) {
		*own = ratios;
		payload_init(&shared->payload, ratios, ratios.dedupe > 1);
	}
	shared->payload.rotates_sets &= has_whole_units;
	return own->compress == ratios.compress && own->dedupe == ratios.dedupe &&
	       own->dedupe_unit == ratios.dedupe_unit;
}

unsigned ledgers_number_path(struct shared_ledger *shared, const char *address)
{
	unsigned number = 1;

	pthread_mutex_lock(&shared->ledger.lock);
	while (number < STAMP_PATHS && shared->paths[number] &&
	       strcmp(shared->paths[number], address) != 0)
		number++;
	if (number < STAMP_PATHS)
		shared->paths[number] = address;
	pthread_mutex_unlock(&shared->ledger.lock);
	return number % STAMP_PATHS;
}
