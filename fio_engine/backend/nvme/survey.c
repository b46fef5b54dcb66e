#include "backend/nvme/survey.h"

#include "backend/nvme/each.h"
#include "backend/nvme/referrals.h"
#include "backend/nvme/resolve.h"
#include "backend/nvme/visit.h"

/* What the threads share. Each takes a subsystem at a time. */
struct tour {
	struct visit_plan plan;
	struct discovery log;
	struct controller *held; /* that of a subsystem which the pattern names */
	struct subsystem *subsystems;
	unsigned count;
};

static bool is_named(const struct address *pattern)
{
	return pattern->kind == ADDRESS_PCIE ||
	       (pattern->subnqn[0] && strcmp(pattern->subnqn, EVERY_SUBSYSTEM) != 0 &&
		strcmp(pattern->subnqn, SPDK_NVMF_DISCOVERY_NQN) != 0);
}

static bool has_subsystem(const struct discovery *log)
{
	for (unsigned i = 0; i < log->count; i++)
		if (!log->listeners[i].is_service)
			return true;
	return false;
}

/* The pattern's own listener, which is there whatever discovery says. */
static int add_own(struct discovery *log, const struct address *pattern, const char *problem,
		   struct cause *cause)
{
	struct listener *listeners =
		reallocarray(log->listeners, log->count + 2, sizeof(*listeners));
	unsigned kept = 0;

	if (!listeners)
		return cause_set(cause, -ENOMEM, "out of memory");
	log->listeners = listeners;
	for (unsigned i = 0; i < log->count; i++)
		if (listeners[i].closeness < 2)
			listeners[kept++] = listeners[i];
	listeners[kept++] = (struct listener){.address = *pattern, .closeness = 2};
	if (problem) {
		listeners[kept] = (struct listener){.address = *pattern, .is_service = true};
		snprintf(listeners[kept].address.subnqn, ADDRESS_NQN_SIZE, SPDK_NVMF_DISCOVERY_NQN);
		listener_fail(&listeners[kept++], problem, "");
	}
	log->count = kept;
	return 0;
}

/* The pattern's port may be the subsystem's, a discovery service's, or both. */
static int list_named(struct tour *tour, struct address *pattern, const struct deadline *deadline,
		      struct cause *cause)
{
	int error = controller_acquire(&tour->held, pattern, deadline, cause);
	struct cause ignored;

	if (pattern->kind == ADDRESS_PCIE || pattern->keeps_listener)
		return error ?: add_own(&tour->log, pattern, NULL, cause);
	if (error && !is_for_another(error))
		return error;
	referrals_follow(&tour->log, pattern, pattern->subnqn, deadline, &ignored);
	if (error)
		return has_subsystem(&tour->log) ? 0 : error;
	return add_own(&tour->log, pattern,
		       has_subsystem(&tour->log)
			       ? NULL
			       : "no discovery service here or on port 8009 lists the subsystem, "
				 "so any other listeners of it are unknown",
		       cause);
}

static int list(void *argument, struct address *pattern, const struct deadline *deadline,
		struct cause *cause)
{
	struct tour *tour = argument;

	return is_named(pattern) ? list_named(tour, pattern, deadline, cause)
				 : referrals_follow(&tour->log, pattern, NULL, deadline, cause);
}

static int find_subsystems(struct tour *tour, struct cause *cause)
{
	unsigned only = tour->plan.pattern.subsystem_number;

	tour->count = 0;
	tour->subsystems = calloc(tour->log.count + 1, sizeof(*tour->subsystems));
	if (!tour->subsystems)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (unsigned i = 0; i < tour->log.count; i++) {
		const struct listener *listener = &tour->log.listeners[i];
		unsigned known = 0;

		while (known < tour->count &&
		       strcmp(tour->subsystems[known].nqn, listener->address.subnqn) != 0)
			known++;
		if (known == tour->count && !listener->is_service)
			tour->subsystems[tour->count++].nqn = listener->address.subnqn;
	}
	if (only > tour->count)
		return cause_set(cause, -ENOENT, "the discovery service lists only %u subsystems",
				 tour->count);
	if (only) {
		tour->subsystems[0] = tour->subsystems[only - 1];
		tour->count = 1;
	} else {
		tour->subsystems[tour->count++].nqn = NULL;
	}
	return 0;
}

static int visit(void *argument, unsigned index, struct cause *cause)
{
	struct tour *tour = argument;

	return visit_subsystem(&tour->subsystems[index], &tour->log, &tour->plan, cause);
}

static int gather(struct survey *survey, struct tour *tour, struct cause *cause)
{
	unsigned total = 0;
	int error = 0;

	for (unsigned i = 0; i < tour->count; i++)
		total += tour->subsystems[i].found.count;
	survey->findings = calloc(total + 1, sizeof(*survey->findings));
	if (!survey->findings)
		error = cause_set(cause, -ENOMEM, "out of memory");
	for (struct subsystem *one = tour->subsystems; one < tour->subsystems + tour->count;
	     one++) {
		if (survey->findings && one->found.count) {
			memcpy(survey->findings + survey->count, one->found.findings,
			       one->found.count * sizeof(*survey->findings));
			survey->count += one->found.count;
			one->found.count = 0;
		}
		survey_free(&one->found);
	}
	return error;
}

int survey_take(struct survey *survey, const struct address *pattern, bool is_thorough,
		const volatile int *stop, struct cause *cause)
{
	struct deadline deadline = {clock_ns() + pattern->link.connect_timeout_ns, stop};
	struct tour tour = {.plan = {.pattern = *pattern,
				     .is_thorough = is_thorough,
				     .stop = stop,
				     .lock = PTHREAD_MUTEX_INITIALIZER}};
	int error = resolve_and_try(list, &tour, &tour.plan.pattern, &deadline, cause);

	*survey = (struct survey){0};
	error = error ?: find_subsystems(&tour, cause);
	if (!error) {
		error = each_at_once(tour.count, visit, &tour, cause);
		error = gather(survey, &tour, cause) ?: error;
	}
	controller_release(tour.held);
	free(tour.subsystems);
	free(tour.log.listeners);
	return error;
}

void survey_free(struct survey *survey)
{
	for (unsigned i = 0; i < survey->count; i++)
		controller_release(survey->findings[i].controller);
	free(survey->findings);
	*survey = (struct survey){0};
}
