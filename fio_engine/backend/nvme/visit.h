/* A survey's look at one subsystem: which of its listeners answer, and with what namespaces. */
#ifndef BACKEND_NVME_VISIT_H
#define BACKEND_NVME_VISIT_H

#include "backend/nvme/controller.h"
#include "backend/nvme/discovery.h"
#include "backend/nvme/finding.h"

#define MAX_SILENT_PORTS 64

/* Shared by all visits of a survey, on any thread. */
struct visit_plan {
	struct address pattern;
	bool is_thorough;
	const volatile int *stop;

	/* Ports that let a connection time out: a thousand subsystems may be behind one. */
	pthread_mutex_t lock;
	const struct address *silent[MAX_SILENT_PORTS];
	unsigned silent_count;
};

struct subsystem {
	const char *nqn; /* NULL: the discovery services that were not read */
	struct survey found;
	bool is_full; /* there was no room for a finding */
};

/* An error ends the survey. */
int visit_subsystem(struct subsystem *subsystem, const struct discovery *log,
		    struct visit_plan *plan, struct cause *cause);

#endif
