/* What a discovery service lists. */
#ifndef BACKEND_NVME_DISCOVERY_H
#define BACKEND_NVME_DISCOVERY_H

#include "backend/nvme/connect.h"
#include "backend/nvme/finding.h"

struct listener {
	struct address address; /* with the options of the one asked, and no namespace */
	bool is_service;	/* it is another discovery service, and no subsystem */
	bool was_read;		/* that service's log */
	int closeness;		/* 2 for the very port that was asked, 1 for another of its host */
	char problem[PROBLEM_SIZE];   /* why it is not worth a try; or empty */
	char referral[REFERRAL_SIZE]; /* as a finding's */
};

int closeness_to(const struct address *address, const struct address *asked);
void listener_fail(struct listener *listener, const char *words, const char *more);

/* In the log's order; only TCP and RDMA. The caller frees `listeners`. */
struct discovery {
	struct listener *listeners;
	unsigned count;
};

/* The address has a numeric host. With a TLS key it tries TLS, and then does without. */
int discovery_read(struct discovery *discovery, const struct address *asked,
		   const struct deadline *deadline, struct cause *cause);

/* A text field of NVMe, without its padding, and safe to print. */
void copy_padded(char *text, size_t size, const void *field, size_t field_size);

#endif
