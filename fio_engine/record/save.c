#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/report.h"

#define READER_PATIENCE_NS (3 * SECOND)

/* A report on its way: a temporary file that replaces `path`, or a pipe or terminal itself. */
struct output {
	char path[PATH_MAX];
	char temporary[PATH_MAX + 32];
	bool is_direct;
};

static int locate(struct output *output, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (!exists && errno != ENOENT)
		return -errno;
	if (exists && (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode)))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOTSUP;
	if (exists && access(path, W_OK))
		return -errno;
	output->is_direct =
		exists && (!S_ISREG(status.st_mode) || strncmp(path, "/dev/std", 8) == 0);
	/* A link stays a link. */
	if (output->is_direct || !realpath(path, output->path))
		snprintf(output->path, sizeof(output->path), "%s", path);
	snprintf(output->temporary, sizeof(output->temporary), "%s.%d.part", output->path,
		 getpid());
	return 0;
}

static int error_kind(const char *option, const char *path, int error, struct cause *cause)
{
	return cause_set(cause, error,
			 "cannot write %s=%s: %s; name a file in a folder that exists "
			 "and is writable",
			 option, path, strerror(-error));
}

bool report_is_csv(const char *path)
{
	return strcasecmp(strrchr(path, '.') ?: "", ".csv") == 0;
}

int report_check_path(const char *path, struct cause *cause)
{
	struct output output = {0};
	int error = locate(&output, path);

	if (error || output.is_direct)
		return error ? error_kind("stream_report", path, error, cause) : 0;

	FILE *file = fopen(output.temporary, "we");

	if (!file)
		return error_kind("stream_report", path, -errno, cause);
	fclose(file);
	unlink(output.temporary);
	return 0;
}

static int fill(const struct report *report, const struct output *output, bool is_csv)
{
	FILE *file = output->is_direct ? fopen(output->path, "ae") : fopen(output->temporary, "we");

	if (!file)
		return -errno;

	int error = is_csv ? report_write_csv(report, file) : report_write_json(report, file);

	if (!error && (fflush(file) || ferror(file) || (!output->is_direct && fsync(fileno(file)))))
		error = -(errno ?: EIO);
	if (fclose(file) && !error)
		error = -errno;
	return error;
}

int report_save(const struct report *report, const char *path, struct cause *cause)
{
	struct output output = {0};
	int error = locate(&output, path);

	if (error)
		return error_kind("stream_report", path, error, cause);
	error = fill(report, &output, report_is_csv(path));
	if (!output.is_direct) {
		if (!error && rename(output.temporary, output.path))
			error = -errno;
		if (error)
			unlink(output.temporary);
	}
	return error ? error_kind("stream_report", path, error, cause) : 0;
}

int log_open(FILE **file, const char *option, const char *path, struct cause *cause)
{
	struct output output = {0};
	uint64_t deadline_ns = clock_ns() + READER_PATIENCE_NS;
	int error = locate(&output, path), fd;
	int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK | (output.is_direct ? 0 : O_CREAT | O_TRUNC);

	if (error)
		return error_kind(option, path, error, cause);
	/* A blocking open of a pipe would wait for ever, and deaf to signals. */
	while ((fd = open(path, flags, 0666)) < 0 && errno == ENXIO && clock_ns() < deadline_ns)
		sleep_ns(10 * MILLISECOND);
	if (fd < 0 && errno == ENXIO)
		return cause_set(cause, -ENXIO, "%s=%s: nothing reads it; start the reader first",
				 option, path);
	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) || !(*file = fdopen(fd, "a")))
		return error_kind(option, path, -errno, cause);
	return 0;
}

int spool_open(FILE **file, struct cause *cause)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/streammix-XXXXXX", folder);

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0 && unlink(path) == 0 && (*file = fdopen(fd, "w+")))
		return 0;

	int error = errno;

	return cause_set(
		cause, -error,
		"cannot keep the steps and intervals in %s: %s; set TMPDIR to another folder",
		folder, strerror(error));
}
