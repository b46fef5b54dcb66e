/* Jobs that end before their time, and I/Os that fail. */
#ifndef GLUE_FAULT_H
#define GLUE_FAULT_H

#include "glue/worker.h"

void fault_end_job(struct worker *worker, enum error_kind error_kind, int error, const char *text);

/* Takes a failed I/O from fio, and ends the job unless it may go on. */
void fault_retire(struct worker *worker, const struct io *io);

/* By a signal, or by a server's client. */
bool fault_is_interrupted(const struct worker *worker);

#endif
