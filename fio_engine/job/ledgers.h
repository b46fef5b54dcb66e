/* The ledgers of a run: one for each volume, whichever jobs use it and by whatever name. */
#ifndef JOB_LEDGERS_H
#define JOB_LEDGERS_H

#include <stdatomic.h>

#include "backend/backend.h"
#include "check/ledger.h"

struct shared_ledger {
	struct ledger ledger;
	struct payload payload;
	struct ratios ratios; /* all 0 until a job writes */
	const char *name;
	const char *paths[STAMP_PATHS]; /* by the numbers in its stamps */
	uint8_t key[16];
	atomic_uint users; /* jobs that have started, and not yet read back */
	bool is_closed;
	struct shared_ledger *next;
};

bool ledgers_are_one_volume(const struct volume *a, const struct volume *b);

/* While planning, once files are laid out. They last as long as the process. */
int ledgers_open(struct shared_ledger **shared, const struct volume *volume, struct cause *cause);

/* Something that is not checked writes to the volume, so later jobs start with a new ledger. */
void ledgers_close(const struct volume *volume);

/* A job that writes to it. False if an earlier one has other ratios. */
bool ledgers_add_writer(struct shared_ledger *shared, struct ratios ratios, bool has_whole_units);

/* 0 if it has too many. */
unsigned ledgers_number_path(struct shared_ledger *shared, const char *address);

#endif
