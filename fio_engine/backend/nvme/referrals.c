#include "backend/nvme/referrals.h"

#include "backend/nvme/resolve.h"

#define DISCOVERY_PORT "8009" /* on TCP */
#define MAX_SERVICES 64

static bool is_same_place(const struct address *one, const struct address *other)
{
	return one->kind == other->kind && !strcmp(one->port, other->port) &&
	       !strcmp(one->host, other->host) && !strcmp(one->subnqn, other->subnqn);
}

static bool is_known(const struct discovery *all, unsigned count, const struct address *address)
{
	for (unsigned i = 0; i < count; i++)
		if (is_same_place(&all->listeners[i].address, address))
			return true;
	return false;
}

/* One log has no subsystem's listener twice, so these are compared with the earlier logs only. */
static int merge(struct discovery *all, const struct discovery *log, const char *subnqn,
		 const char *referral, struct cause *cause)
{
	unsigned before = all->count;
	struct listener *listeners =
		reallocarray(all->listeners, all->count + log->count + 1, sizeof(*listeners));

	if (!listeners)
		return cause_set(cause, -ENOMEM, "out of memory");
	all->listeners = listeners;
	for (const struct listener *one = log->listeners; one < log->listeners + log->count;
	     one++) {
		if ((subnqn && !one->is_service && strcmp(one->address.subnqn, subnqn) != 0) ||
		    is_known(all, one->is_service ? all->count : before, &one->address))
			continue;
		listeners[all->count] = *one;
		snprintf(listeners[all->count++].referral, sizeof(one->referral), "%s", referral);
	}
	return 0;
}

static int add_log(struct discovery *all, const struct address *service,
		   const struct address *asked, const char *subnqn, const char *referral,
		   const struct deadline *deadline, struct cause *cause)
{
	struct listener self = {.is_service = true, .address = *service};
	struct discovery log;

	snprintf(self.address.subnqn, sizeof(self.address.subnqn), SPDK_NVMF_DISCOVERY_NQN);

	int error = discovery_read(&log, service, deadline, cause);

	for (unsigned i = 0; i < log.count; i++)
		log.listeners[i].closeness = closeness_to(&log.listeners[i].address, asked);
	/* So that a referral back to it is known. */
	self.was_read = true;
	error = error
			?: merge(all, &(struct discovery){&self, 1}, subnqn, "", cause)
			?: merge(all, &log, subnqn, referral, cause);
	free(log.listeners);
	return error;
}

static bool has_unread(const struct discovery *all)
{
	for (unsigned i = 0; i < all->count; i++)
		if (!all->listeners[i].was_read)
			return true;
	return false;
}

static int add_first_log(struct discovery *all, const struct address *asked, const char *subnqn,
			 const struct deadline *deadline, struct cause *cause)
{
	int error = add_log(all, asked, asked, subnqn, "", deadline, cause);
	bool is_elsewhere = error ? is_for_another(error) : subnqn && !has_unread(all);
	struct deadline brief = brief_deadline(asked, deadline->stop);
	struct address usual = *asked;
	struct cause ignored;

	if (!is_elsewhere || asked->kind != ADDRESS_TCP || asked->keeps_listener ||
	    !strcmp(asked->port, DISCOVERY_PORT))
		return error;
	strcpy(usual.port, DISCOVERY_PORT);
	return add_log(all, &usual, asked, subnqn, "", &brief, &ignored) ? error : 0;
}

static void follow(struct discovery *all, unsigned index, const struct address *asked,
		   const char *subnqn, const volatile int *stop)
{
	struct address service = all->listeners[index].address;
	struct deadline deadline = brief_deadline(asked, stop);
	char uri[sizeof(all->listeners->referral)];
	struct cause cause = {""};

	service.subnqn[0] = '\0';
	address_format(&service, uri, sizeof(uri));
	if (add_log(all, &service, asked, subnqn, uri, &deadline, &cause))
		listener_fail(&all->listeners[index], "a referral leads here: ", cause.text);
	else
		all->listeners[index].was_read = true;
}

int referrals_follow(struct discovery *all, const struct address *asked, const char *subnqn,
		     const struct deadline *deadline, struct cause *cause)
{
	unsigned services = 1, kept = 0;

	*all = (struct discovery){0};

	int error = add_first_log(all, asked, subnqn, deadline, cause);

	for (unsigned i = 0; i < all->count && !error; i++) {
		struct listener *listener = &all->listeners[i];

		if (!listener->is_service || listener->was_read || listener->problem[0])
			continue;
		if (asked->keeps_listener)
			listener_fail(listener, "SPDK's configuration follows no referral", "");
		else if (services++ >= MAX_SERVICES)
			listener_fail(listener, "no more than 64 discovery services are read", "");
		else
			follow(all, i, asked, subnqn, deadline->stop);
	}
	for (unsigned i = 0; i < all->count && !error; i++)
		if (!all->listeners[i].was_read)
			all->listeners[kept++] = all->listeners[i];
	all->count = kept;
	return error;
}
