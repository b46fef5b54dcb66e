#include "backend/nvme/transfer.h"

#include <spdk/likely.h>
#include <spdk/util.h>

#include "backend/nvme/socket.h"

#define MOST_RETRIES 5 /* as Linux's host */
#define RETRY_DELAY_UNIT_NS (100 * MILLISECOND)

/* A failover holds it up from now on. */
static void delay(struct transfer *transfer)
{
	if (transfer->delayed_ns || !transfer->route->rides_out_faults)
		return;
	transfer->delayed_ns = nvme_queue_now(transfer->nvme_queue);
	history_delay(&transfer->route->history);
}

static void end_delay(struct transfer *transfer)
{
	if (spdk_likely(!transfer->delayed_ns))
		return;
	history_release(&transfer->route->history,
			nvme_queue_now(transfer->nvme_queue) - transfer->came_ns);
	transfer->delayed_ns = 0;
}

static void finish(struct transfer *transfer)
{
	end_delay(transfer);
	transfer->ticket = transfer->moves = transfer->retries = 0;
	transfer->route->requests--;
	queue_finish(transfer->nvme_queue->queue, transfer->request);
	transfer->request = NULL;
}

static void park(struct transfer *transfer)
{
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
	delay(transfer);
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

	if (spdk_unlikely(transfer->is_retried) && !transfer->request->error) {
		transfer->retries++;
		transfer->nvme_queue->queue->recovery.retries++;
		park(transfer);
		return;
	}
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

static void retry(struct transfer *transfer, const struct spdk_nvme_status *status)
{
	const struct spdk_nvme_ctrlr_data *data =
		spdk_nvme_ctrlr_get_data(transfer->access->link->controller->ctrlr);

	transfer->is_retried = true;
	if (status->crd)
		transfer->retry_ns = nvme_queue_now(transfer->nvme_queue) +
				     data->crdt[status->crd - 1] * RETRY_DELAY_UNIT_NS;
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
	else if (transfer->route->rides_out_faults && !status->dnr &&
		 transfer->retries < MOST_RETRIES)
		retry(transfer, status);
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
	       !transfer->was_diverted && !transfer->is_retried &&
	       command_next(&transfer->source, &command)) {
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
	else
		splice_release(&transfer->connection->ring, transfer->ring_head);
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
	transfer->was_aborted = transfer->was_diverted = transfer->is_retried = false;
	transfer->commands = 1;
	transfer->ring_head = connection->ring.head;
	/* SPDK sends at once when it has a full batch. */
	connection_select(connection);
	send_commands(transfer);
	connection_select(NULL);
}

static bool changes_blocks(const struct request *request)
{
	return request->op != REQUEST_READ && request->op < REQUEST_FLUSH;
}

static struct write_range write_range_of(const struct route *route, const struct request *request,
					 uint64_t ticket)
{
	return (struct write_range){(const struct spdk_uuid *)route->accesses->volume->identity,
				    request->offset, request->length, ticket};
}

static bool is_barred(const struct route *route, const struct request *request, uint64_t ticket)
{
	if (!changes_blocks(request))
		return false;

	struct write_range write_range = write_range_of(route, request, ticket);

	return fence_bars(&write_range);
}

bool transfer_would_wait(const struct nvme_queue *nvme_queue, const struct request *request)
{
	return is_barred(&nvme_queue->routes[request->volume], request, 0);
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
	if (spdk_likely(route->current && !route->error && !is_barred(route, request, 0))) {
		dispatch(transfer);
	} else {
		request->path = (route->current ?: route->last_left ?: route->accesses)->path;
		park(transfer);
	}
}

/* With FENCE_SILENCE, the user takes a TCP connection's end as the target's word. */
static bool may_still_land(const struct link *link)
{
	const struct link_options *options = &link->address->link;

	if (link->address->kind == ADDRESS_PCIE || options->fence == FENCE_OFF)
		return false;
	return options->fence == FENCE_ALWAYS || link->controller->silence ||
	       link->address->kind != ADDRESS_TCP || options->ack_timeout;
}

void transfer_recall(struct transfer *transfer)
{
	struct link *link = transfer->access->link;

	if (changes_blocks(transfer->request) && may_still_land(link)) {
		/* The old connection would send whatever is in the buffer later. */
		if (!nvme_socket_sends_in_place(link->address))
			transfer->ticket = transfer->ticket ?: fence_ticket();

		struct write_range write_range =
			write_range_of(transfer->route, transfer->request, transfer->ticket);

		if (!fence_add(&link->controller->fence, &write_range)) {
			transfer->route->error = ENOMEM;
			snprintf(transfer->route->why, sizeof(transfer->route->why),
				 "out of memory");
		}
		link->queue->unanswered_writes++;
	}
	move(transfer);
}

/* Behind a fence it is not outstanding as far as the history goes: that wait is ours. */
static void enter_fence(struct transfer *transfer, uint64_t now_ns)
{
	struct route *route = transfer->route;

	end_delay(transfer);
	if (!--route->requests && route->rides_out_faults)
		history_suspend(&route->history, now_ns);
	transfer->barred_ns = now_ns;
	transfer->request->is_fenced = true;
	transfer->nvme_queue->queue->fenced_count++;
}

static void leave_fence(struct transfer *transfer, uint64_t now_ns)
{
	struct route *route = transfer->route;
	struct recovery *recovery = &transfer->nvme_queue->queue->recovery;
	uint64_t waited_ns = now_ns - transfer->barred_ns;

	if (!route->requests++)
		history_resume(&route->history, now_ns);
	history_fenced(&route->history, waited_ns);
	transfer->came_ns += waited_ns;
	recovery->held_writes += !transfer->request->fenced_ns;
	transfer->request->fenced_ns += waited_ns;
	recovery->wait_ns = spdk_max(recovery->wait_ns, transfer->request->fenced_ns);
	transfer->request->is_fenced = false;
	transfer->nvme_queue->queue->fenced_count--;
}

static bool must_wait(struct transfer *transfer, uint64_t now_ns)
{
	struct route *route = transfer->route;
	struct request *request = transfer->request;
	bool is_fenced =
		route->current && !route->error && is_barred(route, request, transfer->ticket);

	if (is_fenced && !request->is_fenced)
		enter_fence(transfer, now_ns);
	else if (!is_fenced && request->is_fenced)
		leave_fence(transfer, now_ns);
	if (is_fenced || route->error)
		return is_fenced;
	if (!route->current) {
		delay(transfer);
		if (route->rides_out_faults)
			history_strand(&route->history);
		route->stranded_ns = route->stranded_ns ?: now_ns;
		route_wait(route, route->stranded_ns, now_ns);
		return true;
	}
	/* Paths that connect, and then fail it, could pass it round for ever. */
	if (transfer->moves > 2 * route->count && transfer->delayed_ns)
		route_wait(route, transfer->delayed_ns, now_ns);
	return now_ns < transfer->retry_ns;
}

void transfer_retry_parked(struct nvme_queue *nvme_queue)
{
	TAILQ_HEAD(, transfer) parked = TAILQ_HEAD_INITIALIZER(parked);
	uint64_t now_ns = nvme_queue_now(nvme_queue);
	struct transfer *transfer;

	TAILQ_CONCAT(&parked, &nvme_queue->parked, entry);
	while ((transfer = TAILQ_FIRST(&parked))) {
		struct route *route = transfer->route;
		struct request *request = transfer->request;
		bool waits = must_wait(transfer, now_ns);

		TAILQ_REMOVE(&parked, transfer, entry);
		if (route->error) {
			history_end(&route->history, now_ns);
			request_fail(request, route->error, "%s", route->why);
			finish(transfer);
		} else if (request->is_fenced && *nvme_queue->queue->stop) {
			leave_fence(transfer, now_ns);
			request->is_withdrawn = !transfer->moves;
			request_fail(request, ENOTCONN,
				     "the job ended while it waited for a lost path's writes "
				     "(nvmf_fence)");
			finish(transfer);
		} else if (waits) {
			TAILQ_INSERT_TAIL(&nvme_queue->parked, transfer, entry);
		} else {
			request->was_sent_again = true;
			dispatch(transfer);
		}
	}
}
