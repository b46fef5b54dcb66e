/*
 * fio's verify= keeps its meaning. The engine counts what it has verified, notes where it failed,
 * and with a mix also checks each block's age, which fio does not in a timed job.
 */
#ifndef GLUE_VERIFY_H
#define GLUE_VERIFY_H

#include "glue/worker.h"

void verify_start(struct worker *worker);

/* For a job with verify=: a write whose buffer fio has filled, and a read that fio is to get. */
void verify_send_write(const struct worker *worker, struct io_u *io_u);
void verify_take_read(struct worker *worker, struct io_u *io_u);

void verify_end(const struct worker *worker);

#endif
