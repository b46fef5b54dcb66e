/* What a survey of a target finds. */
#ifndef BACKEND_NVME_FINDING_H
#define BACKEND_NVME_FINDING_H

#include "backend/address.h"

#define PROBLEM_SIZE 256
#define REFERRAL_SIZE (ADDRESS_HOST_SIZE + 32)

struct controller;

/* One namespace behind one listener; or, with no nsid, a listener that gave none. */
struct finding {
	struct address address;
	bool is_taken;	  /* a job would use it */
	bool is_missed;	  /* a job would use it if it could */
	bool may_come_up; /* with multipath: a listener that is down, and can be a path later */
	char problem[PROBLEM_SIZE];   /* why none can; or empty */
	char referral[REFERRAL_SIZE]; /* the service that listed it, if a referral led there */

	char model[41], serial[21];
	const char *ana_state; /* NULL if the target has no ANA */
	uint8_t identity[16];
	uint64_t capacity;
	uint32_t block_size, metadata_size, protection_type;

	struct controller *controller; /* stays connected until survey_free() */
};

/* By subsystem in the discovery log's order, then by listener, the closest first. */
struct survey {
	struct finding *findings;
	unsigned count;
};

#endif
