/* stream_shift: its value, and what it does to a job whose I/Os fio chooses. */
#ifndef GLUE_SHIFTING_H
#define GLUE_SHIFTING_H

#include "glue/worker.h"

/* While planning, when the job's workload is loaded. */
int shifting_plan(const struct worker *worker, uint64_t *shift, struct cause *cause);

/* Moves an I/O of fio's choice. */
void shifting_move(struct worker *worker, struct io_u *io_u);

#endif
