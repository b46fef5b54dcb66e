#include "job/contents.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <blkid/blkid.h>

#include "base/text.h"

#define HEAD_BYTES (512U << 10) /* ZFS's second label ends here */
#define TAIL_BYTES (128U << 10) /* Linux's RAID has its older superblocks here */

/* `sector_size` may be 0, for the device's own. */
static struct contents identify(int fd, unsigned sector_size)
{
	const char *type = NULL, *label = NULL, *table = NULL;
	blkid_probe probe = blkid_new_probe();
	struct contents contents = {0};
	struct cause words = {""};

	if (probe && !blkid_probe_set_device(probe, fd, 0, 0)) {
		if (sector_size)
			blkid_probe_set_sectorsize(probe, sector_size);
		blkid_probe_enable_partitions(probe, true);
		contents.is_known = blkid_do_fullprobe(probe) >= 0;
		blkid_probe_lookup_value(probe, "TYPE", &type, NULL);
		blkid_probe_lookup_value(probe, "LABEL", &label, NULL);
		blkid_probe_lookup_value(probe, "PTTYPE", &table, NULL);
	}
	if (type)
		cause_append(&words, "%s", type);
	if (type && label)
		cause_append(&words, " \"%s\"", excerpt(label).text);
	if (table)
		cause_append(&words, "%sa partition table (%s)", type ? " and " : "", table);
	snprintf(contents.text, sizeof(contents.text), "%.159s", words.text);
	blkid_free_probe(probe);
	return contents;
}

struct contents contents_of_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return (struct contents){0};

	struct contents contents = identify(fd, 0);

	close(fd);
	return contents;
}

/* To the same place in the file. */
static bool copy_range(struct queue *queue, void *buffer, uint64_t offset, uint64_t length, int fd)
{
	struct request request = {
		.op = REQUEST_READ, .offset = offset, .length = length, .buffer = buffer};
	uint64_t start_ns = clock_ns();

	queue->done_count = 0;
	backend_nvme.submit(queue, &request);
	for (; !queue->done_count; sleep_ns(50 * MICROSECOND)) {
		if (*queue->stop || clock_ns() - start_ns > queue->timeout_ns)
			backend_nvme.give_up(queue, &request, clock_ns() - start_ns, false);
		backend_nvme.poll(queue, 0);
	}
	return !request.error && pwrite(fd, buffer, length, (off_t)offset) == (ssize_t)length;
}

static bool copy_ends(struct volume *volume, const volatile int *stop, int fd)
{
	static const struct mix no_streams;
	uint64_t capacity = volume->capacity;
	uint64_t head = capacity < HEAD_BYTES ? capacity : HEAD_BYTES;
	uint64_t tail = capacity < TAIL_BYTES ? capacity : TAIL_BYTES;
	struct request *done;
	struct queue queue = {.volumes = volume,
			      .volume_count = 1,
			      .depth = 1,
			      .mix = &no_streams,
			      .largest_io = head,
			      .reads = true,
			      .timeout_ns = volume->address.link.connect_timeout_ns,
			      .stop = stop,
			      .done = &done};
	void *buffer = backend_nvme.alloc(head);
	struct cause ignored;
	bool is_copied = buffer && !backend_nvme.start(&queue, &ignored) &&
			 copy_range(&queue, buffer, 0, head, fd) &&
			 copy_range(&queue, buffer, capacity - tail, tail, fd);

	backend_nvme.stop(&queue);
	if (buffer)
		backend_nvme.free(buffer, head);
	free(queue.paths);
	return is_copied;
}

/* libblkid takes only a descriptor, so it gets a sparse file in memory. */
struct contents contents_of_namespace(const struct address *address, const volatile int *stop)
{
	struct volume volume = {.address = *address};
	int fd = memfd_create("ends", MFD_CLOEXEC);
	struct contents contents = {0};
	struct cause ignored = {""};

	volume.address.link.multipath = MULTIPATH_OFF;
	volume.address.link.reconnect_ns = 0;
	volume.address.link.queue_pairs = 1;
	volume.address.protection = (struct protection_options){0};
	if (fd < 0)
		return contents;
	if (!backend_nvme.open(&volume, stop, &ignored) && !ftruncate(fd, (off_t)volume.capacity) &&
	    copy_ends(&volume, stop, fd))
		contents = identify(fd, volume.block_size);
	backend_nvme.close(&volume);
	close(fd);
	return contents;
}
