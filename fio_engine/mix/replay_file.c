#include "mix/replay_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zlib.h>

#define MAGIC "streammix replay"
#define VERSION 2 /* 1 has no warm-up */
#define KB_BASE 1024
#define MAX_DEVICES (UINT16_MAX + 1)
#define MAX_GRAIN_BITS 58
#define MAX_ADDRESS (UINT64_C(1) << 60)
#define MAX_LENGTH_NS (UINT64_C(1) << 62)
#define MAX_IOS (INT64_MAX / 4 / sizeof(struct replay_record))
#define VERIFIED_AT_ONCE 8192

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file is read as it is");
_Static_assert(sizeof(struct replay_header) == 56 && sizeof(struct replay_record) == 32,
	       "the file has no padding");

static bool read_at(const struct replay_file *file, void *data, size_t length, uint64_t position)
{
	return pread(file->fd, data, length, (off_t)position) == (ssize_t)length;
}

static int damaged(struct cause *cause, const char *what)
{
	return cause_set(cause, -EINVAL, "it is damaged: %s; import the trace again", what);
}

static bool header_makes_sense(const struct replay_header *header)
{
	return header->device_count && header->device_count <= MAX_DEVICES && header->io_count &&
	       header->io_count < MAX_IOS && header->length_ns < MAX_LENGTH_NS &&
	       header->mix_bytes <= MIX_MAX_BYTES && header->alignment &&
	       header->grain_bits[0] <= MAX_GRAIN_BITS && header->grain_bits[1] <= MAX_GRAIN_BITS;
}

static uint64_t records_end(const struct replay_file *file)
{
	return file->records_at + file->header.io_count * sizeof(struct replay_record);
}

void replay_file_to_warm_up(struct replay_file *file)
{
	file->records_at = records_end(file) + sizeof(file->warm_up_count);
	file->header.io_count = file->warm_up_count;
	file->header.length_ns = 0;
	file->header.version = 1;
	file->warm_up_count = 0;
}

static uint64_t checksum_at(struct replay_file file)
{
	if (file.header.version > 1)
		replay_file_to_warm_up(&file);
	return records_end(&file);
}

static int read_header(struct replay_file *file, struct cause *cause)
{
	struct replay_header *header = &file->header;
	struct stat status;

	if (fstat(file->fd, &status) || !S_ISREG(status.st_mode))
		return cause_set(cause, -EINVAL, "it is not a regular file");

	bool is_whole = read_at(file, header, sizeof(*header), 0);

	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return cause_set(cause, -EINVAL,
				 "it is no replay file; make one with streammix import TRACE "
				 "--replay FILE");
	if (!is_whole)
		return damaged(cause, "it is cut off in its header");
	if (!header->version || header->version > VERSION)
		return cause_set(cause, -EINVAL,
				 "it has version %u of the format, and this engine reads up to "
				 "%u; import the trace again, or use the streammix that wrote it",
				 header->version, VERSION);
	if (!header_makes_sense(header))
		return damaged(cause, "its header makes no sense");
	file->records_at = sizeof(*header) + header->device_count * sizeof(struct replay_device) +
			   header->mix_bytes;
	if (header->version > 1 &&
	    read_at(file, &file->warm_up_count, sizeof(file->warm_up_count), records_end(file)) &&
	    (!file->warm_up_count || file->warm_up_count > MAX_IOS))
		return damaged(cause, "the length of its warm-up makes no sense");

	uint64_t size = status.st_size, expected = checksum_at(*file) + sizeof(uint32_t);

	if (size != expected)
		return cause_set(cause, -EINVAL,
				 "it is %s: it has %" PRIu64 " bytes, and its header says %" PRIu64
				 "; copy or import it again",
				 size < expected ? "cut off" : "damaged", size, expected);
	return 0;
}

static int read_tables(struct replay_file *file, struct cause *cause)
{
	const struct replay_header *header = &file->header;
	size_t length = file->records_at - sizeof(*header);

	file->devices = malloc(length);
	if (!file->devices)
		return cause_set(cause, -ENOMEM, "out of memory");
	if (!read_at(file, file->devices, length, sizeof(*header)))
		return cause_set(cause, -EIO, "it cannot be read");
	for (unsigned i = 0; i < header->device_count; i++)
		for (unsigned space = 0; space < SPACE_COUNT; space++)
			if (file->devices[i].end[space] > MAX_ADDRESS)
				return damaged(cause, "a device's size makes no sense");
	if (mix_parse_buffer(&file->mix, file->devices + header->device_count, header->mix_bytes,
			     "streams", KB_BASE, cause))
		return damaged(cause, "its list of streams cannot be read");
	return 0;
}

static int error_kind(const char *name, int error, struct cause *cause)
{
	if (error)
		cause_prepend(cause, "%s: ", name);
	return error;
}

static int adopt(struct replay_file *file, int fd, const char *name, struct cause *cause)
{
	if (fd < 0)
		return cause_set(cause, -EINVAL, "%s: %s", name, strerror(errno));
	*file = (struct replay_file){.name = strdup(name), .fd = fd};
	if (!file->name) {
		close(fd);
		return cause_set(cause, -ENOMEM, "out of memory");
	}
	return error_kind(name, read_header(file, cause) ?: read_tables(file, cause), cause);
}

int replay_file_open(struct replay_file *file, const char *path, struct cause *cause)
{
	/* O_NONBLOCK: a pipe is refused, not waited for. */
	return adopt(file, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, cause);
}

int replay_file_open_buffer(struct replay_file *file, const void *data, size_t length,
			    const char *origin, struct cause *cause)
{
	int fd = memfd_create("replay", MFD_CLOEXEC);

	if (fd >= 0 && write(fd, data, length) != (ssize_t)length) {
		close(fd);
		return cause_set(cause, -ENOMEM, "out of memory for %s", origin);
	}
	return adopt(file, fd, origin, cause);
}

static bool record_makes_sense(const struct replay_file *file, const struct replay_record *record)
{
	if (record->stream >= file->mix.count || record->device >= file->header.device_count ||
	    record->time_ns > file->header.length_ns || record->offset > MAX_ADDRESS)
		return false;

	const struct stream *stream = &file->mix.streams[record->stream];

	return record->size <= stream->asked_size && !record->size == (stream->op == STREAM_FLUSH);
}

bool replay_file_read(const struct replay_file *file, uint64_t first, size_t count,
		      struct replay_record *records)
{
	if (!read_at(file, records, count * sizeof(*records),
		     file->records_at + first * sizeof(*records)))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!record_makes_sense(file, &records[i]) ||
		    (i && records[i].time_ns < records[i - 1].time_ns))
			return false;
	return true;
}

static bool add_records(const struct replay_file *file, struct replay_record *records, uLong *sum)
{
	for (uint64_t first = 0; first < file->header.io_count; first += VERIFIED_AT_ONCE) {
		uint64_t left = file->header.io_count - first;
		size_t count = left < VERIFIED_AT_ONCE ? left : VERIFIED_AT_ONCE;

		if (!replay_file_read(file, first, count, records))
			return false;
		*sum = crc32_z(*sum, (const Bytef *)records, count * sizeof(*records));
	}
	return true;
}

static int verify_with(const struct replay_file *file, struct replay_record *records,
		       struct cause *cause)
{
	uLong sum = crc32_z(0, (const Bytef *)&file->header, sizeof(file->header));
	struct replay_file warm_up = *file;
	uint32_t written;

	sum = crc32_z(sum, (const Bytef *)file->devices, file->records_at - sizeof(file->header));

	bool is_sound = add_records(file, records, &sum);

	if (is_sound && file->warm_up_count) {
		sum = crc32_z(sum, (const Bytef *)&file->warm_up_count,
			      sizeof(file->warm_up_count));
		replay_file_to_warm_up(&warm_up);
		is_sound = add_records(&warm_up, records, &sum);
	}
	if (!is_sound)
		return damaged(cause, "an I/O in it makes no sense, or cannot be read");
	if (!read_at(file, &written, sizeof(written), checksum_at(*file)) || written != sum)
		return damaged(cause, "its checksum is wrong");
	return 0;
}

int replay_file_verify(const struct replay_file *file, struct cause *cause)
{
	struct replay_record *records = malloc(VERIFIED_AT_ONCE * sizeof(*records));
	int error = records ? verify_with(file, records, cause)
			    : cause_set(cause, -ENOMEM, "out of memory");

	free(records);
	return error_kind(file->name, error, cause);
}

void replay_file_close(struct replay_file *file)
{
	if (file->name)
		close(file->fd);
	free(file->name);
	free(file->devices);
	mix_free(&file->mix);
	*file = (struct replay_file){0};
}
