/* From the jobs' counts to tables and report files. Jobs are grouped as in fio's own output. */
#ifndef JOB_RESULTS_H
#define JOB_RESULTS_H

#include "job/job.h"

/* Whether the jobs that are reported together can be. */
int results_check_groups(const struct job *jobs, unsigned count, struct cause *cause);

/* Gives each job its group and its membership. Once, when the streams' sizes are settled. */
int results_plan(struct job *jobs, unsigned count, struct cause *cause);

/* These two by one thread at a time. They say themselves what went wrong. */

/* Adds a job that has stopped to its group, and frees its recorder. */
int results_add(struct job *job);

/*
 * While no job runs: print the table of each group that has ended since the last call, and write
 * each report with all its groups so far.
 */
int results_publish(const char *fio);

#endif
