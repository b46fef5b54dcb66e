/* Who makes a job's written data, and with which ratios: the engine, or fio by its own options. */
#ifndef GLUE_DATA_H
#define GLUE_DATA_H

#include "glue/worker.h"

/* For a section's first job, once its workload is loaded. */
int data_read_options(const struct worker *worker, struct cause *cause);

/* On the job's own thread. */
void data_start(struct worker *worker);

/* Fills the buffer of a write in ->prep, unless fio does. */
void data_fill(struct worker *worker, struct io_u *io_u);

#endif
