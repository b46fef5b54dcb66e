#include "backend/nvme/env.h"

#include <mntent.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <spdk/env.h>
#include <spdk/keyring.h>
#include <spdk/util.h>
#include <spdk/version.h>

#include "backend/bdev_config.h"
#include "backend/nvme/log.h"
#include "backend/nvme/socket.h"

#define MIB ((uint64_t)1 << 20)
#define BASE_MEMORY (48 * MIB)
#define MAX_SPARE_MEMORY (4096 * MIB)

/* DPDK's headers are not among those that SPDK installs. */
int rte_openlog_stream(FILE *stream);

static const char *memory_kind;
static bool buffers_from_spdk;

/* Ordinary memory has to be sized before the target can be asked. Only RDMA pins what is spare. */
static unsigned controllers_expected(const struct address *pattern)
{
	if (strcmp(pattern->subnqn, EVERY_SUBSYSTEM) != 0 || pattern->subsystem_number)
		return 8;
	return pattern->kind == ADDRESS_TCP ? 2048 : 64;
}

void nvme_env_count(struct nvme_env *env, const struct queue *queue, uint64_t buffer_bytes)
{
	/* A command, its PDU, and a request for each piece if the target takes only 16k at once. */
	uint64_t per_io = 4096 + queue->largest_io / 32;

	/* Reads may land apart from what is written. */
	env->buffer_bytes += (queue->reads && queue->writes ? 2 : 1) * buffer_bytes + 4 * MIB;
	env->buffer_bytes += queue->reads ? queue->largest_io : 0; /* and a sample of them */
	for (unsigned i = 0; i < queue->volume_count; i++) {
		const struct address *address = &queue->volumes[i].address;
		uint64_t depth = spdk_max(queue->depth, address->link.queue_size);
		uint64_t bytes = address->link.queue_pairs * (MIB / 4 + depth * per_io);

		env->command_bytes += bytes;
		if (address_is_pattern(address))
			env->spare_bytes += controllers_expected(address) * (bytes + MIB / 4);
		env->needs_dma |= address->kind != ADDRESS_TCP;
		env->needs_pci |= address->kind == ADDRESS_PCIE;
	}
}

static uint64_t free_hugepage_bytes_of(const char *mount)
{
	struct statfs status;
	char path[96], count[32] = "";

	if (access(mount, W_OK) || statfs(mount, &status))
		return 0;
	snprintf(path, sizeof(path), "/sys/kernel/mm/hugepages/hugepages-%ldkB/free_hugepages",
		 (long)status.f_bsize / 1024);

	FILE *file = fopen(path, "re");

	if (!file)
		return 0;

	bool read = fgets(count, sizeof(count), file);

	fclose(file);
	return read ? strtoull(count, NULL, 10) * status.f_bsize : 0;
}

/* The most that one hugetlbfs mount which we may write to can give. */
static uint64_t free_hugepage_bytes(char mount[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const struct mntent *entry;
	uint64_t most = 0;

	while (mounts && (entry = getmntent(mounts))) {
		if (strcmp(entry->mnt_type, "hugetlbfs") != 0)
			continue;

		uint64_t bytes = free_hugepage_bytes_of(entry->mnt_dir);

		if (bytes > most) {
			most = bytes;
			snprintf(mount, PATH_MAX, "%s", entry->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return most;
}

static bool has_argument(const struct nvme_env *env, const char *argument)
{
	return env->dpdk_arguments && strstr(env->dpdk_arguments, argument);
}

/* The user's arguments for DPDK, less those that SPDK gives it: it takes none twice. */
static const char *other_arguments(const struct nvme_env *env, const struct spdk_env_opts *opts)
{
	static struct cause kept;
	char *copy = strdup(env->dpdk_arguments ?: ""), *rest = copy, *word;

	while ((word = strsep(&rest, " \t"))) {
		bool is_implied = strcmp(word, "--no-huge") == 0 ||
				  strcmp(word, "--legacy-mem") == 0 ||
				  strcmp(word, "--iova-mode=va") == 0;

		if (!(is_implied && opts->no_huge) &&
		    !(opts->no_pci && strcmp(word, "--no-pci") == 0))
			cause_append(&kept, "%s ", word);
	}
	free(copy);
	return env->dpdk_arguments ? kept.text : NULL;
}

static int choose_memory(const struct nvme_env *env, struct spdk_env_opts *opts,
			 struct cause *cause)
{
	static char mount[PATH_MAX];
	uint64_t without_buffers = BASE_MEMORY + env->command_bytes;
	uint64_t wanted = env->memory_bytes ?: without_buffers + env->buffer_bytes;
	bool declines = env->hugepages == HUGEPAGES_OFF || has_argument(env, "--no-huge");
	uint64_t available = declines ? 0 : free_hugepage_bytes(mount);

	if (available >= wanted) {
		opts->hugedir = mount;
		opts->hugepage_single_segments = env->single_segment;
		opts->mem_size = (int)(env->memory_bytes / MIB); /* 0: grow as needed */
		/* Physical addresses would need root. */
		opts->iova_mode = env->needs_pci || has_argument(env, "--iova-mode") ? NULL : "va";
		buffers_from_spdk = true;
		return 0;
	}
	if (env->hugepages == HUGEPAGES_ON || env->needs_pci)
		return cause_set(cause, -ENOMEM,
				 "%s needs %" PRIu64 " MiB of hugepages, and %" PRIu64
				 " MiB are free on a writable hugetlbfs mount; reserve more with "
				 "sysctl vm.nr_hugepages",
				 env->needs_pci ? "trtype=PCIe" : "nvmf_hugepages=on", wanted / MIB,
				 available / MIB);
	opts->no_huge = true;
	buffers_from_spdk = env->needs_dma;
	if (!buffers_from_spdk && !env->memory_bytes)
		wanted = without_buffers;
	if (!env->memory_bytes)
		wanted += spdk_min(env->spare_bytes, MAX_SPARE_MEMORY);
	opts->mem_size = (int)SPDK_ALIGN_CEIL(wanted / MIB, 2);
	return 0;
}

/* Each connection is a file, and the usual soft limit is 1,024. RDMA locks its memory. */
static void raise_limits(void)
{
	static const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};

	for (unsigned i = 0; i < SPDK_COUNTOF(resources); i++) {
		struct rlimit limit;

		if (getrlimit(resources[i], &limit))
			continue;
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resources[i], &limit);
	}
}

static int start_dpdk(struct spdk_env_opts *opts, bool prints_log, struct cause *cause)
{
	static char log[2048];
	/* DPDK ends the process over an argument that it does not know. */
	FILE *log_stream =
		prints_log || opts->env_context ? stderr : fmemopen(log, sizeof(log) - 1, "w");
	bool hides_folder = opts->shm_id < 0 && !getenv("RUNTIME_DIRECTORY");
	char core[32];
	cpu_set_t affinity;

	rte_openlog_stream(log_stream);
	/* DPDK pins this thread, and the jobs would inherit that. */
	sched_getaffinity(0, sizeof(affinity), &affinity);
	snprintf(core, sizeof(core), "0@%d", sched_getcpu());
	opts->core_mask = NULL;
	opts->lcore_map = core;
	/* It also leaves an empty folder behind for each process, unless it cannot make one. */
	if (hides_folder)
		setenv("RUNTIME_DIRECTORY", "/dev/null", 1);

	int error = spdk_env_init(opts);

	opts->lcore_map = NULL;
	if (hides_folder)
		unsetenv("RUNTIME_DIRECTORY");
	sched_setaffinity(0, sizeof(affinity), &affinity);
	if (!error)
		return 0;
	fflush(log_stream);
	for (char *end = log; (end = strchr(end, '\n'));)
		*end = ' ';
	return cause_set(cause, -ENOMEM,
			 "cannot start SPDK with %s (see nvmf_memory and nvmf_hugepages): %s",
			 opts->no_huge ? "ordinary memory" : "hugepages", log);
}

int nvme_env_start(const struct nvme_env *env, struct cause *cause)
{
	struct spdk_env_opts opts = {.opts_size = sizeof(opts)};
	int error = nvme_log_open(env->log_flags, cause);

	raise_limits();
	spdk_env_opts_init(&opts);
	opts.name = "streammix";
	opts.no_pci = !env->needs_pci;
	opts.shm_id = env->needs_pci ? env->shm_id : -1;
	error = error ?: choose_memory(env, &opts, cause);
	opts.env_context = (void *)other_arguments(env, &opts);
	error = error ?: start_dpdk(&opts, env->log_flags, cause);
	if (!error && env->config)
		error = bdev_config_apply(env->config, cause);
	error = error ?: nvme_socket_configure(env->sock_impl, env->zero_copy, cause);
	if (error)
		return error;
	if (spdk_keyring_init())
		return cause_set(cause, -EIO, "cannot start SPDK's keyring");
	memory_kind = opts.no_huge ? "ordinary" : "hugepages";
	return 0;
}

const char *nvme_env_memory(void)
{
	return memory_kind;
}

const char *nvme_env_version(void)
{
	return &(SPDK_VERSION_STRING SPDK_FORK)[strlen("SPDK v")];
}

void *nvme_env_alloc(size_t size)
{
	return buffers_from_spdk ? spdk_dma_zmalloc(size, 4096, NULL) : plain_alloc(size);
}

void nvme_env_free(void *memory, size_t size)
{
	if (buffers_from_spdk)
		spdk_dma_free(memory);
	else
		plain_free(memory, size);
}
