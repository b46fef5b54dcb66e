#include "nap.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <spdk/env.h>
#include <spdk/rpc.h>

#include "ledger.h"
#include "packing.h"
#include "wrap.h"

#define MAX_WATCHED 256
#define DEFAULT_LATENCY_US 100

/* How long after a bdev I/O of the target's own (a rebuild, metadata) the next is expected. */
#define OWN_IO_US 20000

/* What one pass has looked at, and found. */
struct pass {
	unsigned int threads, fds, rings;
	bool has_work, was_watched;
	enum pace_reason unannounced;
	uint64_t timer_ticks;
};

/* Only a reactor's own thread writes to its entry, but for `is_waiting`. */
struct core {
	_Alignas(64) atomic_bool is_waiting;
	atomic_uint ring_count;
	struct spdk_ring *_Atomic rings[MAX_WATCHED];

	uint32_t id;
	struct pass pass;
	bool last_pass_had_work, has_just_woken, has_own_io;
	double pass_began_us, gap_began_us, own_io_us;

	struct pace pace;
	struct pace_window window;
	const struct spdk_thread *worker; /* the first to work in this window */
	bool has_two_workers;
	enum pace_reason reason;
	uint64_t naps, switches, woke_ticks;

	pthread_mutex_t lock;
	struct tune_nap_status status;

	struct pollfd fds[1 + MAX_WATCHED]; /* the first is the doorbell */
};

static struct core *g_cores[SPDK_CPUSET_SIZE];
static atomic_bool g_is_on;
static atomic_uint g_waiting, g_latency_us = DEFAULT_LATENCY_US;
static void (*g_crowded)(void);
static double g_us_per_tick;

/* Set on a reactor's thread while naps are on. */
static __thread struct core *t_core;

static double now_us(void)
{
	return spdk_get_ticks() * g_us_per_tick;
}

static uint64_t cpu_ticks(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (used.tv_sec * 1e6 + used.tv_nsec / 1e3) / g_us_per_tick;
}

static void ring_doorbell(struct core *core)
{
	if (atomic_exchange(&core->is_waiting, false))
		eventfd_write(core->fds[0].fd, 1);
}

static bool has_messages(const struct core *core)
{
	for (unsigned int i = 0; i < core->pass.rings; i++) {
		if (spdk_ring_count(core->rings[i]))
			return true;
	}
	return false;
}

/* A sender fills the ring and then looks for a napper; we do the reverse, so one sees the other. */
static void nap(struct core *core, double longest_us)
{
	struct timespec timeout = {.tv_nsec = longest_us * 1000};
	eventfd_t unused;

	core->ring_count = core->pass.rings;
	g_waiting++;
	core->is_waiting = true;
	atomic_thread_fence(memory_order_seq_cst);
	if (!has_messages(core)) {
		uint64_t used = cpu_ticks();

		tune_ledger_begin_nap(core->id);
		if (ppoll(core->fds, 1 + core->pass.fds, &timeout, NULL) > 0 &&
		    core->fds[0].revents)
			eventfd_read(core->fds[0].fd, &unused);
		tune_ledger_end_nap(core->id, cpu_ticks() - used);
		core->naps++;
		core->woke_ticks = spdk_get_ticks();
		core->has_just_woken = true;
	}
	atomic_store_explicit(&core->is_waiting, false, memory_order_relaxed);
	g_waiting--;
}

static void close_window(struct core *core)
{
	const struct pace_window *window = &core->window;
	struct pace pace = pace_next(core->pace, window);
	struct pace_window *total = &core->status.total;

	core->switches += pace.is_polling != core->pace.is_polling;
	core->pace = pace;
	pthread_mutex_lock(&core->lock);
	core->status.is_napping = core->naps > core->status.naps && !pace.is_polling;
	core->status.reason = pace.is_polling && !core->reason ? PACE_LOAD : core->reason;
	core->status.naps = core->naps;
	core->status.switches = core->switches;
	total->length_us += window->length_us;
	total->work_us += window->work_us;
	total->work_squared += window->work_squared;
	pthread_mutex_unlock(&core->lock);
	if (packing_is_crowded(window->work_us / window->length_us, pace_delay_us(window),
			       1 + core->has_two_workers, g_latency_us))
		g_crowded();
	core->window = (struct pace_window){0};
	core->worker = NULL;
	core->has_two_workers = false;
	core->reason = PACE_NO_REASON;
}

static struct pace_nap choose_nap(const struct core *core, double now)
{
	bool expects_own_io = now - core->own_io_us < OWN_IO_US;

	return pace_nap(core->pace, g_latency_us, now - core->gap_began_us,
			expects_own_io ? PACE_OWN_IO : core->pass.unannounced);
}

/* Returns the time afterwards. */
static double rest(struct core *core, double now)
{
	struct pace_nap chosen = choose_nap(core, now);

	/* An I/O in flight for a few passes is no reason worth telling. */
	if (chosen.reason && (chosen.longest_us > 0 || now - core->gap_began_us > PACE_WAKE_US ||
			      chosen.reason == PACE_LATENCY))
		core->reason = chosen.reason;
	if (core->pass.timer_ticks)
		chosen.longest_us =
			spdk_min(chosen.longest_us, core->pass.timer_ticks * g_us_per_tick - now);
	if (chosen.longest_us < 1 || !core->pass.was_watched ||
	    spdk_rpc_get_state() == SPDK_RPC_STARTUP)
		return now;
	nap(core, chosen.longest_us);
	return now_us();
}

/* Sockets send their answers in the pass after the work, which SPDK counts as idle. */
static void turn_pass(struct core *core)
{
	double now = now_us(), began = core->pass_began_us;
	bool has_work = core->pass.has_work;
	enum pace_reason reason;

	if (core->has_own_io)
		core->own_io_us = now;
	if (has_work || core->last_pass_had_work) {
		pace_note_work(&core->window, now - began);
		core->gap_began_us = now;
	}
	if (!has_work) {
		double gap_us = spdk_max(began - core->gap_began_us, 0);

		now = rest(core, now);
		pace_note_gap(&core->window, gap_us, now - core->gap_began_us);
	}
	core->window.length_us += now - began;
	if (core->window.length_us >= PACE_WINDOW_US)
		close_window(core);
	core->pass_began_us = now;
	core->last_pass_had_work = has_work;
	core->has_own_io = false;
	core->pass = (struct pass){0};
	/* Looking at the queue pairs costs time, which a core that is going to poll can save. */
	reason = choose_nap(core, now).reason;
	core->pass.was_watched = reason != PACE_LOAD && reason != PACE_LATENCY;
}

/* A reactor begins each pass by taking events from its ring, outside any thread. */
size_t __wrap_spdk_ring_dequeue(struct spdk_ring *ring, void **items, size_t most)
{
	struct core *core = t_core;
	size_t count;

	if (!core)
		return __real_spdk_ring_dequeue(ring, items, most);
	if (!spdk_get_thread()) {
		if (!core->pass.threads || !g_is_on) {
			t_core = NULL;
			return __real_spdk_ring_dequeue(ring, items, most);
		}
		turn_pass(core);
	}
	count = __real_spdk_ring_dequeue(ring, items, most);
	core->pass.has_work |= count > 0;
	if (core->pass.rings < MAX_WATCHED)
		atomic_store_explicit(&core->rings[core->pass.rings++], ring, memory_order_relaxed);
	else
		core->pass.unannounced = PACE_SOCKETS;
	return count;
}

size_t __wrap_spdk_ring_enqueue(struct spdk_ring *ring, void **items, size_t count, size_t *room)
{
	size_t done = __real_spdk_ring_enqueue(ring, items, count, room);
	uint32_t id;

	if (!g_is_on)
		return done;
	atomic_thread_fence(memory_order_seq_cst);
	if (!g_waiting)
		return done;
	SPDK_ENV_FOREACH_CORE(id) {
		struct core *core = g_cores[id];

		for (unsigned int i = 0; core->is_waiting && i < core->ring_count; i++) {
			if (core->rings[i] == ring)
				ring_doorbell(core);
		}
	}
	return done;
}

/* An epoll set is itself readable while one of its sockets is. */
int __wrap_epoll_wait(int fd, struct epoll_event *events, int most, int timeout_ms)
{
	struct core *core = t_core;

	if (core && core->pass.fds < MAX_WATCHED)
		core->fds[++core->pass.fds] = (struct pollfd){.fd = fd, .events = POLLIN};
	return __real_epoll_wait(fd, events, most, timeout_ms);
}

void __wrap_spdk_bdev_io_complete(struct spdk_bdev_io *io, enum spdk_bdev_io_status status)
{
	struct core *core = t_core;

	if (core && core->pass.was_watched && !tune_ledger_get_group(spdk_get_thread()))
		core->has_own_io = true;
	__real_spdk_bdev_io_complete(io, status);
}

/* An admin queue always has requests outstanding, which wait for events. */
static enum pace_reason find_unannounced(const struct spdk_nvmf_poll_group *group, bool has_epoll)
{
	const struct spdk_nvmf_qpair *qpair;

	TAILQ_FOREACH(qpair, &group->qpairs, link) {
		if (qpair->transport->ops->type == SPDK_NVME_TRANSPORT_RDMA)
			return PACE_RDMA;
		if (!has_epoll || qpair->transport->ops->type != SPDK_NVME_TRANSPORT_TCP)
			return PACE_SOCKETS;
		if (qpair->qid && qpair->queue_depth)
			return PACE_IN_FLIGHT;
	}
	return PACE_NO_REASON;
}

/* At once, as the thread may be on another core by the end of the pass. */
static void watch_thread(struct pass *pass, struct spdk_thread *thread, bool has_epoll)
{
	const struct spdk_nvmf_poll_group *group = tune_ledger_get_group(thread);
	uint64_t timer_ticks = spdk_thread_next_poller_expiration(thread);

	if (timer_ticks && (!pass->timer_ticks || timer_ticks < pass->timer_ticks))
		pass->timer_ticks = timer_ticks;
	if (group && !pass->unannounced)
		pass->unannounced = find_unannounced(group, has_epoll);
}

/* The pass under way was not seen whole, so it counts as work. */
static struct core *join(void)
{
	uint32_t id = spdk_env_get_current_core();
	struct core *core = id < SPDK_CPUSET_SIZE ? g_cores[id] : NULL;

	if (core) {
		prctl(PR_SET_TIMERSLACK, 1000UL); /* by default, timers are up to 50 us late */
		core->pass = (struct pass){.has_work = true};
		core->pass_began_us = now_us();
	}
	return core;
}

int __wrap_spdk_thread_poll(struct spdk_thread *thread, uint32_t max_msgs, uint64_t now_ticks)
{
	struct core *core = t_core;
	unsigned int fds;
	int rc;

	if (!core && !(g_is_on && (core = t_core = join())))
		return __real_spdk_thread_poll(thread, max_msgs, now_ticks);
	fds = core->pass.fds;
	core->pass.threads++;
	rc = __real_spdk_thread_poll(thread, max_msgs, core->has_just_woken ? 0 : now_ticks);
	if (rc > 0) {
		core->pass.has_work = true;
		if (!spdk_thread_is_app_thread(thread)) {
			core->has_two_workers |= core->worker && core->worker != thread;
			core->worker = thread;
		}
	} else if (core->pass.was_watched && !core->pass.has_work) {
		watch_thread(&core->pass, thread, core->pass.fds > fds);
	}
	if (!core->has_just_woken)
		return rc;
	/* The reactor books all time since its last poll by this answer, and a nap is not work. */
	core->has_just_woken = false;
	return 0;
}

/* Entries are kept for good, as a reactor may still be using its own. */
int tune_nap_start(void (*crowded)(void))
{
	uint32_t id;

	SPDK_ENV_FOREACH_CORE(id) {
		struct core *core;
		int doorbell;

		if (g_cores[id])
			continue;
		doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
		if (doorbell < 0)
			return -errno;
		core = aligned_alloc(_Alignof(struct core), sizeof(*core));
		if (!core) {
			close(doorbell);
			return -ENOMEM;
		}
		*core = (struct core){.id = id,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .fds[0] = {.fd = doorbell, .events = POLLIN}};
		g_cores[id] = core;
	}
	g_us_per_tick = 1e6 / spdk_get_ticks_hz();
	g_crowded = crowded;
	g_is_on = true;
	return 0;
}

void tune_nap_stop(void)
{
	uint32_t id;

	g_is_on = false;
	SPDK_ENV_FOREACH_CORE(id)
		ring_doorbell(g_cores[id]);
}

uint64_t tune_nap_last_end(void)
{
	return t_core ? t_core->woke_ticks : 0;
}

uint32_t tune_nap_get_latency_us(void)
{
	return g_latency_us;
}

void tune_nap_set_latency_us(uint32_t latency_us)
{
	g_latency_us = latency_us;
}

struct tune_nap_status tune_nap_read(uint32_t id)
{
	struct tune_nap_status status = {0};
	struct core *core = g_cores[id];

	if (core) {
		pthread_mutex_lock(&core->lock);
		status = core->status;
		pthread_mutex_unlock(&core->lock);
	}
	if (!g_is_on) {
		status.is_napping = false;
		status.reason = PACE_NO_REASON;
	}
	return status;
}
