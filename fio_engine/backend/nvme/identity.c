#include "backend/nvme/identity.h"

#include <spdk/string.h>

bool identity_read(struct spdk_uuid *identity, struct spdk_nvme_ctrlr *ctrlr, uint32_t nsid)
{
	if (!spdk_nvme_ctrlr_is_active_ns(ctrlr, nsid))
		return false;

	struct spdk_nvme_ns *ns = spdk_nvme_ctrlr_get_ns(ctrlr, nsid);
	const struct spdk_nvme_ctrlr_data *controller = spdk_nvme_ctrlr_get_data(ctrlr);
	const struct spdk_nvme_ns_data *data = spdk_nvme_ns_get_data(ns);
	const struct spdk_uuid *uuid = spdk_nvme_ns_get_uuid(ns);
	struct spdk_uuid none = {0};
	struct {
		struct spdk_uuid uuid;
		uint8_t nguid[sizeof(data->nguid)];
		uint64_t eui64;
		uint8_t subnqn[sizeof(controller->subnqn)], serial[sizeof(controller->sn)];
		uint32_t nsid;
	} facts = {.uuid = uuid ? *uuid : none, .eui64 = data->eui64};

	if (!spdk_nvme_ns_is_active(ns))
		return false;
	memcpy(facts.nguid, spdk_nvme_ns_get_nguid(ns) ?: data->nguid, sizeof(facts.nguid));
	/* Local drives of one model often have the same identifiers, against the specification. */
	if (spdk_mem_all_zero(&facts, sizeof(facts)) || !spdk_nvme_ctrlr_is_fabrics(ctrlr))
		memcpy(facts.serial, controller->sn, sizeof(facts.serial));
	memcpy(facts.subnqn, controller->subnqn, sizeof(facts.subnqn));
	facts.nsid = nsid;
	return spdk_uuid_generate_sha1(identity, &none, (const char *)&facts, sizeof(facts)) == 0;
}
