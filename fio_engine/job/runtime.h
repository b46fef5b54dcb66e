/* The time that a group's counts are divided by. */
#ifndef JOB_RUNTIME_H
#define JOB_RUNTIME_H

#include "job/job.h"

/* Sets the group's times from those of its jobs that have ended. */
void runtime_settle(struct group *group, const struct job *first, const struct job *end);

#endif
