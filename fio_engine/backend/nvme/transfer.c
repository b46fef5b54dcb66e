#include "backend/nvme/transfer.h"

#include <spdk/likely.h>

#include "backend/nvme/socket.h"

static void finish(struct transfer *transfer)
{
	struct route *route = transfer->route;

	if (spdk_unlikely(transfer->delayed_ns))
		history_release(&route->history,
				nvme_queue_now(transfer->nvme_queue) - transfer->came_ns,
				transfer->fenced_ns);
	transfer->delayed_ns = transfer->fenced_ns = transfer->ticket = transfer->moves = 0;
	route->requests--;
	queue_finish(transfer->nvme_queue->queue, transfer->request);
	transfer->request = NULL;
}

static void park(struct transfer *transfer)
{
	struct route *route = transfer->route;

	if (!transfer->delayed_ns && route->rides_out_faults) {
		transfer->delayed_ns = nvme_queue_now(transfer->nvme_queue);
		history_delay(&route->history);
	}
	transfer->barred_ns = 0;
	TAILQ_INSERT_TAIL(&transfer->nvme_queue->parked, transfer, entry);
	transfer->nvme_queue->next_retry_ns = 0;
}

static struct access *take_off(struct transfer *transfer)
{
	struct access *access = transfer->access;

	transfer->connection->outstanding--;
	access->outstanding--;
	transfer->access = NULL;
	return access;
}

static void move(struct transfer *transfer)
{
	route_leave(transfer->route, take_off(transfer));
	transfer->request->error = 0;
	transfer->moves++;
	park(transfer);
}

static void command_over(struct transfer *transfer)
{
	struct route *route = transfer->route;

	if (--transfer->commands || transfer->was_aborted)
		return;
	if (spdk_unlikely(transfer->was_diverted)) {
		move(transfer);
		return;
	}

	struct access *access = take_off(transfer);

	command_finish(&transfer->source);
	finish(transfer);
	if (!route->rides_out_faults)
		return;

	bool is_in_use = access->is_active && !access->has_left;

	history_answer(&route->history, is_in_use ? access->path : NO_PATH,
		       nvme_queue_now(transfer->nvme_queue));
	if (is_in_use)
		route->stranded_ns = 0;
}

static void divert(struct transfer *transfer, const struct spdk_nvme_status *status)
{
	struct access *access = transfer->access;
	unsigned state = ana_of_status(status);

	access->watch.ana_freshness = ANA_STALE;
	if (state)
		access->watch.ana_state = state;
	else
		access->had_path_error = true;
	admin_hurry(&access->link->controller->admin);
	transfer->was_diverted = true;
	transfer->nvme_queue->has_changed = true;
}

static void note_failure(struct transfer *transfer, const struct spdk_nvme_status *status)
{
	struct link *link = transfer->access->link;
	/* What SPDK says of every command on a connection that it has lost. */
	bool is_lost = status->sct == SPDK_NVME_SCT_GENERIC &&
		       status->sc == SPDK_NVME_SC_ABORTED_SQ_DELETION;

	/* A controller that is being reset may answer anything. */
	if (is_lost || (link->controller->is_reset_when_lost && link->controller->is_lost))
		transfer->was_aborted = link->is_broken = true;
	else if (status->sct == SPDK_NVME_SCT_PATH && transfer->route->rides_out_faults &&
		 (ana_of_status(status) || !status->dnr))
		divert(transfer, status);
	else
		command_refused(transfer->request, status);
}

static void completed(void *argument, const struct spdk_nvme_cpl *completion);

/* `commands` counts one more than there are, which keeps the transfer from ending meanwhile. */
static void send_commands(struct transfer *transfer)
{
	struct link *link = transfer->access->link;
	struct command command;

	while (transfer->commands <= transfer->access->most_commands && !transfer->was_aborted &&
	       !transfer->was_diverted && command_next(&transfer->source, &command)) {
		transfer->commands++;

		int error = command_send(&command, link->controller->ctrlr,
					 transfer->connection->qpair, completed, transfer);

		if (spdk_likely(!error))
			continue;
		transfer->commands--;
		if (error == -ENXIO)
			transfer->was_aborted = link->is_broken = true;
		else
			request_fail(transfer->request, -error, "SPDK did not take the command: %s",
				     strerror(-error));
	}
	command_over(transfer);
}

static void completed(void *argument, const struct spdk_nvme_cpl *completion)
{
	struct transfer *transfer = argument;

	if (spdk_unlikely(spdk_nvme_cpl_is_error(completion)))
		note_failure(transfer, &completion->status);
	send_commands(transfer);
}

static void dispatch(struct transfer *transfer)
{
	struct nvme_queue *nvme_queue = transfer->nvme_queue;
	struct route *route = transfer->route;
	struct access *access = route->active_count == 1
					? route->current
					: route_choose(route, nvme_queue->polls, nvme_queue->batch);
	struct link *link = access->link;
	struct connection *connection = &link->connections[link->next_connection];

	if (++link->next_connection == link->connection_count)
		link->next_connection = 0;
	if (!connection->is_polled)
		nvme_queue->polled[nvme_queue->polled_count++] = connection;
	connection->is_polled = true;
	connection->outstanding++;
	access->outstanding++;
	transfer->request->path = access->path;
	transfer->access = access;
	transfer->connection = connection;
	transfer->source = (struct command_source){.request = transfer->request,
						   .geometry = &access->geometry,
						   .room = &transfer->room,
						   .sink = connection->sink};
	transfer->was_aborted = transfer->was_diverted = false;
	transfer->commands = 1;
	send_commands(transfer);
}

static bool changes_blocks(const struct request *request)
{
	return request->op != REQUEST_READ && request->op < REQUEST_FLUSH;
}

static struct write_range write_range_of(const struct transfer *transfer)
{
	return (struct write_range){
		(const struct spdk_uuid *)transfer->route->accesses->volume->identity,
		transfer->request->offset, transfer->request->length, transfer->ticket};
}

static bool is_barred(const struct transfer *transfer)
{
	if (!changes_blocks(transfer->request))
		return false;

	struct write_range write_range = write_range_of(transfer);

	return fence_bars(&write_range);
}

void transfer_begin(struct nvme_queue *nvme_queue, struct request *request)
{
	struct transfer *transfer = &nvme_queue->transfers[request->tag];
	struct route *route = &nvme_queue->routes[request->volume];

	transfer->request = request;
	transfer->route = route;
	if (route->rides_out_faults) {
		transfer->came_ns = nvme_queue_now(nvme_queue);
		if (!route->requests)
			history_resume(&route->history, transfer->came_ns);
	}
	route->requests++;
	if (spdk_likely(route->current && !route->error && !is_barred(transfer))) {
		dispatch(transfer);
	} else {
		request->path = (route->current ?: route->last_left ?: route->accesses)->path;
		park(transfer);
	}
}

/* Only on TCP can we tell that the target hung up, and only if the kernel has no timer to. */
static bool may_still_land(const struct link *link)
{
	const struct link_options *options = &link->address->link;

	if (!link->controller->is_reset_when_lost || options->fence == FENCE_OFF)
		return false;
	return options->fence == FENCE_ALWAYS || link->controller->fell_silent ||
	       link->address->kind != ADDRESS_TCP || options->ack_timeout;
}

void transfer_recall(struct transfer *transfer)
{
	struct link *link = transfer->access->link;

	if (changes_blocks(transfer->request) && may_still_land(link)) {
		/* The old connection would send whatever is in the buffer later. */
		if (!nvme_socket_sends_in_place(link->address))
			transfer->ticket = transfer->ticket ?: fence_ticket();

		struct write_range write_range = write_range_of(transfer);

		if (!fence_add(&link->controller->fence, &write_range)) {
			transfer->route->error = ENOMEM;
			snprintf(transfer->route->why, sizeof(transfer->route->why),
				 "out of memory");
		}
	}
	move(transfer);
}

static bool must_wait(struct transfer *transfer, uint64_t now_ns)
{
	struct route *route = transfer->route;

	if (transfer->barred_ns)
		transfer->fenced_ns += now_ns - transfer->barred_ns;
	transfer->barred_ns = 0;
	if (!route->current) {
		if (route->rides_out_faults)
			history_strand(&route->history);
		route->stranded_ns = route->stranded_ns ?: now_ns;
		route_wait(route, route->stranded_ns, now_ns);
		return true;
	}
	/* Paths that connect, and then fail it, could pass it round for ever. */
	if (transfer->moves > 2 * route->count)
		route_wait(route, transfer->delayed_ns, now_ns);
	if (!is_barred(transfer))
		return false;
	transfer->barred_ns = now_ns;
	if (route->is_ending && *transfer->nvme_queue->queue->stop) {
		route->error = ENOTCONN;
		snprintf(route->why, sizeof(route->why),
			 "the job ended while it waited for a lost path's writes (nvmf_fence)");
	}
	return true;
}

void transfer_retry_parked(struct nvme_queue *nvme_queue)
{
	TAILQ_HEAD(, transfer) parked = TAILQ_HEAD_INITIALIZER(parked);
	uint64_t now_ns = nvme_queue_now(nvme_queue);
	struct transfer *transfer;

	TAILQ_CONCAT(&parked, &nvme_queue->parked, entry);
	while ((transfer = TAILQ_FIRST(&parked))) {
		struct route *route = transfer->route;
		bool waits = !route->error && must_wait(transfer, now_ns);

		TAILQ_REMOVE(&parked, transfer, entry);
		if (route->error) {
			history_end(&route->history, now_ns);
			request_fail(transfer->request, route->error, "%s", route->why);
			finish(transfer);
		} else if (waits) {
			TAILQ_INSERT_TAIL(&nvme_queue->parked, transfer, entry);
		} else {
			transfer->request->was_sent_again = true;
			dispatch(transfer);
		}
	}
}
