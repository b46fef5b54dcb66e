/*
 * SPDK fetches a write with one RDMA read into all of the write's buffers. It fits their number
 * to a device's max_sge, but reads have a limit of their own, max_sge_rd, which on iWARP is often
 * 1. siw then fills the first buffer and reports success, and the rest of the write is lost.
 * So before the target listens on a device, the buffers are made large enough for it.
 */
#include <spdk/log.h>
#include <spdk/thread.h>

#include "transport.h"
#include "wrap.h"

#ifdef SPDK_CONFIG_RDMA

/* Queue pairs read io_unit_size anew for each request, so it may grow while hosts are connected. */
static int fit_buffers(struct spdk_nvmf_transport_opts *opts, const char *device, uint32_t most)
{
	uint32_t least_unit = tune_transport_least_unit(opts->max_io_size, most);
	struct spdk_iobuf_opts iobuf = {0};

	spdk_iobuf_get_opts(&iobuf, sizeof(iobuf));
	if (opts->dif_insert_or_strip) {
		SPDK_ERRLOG("%s would lose data with dif_insert_or_strip: one RDMA read fills only "
			    "%u buffer(s) there\n",
			    device, most);
		return -ENOTSUP;
	}
	if (least_unit > iobuf.large_bufsize) {
		SPDK_ERRLOG("%s would lose the end of large writes: lower max_io_size, or raise "
			    "iobuf's large_bufsize to %u\n",
			    device, least_unit);
		return -ENOTSUP;
	}
#if !SINCE_26_05
	if (opts->io_unit_size < least_unit) {
		SPDK_NOTICELOG("io_unit_size is raised to %u, as one RDMA read of %s fills only %u "
			       "buffer(s)\n",
			       least_unit, device, most);
		opts->io_unit_size = least_unit;
	}
#endif
	return 0;
}

static int fit_transport(struct spdk_nvmf_transport *transport, struct ibv_context *device)
{
	uint32_t *known = &tune_transport_memory[TUNE_RDMA].buffers_per_read;
	struct ibv_device_attr limits;
	uint32_t most;
	int rc = -ibv_query_device(device, &limits);

	if (rc)
		return rc;
	most = spdk_max(limits.max_sge_rd, 1);
	if (most >= SPDK_NVMF_MAX_SGL_ENTRIES)
		return 0;
	rc = fit_buffers(&transport->opts, ibv_get_device_name(device->device), most);
	if (!rc && (!*known || most < *known))
		*known = most;
	return rc;
}

int __wrap_rdma_listen(struct rdma_cm_id *id, int backlog)
{
	struct spdk_nvmf_transport *transport = tune_transport_find(TUNE_RDMA);
	int rc = transport && id->verbs ? fit_transport(transport, id->verbs) : 0;

	if (rc) {
		errno = -rc;
		return -1;
	}
	return __real_rdma_listen(id, backlog);
}

#endif
