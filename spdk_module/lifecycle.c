/* Where the module hears of the target's start, its poll groups, save_config and its end. */
#include <spdk/bdev_module.h>

#include "change.h"
#include "latency.h"
#include "ledger.h"
#include "profile.h"
#include "scheduler.h"
#include "transport_create.h"
#include "wrap.h"

static int init(void)
{
	tune_ledger_open();
	tune_scheduler_init();
	return 0;
}

/* A target that was never tuned saves nothing of ours, so that nvmf_tgt can load the file too. */
static int write_config(struct spdk_json_write_ctx *w)
{
	struct tune_plan *listed = tune_profile_read(TUNE_LIST_UNSAVED);

	if (!listed)
		return -ENOMEM;
	if (tune_change_ever_succeeded() && !tune_profile_is_empty(listed)) {
		spdk_json_write_object_begin(w);
		spdk_json_write_named_string(w, "method", "nvmf_tune_apply");
		spdk_json_write_named_object_begin(w, "params");
		spdk_json_write_name(w, "profile");
		tune_profile_write(listed, w);
		spdk_json_write_object_end(w);
		spdk_json_write_object_end(w);
	}
	free(listed);
	return 0;
}

/* A bdev module without bdevs is the one public way into save_config, and it comes before nvmf. */
static struct spdk_bdev_module g_module = {
	.name = "nvmf_tune",
	.module_init = init,
	.config_json = write_config,
};
SPDK_BDEV_MODULE_REGISTER(nvmf_tune, &g_module)

struct spdk_nvmf_poll_group *__wrap_spdk_nvmf_poll_group_create(struct spdk_nvmf_tgt *tgt)
{
	struct spdk_nvmf_poll_group *group = __real_spdk_nvmf_poll_group_create(tgt);

	tune_ledger_set_group(group);
	tune_transport_note_new_poll_group();
	return group;
}

void __wrap_spdk_nvmf_poll_group_destroy(struct spdk_nvmf_poll_group *group,
					 spdk_nvmf_poll_group_destroy_done_fn done, void *done_arg)
{
	tune_ledger_set_group(NULL);
	__real_spdk_nvmf_poll_group_destroy(group, done, done_arg);
}

/* A bdev module's own fini would come too late: nvmf has freed its transports by then. */
void __wrap_spdk_subsystem_fini(spdk_subsystem_fini_fn done, void *done_arg)
{
	tune_change_stop();
	tune_latency_stop();
	__real_spdk_subsystem_fini(done, done_arg);
}
