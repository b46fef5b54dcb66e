#include "backend/nvme/controller.h"

#include <spdk/util.h>

#include "base/clock.h"
#include "backend/nvme/identity.h"
#include "backend/nvme/thread.h"

static LIST_HEAD(, controller) controllers = LIST_HEAD_INITIALIZER(controllers);
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER; /* never held for long */

static bool is_same_place(const struct controller *controller, const struct connect_plan *plan)
{
	return spdk_nvme_transport_id_compare(&controller->plan.trid, &plan->trid) == 0;
}

static bool serves(const struct controller *controller, const struct connect_plan *plan,
		   bool is_reset_when_lost)
{
	if (!controller->users || controller->is_lost)
		return false;
	if (plan->trid.trtype == SPDK_NVME_TRANSPORT_PCIE)
		return is_same_place(controller, plan);
	return controller->is_reset_when_lost == is_reset_when_lost &&
	       memcmp((const char *)&controller->plan, (const char *)plan, sizeof(*plan)) == 0;
}

/*
 * Asked for an address and host NQN that it already has a controller for, SPDK hands that one
 * out again, whatever its other options or its health. It compares ports as text, so leading
 * zeros tell ours apart: a controller's alias is their number.
 */
static int choose_alias(struct controller *made, struct cause *cause)
{
	const struct connect_plan *plan = &made->plan;
	const struct controller *controller;
	uint32_t used = 0;

	LIST_FOREACH(controller, &controllers, entry)
		if (is_same_place(controller, plan) &&
		    strcmp(controller->plan.opts.hostnqn, plan->opts.hostnqn) == 0)
			used |= 1U << controller->alias;
	made->alias = __builtin_ctzll(~(uint64_t)used);
	if (made->alias && plan->trid.trtype == SPDK_NVME_TRANSPORT_PCIE)
		return cause_set(cause, -ENODEV, "the drive has failed");
	if (made->alias + strlen(plan->trid.trsvcid) > SPDK_NVMF_TRSVCID_MAX_LEN)
		return cause_set(cause, -EINVAL,
				 "too many sets of connection options for one host NQN; give the "
				 "jobs an nvmf_hostnqn each");
	return 0;
}

static int connect_by_alias(struct controller *controller)
{
	struct deadline deadline = {controller->deadline_ns, &controller->is_unused};
	struct connect_plan aliased = controller->plan;
	const char *port = controller->plan.trid.trsvcid;

	memset(aliased.trid.trsvcid, '0', controller->alias);
	memcpy(aliased.trid.trsvcid + controller->alias, port, strlen(port) + 1);
	aliased.opts.disable_read_ana_log_page = true; /* see ana.c */
	return nvme_connect(&controller->ctrlr, &controller->limits, &aliased, &deadline,
			    &controller->cause);
}

static void tend_fence(struct controller *controller)
{
	if (quiesce_is_over(&controller->quiesce, clock_ns()))
		fence_lift(&controller->fence);
}

/* Until nobody uses it, or it is lost. One that is not reset then serves its other jobs on. */
static void serve(struct controller *controller)
{
	struct admin *admin = &controller->admin;

	admin_begin(admin, controller->ctrlr);
	if (controller->is_reset_when_lost)
		admin_expect_faults(admin,
				    controller->plan.opts.keep_alive_timeout_ms * MILLISECOND);
	for (int error = 0;; admin_nap(admin)) {
		bool is_unused = controller->is_unused;

		if (!is_unused && !(controller->is_lost && controller->is_reset_when_lost))
			error = admin_poll(admin);
		if (error == -ETIMEDOUT)
			controller->silence = SILENT_KEEP_ALIVE;
		if (error)
			controller->is_lost = true;
		if (controller->is_lost && controller->is_reset_when_lost) {
			struct ending ending = admin_end(admin);

			quiesce_begin(&controller->quiesce, ending, clock_ns());
			return;
		}
		if (controller->is_lost && !controller->quiesce.begin_ns)
			quiesce_begin(&controller->quiesce, admin_timers(admin), clock_ns());
		if (is_unused || error)
			return;
		tend_fence(controller);
		if (admin->has_log)
			controller->is_settled = true;
	}
}

static void *run_controller(void *argument)
{
	struct controller *controller = argument;
	int error = connect_by_alias(controller);

	if (!error)
		serve(controller);
	if (!controller->is_settled) {
		controller->error = error
					    ?: cause_set(&controller->cause, -ECONNRESET,
							 "the target closed the new connection");
		controller->is_lost = controller->is_settled = true;
	}
	for (; !controller->is_unused; admin_nap(&controller->admin))
		tend_fence(controller);
	/* It stays listed until SPDK has let go of it too, which keeps its alias taken. */
	if (!error)
		nvme_disconnect(controller->ctrlr, controller->is_lost);
	pthread_mutex_lock(&list_lock);
	LIST_REMOVE(controller, entry);
	pthread_mutex_unlock(&list_lock);
	for (; controller->fence.is_used; sleep_ns(10 * MILLISECOND))
		tend_fence(controller);
	quiesce_free(&controller->quiesce);
	admin_free(&controller->admin);
	free(controller);
	return NULL;
}

static int add_controller(struct controller **made, const struct connect_plan *plan,
			  bool is_reset_when_lost, uint64_t deadline_ns, struct cause *cause)
{
	struct controller *controller = calloc(1, sizeof(*controller));

	if (!controller)
		return cause_set(cause, -ENOMEM, "out of memory");
	memcpy(&controller->plan, plan, sizeof(*plan));
	controller->is_reset_when_lost = is_reset_when_lost;
	controller->deadline_ns = deadline_ns;
	admin_init(&controller->admin);
	quiesce_init(&controller->quiesce);

	int error = choose_alias(controller, cause);

	if (!error && !thread_start(&controller->thread, run_controller, controller))
		error = cause_set(cause, -ENOMEM, "cannot start the keep-alive thread");
	if (error) {
		free(controller);
		return error;
	}
	pthread_setname_np(controller->thread, "nvme-admin");
	LIST_INSERT_HEAD(&controllers, controller, entry);
	*made = controller;
	return 0;
}

int controller_acquire(struct controller **acquired, const struct address *address,
		       const struct deadline *deadline, struct cause *cause)
{
	bool is_reset_when_lost = rides_out_faults(&address->link) && address->kind != ADDRESS_PCIE;
	struct controller *controller;
	struct connect_plan plan;
	int error = connect_plan_init(&plan, address, cause);

	if (error)
		return error;
	pthread_mutex_lock(&list_lock);
	LIST_FOREACH(controller, &controllers, entry)
		if (serves(controller, &plan, is_reset_when_lost))
			break;
	if (!controller)
		error = add_controller(&controller, &plan, is_reset_when_lost, deadline->ns, cause);
	if (!error)
		controller->users++;
	pthread_mutex_unlock(&list_lock);
	if (error)
		return error;
	for (uint64_t start_ns = clock_ns();
	     !controller->is_settled && !(error = deadline_check(deadline, cause));)
		sleep_ns(spdk_min((clock_ns() - start_ns) / 8, 5 * MILLISECOND));
	if (!error && controller->error)
		error = cause_set(cause, controller->error, "%s", controller->cause.text);
	if (error)
		controller_release(controller);
	else
		*acquired = controller;
	return error;
}

void controller_release(struct controller *controller)
{
	if (!controller)
		return;
	/* The controller's thread takes this lock before it frees the controller. */
	pthread_mutex_lock(&list_lock);

	pthread_t thread = controller->thread;
	bool was_last = --controller->users == 0;
	bool waits = was_last && controller->is_settled && !controller->is_lost;

	if (was_last) {
		controller->is_unused = true;
		sem_post(&controller->admin.alarm);
	}
	pthread_mutex_unlock(&list_lock);
	if (waits)
		pthread_join(thread, NULL);
	else if (was_last)
		pthread_detach(thread);
}

void controller_lose(struct controller *controller)
{
	controller->is_lost = true;
	sem_post(&controller->admin.alarm);
}

int controller_measure(struct controller *controller, const struct address *address,
		       struct geometry *geometry, struct cause *cause)
{
	pthread_mutex_lock(&controller->admin.lock);

	int error =
		geometry_measure(geometry, controller->ctrlr, &controller->limits, address, cause);

	pthread_mutex_unlock(&controller->admin.lock);
	return error;
}

int controller_identify(struct controller *controller, uint32_t nsid, struct spdk_uuid *identity,
			struct cause *cause)
{
	pthread_mutex_lock(&controller->admin.lock);

	bool is_there = identity_read(identity, controller->ctrlr, nsid);

	pthread_mutex_unlock(&controller->admin.lock);
	return is_there ? 0 : cause_set(cause, -ENOENT, "the subsystem has no namespace %u", nsid);
}
