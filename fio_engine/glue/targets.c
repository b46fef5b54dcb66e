#include "glue/targets.h"

#include "backend/bdev_config.h"
#include "base/number.h"
#include "base/text.h"
#include "glue/fault.h"
#include "glue/options.h"
#include "glue/steer.h"
#include "job/volumes.h"

typedef int address_parser(struct address *address, const char *text, struct cause *cause);

/* What all of fio's sizes are multiples of. A mix has sizes of its own. */
static uint64_t size_unit(const struct worker *worker)
{
	const struct thread_options *o = &worker->td->o;
	const struct section *section = worker->job->section;
	uint64_t unit = 0;

	if (section->kind != WORKLOAD_PLAIN || o->read_iolog_file)
		return 0;
	for_each_rw_ddir(ddir)
		if (section->mix->streams[ddir].share)
			unit = greatest_common_divisor(unit, o->min_bs[ddir]);
	return unit;
}

static int add_volume(struct worker *worker, struct address *address, struct cause *cause)
{
	address->protection.size_unit = size_unit(worker);
	return options_check_stock(worker->td->eo, address, cause)
		       ?: volumes_add(worker->job, address, cause);
}

static int add_parsed(struct worker *worker, address_parser *parse, const char *text,
		      struct cause *cause)
{
	struct address address = {.link = LINK_DEFAULTS};

	if (options_to_address(worker->td->eo, &address, cause))
		return -EINVAL;
	if (!parse(&address, text, cause))
		return add_volume(worker, &address, cause);
	cause_prepend(cause, "'%s': ", excerpt(text).text);
	return -EINVAL;
}

static int add_uris(struct worker *worker, const char *text, struct cause *cause)
{
	char *copy = strdup(text), *rest = copy, *uri;
	int error = copy ? 0 : cause_set(cause, -ENOMEM, "out of memory");

	while (!error && (uri = text_next_field(&rest, ",")))
		if (uri[0])
			error = add_parsed(worker, address_parse_uri, uri, cause);
	free(copy);
	return error;
}

static int add_named(struct worker *worker, const struct engine_options *options,
		     struct cause *cause)
{
	char *more = pieces_join(options->more_targets);
	int error = more ? add_uris(worker, options->target, cause)
			 : cause_set(cause, -ENOMEM, "out of memory");

	error = error ?: add_uris(worker, more, cause);
	free(more);
	return error;
}

static int add_configured(void *argument, struct address *address, struct cause *cause)
{
	struct worker *worker = argument;

	return options_to_address(worker->td->eo, address, cause)
		       ?: add_volume(worker, address, cause);
}

static int add_bdev(struct worker *worker, const struct bdev_config *config, const char *name,
		    struct cause *cause)
{
	int error = bdev_config_find(config, name, add_configured, worker, cause);

	if (error)
		cause_prepend(cause, "filename=%s: ", excerpt(name).text);
	return error;
}

static int add_path(struct worker *worker, const char *path, struct cause *cause)
{
	struct thread_options *o = &worker->td->o;
	struct address address = {
		.kind = ADDRESS_KERNEL,
		.path = strdup(path),
		/* A mistyped address must not become a local file. */
		.may_create = o->allow_create && strchr(path, '/') && !strchr(path, '=') &&
			      strncmp(path, "/dev/", 5) != 0 && (o->size || o->file_size_low),
	};

	steer_to_real_files(worker->td);
	address.open_flags = (o->odirect ? O_DIRECT : 0) | (int)o->sync_io |
			     (o->allow_mounted_write ? 0 : O_EXCL);

	int error = address.path ? add_volume(worker, &address, cause)
				 : cause_set(cause, -ENOMEM, "out of memory");

	if (error)
		free((void *)address.path);
	return error;
}

/*
 * fio has split filename= at each colon that has no backslash, as in an NQN or an IPv6 address.
 * Put the pieces from *next on together again, until one starts another address.
 */
static void rejoin(struct thread_data *td, unsigned *next, char *text, size_t size)
{
	const char *raw = NULL; /* where the last piece ends in the option's text */
	unsigned first = *next;

	for (text[0] = '\0'; *next < td->files_index; ++*next) {
		const char *piece = td->files[*next]->file_name;
		size_t colons = raw ? strspn(raw, ":") : 0, length = strlen(text);

		if (*next > first && address_starts_pairs(piece))
			return;
		if (!colons || strncmp(raw + colons, piece, strlen(piece)) != 0) {
			raw = strstr(td->o.filename, piece);
			colons = *next > first;
		} else {
			raw += colons;
		}
		raw = raw ? raw + strlen(piece) : NULL;
		snprintf(text + length, size - length, "%.*s%s", (int)colons, ":::", piece);
	}
}

static int add_files(struct worker *worker, const struct bdev_config *config, struct cause *cause)
{
	struct thread_data *td = worker->td;
	int error = 0;

	for (unsigned next = 0; next < td->files_index && !error;) {
		const char *name = td->files[next]->file_name;
		char text[ADDRESS_MAX_TEXT + 1];

		if (td->o.filename && (address_starts_pairs(name) || text_is(name, "trtype"))) {
			rejoin(td, &next, text, sizeof(text));
			error = add_parsed(worker, address_parse_pairs, text, cause);
			continue;
		}
		error = config && !strchr(name, '/') ? add_bdev(worker, config, name, cause)
						     : add_path(worker, name, cause);
		next++;
	}
	return error;
}

static bool names_files(struct thread_data *td)
{
	return td->files_index && (td->o.filename || td->o.directory ||
				   td->files[0]->filetype == FIO_TYPE_BLOCK || td->o.opendir);
}

int targets_parse(struct worker *worker, const struct bdev_config *config, struct cause *cause)
{
	struct thread_data *td = worker->td;
	const struct engine_options *options = td->eo;
	int error = 0;

	if (options->more_targets && !options->target)
		return cause_set(cause, -EINVAL, "nvmf_target_more goes after an nvmf_target");
	if (options->target && td->o.filename)
		return cause_set(cause, -EINVAL,
				 "nvmf_target and filename both say where the I/O goes; keep one");
	if (options->target)
		error = add_named(worker, options, cause);
	else if (td->o.filename && strstr(td->o.filename, "://"))
		error = add_uris(worker, td->o.filename, cause);
	else if (names_files(td))
		error = add_files(worker, config, cause);
	if (!error && !worker->job->flight.queue.volume_count)
		return cause_set(cause, -EINVAL,
				 "the job has no target; set one as in " ADDRESS_EXAMPLE
				 ", or filename= for a device or file");
	return error;
}

/* A file beyond the job's own comes from read_iolog. */
static int find_volume(const struct worker *worker, const struct fio_file *file)
{
	const struct queue *queue = &worker->job->flight.queue;

	if (file->fileno < (int)queue->volume_count)
		return file->fileno;
	for (unsigned i = 0; i < queue->volume_count; i++)
		if (strcmp(queue->volumes[i].name, file->file_name) == 0)
			return (int)i;
	return queue->volume_count == 1 && !worker->job->flight.backend->has_files ? 0 : -1;
}

int targets_open_file(struct thread_data *td, struct fio_file *file)
{
	struct worker *worker = td->io_ops_data;
	int index = find_volume(worker, file);
	struct cause cause;

	if (index < 0) {
		cause_write(&cause,
			    "read_iolog names %s, which is not one of the job's targets; set "
			    "replay_redirect to one of them",
			    excerpt(file->file_name).text);
		fault_end_job(worker, ERROR_KIND_INPUT, ENOENT, cause.text);
		return 1;
	}
	file->engine_pos = index;
	if (worker->job->flight.backend->has_files)
		return generic_open_file(td, file);
	file->real_file_size = worker->job->flight.queue.volumes[index].capacity;
	return 0;
}

int targets_close_file(struct thread_data *td, struct fio_file *file)
{
	return file->fd >= 0 ? generic_close_file(td, file) : 0;
}
