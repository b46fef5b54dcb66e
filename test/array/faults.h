/* Planted faults: writes that are acknowledged, and stored wrongly. */
#pragma once

#include "store.h"

#define FAULTS_MAX 4096

enum fault_kind {
	FAULT_LOST,	   /* its blocks become unwritten */
	FAULT_STALE,	   /* its blocks keep their older data; waits for a write that has some */
	FAULT_TORN,	   /* only its first half is stored; waits for a write of several blocks */
	FAULT_MISDIRECTED, /* it lands where the write before it began */
	FAULT_CORRUPT,	   /* one bit in its middle is flipped */
	FAULT_KINDS
};

extern const char *const fault_names[FAULT_KINDS];

struct fault {
	enum fault_kind kind;
	uint64_t write;		/* the number of the write that it hits, or the next that suits */
	uint64_t offset, bytes; /* of that write; 0 bytes until then */
	uint64_t landed_at;
};

/* None when zeroed. */
struct faults {
	struct fault all[FAULTS_MAX];
	unsigned count;
	uint64_t writes, next_due, last_offset;
};

/* For the write that follows `after` more. False if there are too many. */
bool faults_plant(struct faults *faults, enum fault_kind kind, uint64_t after);

/* As store_write(), but with the fault that is due. May change `data`. */
void faults_write(struct faults *faults, struct store *store, uint64_t offset, uint64_t bytes,
		  char *data, bool fua);
