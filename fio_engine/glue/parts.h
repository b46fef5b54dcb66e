/* stream_part: hosts that run the same jobs on one namespace each keep to a part of it. */
#ifndef GLUE_PARTS_H
#define GLUE_PARTS_H

#include "glue/worker.h"

/* Narrows the jobs' files, once fio has worked out their offsets and sizes. */
int parts_place(const struct worker *workers, unsigned count, struct cause *cause);

#endif
