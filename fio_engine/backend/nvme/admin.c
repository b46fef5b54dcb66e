#include "backend/nvme/admin.h"

#include <spdk/endian.h>
#include <spdk/util.h>

#include "base/clock.h"
#include "backend/nvme/identity.h"

#define PERIOD_NS (100 * MILLISECOND)
#define HURRIED_PERIOD_NS (500 * MICROSECOND)
#define HURRY_NS (50 * MILLISECOND)
#define READ_PERIOD_NS (50 * MILLISECOND) /* of the log page, without an event */
#define ANSWER_NS (500 * MILLISECOND)
#define TIMER_SLACK_NS (100 * MILLISECOND)
#define QUIESCE_TIME_AT 386 /* CQT in Identify Controller, which SPDK has no name for */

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

bool admin_poll(struct admin *admin)
{
	if (!poll_queue(admin))
		return false;
	if (admin->namespaces_changed)
		tell(admin, check_identity);
	admin->namespaces_changed = false;
	if (admin->reader.is_whole)
		take_log(admin);
	if (admin->reader.is_reading)
		return true;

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
	return true;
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
static uint64_t timer_ns(struct spdk_nvme_ctrlr *ctrlr)
{
	const struct spdk_nvme_ctrlr_data *data = spdk_nvme_ctrlr_get_data(ctrlr);
	uint64_t keep_alive_ms = spdk_nvme_ctrlr_get_opts(ctrlr)->keep_alive_timeout_ms;
	uint64_t quiesce_ms = from_le16((const char *)data + QUIESCE_TIME_AT);

	return ((data->ctratt.bits.tbkas ? 3 : 2) * keep_alive_ms + quiesce_ms) * MILLISECOND +
	       TIMER_SLACK_NS;
}

uint64_t admin_end(struct admin *admin)
{
	tell(admin, NULL);

	bool is_still = confirms_reset(admin);

	spdk_nvme_ctrlr_fail(admin->ctrlr);
	return clock_ns() + (is_still ? 0 : timer_ns(admin->ctrlr));
}
