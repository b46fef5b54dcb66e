#include "job/volumes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "backend/nvme/each.h"
#include "job/message.h"

static const struct backend *backend_of(const struct address *address)
{
	if (address_is_nvme(address))
		return &backend_nvme;
	return address->kind == ADDRESS_KERNEL ? backend_kernel() : &backend_null;
}

int volumes_add(struct job *job, const struct address *address, struct cause *cause)
{
	struct flight *flight = &job->flight;
	struct queue *queue = &flight->queue;

	if (flight->backend && flight->backend != backend_of(address))
		return cause_set(cause, -EINVAL,
				 "one job cannot mix namespaces, devices or files, and null://; "
				 "give each kind a job of its own");
	if (queue->volume_count == MAX_VOLUMES)
		return cause_set(cause, -E2BIG, "a job takes %d targets at most", MAX_VOLUMES);

	struct volume *volumes =
		reallocarray(queue->volumes, queue->volume_count + 1, sizeof(*volumes));

	if (!volumes)
		return cause_set(cause, -ENOMEM, "out of memory");
	queue->volumes = volumes;
	volumes += queue->volume_count++;
	*volumes = (struct volume){.address = *address};
	address_format(address, volumes->name, sizeof(volumes->name));
	flight->backend = backend_of(address);
	return 0;
}

static int open_volume(struct job *job, unsigned index, struct cause *cause)
{
	const struct backend *backend = job->flight.backend;
	struct volume *volume = &job->flight.queue.volumes[index];
	struct cause message = {""};

	if (backend->resolves_address)
		volume->address = (job - job->rank)->flight.queue.volumes[index].address;

	int error = backend->open(volume, job->flight.queue.stop, &message);

	if (error)
		return cause_set(cause, error, "%s: %s", volume->name, message.text);
	if (message.text[0])
		say_warning("%s: %s", volume->name, message.text);
	address_format(&volume->address, volume->name, sizeof(volume->name));
	volume->name_hash = crc32(0, (const Bytef *)volume->name, strlen(volume->name));
	return 0;
}

int volumes_open(struct job *job, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < job->flight.queue.volume_count && !error; i++)
		error = open_volume(job, i, cause);
	return error;
}

static void warn_of_paths(const struct queue *queue)
{
	for (unsigned i = 0; i < queue->volume_count; i++)
		for (const struct volume *path = &queue->volumes[i]; path; path = path->next_path)
			if (path->down_cause)
				say_warning(PATH_IS_DOWN, path->name, path->down_cause);
}

int volumes_join(struct job *job, struct cause *cause)
{
	struct flight *flight = &job->flight;
	struct cause message = {""};
	int error = flight->backend->join ? flight->backend->join(&flight->queue, &message) : 0;

	if (error) {
		*cause = message;
		return error;
	}
	if (message.text[0])
		say_note_on_input("%s", message.text);
	warn_of_paths(&flight->queue);
	return 0;
}

static int close_volume(void *argument, unsigned index, struct cause *cause)
{
	struct flight *flight = argument;

	(void)cause;
	flight->backend->close(&flight->queue.volumes[index]);
	return 0;
}

void volumes_close(struct job *job)
{
	each_at_once(job->flight.queue.volume_count, close_volume, &job->flight, NULL);
}
