/* The file that `streammix import --replay` writes. docs/replay.md has its format. */
#ifndef MIX_REPLAY_FILE_H
#define MIX_REPLAY_FILE_H

#include "mix/mix.h"

/* Each I/O has an address in each of these. The packed ones leave out what the trace never uses. */
enum replay_space {
	SPACE_TRACED,
	SPACE_COARSE,
	SPACE_FINE,
	SPACE_COUNT
};

struct replay_header {
	char magic[16];
	uint32_t version;
	uint32_t device_count;
	uint64_t io_count;
	uint64_t length_ns; /* the last I/O's time; the first one's is 0 */
	uint32_t mix_bytes;
	uint32_t alignment;		      /* of all offsets and sizes */
	uint32_t grain_bits[SPACE_COUNT - 1]; /* of the packed spaces */
};

struct replay_device {
	uint64_t end[SPACE_COUNT]; /* of its addresses */
};

struct replay_record {
	uint64_t time_ns;
	uint64_t offset;
	uint32_t grain[SPACE_COUNT - 1]; /* in which it starts, in the packed spaces */
	uint32_t size;
	uint16_t stream; /* which has its command, and at least its size */
	uint16_t device;
};

struct replay_file {
	char *name; /* NULL unless it is open */
	int fd;
	struct replay_header header;
	struct replay_device *devices;
	struct mix mix;
	uint64_t records_at;
	uint64_t
		warm_up_count; /* of the I/Os that came before these, and follow them in the file */
};

/* Both check all but the I/Os. replay_file_close() follows in any case. */
int replay_file_open(struct replay_file *file, const char *path, struct cause *cause);
int replay_file_open_buffer(struct replay_file *file, const void *data, size_t length,
			    const char *origin, struct cause *cause);

/* Reads all of it, and checks every I/O and the checksum. */
int replay_file_verify(const struct replay_file *file, struct cause *cause);

/* After that: from now on its I/Os are those of its warm-up, which it must have. */
void replay_file_to_warm_up(struct replay_file *file);

/* For any thread. False if they are no longer there, or no longer make sense. */
bool replay_file_read(const struct replay_file *file, uint64_t first, size_t count,
		      struct replay_record *records);

/* Also takes a zeroed or already closed one. */
void replay_file_close(struct replay_file *file);

static inline uint64_t replay_address(const struct replay_file *file,
				      const struct replay_record *record, enum replay_space space)
{
	if (space == SPACE_TRACED)
		return record->offset;

	unsigned bits = file->header.grain_bits[space - 1];

	return (uint64_t)record->grain[space - 1] << bits |
	       (record->offset & ((UINT64_C(1) << bits) - 1));
}

#endif
