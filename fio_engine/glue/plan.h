/* From the jobs' options to open volumes and sources. */
#ifndef GLUE_PLAN_H
#define GLUE_PLAN_H

#include "glue/worker.h"

struct plan {
	struct worker *workers; /* in fio's order */
	struct job *jobs;	/* the same */
	unsigned count;
	struct section *sections;
	unsigned section_count;
	enum error_kind error_kind; /* for an error at the present stage */
};

/* On fio's main thread, for every job whose engine is `ops`. After a failure no volume is open. */
int plan_make(struct plan *plan, const struct ioengine_ops *ops, struct cause *cause);

/* Once fio has worked out which part of each volume each job may use. */
int plan_sources(struct plan *plan, struct cause *cause);

/* Tells a job's queue what to expect. Again at its start: read_iolog changes the options late. */
void plan_queue(const struct worker *worker);

#endif
