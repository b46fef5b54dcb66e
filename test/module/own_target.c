/*
 * Somebody's own target, which knows nothing of the module. It creates its transport in C, and
 * then a poll group of its own on a thread that is bound to the last core.
 */
#include <spdk/stdinc.h>
#include <spdk/env.h>
#include <spdk/event.h>
#include <spdk/nvmf.h>
#include <spdk/thread.h>

static struct spdk_thread *g_thread;
static struct spdk_nvmf_poll_group *g_group;

static void create_group(void *arg)
{
	(void)arg;
	spdk_thread_bind(g_thread, true);
	g_group = spdk_nvmf_poll_group_create(spdk_nvmf_get_first_tgt());
}

static void transport_added(void *arg, int status)
{
	struct spdk_cpuset last_core = {0};

	(void)arg;
	if (status)
		abort();
	spdk_cpuset_set_cpu(&last_core, spdk_env_get_last_core(), true);
	g_thread = spdk_thread_create("bound_thread", &last_core);
	spdk_thread_send_msg(g_thread, create_group, NULL);
}

static void started(void *arg)
{
	struct spdk_nvmf_transport_opts opts;

	(void)arg;
	spdk_nvmf_transport_opts_init("TCP", &opts, sizeof(opts));
	opts.in_capsule_data_size = 8192;
	spdk_nvmf_tgt_add_transport(spdk_nvmf_get_first_tgt(),
				    spdk_nvmf_transport_create("TCP", &opts), transport_added,
				    NULL);
}

static void group_destroyed(void *arg, int status)
{
	(void)arg;
	spdk_thread_exit(g_thread);
	spdk_app_stop(status);
}

static void destroy_group(void *arg)
{
	spdk_nvmf_poll_group_destroy(g_group, group_destroyed, arg);
}

static void shut_down(void)
{
	spdk_thread_send_msg(g_thread, destroy_group, NULL);
}

static int no_own_flags(int flag, char *value)
{
	return flag || value ? -EINVAL : 0;
}

int main(int argc, char **argv)
{
	struct spdk_app_opts opts = {0};
	int rc;

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "own";
	opts.shutdown_cb = shut_down;
	if (spdk_app_parse_args(argc, argv, &opts, "", NULL, no_own_flags, NULL) !=
	    SPDK_APP_PARSE_ARGS_SUCCESS)
		return 2;
	rc = spdk_app_start(&opts, started, NULL);
	spdk_app_fini();
	return rc;
}
