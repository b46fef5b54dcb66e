/* stream_check among fio's jobs: which of them share a ledger, and their meeting at the end. */
#ifndef GLUE_CHECK_H
#define GLUE_CHECK_H

#include "glue/worker.h"

/* Gives the job a checker, if it is to have one. */
int check_read_options(struct worker *worker, struct cause *cause);

/* For each job in turn, once fio knows where it works. */
int check_place(const struct worker *worker, const struct worker *peers, unsigned peer_count,
		struct cause *cause);

/* For each I/O. Ends the job, and is false, once the ledgers are at their limit. */
bool check_has_room(struct worker *worker);

/* For every job, after its own I/O. Waits for all that run, so that it is in no job's figures. */
void check_read_back(struct worker *worker, const struct worker *peers, unsigned peer_count);

/* One job at a time, once its results are in: fails it unless the check has passed. */
void check_conclude(const struct worker *worker, const struct worker *peers, unsigned peer_count);

#endif
