/* Addresses with a star: from them to volumes. */
#ifndef JOB_PATTERNS_H
#define JOB_PATTERNS_H

#include "backend/nvme/finding.h"
#include "job/job.h"

struct uri {
	char text[sizeof(((struct volume *)0)->name)];
};

struct uri uri_of(const struct address *address);

/* PLACE-IDENTITY, where the place is the subsystem and NSID. The same on each of its paths. */
struct finding_id {
	char text[40];
};

struct finding_id finding_id(const struct finding *finding);

/*
 * Puts the namespaces that they stand for in place of a job's patterns, and opens all its volumes.
 * With `listed`, as ",ID,PLACE,", they stand for no others than those. For each job in turn.
 * volumes_close() follows in any case.
 */
int patterns_open(struct job *job, const char *listed, struct cause *cause);

#endif
