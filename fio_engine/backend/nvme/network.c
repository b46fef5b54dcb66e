#include "backend/nvme/network.h"

#include "backend/nvme/transfer.h"

/* A sample is a system call, and a job may have thousands of connections. */
#define SAMPLE_GAP_NS (200 * MICROSECOND)

/* The target asks for the data of a write that does not fit into its command. */
static unsigned round_trips(const struct link *link, const struct request *request)
{
	if (request->op != REQUEST_WRITE)
		return 1;

	uint64_t capsule_bytes =
		UINT64_C(16) *
		spdk_nvme_ctrlr_get_data(link->controller->ctrlr)->nvmf_specific.ioccsz;

	return sizeof(struct spdk_nvme_cmd) + request->length > capsule_bytes ? 2 : 1;
}

void nvme_network(struct queue *queue, const struct request *request, uint64_t now_ns, bool is_slow,
		  struct network_state *state)
{
	struct nvme_queue *nvme_queue = queue->state;
	struct connection *connection = nvme_queue->transfers[request->tag].connection;
	struct tcp_sample sample;

	if (!connection || connection->link->state != LINK_UP || connection->socket < 0)
		return;
	if (tcp_watch_answer(&connection->tcp, now_ns, is_slow) &&
	    (is_slow || now_ns - nvme_queue->sampled_ns >= SAMPLE_GAP_NS)) {
		nvme_queue->sampled_ns = now_ns;
		if (tcp_sample_read(&sample, connection->socket))
			tcp_watch_update(&connection->tcp, &sample, now_ns,
					 &queue->paths[request->path].network);
	}

	unsigned trips = round_trips(connection->link, request);

	*state = connection->tcp.state;
	state->idle_ns *= trips;
	state->delay_ns *= trips;
}
