/* All the listeners that an address leads to, through however many discovery services. */
#ifndef BACKEND_NVME_REFERRALS_H
#define BACKEND_NVME_REFERRALS_H

#include "backend/nvme/discovery.h"

/*
 * Reads the discovery service at the address, or else the one on its host's port 8009, and each
 * that they refer to on the transport, once. No listener is there twice, and the services that are
 * left among them have a problem. With `subnqn`, which may be NULL, only that subsystem's are kept.
 */
int referrals_follow(struct discovery *discovery, const struct address *asked, const char *subnqn,
		     const struct deadline *deadline, struct cause *cause);

/* For a place that nobody named, which may be on a network that this host cannot reach. */
static inline struct deadline brief_deadline(const struct address *address,
					     const volatile int *stop)
{
	return (struct deadline){clock_ns() + address->link.connect_timeout_ns / 4, stop};
}

#endif
