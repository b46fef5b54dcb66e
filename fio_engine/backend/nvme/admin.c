#include "backend/nvme/admin.h"

#include <spdk/endian.h>
#include <spdk/util.h>

#include "base/clock.h"
#include "backend/nvme/identity.h"
#include "backend/nvme/limits.h"

#define PERIOD_NS (100 * MILLISECOND)
#define HURRIED_PERIOD_NS (500 * MICROSECOND)
#define HURRY_NS (50 * MILLISECOND)
#define READ_PERIOD_NS (50 * MILLISECOND) /* of the log page, without an event */
#define ANSWER_NS (500 * MILLISECOND)
#define TIMER_SLACK_NS (100 * MILLISECOND)
#define ABSENCE_NS (500 * MILLISECOND) /* between two polls: the process was stopped */
#define QUIESCE_TIME_AT 386	       /* CQT in Identify Controller, which SPDK has no name for */
/* SPDK's names for these vary with its version. */
#define CTRATT_TBKAS (1U << 6)
#define CTRATT_ELBAS (1U << 15)

void admin_init(struct admin *admin)
{
	pthread_mutex_init(&admin->lock, NULL);
	pthread_mutex_init(&admin->watch_lock, NULL);
	sem_init(&admin->alarm, 0, 0);
}

void admin_free(struct admin *admin)
{
	free(admin->reader.log.bytes);
	free(admin->log.bytes);
}

static void announced(void *argument, const struct spdk_nvme_cpl *completion)
{
	union spdk_nvme_async_event_completion event = {.raw = completion->cdw0};
	struct admin *admin = argument;

	if (spdk_nvme_cpl_is_error(completion) ||
	    event.bits.async_event_type != SPDK_NVME_ASYNC_EVENT_TYPE_NOTICE)
		return;
	if (event.bits.async_event_info == SPDK_NVME_ASYNC_EVENT_NS_ATTR_CHANGED)
		admin->namespaces_changed = true;
	admin->ana_changed = true;
}

void admin_begin(struct admin *admin, struct spdk_nvme_ctrlr *ctrlr)
{
	admin->ctrlr = ctrlr;
	admin->ana_changed = true;
	spdk_nvme_ctrlr_register_aer_callback(ctrlr, announced, admin);
}

static void ignore_answer(void *argument, const struct spdk_nvme_cpl *completion)
{
	(void)argument;
	(void)completion;
}

void admin_expect_faults(struct admin *admin, uint64_t keep_alive_ns)
{
	if (spdk_nvme_ctrlr_get_opts(admin->ctrlr)->keep_alive_timeout_ms)
		admin->keep_alive.timeout_ns = keep_alive_ns;
	if (!spdk_nvme_ctrlr_get_data(admin->ctrlr)->crdt[0])
		return;
	/* If the target refuses this, it asks for no delays. SPDK has set the second field. */
	admin->behavior.acre = 1;
	admin->behavior.lbafee =
		!!(spdk_nvme_ctrlr_get_data(admin->ctrlr)->ctratt.raw & CTRATT_ELBAS);
	spdk_nvme_ctrlr_cmd_set_feature(admin->ctrlr, SPDK_NVME_FEAT_HOST_BEHAVIOR_SUPPORT, 0, 0,
					&admin->behavior, sizeof(admin->behavior), ignore_answer,
					NULL);
}

unsigned admin_ana_state(struct admin *admin, uint32_t nsid)
{
	pthread_mutex_lock(&admin->watch_lock);

	unsigned state = ana_log_state(&admin->log, nsid);

	pthread_mutex_unlock(&admin->watch_lock);
	return state;
}

void admin_watch(struct admin *admin, struct watch *watch)
{
	pthread_mutex_lock(&admin->watch_lock);
	watch->ana_state = ana_log_state(&admin->log, watch->nsid);
	watch->ana_freshness = ANA_FRESH;
	watch->is_replaced = false;
	LIST_INSERT_HEAD(&admin->watches, watch, entry);
	pthread_mutex_unlock(&admin->watch_lock);
}

void admin_unwatch(struct admin *admin, struct watch *watch)
{
	pthread_mutex_lock(&admin->watch_lock);
	LIST_REMOVE(watch, entry);
	pthread_mutex_unlock(&admin->watch_lock);
}

/* Makes a change to each watch, and tells its job if there was one. */
static void tell(struct admin *admin, bool (*change)(struct admin *, struct watch *))
{
	struct watch *watch;

	pthread_mutex_lock(&admin->watch_lock);
	LIST_FOREACH(watch, &admin->watches, entry)
		if (!change || change(admin, watch))
			*watch->has_changed = true;
	pthread_mutex_unlock(&admin->watch_lock);
}

static bool note_asking(struct admin *admin, struct watch *watch)
{
	(void)admin;
	if (watch->ana_freshness)
		watch->ana_freshness = ANA_REQUESTED;
	return false;
}

static bool follow_log(struct admin *admin, struct watch *watch)
{
	unsigned state = ana_log_state(&admin->log, watch->nsid), ana_freshness = ANA_REQUESTED;
	bool has_changed = atomic_exchange(&watch->ana_state, state) != state;

	return atomic_compare_exchange_strong(&watch->ana_freshness, &ana_freshness, ANA_FRESH) ||
	       has_changed;
}

static bool check_identity(struct admin *admin, struct watch *watch)
{
	struct spdk_uuid identity;

	if (identity_read(&identity, admin->ctrlr, watch->nsid) &&
	    spdk_uuid_compare(&identity, &watch->identity))
		watch->is_replaced = true;
	return watch->is_replaced;
}

static void take_log(struct admin *admin)
{
	struct ana_log old = admin->log;

	pthread_mutex_lock(&admin->watch_lock);
	admin->log = admin->reader.log;
	pthread_mutex_unlock(&admin->watch_lock);
	admin->reader.log = old;
	admin->reader.is_whole = false;
	tell(admin, follow_log);
}

static bool has_stale_ana(struct admin *admin)
{
	const struct watch *watch;

	pthread_mutex_lock(&admin->watch_lock);
	LIST_FOREACH(watch, &admin->watches, entry)
		if (watch->ana_freshness)
			break;
	pthread_mutex_unlock(&admin->watch_lock);
	return watch;
}

static bool poll_queue(struct admin *admin)
{
	pthread_mutex_lock(&admin->lock);

	bool is_alive = spdk_nvme_ctrlr_process_admin_completions(admin->ctrlr) >= 0;

	pthread_mutex_unlock(&admin->lock);
	return is_alive;
}

static void keep_alive_answered(void *argument, const struct spdk_nvme_cpl *completion)
{
	(void)completion;
	((struct keep_alive *)argument)->is_outstanding = false;
}

/* As Linux's host: one every half timeout, with a whole one for its answer. False after that. */
static bool keep_alive(struct admin *admin, uint64_t now_ns)
{
	struct keep_alive *own = &admin->keep_alive;
	struct spdk_nvme_cmd command = {.opc = SPDK_NVME_OPC_KEEP_ALIVE};

	own->waited_ns += spdk_min(now_ns - own->polled_ns, ABSENCE_NS);
	own->polled_ns = now_ns;
	if (own->is_outstanding)
		return own->waited_ns < own->timeout_ns;
	if (own->timeout_ns && now_ns >= own->next_ns) {
		own->next_ns = now_ns + own->timeout_ns / 2;
		own->waited_ns = 0;
		own->is_outstanding = !spdk_nvme_ctrlr_cmd_admin_raw(admin->ctrlr, &command, NULL,
								     0, keep_alive_answered, own);
		sem_post(&admin->alarm); /* it leaves with the next poll */
	}
	return true;
}

int admin_poll(struct admin *admin)
{
	if (!poll_queue(admin))
		return -ECONNRESET;
	if (!keep_alive(admin, clock_ns()))
		return -ETIMEDOUT;
	if (admin->namespaces_changed)
		tell(admin, check_identity);
	admin->namespaces_changed = false;
	if (admin->reader.is_whole)
		take_log(admin);
	if (admin->reader.is_reading)
		return 0;

	uint64_t now = clock_ns();

	admin->has_log = admin->next_read_ns;
	if (admin->ana_changed ||
	    (now >= admin->next_read_ns && (now < admin->hurry_until_ns || has_stale_ana(admin)))) {
		admin->ana_changed = false;
		admin->next_read_ns = now + READ_PERIOD_NS;
		tell(admin, note_asking);
		ana_read(&admin->reader, admin->ctrlr);
		sem_post(&admin->alarm); /* it leaves with the next poll */
	}
	return 0;
}

void admin_nap(struct admin *admin)
{
	uint64_t now = clock_ns();
	bool is_hurried = admin->reader.is_reading || now < admin->hurry_until_ns;
	struct timespec until = ns_timespec(now + (is_hurried ? HURRIED_PERIOD_NS : PERIOD_NS));

	sem_clockwait(&admin->alarm, CLOCK_MONOTONIC, &until);
}

void admin_hurry(struct admin *admin)
{
	uint64_t now = clock_ns();

	if (atomic_exchange(&admin->hurry_until_ns, now + HURRY_NS) <= now + HURRIED_PERIOD_NS)
		sem_post(&admin->alarm);
}

static void answered(void *argument, const struct spdk_nvme_cpl *completion)
{
	struct admin *admin = argument;

	admin->answer = *completion;
	admin->is_answered = true;
}

/* Property Get or Set, of 32 bits. SPDK's own calls for these wait without a limit. */
static bool property(struct admin *admin, uint8_t type, uint32_t offset, uint32_t *value)
{
	uint64_t deadline = clock_ns() + ANSWER_NS;
	union {
		struct spdk_nvmf_fabric_prop_set_cmd fields;
		struct spdk_nvme_cmd entry;
	} command = {.fields = {.opcode = SPDK_NVME_OPC_FABRIC,
				.fctype = type,
				.ofst = offset,
				.value.u64 = *value}};

	admin->is_answered = false;
	if (spdk_nvme_ctrlr_cmd_admin_raw(admin->ctrlr, &command.entry, NULL, 0, answered, admin))
		return false;
	while (poll_queue(admin) && !admin->is_answered && clock_ns() < deadline)
		sleep_ns(HURRIED_PERIOD_NS);
	*value = admin->answer.cdw0;
	return admin->is_answered && !spdk_nvme_cpl_is_error(&admin->answer);
}

static bool confirms_reset(struct admin *admin)
{
	const uint32_t cc_at = offsetof(struct spdk_nvme_registers, cc);
	uint64_t deadline =
		clock_ns() + spdk_nvme_ctrlr_get_regs_cap(admin->ctrlr).bits.to * 500 * MILLISECOND;
	union spdk_nvme_cc_register cc = {0};

	if (!property(admin, SPDK_NVMF_FABRIC_COMMAND_PROPERTY_GET, cc_at, &cc.raw))
		return false;
	cc.bits.en = 0;
	if (!property(admin, SPDK_NVMF_FABRIC_COMMAND_PROPERTY_SET, cc_at, &cc.raw))
		return false;
	do {
		union spdk_nvme_csts_register status = {0};

		if (!property(admin, SPDK_NVMF_FABRIC_COMMAND_PROPERTY_GET,
			      offsetof(struct spdk_nvme_registers, csts), &status.raw) ||
		    status.bits.cfs)
			return false;
		if (!status.bits.rdy)
			return true;
		sleep_ns(2 * MILLISECOND);
	} while (clock_ns() < deadline);
	return false;
}

/* NVMe's time-based recovery from a loss of communication, counted from the last keep-alive. */
struct ending admin_timers(const struct admin *admin)
{
	const struct spdk_nvme_ctrlr_data *data = spdk_nvme_ctrlr_get_data(admin->ctrlr);
	uint64_t keep_alive_ms = spdk_nvme_ctrlr_get_opts(admin->ctrlr)->keep_alive_timeout_ms;
	uint64_t quiesce_ms = from_le16((const char *)data + QUIESCE_TIME_AT);
	unsigned timeouts = data->ctratt.raw & CTRATT_TBKAS ? 3 : 2;

	return (struct ending){.timer_ns = timeouts * keep_alive_ms * MILLISECOND + TIMER_SLACK_NS,
			       .drain_ns = quiesce_ms * MILLISECOND};
}

struct ending admin_end(struct admin *admin)
{
	struct ending ending = admin_timers(admin);

	tell(admin, NULL);
	/* Linux's target confirms at once, and nothing tells it from an array that is built on it.
	 */
	ending.is_drained = confirms_reset(admin) && is_spdk_target(admin->ctrlr);
	ending.is_silent = !admin->is_answered && poll_queue(admin);
	spdk_nvme_ctrlr_fail(admin->ctrlr);
	return ending;
}
