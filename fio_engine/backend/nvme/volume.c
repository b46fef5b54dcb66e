#include "backend/nvme/volume.h"

#include "base/clock.h"
#include "backend/nvme/controller.h"
#include "backend/nvme/discovery.h"
#include "backend/nvme/resolve.h"

#define MAX_LISTED 20

/* The subsystems that the discovery service knows. */
struct offer {
	struct address first; /* of the closest */
	bool has_several;     /* of those */
	int closeness;	      /* below 0: there is none */
	struct cause list;    /* all of them */
};

static int discover(struct offer *offer, const struct address *asked,
		    const struct deadline *deadline, struct cause *cause)
{
	struct discovery log;
	unsigned count = 0;
	int error = discovery_read(&log, asked, deadline, cause);

	if (error)
		return error;
	*offer = (struct offer){.closeness = -1};
	for (const struct listener *listener = log.listeners; listener < log.listeners + log.count;
	     listener++) {
		struct address found = listener->address;
		char uri[ADDRESS_MAX_TEXT];

		if (listener->is_service || found.kind != asked->kind)
			continue;
		address_format(&found, uri, sizeof(uri));
		if (count++ < MAX_LISTED)
			cause_append(&offer->list, "%s%s", count > 1 ? ", " : "", uri);

		/* One that does not suit the key comes last, and says so itself. */
		int near = listener->problem[0] ? 0 : 1 + listener->closeness;

		if (near > offer->closeness) {
			offer->first = found;
			offer->has_several = false;
			offer->closeness = near;
		} else if (near == offer->closeness) {
			offer->has_several |= strcmp(found.subnqn, offer->first.subnqn) != 0;
		}
	}
	if (count > MAX_LISTED)
		cause_append(&offer->list, " and %u more", count - MAX_LISTED);
	free(log.listeners);
	return 0;
}

static int choose_subsystem(struct address *address, const struct deadline *deadline,
			    struct cause *cause)
{
	struct offer offer;
	int error = discover(&offer, address, deadline, cause);

	if (error)
		return error;
	if (offer.closeness < 0)
		return cause_set(cause, -ENOENT,
				 "the discovery service lists no subsystem for this host and "
				 "transport; name one, or set nvmf_hostnqn");
	if (offer.has_several && !address->takes_first)
		return cause_set(cause, -EINVAL, "there are several subsystems; name one of %s",
				 offer.list.text);
	if (offer.has_several)
		cause_write(cause, "no subnqn is given, so this is the first of %s",
			    offer.list.text);
	offer.first.nsid = address->nsid;
	*address = offer.first;
	return 0;
}

static int attach(void *controller, struct address *address, const struct deadline *deadline,
		  struct cause *cause)
{
	bool is_named = address->subnqn[0] && strcmp(address->subnqn, SPDK_NVMF_DISCOVERY_NQN) != 0;
	int error = is_named || address->kind == ADDRESS_PCIE
			    ? 0
			    : choose_subsystem(address, deadline, cause);
	struct offer offer;
	struct cause ignored;

	if (error)
		return error;
	error = controller_acquire(controller, address, deadline, cause);
	if (address->kind != ADDRESS_PCIE && (error == -ENOENT || error == -EACCES) &&
	    discover(&offer, address, deadline, &ignored) == 0)
		cause_append(cause, "; to this host it offers %s",
			     offer.closeness < 0 ? "none" : offer.list.text);
	return error;
}

static void list_namespaces(struct spdk_nvme_ctrlr *ctrlr, struct cause *cause)
{
	uint32_t nsid = spdk_nvme_ctrlr_get_first_active_ns(ctrlr);

	cause_append(cause, "; it has %s", nsid ? "" : "none");
	for (unsigned i = 0; nsid; i++, nsid = spdk_nvme_ctrlr_get_next_active_ns(ctrlr, nsid))
		cause_append(cause, "%s%u", i ? ", " : "", nsid);
}

static void warn_of_protection(const struct volume *volume, const struct metadata *metadata,
			       struct cause *cause)
{
	const struct protection_options *asked = &volume->address.protection;
	const struct controller *controller = volume->handle;

	if (!metadata->type &&
	    (asked->checks_guard || asked->checks_reftag || asked->checks_apptag))
		cause_write(cause, "it has no protection information, so none is checked");
	else if (metadata->flags & SPDK_NVME_IO_FLAGS_PRACT && is_spdk_target(controller->ctrlr))
		cause_write(cause,
			    "with pi_act=1, SPDK 26.01's target refuses I/O or returns wrong "
			    "data; if this one does, leave the option out");
}

static int choose_namespace(struct volume *volume, struct cause *cause)
{
	struct controller *controller = volume->handle;
	struct address *address = &volume->address;
	uint32_t first = spdk_nvme_ctrlr_get_first_active_ns(controller->ctrlr);
	struct geometry geometry;

	if (!address->nsid && !first)
		return cause_set(cause, -ENOENT, "the subsystem has no namespace");
	if (!address->nsid && !address->takes_first &&
	    spdk_nvme_ctrlr_get_next_active_ns(controller->ctrlr, first)) {
		cause_write(cause,
			    "the subsystem has several namespaces, so end the URI with /NSID");
		list_namespaces(controller->ctrlr, cause);
		return -EINVAL;
	}
	address->nsid = address->nsid ?: first;

	int error = controller_measure(controller, address, &geometry, cause);

	if (error == -ENOENT)
		list_namespaces(controller->ctrlr, cause);
	if (error)
		return error;
	volume->block_size = geometry.block_size;
	volume->capacity = geometry.capacity;
	volume->can_trim = geometry.can_trim;
	volume->can_zero = geometry.can_zero;
	volume->has_volatile_cache = spdk_nvme_ctrlr_get_data(controller->ctrlr)->vwc.present;
	volume->is_on_spdk = is_spdk_target(controller->ctrlr);
	warn_of_protection(volume, &geometry.metadata, cause);
	return 0;
}

int nvme_volume_open(struct volume *volume, const volatile int *stop, struct cause *cause)
{
	struct address *address = &volume->address;
	struct deadline deadline = {clock_ns() + address->link.connect_timeout_ns, stop};
	struct controller *controller = NULL;
	int error = resolve_and_try(attach, &controller, address, &deadline, cause);

	if (error)
		return error;
	volume->handle = controller;
	return choose_namespace(volume, cause);
}

void nvme_volume_close(struct volume *volume)
{
	controller_release(volume->handle);
	volume->handle = NULL;
	free(volume->down_cause);
	volume->down_cause = NULL;
}
