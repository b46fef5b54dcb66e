#include "backend/kernel/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"

#define CLAIM_TRIES 10
#define CLAIM_PAUSE_NS (10 * MILLISECOND)

/* Whether the limit of that name in its queue's folder is above 0. */
static bool device_has(const struct statx *status, const char *limit)
{
	/* A partition's queue is its disk's. */
	static const char *const queues[] = {"queue", "../queue"};

	for (unsigned i = 0; i < 2; i++) {
		char path[96];

		snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/%s/%s", status->stx_rdev_major,
			 status->stx_rdev_minor, queues[i], limit);

		FILE *file = fopen(path, "re");

		if (file) {
			int first_digit = fgetc(file);

			fclose(file);
			return first_digit != '0';
		}
	}
	return true;
}

static int measure(struct volume *volume, int fd, struct cause *cause)
{
	struct statx status;
	struct statfs system;
	int block_size = 512;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE | STATX_DIOALIGN, &status))
		return cause_set(cause, -errno, "%m");
	if (S_ISBLK(status.stx_mode)) {
		if (ioctl(fd, BLKSSZGET, &block_size) || ioctl(fd, BLKGETSIZE64, &volume->capacity))
			return cause_set(cause, -errno, "cannot read the device's size: %m");
		volume->can_trim = device_has(&status, "discard_max_bytes");
		/* Without the command, the kernel would send writes in its place. */
		volume->can_zero = device_has(&status, "write_zeroes_max_bytes");
	} else if (S_ISREG(status.stx_mode)) {
		if ((status.stx_mask & STATX_DIOALIGN) && status.stx_dio_offset_align)
			block_size = (int)status.stx_dio_offset_align;
		volume->capacity = status.stx_size;
		volume->can_trim = true;
		volume->can_zero = fstatfs(fd, &system) || system.f_type != TMPFS_MAGIC;
	} else {
		return cause_set(cause, -EINVAL, "neither a block device nor a file");
	}
	volume->block_size = block_size;
	return 0;
}

/* A nameless file beside the one to be, which has the same block size. */
static int open_stand_in(const char *path)
{
	char folder[ADDRESS_MAX_TEXT];

	snprintf(folder, sizeof(folder), "%s", path);
	return open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
}

int kernel_volume_open(struct volume *volume, const volatile int *stop, struct cause *cause)
{
	const struct address *address = &volume->address;
	int fd = open(address->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	(void)stop;
	if (fd < 0 && errno == ENOENT && address->may_create) {
		fd = open_stand_in(address->path);
		if (fd < 0 && errno == EOPNOTSUPP) {
			volume->block_size = 512;
			volume->can_trim = volume->can_zero = true;
			return 0;
		}
	}
	if (fd < 0 && errno == ENOENT)
		return cause_set(
			cause, -ENOENT,
			"no such device or file. A new file needs a path with a / in an "
			"existing folder, and size=; a target is written " ADDRESS_EXAMPLE);
	if (fd < 0)
		return cause_set(cause, -errno, "%m");

	int error = measure(volume, fd, cause);

	close(fd);
	return error;
}

void kernel_volume_close(struct volume *volume)
{
	(void)volume;
}

bool kernel_volume_is_direct(const struct volume *volume)
{
	struct stat status;
	struct statfs system;

	if (!(volume->address.open_flags & O_DIRECT))
		return false;
	/* The file system of a device's node is a tmpfs too. */
	if (stat(volume->address.path, &status) == 0 && S_ISBLK(status.st_mode))
		return true;
	return statfs(volume->address.path, &system) || system.f_type != TMPFS_MAGIC;
}

/*
 * Whatever builds on a device claims it, and a partition's claim covers its disk. Our own claim is
 * dropped at once, as jobs and processes may share a device; so another's may be as brief.
 */
static bool is_held(const char *path)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool is_busy = true;

	pthread_mutex_lock(&lock);
	for (unsigned try = 0; is_busy && try < CLAIM_TRIES; try++) {
		int fd = open(path, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);

		is_busy = fd < 0 && errno == EBUSY;
		if (fd >= 0)
			close(fd);
		if (is_busy)
			sleep_ns(CLAIM_PAUSE_NS);
	}
	pthread_mutex_unlock(&lock);
	return is_busy;
}

int kernel_refuse_held(const struct queue *queue, struct cause *cause)
{
	if (!queue->writes && !queue->trims)
		return 0;
	for (unsigned i = 0; i < queue->volume_count; i++) {
		const struct address *address = &queue->volumes[i].address;

		if ((address->open_flags & O_EXCL) && is_held(address->path))
			return cause_set(
				cause, -EBUSY,
				"%s is in use, and the job writes or trims: it or a partition "
				"is mounted, or held by LVM, RAID, swap or a program (see "
				"lsblk); release it, or set allow_mounted_write=1",
				address->path);
	}
	return 0;
}
