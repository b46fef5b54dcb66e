/* How a job best takes its answers from the target, going by its depth and its mix. */
#ifndef BACKEND_NVME_BATCH_H
#define BACKEND_NVME_BATCH_H

#include "backend/backend.h"

/* Completions to take from a connection at once. */
unsigned batch_completions(const struct queue *queue);

/* Bytes that a TCP connection takes from the kernel in one call; 0 leaves it to SPDK. */
unsigned batch_receive_bytes(const struct queue *queue);

/* The mean of the bytes of writes that are outstanding on a volume, with a full queue. */
double batch_written_bytes(const struct queue *queue);

/* Whether it reads so much that two system calls an I/O cost less than copying the data. */
bool batch_gains_by_dropping(const struct queue *queue);

#endif
