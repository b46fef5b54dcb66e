/* nvmf_tgt with the tuning module. The module registers itself: linking it is all it takes. */
#include <spdk/stdinc.h>
#include <spdk/env.h>
#include <spdk/event.h>
#include <spdk/version.h>

typeof(spdk_zmalloc) __real_spdk_zmalloc, __wrap_spdk_zmalloc;

/*
 * Without hugepages, a RAM disk gets its pages at their first use, which slows the first run on it
 * several times over. The CLI has the embedded target take them at once.
 */
void *__wrap_spdk_zmalloc(size_t size, size_t align, uint64_t *unused, int numa_id, uint32_t flags)
{
	void *memory = __real_spdk_zmalloc(size, align, unused, numa_id, flags);

	if (memory && size >= (1 << 20) && getenv("STREAMMIX_TOUCH_MEMORY"))
		memset(memory, 0, size);
	return memory;
}

static int parse_own_flag(int flag, char *value)
{
	(void)flag;
	(void)value;
	return -EINVAL; /* there are none */
}

static void started(void *arg)
{
	(void)arg;
	if (getenv("MEMZONE_DUMP")) {
		spdk_memzone_dump(stdout);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	struct spdk_app_opts opts = {0};
	int rc;

	if (argc == 2 && (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-v") == 0))
		return puts(SPDK_VERSION_STRING SPDK_FORK) == EOF;
	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "nvmf"; /* as nvmf_tgt, for the tools that find its trace file by name */
	rc = spdk_app_parse_args(argc, argv, &opts, "", NULL, parse_own_flag, NULL);
	if (rc != SPDK_APP_PARSE_ARGS_SUCCESS)
		return rc;
	rc = spdk_app_start(&opts, started, NULL);
	spdk_app_fini();
	return rc;
}
