/* The faults that were found on a volume, each with the write that it befell. Empty when zeroed. */
#ifndef CHECK_FAULTS_H
#define CHECK_FAULTS_H

#include "check/chronicle.h"

#define FAULTS_LISTED 10000

enum fault_kind {
	FAULT_LOST,	   /* the place holds none of this run's data */
	FAULT_STALE,	   /* it holds an earlier write */
	FAULT_TORN,	   /* so does a part of a write, whose rest is there */
	FAULT_MISDIRECTED, /* it holds another place's data, or its own was found elsewhere */
	FAULT_CORRUPT,	   /* it holds bytes that nobody wrote */
	FAULT_KINDS
};

extern const char *const fault_kind_names[FAULT_KINDS];

struct fault {
	enum fault_kind kind;
	uint64_t offset, end;	       /* from its first wrong sector to its last */
	uint32_t stamp;		       /* of the write that should be there, or STAMP_ANY */
	uint64_t first_page, end_page; /* of that write, as far as it has not been replaced */
	struct write_times times;
	uint64_t found_ns;
	const void *finder;
	uint32_t stray_version; /* of data that belongs elsewhere on this volume; or 0 */
	uint64_t stray_offset;
};

struct faults {
	struct fault *all;
	size_t count, room;
};

/* Adds a sector to the fault that its write already has. False if it has none. */
bool faults_extend(struct faults *faults, const struct fault *sector);

/* Does nothing once FAULTS_LISTED are listed. */
void faults_add(struct faults *faults, const struct fault *fault);

/* A page holds the right data of this write. */
void faults_note_intact(struct faults *faults, uint32_t stamp, uint64_t page);

void faults_free(struct faults *faults);

#endif
