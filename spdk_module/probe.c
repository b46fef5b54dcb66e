#include "probe.h"

#include <stdatomic.h>

#include <spdk/thread.h>

#include "ledger.h"
#include "nap.h"
#include "transport.h"
#include "wrap.h"

SPDK_STATIC_ASSERT(TUNE_KINDS == (TUNE_OTHER + 1) * TUNE_SIZES, "a kind for each size");

/* Kept for good, so that any thread may walk the list. Only its own thread uses the stopwatches. */
struct probe {
	struct probe *next;
	const struct spdk_thread *thread;
	struct tune_stopwatch *watches[TUNE_TRTYPE_COUNT];
};

static atomic_bool g_is_on;
static struct probe *_Atomic g_probes;
static __thread struct probe *t_last_probe;
static __thread struct tune_stopwatch *t_polling; /* during a poll of its transport */

/* SPDK's own operations of each transport. */
static struct spdk_nvmf_transport_ops g_ops[TUNE_TRTYPE_COUNT];

void tune_probe_switch(bool is_on)
{
	g_is_on = is_on;
}

static bool is_on(void)
{
	return spdk_unlikely(atomic_load_explicit(&g_is_on, memory_order_relaxed));
}

static struct probe *own_probe(void)
{
	const struct spdk_thread *thread = spdk_get_thread();
	struct probe *probe = t_last_probe;

	if (probe && probe->thread == thread)
		return probe;
	for (probe = g_probes; probe && probe->thread != thread;)
		probe = probe->next;
	t_last_probe = probe;
	return probe;
}

static enum tune_trtype trtype_of(const struct spdk_nvmf_transport *transport)
{
	return transport->ops->type == SPDK_NVME_TRANSPORT_RDMA ? TUNE_RDMA : TUNE_TCP;
}

static void complete(struct spdk_nvmf_request *req);

/* NULL unless this thread is timing this transport. */
static struct tune_stopwatch *watch_of(const struct spdk_nvmf_transport *transport)
{
	struct probe *probe = transport->ops->req_complete == complete ? own_probe() : NULL;

	return probe ? probe->watches[trtype_of(transport)] : NULL;
}

/* A request is marked in spare flags, which SPDK clears. So those not timed cost no search. */
enum {
	UNSEEN,
	NOT_TIMED,
	TIMED
};

static struct tune_stopwatch *watch_for(const struct spdk_nvmf_request *req)
{
	return is_on() && req->rsvd == TIMED ? watch_of(req->qpair->transport) : NULL;
}

bool tune_probe_read_thread(struct tune_histograms *sum)
{
	const struct tune_clock clock = {spdk_get_ticks, tune_nap_last_end, spdk_get_ticks_hz(),
					 .is_polled = !spdk_interrupt_mode_is_enabled()};
	struct probe *probe = own_probe();

	if (!probe) {
		probe = calloc(1, sizeof(*probe));
		if (!probe)
			return false;
		probe->thread = spdk_get_thread();
		while (!atomic_compare_exchange_weak(&g_probes, &probe->next, probe))
			continue;
	}
	if (!tune_ledger_get_group(probe->thread))
		return true;
	for (int trtype = 0; trtype < TUNE_TRTYPE_COUNT; trtype++) {
		if (!probe->watches[trtype])
			probe->watches[trtype] = tune_stopwatch_create(clock);
		if (!probe->watches[trtype])
			return false;
		tune_stopwatch_add_to(probe->watches[trtype], sum);
	}
	return true;
}

void tune_probe_free_thread(void)
{
	struct probe *probe = own_probe();

	for (int trtype = 0; probe && trtype < TUNE_TRTYPE_COUNT; trtype++) {
		free(probe->watches[trtype]);
		probe->watches[trtype] = NULL;
	}
}

/* At the first hook that a request comes to. */
static void arrive(struct spdk_nvmf_request *req)
{
	if (!is_on() || req->rsvd != UNSEEN)
		return;

	struct tune_stopwatch *watch = t_polling ?: watch_of(req->qpair->transport);
	bool is_io = req->qpair->qid && req->cmd->nvme_cmd.opc != SPDK_NVME_OPC_FABRIC;

	req->rsvd =
		watch && is_io && tune_stopwatch_arrive(watch, req, req->qpair) ? TIMED : NOT_TIMED;
}

/* Up to SPDK 26.05, both transports ask this first of each command that they have read. */
bool __wrap_spdk_nvmf_request_get_dif_ctx(struct spdk_nvmf_request *req, struct spdk_dif_ctx *dif)
{
	arrive(req);
	return __real_spdk_nvmf_request_get_dif_ctx(req, dif);
}

void __wrap_spdk_nvmf_request_zcopy_start(struct spdk_nvmf_request *req)
{
	arrive(req);
	__real_spdk_nvmf_request_zcopy_start(req);
}

/* A transport asks again until it has its buffers, or asks once and is called back. */
int __wrap_spdk_nvmf_request_get_buffers(struct spdk_nvmf_request *req,
					 struct spdk_nvmf_transport_poll_group *group,
					 struct spdk_nvmf_transport *transport, uint32_t length)
{
	arrive(req);

	int rc = __real_spdk_nvmf_request_get_buffers(req, group, transport, length);
	struct tune_stopwatch *watch = watch_for(req);

	if (watch && !rc)
		tune_stopwatch_get_buffers(watch, req);
	return rc;
}

static void get_buffers_done(struct spdk_nvmf_request *req)
{
	struct tune_stopwatch *watch = watch_for(req);

	if (watch)
		tune_stopwatch_get_buffers(watch, req);
	g_ops[trtype_of(req->qpair->transport)].req_get_buffers_done(req);
}

/* What the bdev does before the call returns, such as a copy, is its own time. */
void __wrap_spdk_nvmf_request_exec(struct spdk_nvmf_request *req)
{
	arrive(req);

	struct tune_stopwatch *watch = watch_for(req);

	if (!watch) {
		__real_spdk_nvmf_request_exec(req);
		return;
	}
	tune_stopwatch_execute(watch, req);
	__real_spdk_nvmf_request_exec(req);
	tune_stopwatch_leave(watch, req, TUNE_STAGE_BACKEND);
}

void __wrap_spdk_nvmf_request_zcopy_end(struct spdk_nvmf_request *req, bool commit)
{
	struct tune_stopwatch *watch = watch_for(req);

	if (watch && commit)
		tune_stopwatch_execute(watch, req);
	__real_spdk_nvmf_request_zcopy_end(req, commit);
}

static unsigned int kind_of(const struct spdk_nvmf_request *req)
{
	uint8_t opcode = req->cmd->nvme_cmd.opc;
	uint32_t units = (req->length - 1) / TUNE_SMALLEST_SIZE;
	unsigned int size = units ? spdk_min(32 - __builtin_clz(units), TUNE_SIZES - 1) : 0;

	if (opcode != SPDK_NVME_OPC_READ && opcode != SPDK_NVME_OPC_WRITE)
		return TUNE_OTHER * TUNE_SIZES;
	return (opcode == SPDK_NVME_OPC_READ ? TUNE_READ : TUNE_WRITE) * TUNE_SIZES + size;
}

/* A zero-copy write comes here twice: first with the bdev's buffers, and then committed. */
static void complete(struct spdk_nvmf_request *req)
{
	struct tune_stopwatch *watch = watch_for(req);

	if (watch && req->zcopy_phase == NVMF_ZCOPY_PHASE_EXECUTE &&
	    req->xfer == SPDK_NVME_DATA_HOST_TO_CONTROLLER)
		tune_stopwatch_leave(watch, req, TUNE_STAGE_BACKEND);
	else if (watch)
		tune_stopwatch_complete(watch, req, kind_of(req));
	g_ops[trtype_of(req->qpair->transport)].req_complete(req);
}

static int poll_group(struct spdk_nvmf_transport_poll_group *group)
{
	const struct spdk_nvmf_transport_ops *ops = &g_ops[trtype_of(group->transport)];
	struct tune_stopwatch *watch = is_on() ? watch_of(group->transport) : NULL;
	int rc;

	if (!watch)
		return ops->poll_group_poll(group);
	tune_stopwatch_begin_poll(watch);
	t_polling = watch;
	rc = ops->poll_group_poll(group);
	t_polling = NULL;
	tune_stopwatch_end_poll(watch);
	return rc;
}

static void close_queue(struct spdk_nvmf_qpair *qpair, spdk_nvmf_transport_qpair_fini_cb done,
			void *done_arg)
{
	struct tune_stopwatch *watch = is_on() ? watch_of(qpair->transport) : NULL;

	if (watch)
		tune_stopwatch_close_queue(watch, qpair);
	g_ops[trtype_of(qpair->transport)].qpair_fini(qpair, done, done_arg);
}

/* SPDK keeps a copy of what it is given. */
void __wrap_spdk_nvmf_transport_register(const struct spdk_nvmf_transport_ops *ops)
{
	struct spdk_nvmf_transport_ops hooked = *ops;
	int trtype = tune_trtype_named(ops->name);

	if (trtype >= 0) {
		g_ops[trtype] = *ops;
		hooked.req_complete = complete;
		hooked.poll_group_poll = poll_group;
		hooked.qpair_fini = close_queue;
		if (ops->req_get_buffers_done)
			hooked.req_get_buffers_done = get_buffers_done;
	}
	__real_spdk_nvmf_transport_register(&hooked);
}

/*
 * An I/O has passed its rate limit when the bdev's module gets it. Only a bdev that has a limit is
 * given a copy of its module's table with this hook, and keeps it. One copy serves a whole module.
 */
struct hooked_table {
	struct spdk_bdev_fn_table table;
	struct spdk_bdev_fn_table original;
	struct hooked_table *next;
};

static void submit(struct spdk_io_channel *channel, struct spdk_bdev_io *io)
{
	struct probe *probe = is_on() ? own_probe() : NULL;

	for (int trtype = 0; probe && trtype < TUNE_TRTYPE_COUNT; trtype++) {
		void *request = spdk_bdev_io_get_cb_arg(io);

		if (io->internal.f.child_io) /* a piece of a split I/O */
			request = spdk_bdev_io_get_cb_arg(request);
		if (probe->watches[trtype])
			tune_stopwatch_leave(probe->watches[trtype], request, TUNE_STAGE_QOS);
	}
	((const struct hooked_table *)io->bdev->fn_table)->original.submit_request(channel, io);
}

static const struct spdk_bdev_fn_table *with_hook(const struct spdk_bdev_fn_table *original)
{
	static struct hooked_table *tables;
	struct hooked_table *hooked;

	for (hooked = tables; hooked; hooked = hooked->next) {
		if (!memcmp(&hooked->original, original, sizeof(*original)))
			return &hooked->table;
	}
	hooked = malloc(sizeof(*hooked));
	if (!hooked)
		return original;
	*hooked = (struct hooked_table){*original, *original, tables};
	hooked->table.submit_request = submit;
	tables = hooked;
	return &hooked->table;
}

void tune_probe_limited_bdevs(void)
{
	for (struct spdk_bdev *bdev = spdk_bdev_first(); bdev; bdev = spdk_bdev_next(bdev)) {
		if (bdev->internal.qos && bdev->fn_table->submit_request != submit)
			__atomic_store_n(&bdev->fn_table, with_hook(bdev->fn_table),
					 __ATOMIC_RELEASE);
	}
}
