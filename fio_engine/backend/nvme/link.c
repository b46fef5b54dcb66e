#include "backend/nvme/link.h"

#include <spdk/net.h>
#include <spdk/util.h>

#include "base/clock.h"
#include "backend/nvme/batch.h"
#include "backend/nvme/command.h"
#include "backend/nvme/log.h"
#include "backend/nvme/resolve.h"
#include "backend/nvme/socket.h"
#include "backend/nvme/thread.h"

#define RETRY_PERIOD_NS (50 * MILLISECOND)
#define PERIODS_AFTER_REFUSAL 20
#define DOWN "the path was down at the start"

static struct spdk_nvme_io_qpair_opts size_queue(const struct link *link)
{
	struct spdk_nvme_ctrlr *ctrlr = link->controller->ctrlr;
	uint64_t commands = 0;

	for (struct access *access = link->accesses; access; access = access->next_of_link)
		commands = spdk_max(commands, (uint64_t)link->queue->depth * access->most_commands);

	uint64_t wanted = link->address->link.queue_size ?: commands;
	struct spdk_nvme_io_qpair_opts opts;

	spdk_nvme_ctrlr_get_default_io_qpair_opts(ctrlr, &opts, sizeof(opts));
	/* One entry of an NVMe queue is always empty. A PCIe queue needs a few to spare. */
	opts.io_queue_size =
		spdk_min(wanted + 1, spdk_nvme_ctrlr_get_regs_cap(ctrlr).bits.mqes + 1U);
	if (!spdk_nvme_ctrlr_is_fabrics(ctrlr))
		opts.io_queue_size = spdk_min(2 * wanted + 4,
					      spdk_nvme_ctrlr_get_regs_cap(ctrlr).bits.mqes + 1U);
	opts.io_queue_requests = spdk_max(commands, opts.io_queue_size) + 1;
	opts.delay_cmd_submit = true;
	opts.async_mode = spdk_nvme_ctrlr_is_fabrics(ctrlr);
	return opts;
}

/* The commands that such a queue pair has at the target at once. */
static unsigned usable_entries(const struct link *link, unsigned queue_size)
{
	if (link->address->kind != ADDRESS_PCIE)
		return queue_size - 1;
	/* SPDK's PCIe driver holds back a quarter, up to 128, for completions being handled. */
	return queue_size - spdk_min(spdk_max(queue_size / 4, 1), 128);
}

/* By default only on loopback: it loses on a veth pair, and no network card was measured. */
static void open_ring(struct connection *connection)
{
	const struct link *link = connection->link;

	if (link->pipe->size && nvme_socket_may_splice(link->address) &&
	    (link->address->link.splicing == SPLICE_ON || spdk_net_is_loopback(connection->socket)))
		splice_ring_open(&connection->ring, link->pipe,
				 batch_written_bytes(link->queue) / link->connection_count);
}

static int connect_queue_pair(struct connection *connection,
			      const struct spdk_nvme_io_qpair_opts *opts,
			      const struct deadline *deadline, struct cause *cause)
{
	struct spdk_nvme_ctrlr *ctrlr = connection->link->controller->ctrlr;
	const struct address *address = connection->link->address;
	struct cause log = {""};
	int error = 0;

	nvme_log_capture(&log);
	nvme_socket_last();
	nvme_socket_use_congestion(address->kind == ADDRESS_TCP ? address->link.congestion : NULL);
	connection->qpair = spdk_nvme_ctrlr_alloc_io_qpair(ctrlr, opts, sizeof(*opts));
	nvme_socket_use_congestion(NULL);

	bool failed = !connection->qpair;
	uint64_t start_ns = clock_ns();

	while (!failed && !error && !spdk_nvme_qpair_is_connected(connection->qpair)) {
		failed = spdk_nvme_qpair_process_completions(connection->qpair, 0) < 0;
		error = deadline_check(deadline, cause);
		/* Dozens of jobs may be waiting here, on cores that the target needs too. */
		sleep_ns(spdk_min((clock_ns() - start_ns) / 8, 5 * MILLISECOND));
	}
	nvme_log_capture(NULL);
	connection->socket = nvme_socket_last();
	connection->tcp = (struct tcp_watch){0};
	if (!failed) {
		open_ring(connection);
		return error;
	}
	if (nvme_log_says(&log, LOG_SILENCE)) {
		spdk_nvme_ctrlr_free_io_qpair(connection->qpair);
		connection->qpair = NULL;
		return error ?: -EAGAIN;
	}
	if (nvme_log_says(&log, LOG_NO_FREE_QUEUE))
		return cause_set(
			cause, -ENOSPC,
			"the target allows a controller %u queue pairs, fewer than jobs x "
			"namespaces x nvmf_queue_pairs; raise its limit, or give some jobs "
			"another nvmf_hostnqn",
			spdk_nvme_ctrlr_get_opts(ctrlr)->num_io_queues);
	return cause_set(cause, -EIO, "cannot connect an I/O queue pair: %.*s",
			 (int)strcspn(log.text, "\n"), log.text);
}

/* Why the job must not use what it has found, if it must not. */
static const char *refusal_of(const struct access *access)
{
	const struct volume *volume = access->volume;
	const struct queue *queue = access->link->queue;

	if (access->geometry.block_size != volume->block_size ||
	    access->geometry.capacity < volume->capacity)
		return "the namespace has shrunk or has another block size";
	if (memcmp(&access->watch.identity, volume->identity, sizeof(volume->identity)) != 0 &&
	    (queue->writes || queue->trims || volume->address.is_down) &&
	    !volume->address.link.allows_new_namespace)
		return "the namespace has other identifiers; to write to a restarted RAM target, "
		       "set nvmf_allow_new_namespace=1";
	return NULL;
}

static int examine(struct access *access, struct cause *cause)
{
	struct link *link = access->link;
	const struct address *address = &access->volume->address;
	int error = controller_measure(link->controller, address, &access->geometry, cause);

	access->watch.nsid = address->nsid;
	access->watch.has_changed = link->has_changed;
	error = error
			?: controller_identify(link->controller, address->nsid,
					       &access->watch.identity, cause);
	if (error)
		return error;
	link->refusal = refusal_of(access);
	if (link->refusal)
		return cause_set(cause, -EMEDIUMTYPE, "%s", link->refusal);
	link->drops_reads &= !access->geometry.metadata.place;
	access->most_commands = commands_at_most(&access->geometry, link->queue);
	return 0;
}

static int connect_link(struct link *link, const volatile int *stop, struct cause *cause)
{
	struct deadline deadline = {clock_ns() + link->address->link.connect_timeout_ns, stop};
	int error = controller_acquire(&link->controller, link->address, &deadline, cause);

	for (struct access *access = link->accesses; access; access = access->next_of_link)
		error = error ?: examine(access, cause);
	if (error)
		return error;
	for (struct access *access = link->accesses; access; access = access->next_of_link)
		admin_watch(&link->controller->admin, &access->watch);
	link->is_watching = true;
	link->ana_transition_ns = spdk_nvme_ctrlr_get_data(link->controller->ctrlr)->anatt * SECOND;
	quiesce_allow(&link->controller->quiesce, link->queue->timeout_ns);

	struct spdk_nvme_io_qpair_opts opts = size_queue(link);
	double commands = commands_in_mean(&link->accesses->geometry, link->queue);

	link->wire_depth = spdk_max(
		1, link->connection_count * usable_entries(link, opts.io_queue_size) / commands +
			   1e-6);
	if (link->drops_reads)
		nvme_socket_receive_headers();
	else
		nvme_socket_receive_at_once(batch_receive_bytes(link->queue));
	for (unsigned i = 0; i < link->connection_count && !error; i++)
		do
			error = connect_queue_pair(&link->connections[i], &opts, &deadline, cause);
		while (error == -EAGAIN);
	return error;
}

static void disconnect_queue_pairs(struct link *link)
{
	for (unsigned i = 0; i < link->connection_count; i++)
		if (link->connections[i].qpair)
			spdk_nvme_ctrlr_disconnect_io_qpair(link->connections[i].qpair);
}

static void free_queue_pairs(struct link *link)
{
	for (unsigned i = 0; i < link->connection_count; i++) {
		spdk_nvme_ctrlr_free_io_qpair(link->connections[i].qpair);
		link->connections[i].qpair = NULL;
		splice_ring_close(&link->connections[i].ring);
	}
}

static void leave_controller(struct link *link)
{
	for (struct access *access = link->accesses; access; access = access->next_of_link)
		if (link->is_watching)
			admin_unwatch(&link->controller->admin, &access->watch);
	link->is_watching = false;
	controller_release(link->controller);
	link->controller = NULL;
}

/* A TCP connection receives one payload at a time, so one buffer serves, and stays in the cache. */
static size_t sink_size(const struct link *link)
{
	return link->address->kind == ADDRESS_TCP && link->queue->reads ? link->queue->largest_io
									: 0;
}

int link_start(struct link *link, struct cause *cause)
{
	const struct queue *queue = link->queue;

	link->address = &link->accesses->volume->address;
	link->drops_reads = queue->may_drop_reads && batch_gains_by_dropping(queue) &&
			    nvme_socket_can_drop(link->address);
	link->connections = calloc(link->address->link.queue_pairs, sizeof(*link->connections));
	if (!link->connections)
		return cause_set(cause, -ENOMEM, "out of memory");
	link->connection_count = link->address->link.queue_pairs;
	for (unsigned i = 0; i < link->connection_count; i++) {
		link->connections[i].link = link;
		if (!sink_size(link))
			continue;
		link->connections[i].sink =
			aligned_alloc(4096, SPDK_ALIGN_CEIL(sink_size(link), 4096));
		if (!link->connections[i].sink)
			return cause_set(cause, -ENOMEM, "out of memory");
	}

	int error = link->address->is_down ? cause_set(cause, -ENOTCONN, DOWN)
					   : connect_link(link, queue->stop, cause);

	if (!error || !(link->address->is_down || may_come_up(link->address, error)))
		return error;
	link->error = -error;
	snprintf(link->why, sizeof(link->why), DOWN);
	disconnect_queue_pairs(link);
	free_queue_pairs(link);
	link_reconnect(link);
	return 0;
}

void link_hang_up(struct link *link)
{
	link->stops_reconnecting = true;
	if (link->state != LINK_UP)
		return;
	link->state = LINK_CLOSING;
	disconnect_queue_pairs(link);
}

void link_stop(struct link *link)
{
	if (link->state == LINK_RECONNECTING)
		pthread_join(link->reconnect_thread, NULL);
	free_queue_pairs(link);
	leave_controller(link);
	nvme_socket_drop(NULL, 0);
	for (unsigned i = 0; i < link->connection_count; i++)
		free(link->connections[i].sink);
	free(link->connections);
}

void connection_select(struct connection *connection)
{
	if (connection && connection->ring.memory)
		nvme_socket_send_through(&connection->ring, connection->socket);
	else
		nvme_socket_send_through(NULL, -1);
}

static void watch_sockets(struct link *link)
{
	for (unsigned i = 0; i < link->connection_count; i++) {
		const struct connection *connection = &link->connections[i];

		if (connection->outstanding && spdk_nvme_qpair_is_connected(connection->qpair))
			quiesce_watch(&link->controller->quiesce, connection->socket);
	}
}

void link_drop(struct link *link, int error, const char *why)
{
	link->error = error;
	snprintf(link->why, sizeof(link->why), "%s", why);
	link->state = LINK_CLOSING;
	if (error == ETIMEDOUT && !link->controller->silence)
		link->controller->silence = SILENT_IO;
	if (link->address->kind == ADDRESS_TCP && link->controller->is_reset_when_lost)
		watch_sockets(link);
	controller_lose(link->controller);
	/* The volumes' holds would keep the old controller from being detached. */
	for (struct access *access = link->accesses; access; access = access->next_of_link) {
		struct controller *held = access->volume->handle;

		if (held && held->is_lost) {
			controller_release(held);
			access->volume->handle = NULL;
		}
	}
	if (link->address->kind == ADDRESS_PCIE)
		spdk_nvme_ctrlr_fail(link->controller->ctrlr);
	disconnect_queue_pairs(link);
}

bool link_has_closed(struct link *link)
{
	for (unsigned i = 0; i < link->connection_count; i++)
		if (spdk_nvme_qpair_process_completions(link->connections[i].qpair, 0) >= 0)
			return false;
	free_queue_pairs(link);
	link->is_broken = false;
	return true;
}

static void *run_reconnect(void *argument)
{
	struct link *link = argument;
	struct cause ignored;

	pthread_setname_np(pthread_self(), "nvme-reconnect");
	while (!link->stops_reconnecting &&
	       connect_link(link, &link->stops_reconnecting, &ignored)) {
		/* A restarted target may not have its namespace yet: start afresh next time. */
		disconnect_queue_pairs(link);
		free_queue_pairs(link);
		leave_controller(link);
		if (link->refusal)
			*link->has_changed = true;
		/* All at the same time, so that the links to one controller share an attempt. */
		for (unsigned i = link->refusal ? PERIODS_AFTER_REFUSAL : 1;
		     i && !link->stops_reconnecting; i--)
			sleep_ns(RETRY_PERIOD_NS - clock_ns() % RETRY_PERIOD_NS);
	}
	link->is_reconnected = true;
	*link->has_changed = true;
	return NULL;
}

void link_reconnect(struct link *link)
{
	leave_controller(link);
	link->is_reconnected = false;
	link->state = rides_out_faults(&link->address->link) &&
				      thread_start(&link->reconnect_thread, run_reconnect, link)
			      ? LINK_RECONNECTING
			      : LINK_DOWN;
}

bool link_is_reconnected(struct link *link)
{
	if (!link->is_reconnected)
		return false;
	pthread_join(link->reconnect_thread, NULL);
	link->state = LINK_UP;
	return true;
}
