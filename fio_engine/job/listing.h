/* nvmf_list: what the jobs' addresses lead to, as JSON. docs/targets.md has the format. */
#ifndef JOB_LISTING_H
#define JOB_LISTING_H

#include "job/job.h"

enum listing {
	LISTING_TAKEN,
	LISTING_ALL,
	LISTING_CONTENTS
};

int listing_say(const struct job *jobs, unsigned count, enum listing listing, struct cause *cause);

#endif
