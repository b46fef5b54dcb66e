/* SPDK's initiator as a backend, on any transport: laying out a job's paths, and polling them. */
#include <spdk/likely.h>
#include <spdk/util.h>

#include "backend/nvme/batch.h"
#include "backend/nvme/each.h"
#include "backend/nvme/env.h"
#include "backend/nvme/join.h"
#include "backend/nvme/network.h"
#include "backend/nvme/socket.h"
#include "backend/nvme/transfer.h"

#define RETRY_PERIOD_NS (200 * MICROSECOND) /* of parked requests, without a change */
#define MOST_RINGS 8 /* of a job, unless it asks for them: each takes 2 or 4 MiB */
#define LOST "the connection to the target was lost"

static void drop(struct nvme_queue *nvme_queue, struct link *link, int error, const char *why)
{
	link_drop(link, error, why);
	nvme_queue->closing_count++;
	nvme_queue->has_changed = true;
}

static void drop_lost(struct nvme_queue *nvme_queue, struct link *link)
{
	if (link->controller->is_reset_when_lost && link->controller->silence)
		drop(nvme_queue, link, ETIMEDOUT, link->controller->silence);
	else
		drop(nvme_queue, link, ECONNRESET, LOST);
}

static void review_link(struct nvme_queue *nvme_queue, struct link *link)
{
	if (link->state == LINK_RECONNECTING)
		link_is_reconnected(link);
	if (link->state != LINK_UP || !link->controller->is_reset_when_lost)
		return;
	if (link->controller->is_lost)
		drop_lost(nvme_queue, link);
	for (struct access *access = link->accesses; access; access = access->next_of_link)
		if (access->watch.is_replaced && link->state == LINK_UP)
			drop(nvme_queue, link, ECONNRESET, "the namespace was replaced");
}

static void review(struct nvme_queue *nvme_queue)
{
	nvme_queue->has_changed = false;
	for (unsigned i = 0; i < nvme_queue->link_count; i++)
		review_link(nvme_queue, &nvme_queue->links[i]);
	for (unsigned i = 0; i < nvme_queue->queue->volume_count; i++)
		route_review(&nvme_queue->routes[i]);
	nvme_queue->next_retry_ns = 0;
}

static void handle_changes(struct nvme_queue *nvme_queue)
{
	if (spdk_unlikely(atomic_load_explicit(&nvme_queue->has_changed, memory_order_relaxed)))
		review(nvme_queue);
}

static void nvme_submit(struct queue *queue, struct request *request)
{
	handle_changes(queue->state);
	transfer_begin(queue->state, request);
}

static void clear_closed_links(struct nvme_queue *nvme_queue)
{
	struct transfer *end = nvme_queue->transfers + nvme_queue->queue->depth;

	for (struct link *link = nvme_queue->links;
	     link < nvme_queue->links + nvme_queue->link_count; link++) {
		if (link->state != LINK_CLOSING || !link_has_closed(link))
			continue;
		for (struct transfer *transfer = nvme_queue->transfers; transfer < end; transfer++)
			if (transfer->access && transfer->access->link == link)
				transfer_recall(transfer);
		link_reconnect(link);
		nvme_queue->closing_count--;
	}
}

static void poll_connections(struct nvme_queue *nvme_queue)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < nvme_queue->polled_count; i++) {
		struct connection *connection = nvme_queue->polled[i];
		struct link *link = connection->link;

		connection->is_polled = connection->outstanding && link->state == LINK_UP;
		if (!connection->is_polled)
			continue;
		nvme_queue->polled[kept++] = connection;
		if (link->drops_reads)
			nvme_socket_drop(connection->sink, nvme_queue->queue->largest_io);
		connection_select(connection);

		int count =
			spdk_nvme_qpair_process_completions(connection->qpair, nvme_queue->batch);

		connection_select(NULL);
		nvme_queue->queue->may_have_more |= count >= (int)nvme_queue->batch;
		tcp_watch_poll(&connection->tcp, !count && nvme_socket_is_within_pdu());
		if (count < 0 || spdk_unlikely(link->is_broken))
			drop_lost(nvme_queue, link);
	}
	nvme_queue->polled_count = kept;
}

static void recover(struct nvme_queue *nvme_queue, uint64_t max_wait_ns)
{
	if (nvme_queue->closing_count)
		clear_closed_links(nvme_queue);
	if (nvme_queue_now(nvme_queue) >= nvme_queue->next_retry_ns) {
		nvme_queue->next_retry_ns = nvme_queue->now_ns + RETRY_PERIOD_NS;
		transfer_retry_parked(nvme_queue);
	}
	if (max_wait_ns && !nvme_queue->polled_count && !nvme_queue->queue->done_count)
		sleep_ns(spdk_min(max_wait_ns, RETRY_PERIOD_NS));
}

static void nvme_poll(struct queue *queue, uint64_t max_wait_ns)
{
	struct nvme_queue *nvme_queue = queue->state;

	queue->may_have_more = false;
	nvme_queue->polls++;
	nvme_queue->now_ns = 0;
	poll_connections(nvme_queue);
	handle_changes(nvme_queue);
	if (spdk_unlikely(nvme_queue->closing_count || !TAILQ_EMPTY(&nvme_queue->parked)))
		recover(nvme_queue, max_wait_ns);
	nvme_queue->now_ns = 0;
}

static void nvme_give_up(struct queue *queue, const struct request *late, uint64_t waited_ns,
			 bool may_wait)
{
	struct nvme_queue *nvme_queue = queue->state;
	const struct access *access = nvme_queue->transfers[late->tag].access;
	char why[LINK_WHY_SIZE];

	nvme_queue->routes[late->volume].is_ending |= !may_wait;
	if (!access || access->link->state != LINK_UP)
		return;
	snprintf(why, sizeof(why), NO_ANSWER, ns_seconds(waited_ns));
	drop(nvme_queue, access->link, ETIMEDOUT, why);
}

/* A path that is down has no controller yet. */
static bool has_same_controller(const struct volume *one, const struct volume *other)
{
	const struct address *a = &one->address, *b = &other->address;

	if (one->handle || other->handle)
		return one->handle == other->handle;
	return a->kind == b->kind && !strcmp(a->host, b->host) && !strcmp(a->port, b->port) &&
	       !strcmp(a->subnqn, b->subnqn) && !strcmp(a->link.hostaddr, b->link.hostaddr);
}

/* Namespaces that may share their connections, and are behind one controller, get one link. */
static struct link *link_for(struct nvme_queue *nvme_queue, const struct volume *volume)
{
	for (unsigned i = nvme_queue->link_count; volume->address.link.shares_connections && i--;) {
		const struct volume *other = nvme_queue->links[i].accesses->volume;

		if (other->address.link.shares_connections && has_same_controller(volume, other))
			return &nvme_queue->links[i];
	}

	struct link *link = &nvme_queue->links[nvme_queue->link_count++];

	link->queue = nvme_queue->queue;
	link->pipe = &nvme_queue->pipe;
	link->has_changed = &nvme_queue->has_changed;
	return link;
}

static void lay_out_route(struct nvme_queue *nvme_queue, unsigned index)
{
	struct queue *queue = nvme_queue->queue;
	struct route *route = &nvme_queue->routes[index];
	const struct link_options *options = &queue->volumes[index].address.link;

	route->accesses = &nvme_queue->accesses[queue->path_count];
	route->policy = options->multipath;
	route->rides_out_faults = rides_out_faults(options);
	route->history = (struct history){.queue = queue, .volume = index};
	for (struct volume *path = &queue->volumes[index]; path; path = path->next_path) {
		struct access *access = &route->accesses[route->count++];

		access->volume = path;
		access->path = queue->path_count++;
		access->link = link_for(nvme_queue, path);
		access->next_of_link = access->link->accesses;
		access->link->accesses = access;
		queue->paths[access->path] = (struct path){
			.volume = index, .address = path->name, .is_on_spdk = path->is_on_spdk};
	}
}

static bool lay_out(struct nvme_queue *nvme_queue)
{
	struct queue *queue = nvme_queue->queue;
	size_t paths = 0, connections = 0;

	for (unsigned i = 0; i < queue->volume_count; i++)
		for (struct volume *path = &queue->volumes[i]; path; path = path->next_path) {
			paths++;
			connections += path->address.link.queue_pairs;
		}
	if (!paths || !(queue->paths = calloc(paths, sizeof(*queue->paths))) ||
	    !(nvme_queue->accesses = calloc(paths, sizeof(*nvme_queue->accesses))) ||
	    !(nvme_queue->links = calloc(paths, sizeof(*nvme_queue->links))) ||
	    !(nvme_queue->polled = calloc(connections, sizeof(struct connection *))) ||
	    !(nvme_queue->routes = calloc(queue->volume_count, sizeof(*nvme_queue->routes))) ||
	    !(nvme_queue->transfers = calloc(queue->depth, sizeof(*nvme_queue->transfers))))
		return false;
	for (unsigned tag = 0; tag < queue->depth; tag++)
		nvme_queue->transfers[tag].nvme_queue = nvme_queue;
	for (unsigned i = 0; i < queue->volume_count; i++)
		lay_out_route(nvme_queue, i);
	return true;
}

/* Of the links that are in use, or of all if none is yet. */
static unsigned wire_depth(const struct nvme_queue *nvme_queue)
{
	uint64_t all = 0, in_use = 0;

	for (unsigned i = 0; i < nvme_queue->link_count; i++) {
		const struct access *access = nvme_queue->links[i].accesses;

		while (access && !access->is_active)
			access = access->next_of_link;
		all += nvme_queue->links[i].wire_depth;
		in_use += access ? nvme_queue->links[i].wire_depth : 0;
	}
	return spdk_min(in_use ?: all, nvme_queue->queue->depth);
}

static int open_pipe(struct nvme_queue *nvme_queue, struct cause *cause)
{
	bool is_allowed = false, is_asked_for = false;
	unsigned connections = 0;

	for (unsigned i = 0; i < nvme_queue->link_count; i++) {
		const struct address *address = &nvme_queue->links[i].accesses->volume->address;

		is_allowed |= nvme_socket_may_splice(address);
		is_asked_for |= address->link.splicing == SPLICE_ON;
		connections += address->link.queue_pairs;
	}
	if (!nvme_queue->queue->writes || (connections > MOST_RINGS && !is_asked_for))
		return 0;
	if (!is_allowed && is_asked_for)
		return cause_set(cause, -EINVAL,
				 "nvmf_splice=on is for TCP on posix sockets, without TLS or "
				 "nvmf_zero_copy");

	int error = is_allowed ? splice_pipe_open(&nvme_queue->pipe) : 0;

	if (error && is_asked_for)
		return cause_set(cause, error, "nvmf_splice=on: cannot splice here: %s",
				 strerror(-error));
	return 0;
}

static int start_link(void *links, unsigned index, struct cause *cause)
{
	struct link *link = (struct link *)links + index;
	int error = link_start(link, cause);

	if (error)
		cause_prepend(cause, "%s: ", link->accesses->volume->name);
	return error;
}

/* NULL if there is none. */
static const struct link *first_link_up(const struct route *route)
{
	for (unsigned i = 0; i < route->count; i++)
		if (route->accesses[i].link->state == LINK_UP)
			return route->accesses[i].link;
	return NULL;
}

static int nvme_start(struct queue *queue, struct cause *cause)
{
	struct nvme_queue *nvme_queue = queue->state = calloc(1, sizeof(*nvme_queue));

	if (nvme_queue)
		nvme_queue->queue = queue;
	if (!nvme_queue || !lay_out(nvme_queue))
		return cause_set(cause, -ENOMEM, "out of memory");
	TAILQ_INIT(&nvme_queue->parked);
	nvme_queue->batch = batch_completions(queue);

	int error = open_pipe(nvme_queue, cause)
			    ?: each_at_once(nvme_queue->link_count, start_link, nvme_queue->links,
					    cause);

	if (error)
		return error;
	for (struct link *link = nvme_queue->links;
	     link < nvme_queue->links + nvme_queue->link_count; link++) {
		if (link->state != LINK_UP)
			continue;
		queue->connections += link->connection_count;
		queue->drops_reads |= link->drops_reads;
		if (link->address->kind == ADDRESS_TCP && !queue->tcp.send)
			nvme_socket_describe(&queue->tcp, link->connections->socket,
					     link->connections->ring.memory);
	}
	for (unsigned i = 0; i < queue->volume_count; i++)
		if (!first_link_up(&nvme_queue->routes[i]))
			return cause_set(cause, -ENOTCONN, "%s: no path can be connected any more",
					 queue->volumes[i].name);
	queue->fenced_ranges = fence_count();
	review(nvme_queue);
	queue->wire_depth = wire_depth(nvme_queue);
	return 0;
}

static void note_paths(struct nvme_queue *nvme_queue)
{
	struct queue *queue = nvme_queue->queue;

	for (unsigned i = 0; i < queue->path_count; i++) {
		const struct access *access = &nvme_queue->accesses[i];
		const struct link *link = access->link;

		queue->paths[i].ana_state = ana_name(access->watch.ana_state);
		queue->paths[i].is_connected =
			(link->state == LINK_UP && link->controller &&
			 !link->controller->is_lost) ||
			(link->state == LINK_RECONNECTING && link->is_reconnected);
	}
	for (unsigned i = 0; queue->path_count && i < queue->volume_count; i++)
		history_end(&nvme_queue->routes[i].history, clock_ns());
}

static void nvme_stop(struct queue *queue)
{
	struct nvme_queue *nvme_queue = queue->state;

	if (!nvme_queue)
		return;
	note_paths(nvme_queue);
	for (unsigned i = 0; i < nvme_queue->link_count; i++)
		link_hang_up(&nvme_queue->links[i]);
	for (unsigned i = 0; i < nvme_queue->link_count; i++)
		link_stop(&nvme_queue->links[i]);
	for (unsigned tag = 0; nvme_queue->transfers && tag < queue->depth; tag++)
		command_room_free(&nvme_queue->transfers[tag].room);
	splice_pipe_close(&nvme_queue->pipe);
	free(nvme_queue->transfers);
	free(nvme_queue->routes);
	free(nvme_queue->polled);
	free(nvme_queue->links);
	free(nvme_queue->accesses);
	free(nvme_queue);
}

static unsigned nvme_queue_id(const struct queue *queue, unsigned volume, unsigned connection)
{
	const struct nvme_queue *nvme_queue = queue->state;
	const struct link *link = first_link_up(&nvme_queue->routes[volume]);

	return spdk_nvme_qpair_get_id(link->connections[connection].qpair);
}

static bool nvme_is_fenced(const struct queue *queue, const struct request *request)
{
	return transfer_would_wait(queue->state, request);
}

const struct backend backend_nvme = {
	.needs_spdk = true,
	.resolves_address = true,
	.gains_by_turns = true,
	.ignores_sync = true,
	.open = nvme_open_identified,
	.close = nvme_close_joined,
	.join = nvme_join,
	.alloc = nvme_env_alloc,
	.free = nvme_env_free,
	.start = nvme_start,
	.stop = nvme_stop,
	.submit = nvme_submit,
	.poll = nvme_poll,
	.give_up = nvme_give_up,
	.is_fenced = nvme_is_fenced,
	.network = nvme_network,
	.queue_id = nvme_queue_id,
};
