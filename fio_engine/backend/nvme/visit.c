#include "backend/nvme/visit.h"

#include "backend/nvme/referrals.h"
#include "backend/nvme/resolve.h"

#define MAX_FINDINGS 65536 /* of one subsystem */

/* NULL if there is no room. */
static struct finding *add(struct subsystem *subsystem, const struct finding *model)
{
	struct survey *found = &subsystem->found;
	struct finding *findings = found->findings;

	if (!(found->count & (found->count - 1)))
		findings = found->count < MAX_FINDINGS
				   ? reallocarray(findings, 2 * found->count + 1, sizeof(*findings))
				   : NULL;
	if (!findings) {
		subsystem->is_full = true;
		return NULL;
	}
	found->findings = findings;
	findings[found->count] = *model;
	return &findings[found->count++];
}

static void set_problem(struct finding *finding, const char *text)
{
	snprintf(finding->problem, sizeof(finding->problem), "%.255s", text);
	finding->is_missed = true;
}

static bool is_silent(struct visit_plan *plan, const struct address *address)
{
	bool found = false;

	pthread_mutex_lock(&plan->lock);
	for (unsigned i = 0; i < plan->silent_count; i++)
		found |= !strcmp(plan->silent[i]->host, address->host) &&
			 !strcmp(plan->silent[i]->port, address->port);
	pthread_mutex_unlock(&plan->lock);
	return found;
}

static int reach(struct controller **controller, const struct address *address, bool is_extra,
		 struct visit_plan *plan, struct cause *cause)
{
	struct deadline deadline = {clock_ns() + address->link.connect_timeout_ns, plan->stop};

	if (is_extra && !address->link.multipath)
		deadline = brief_deadline(address, plan->stop);
	if (is_silent(plan, address))
		return deadline_check(&(struct deadline){0, plan->stop}, cause);

	int error = controller_acquire(controller, address, &deadline, cause);

	pthread_mutex_lock(&plan->lock);
	if (error == -ETIMEDOUT && plan->silent_count < MAX_SILENT_PORTS)
		plan->silent[plan->silent_count++] = address;
	pthread_mutex_unlock(&plan->lock);
	return error;
}

static void measure(struct finding *finding, struct controller *controller)
{
	struct geometry geometry;
	struct spdk_uuid identity;
	struct cause cause;

	if (controller_measure(controller, &finding->address, &geometry, &cause) ||
	    controller_identify(controller, finding->address.nsid, &identity, &cause)) {
		set_problem(finding, cause.text);
		return;
	}
	memcpy(finding->identity, &identity, sizeof(finding->identity));
	finding->capacity = geometry.capacity;
	finding->block_size = geometry.block_size;
	finding->metadata_size = geometry.metadata.size;
	finding->protection_type = geometry.metadata.type;
	finding->ana_state = ana_name(admin_ana_state(&controller->admin, finding->address.nsid));
}

/* After `nsid`, which may be 0. Then 0. */
static uint32_t next_namespace(struct controller *controller, uint32_t nsid)
{
	pthread_mutex_lock(&controller->admin.lock);
	nsid = nsid ? spdk_nvme_ctrlr_get_next_active_ns(controller->ctrlr, nsid)
		    : spdk_nvme_ctrlr_get_first_active_ns(controller->ctrlr);
	pthread_mutex_unlock(&controller->admin.lock);
	return nsid;
}

static void list_namespaces(struct subsystem *subsystem, struct finding *model, uint32_t wanted,
			    struct controller *controller)
{
	const struct spdk_nvme_ctrlr_data *data = spdk_nvme_ctrlr_get_data(controller->ctrlr);
	unsigned first = subsystem->found.count;

	copy_padded(model->model, sizeof(model->model), data->mn, sizeof(data->mn));
	copy_padded(model->serial, sizeof(model->serial), data->sn, sizeof(data->sn));
	for (uint32_t nsid = 0; !subsystem->is_full && (nsid = next_namespace(controller, nsid));) {
		struct finding *finding =
			wanted == EVERY_NAMESPACE || wanted == nsid ? add(subsystem, model) : NULL;

		if (finding) {
			finding->address.nsid = nsid;
			measure(finding, controller);
		}
	}
	if (subsystem->found.count == first)
		add(subsystem, model);
	if (subsystem->found.count > first)
		subsystem->found.findings[first].controller = controller;
	else
		controller_release(controller);
}

/* Returns the error of the connection. `is_extra`: the subsystem has been reached. */
static int visit_listener(struct subsystem *subsystem, const struct listener *listener,
			  bool is_extra, struct visit_plan *plan, struct cause *cause)
{
	struct finding model = {.address = listener->address};
	struct controller *controller = NULL;

	model.address.nsid = 0;
	memcpy(model.referral, listener->referral, sizeof(model.referral));
	if (listener->problem[0]) {
		set_problem(&model, listener->problem);
		add(subsystem, &model);
		return 0;
	}

	int error = reach(&controller, &listener->address, is_extra, plan, cause);

	if (controller && !error) {
		list_namespaces(subsystem, &model, plan->pattern.nsid, controller);
		return 0;
	}
	set_problem(&model, cause->text);
	model.may_come_up = may_come_up(&listener->address, error);
	add(subsystem, &model);
	return error;
}

/* Of the paths to one namespace, a higher one is better; 0 is of no use. */
static int rank(const struct finding *finding)
{
	if (finding->problem[0] || !finding->address.nsid)
		return 0;
	if (!finding->ana_state || strcmp(finding->ana_state, "optimized") == 0)
		return 3;
	return strcmp(finding->ana_state, "non-optimized") == 0 ? 2 : 1;
}

/* In a cluster with one NQN, the same NSID may be another namespace on each node. */
static void take_best(struct survey *found)
{
	struct finding *end = found->findings + found->count;

	for (struct finding *one = found->findings; one < end; one++) {
		one->is_taken = rank(one) > 0;
		for (const struct finding *other = found->findings;
		     other < end && one->is_taken && one->address.link.multipath == MULTIPATH_OFF;
		     other++)
			if (!memcmp(other->identity, one->identity, sizeof(one->identity)) &&
			    rank(other) + (other < one) > rank(one))
				one->is_taken = false;
	}
}

static bool belongs(const struct listener *listener, const struct subsystem *subsystem)
{
	if (listener->is_service)
		return !subsystem->nqn;
	return subsystem->nqn && strcmp(listener->address.subnqn, subsystem->nqn) == 0;
}

int visit_subsystem(struct subsystem *subsystem, const struct discovery *log,
		    struct visit_plan *plan, struct cause *cause)
{
	bool was_reached = false;
	int first_error = 0;

	for (int closeness = 2; closeness >= 0; closeness--) {
		for (unsigned i = 0; i < log->count && !subsystem->is_full; i++) {
			const struct listener *listener = &log->listeners[i];
			char uri[ADDRESS_MAX_TEXT];
			struct cause problem = {""};

			if (listener->closeness != closeness || !belongs(listener, subsystem))
				continue;

			int error =
				visit_listener(subsystem, listener, was_reached, plan, &problem);

			/* What a referral leads to may be meant for other hosts. */
			if (error && !first_error && (!listener->referral[0] || *plan->stop)) {
				first_error = error;
				address_format(&listener->address, uri, sizeof(uri));
				cause_write(cause, "%s: %s", uri, problem.text);
			}
			was_reached |= !error && !listener->problem[0];
		}
	}
	take_best(&subsystem->found);
	/* Only the transport that was named is asked for. */
	for (unsigned i = 0; was_reached && i < subsystem->found.count; i++)
		if (subsystem->found.findings[i].address.kind != plan->pattern.kind)
			subsystem->found.findings[i].is_missed = false;
	if (subsystem->is_full)
		return cause_set(cause, -ENOMEM,
				 "there are too many namespaces and listeners to list");
	if (*plan->stop || (!was_reached && !plan->is_thorough))
		return first_error;
	return 0;
}
