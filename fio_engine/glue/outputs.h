/* The files that a job writes beside its I/O. None may replace a target, an input or another. */
#ifndef GLUE_OUTPUTS_H
#define GLUE_OUTPUTS_H

#include "glue/worker.h"

/* For each job, before anything else is checked: the first stream_messages holds for all. */
int outputs_open_messages(struct worker *worker, struct cause *cause);

/* Checks the others, and sets the job's `reporting`. */
int outputs_read(struct worker *worker, struct cause *cause);

#endif
