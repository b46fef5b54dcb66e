/* What tells one namespace from all others, by whichever path it is reached. */
#ifndef BACKEND_NVME_IDENTITY_H
#define BACKEND_NVME_IDENTITY_H

#include <spdk/nvme.h>
#include <spdk/uuid.h>

/*
 * A digest of the subsystem, the NSID, and the UUID, NGUID and EUI-64: a cloned disk may keep those
 * three. False if there is no such namespace.
 */
bool identity_read(struct spdk_uuid *identity, struct spdk_nvme_ctrlr *ctrlr, uint32_t nsid);

#endif
