#include "backend/nvme/join.h"

#include "backend/nvme/controller.h"
#include "backend/nvme/resolve.h"
#include "backend/nvme/volume.h"

static bool is_same_path(const struct volume *one, const struct volume *other)
{
	return strcmp(one->name, other->name) == 0 &&
	       strcmp(one->address.link.hostaddr, other->address.link.hostaddr) == 0;
}

/* On success the path is no longer the caller's to close. */
static int add_path(struct volume *volume, struct volume *path, struct cause *cause)
{
	if (path->block_size != volume->block_size || path->capacity != volume->capacity)
		return cause_set(cause, -EINVAL,
				 "%s and %s have the same identifiers but differ in size or block "
				 "size; give each namespace a UUID of its own",
				 volume->name, path->name);
	while (!is_same_path(volume, path) && volume->next_path)
		volume = volume->next_path;
	if (is_same_path(volume, path)) {
		nvme_volume_close(path);
		return 0;
	}
	volume->next_path = malloc(sizeof(*path));
	if (!volume->next_path)
		return cause_set(cause, -ENOMEM, "out of memory");
	*volume->next_path = *path;
	return 0;
}

static struct volume *find_twin(struct volume *volumes, unsigned count, const struct volume *volume)
{
	for (unsigned i = 0; i < count; i++)
		if (memcmp(volumes[i].identity, volume->identity, sizeof(volume->identity)) == 0)
			return &volumes[i];
	return NULL;
}

int nvme_open_identified(struct volume *volume, const volatile int *stop, struct cause *cause)
{
	struct spdk_uuid identity;

	if (volume->address.is_down)
		return 0;

	int error = nvme_volume_open(volume, stop, cause)
			    ?: controller_identify(volume->handle, volume->address.nsid, &identity,
						   cause);

	if (!error)
		memcpy(volume->identity, &identity, sizeof(volume->identity));
	if (!error || !may_come_up(&volume->address, error))
		return error;
	/* Whether that is an error depends on the job's other addresses. */
	nvme_volume_close(volume);
	volume->down_cause = strdup(cause->text);
	volume->address.is_down = true;
	volume->down_error = error;
	cause->text[0] = '\0';
	return 0;
}

/* It is taken for a path of the namespace with its subsystem and NSID, until it is connected. */
static int presume_namespace(struct volume *down, const struct queue *queue, struct cause *cause)
{
	for (const struct volume *up = queue->volumes; up < queue->volumes + queue->volume_count;
	     up++) {
		if (up->address.is_down || !up->address.link.multipath ||
		    strcmp(up->address.subnqn, down->address.subnqn) != 0 ||
		    (down->address.nsid && down->address.nsid != up->address.nsid))
			continue;

		struct volume path = *up;

		path.address = down->address;
		path.address.nsid = up->address.nsid;
		path.handle = NULL;
		path.down_cause = down->down_cause;
		address_format(&path.address, path.name, sizeof(path.name));
		*down = path;
		return 0;
	}
	return cause_set(cause, down->down_error ?: -ENOTCONN, "%s: %s", down->name,
			 down->down_cause ?: "it is down");
}

int nvme_join(struct queue *queue, struct cause *cause)
{
	unsigned kept = 0;
	int error = 0;

	for (unsigned i = 0; i < queue->volume_count && !error; i++)
		if (queue->volumes[i].address.is_down)
			error = presume_namespace(&queue->volumes[i], queue, cause);
	for (unsigned i = 0; i < queue->volume_count; i++) {
		struct volume *volume = &queue->volumes[i];
		struct volume *twin = error ? NULL : find_twin(queue->volumes, kept, volume);

		if (twin && twin->address.link.multipath && volume->address.link.multipath) {
			error = add_path(twin, volume, cause);
			if (!error)
				continue;
		} else if (twin && !cause->text[0] && !is_same_path(twin, volume)) {
			cause_write(cause,
				    "%s and %s are one namespace, and are loaded as two; "
				    "nvmf_multipath makes them its paths",
				    twin->name, volume->name);
		}
		queue->volumes[kept++] = *volume;
	}
	queue->volume_count = kept;
	return error;
}

void nvme_close_joined(struct volume *volume)
{
	for (struct volume *path = volume; path; path = path->next_path)
		nvme_volume_close(path);
}
