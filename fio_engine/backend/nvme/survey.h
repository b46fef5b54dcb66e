/* The namespaces that an address with a star stands for. After nvme_env_start(). */
#ifndef BACKEND_NVME_SURVEY_H
#define BACKEND_NVME_SURVEY_H

#include "backend/nvme/finding.h"

/*
 * It looks behind every listener. With multipath it takes each path of a namespace, else the best.
 * Only a survey that `is_thorough` outlives a subsystem that is out of reach. survey_free() follows
 * in any case.
 */
int survey_take(struct survey *survey, const struct address *pattern, bool is_thorough,
		const volatile int *stop, struct cause *cause);
void survey_free(struct survey *survey);

#endif
