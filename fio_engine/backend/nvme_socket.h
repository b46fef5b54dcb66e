/* SPDK's socket layer, as the NVMe/TCP initiator uses it. */
#ifndef BACKEND_NVME_SOCKET_H
#define BACKEND_NVME_SOCKET_H

#include "backend/nvme_env.h"

/* Apply spdk_json_conf's socket options, then the job file's. */
int nvme_socket_configure(const struct nvme_env *env, struct cause *cause);

#endif
