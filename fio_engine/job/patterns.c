#include "job/patterns.h"

#include <spdk/json.h>

#include "backend/nvme/survey.h"
#include "job/message.h"
#include "job/volumes.h"

struct uri {
	char text[sizeof(((struct volume *)0)->name)];
};

static struct uri uri_of(const struct address *address)
{
	struct uri uri;

	address_format(address, uri.text, sizeof(uri.text));
	return uri;
}

static bool has_volume(const struct queue *queue, const char *name)
{
	for (unsigned i = 0; i < queue->volume_count; i++)
		if (strcmp(queue->volumes[i].name, name) == 0)
			return true;
	return false;
}

static int add_once(struct job *job, struct address address, struct cause *cause)
{
	address.link.shares_connections = true;
	/* Two patterns may lead to one listener. */
	if (has_volume(&job->flight.queue, uri_of(&address).text))
		return 0;
	return volumes_add(job, &address, cause);
}

/* A listener that is down becomes a path of each namespace that its subsystem has elsewhere. */
static int add_down(struct job *job, const struct survey *survey, const struct finding *down,
		    bool *is_added, struct cause *cause)
{
	struct address address = down->address;
	int error = 0;

	address.is_down = true;
	for (const struct finding *up = survey->findings;
	     up < survey->findings + survey->count && !error; up++) {
		if (!up->is_taken || strcmp(up->address.subnqn, address.subnqn) != 0)
			continue;
		address.nsid = up->address.nsid;
		error = add_once(job, address, cause);
		*is_added = true;
	}
	return error;
}

static void say_referred(const struct survey *survey)
{
	for (const struct finding *one = survey->findings; one < survey->findings + survey->count;
	     one++)
		if (one->is_taken && one->referral[0])
			say_note_on_input("a referral to %s led to %s", one->referral,
					  uri_of(&one->address).text);
}

static int add_found(struct job *job, const struct survey *survey, struct cause *cause)
{
	const struct finding *first_left = NULL, *first_down = NULL;
	unsigned taken = 0, left = 0;

	for (const struct finding *one = survey->findings; one < survey->findings + survey->count;
	     one++) {
		bool is_down = false;

		if ((one->is_taken && add_once(job, one->address, cause)) ||
		    (one->may_come_up && add_down(job, survey, one, &is_down, cause)))
			return -E2BIG;
		if (is_down && !first_down)
			first_down = one;
		if (one->is_missed && !is_down && !left++)
			first_left = one;
		taken += one->is_taken;
	}
	if (first_down)
		say_warning(PATH_IS_DOWN, uri_of(&first_down->address).text, first_down->problem);
	say_referred(survey);
	if (!taken && !left)
		return cause_set(cause, -ENOENT, "the target offers this host no such namespace");
	if (!taken)
		return cause_set(cause, -ENOENT, "it leads to nothing that can be used: %s: %s",
				 uri_of(&first_left->address).text, first_left->problem);
	if (left)
		say_warning("left out %s: %s%s", uri_of(&first_left->address).text,
			    first_left->problem,
			    left > 1 ? "; `streammix discover` lists the others that were" : "");
	return 0;
}

/* The surveys keep their controllers, so that the volumes need not connect again. */
static int expand(struct job *job, const struct volume *given, struct survey *surveys,
		  unsigned count, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < count && !error; i++) {
		const struct address *address = &given[i].address;

		if (!address_is_pattern(address)) {
			error = volumes_add(job, address, cause);
			continue;
		}
		error = survey_take(&surveys[i], address, false, job->flight.queue.stop, cause)
				?: add_found(job, &surveys[i], cause);
		if (error)
			cause_prepend(cause, "%s: ", given[i].name);
	}
	return error;
}

static int copy_volumes(struct job *job, const struct queue *from, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < from->volume_count && !error; i++)
		error = volumes_add(job, &from->volumes[i].address, cause);
	return error;
}

int patterns_open(struct job *job, struct cause *cause)
{
	struct queue *queue = &job->flight.queue;
	struct volume *given = queue->volumes;
	unsigned count = queue->volume_count, first = 0;

	while (first < count && !address_is_pattern(&given[first].address))
		first++;
	if (first == count)
		return volumes_open(job, cause);

	struct survey *surveys = calloc(count, sizeof(*surveys));

	if (!surveys)
		return cause_set(cause, -ENOMEM, "out of memory");
	queue->volumes = NULL;
	queue->volume_count = 0;

	int error = job->rank ? copy_volumes(job, &(job - job->rank)->flight.queue, cause)
			      : expand(job, given, surveys, count, cause);

	error = error ?: volumes_open(job, cause);
	for (unsigned i = 0; i < count; i++)
		survey_free(&surveys[i]);
	free(surveys);
	free(given);
	return error;
}

static void write_finding(struct spdk_json_write_ctx *json, const struct finding *finding)
{
	struct address listener = finding->address;

	listener.subnqn[0] = '\0';
	listener.nsid = 0;
	spdk_json_write_object_begin(json);
	spdk_json_write_named_string(json, "uri", uri_of(&finding->address).text);
	spdk_json_write_named_string(json, "listener", uri_of(&listener).text);
	spdk_json_write_named_string(json, "subnqn", finding->address.subnqn);
	spdk_json_write_named_uint32(json, "nsid", finding->address.nsid);
	spdk_json_write_named_bool(json, "taken", finding->is_taken);
	spdk_json_write_named_string(json, "problem", finding->problem);
	spdk_json_write_named_string(json, "referral", finding->referral);
	spdk_json_write_named_string(json, "model", finding->model);
	spdk_json_write_named_string(json, "serial", finding->serial);
	spdk_json_write_named_string(json, "ana_state", finding->ana_state ?: "");
	spdk_json_write_named_uint64(json, "capacity", finding->capacity);
	spdk_json_write_named_uint32(json, "block_size", finding->block_size);
	spdk_json_write_named_uint32(json, "metadata_size", finding->metadata_size);
	spdk_json_write_named_uint32(json, "protection_type", finding->protection_type);
	spdk_json_write_object_end(json);
}

static int write_survey(struct spdk_json_write_ctx *json, const struct volume *volume,
			bool is_thorough, const volatile int *stop, struct cause *cause)
{
	struct address pattern = volume->address;
	struct survey survey;

	pattern.nsid = pattern.nsid ?: EVERY_NAMESPACE;

	int error = survey_take(&survey, &pattern, is_thorough, stop, cause);

	if (error)
		cause_prepend(cause, "%s: ", volume->name);
	for (unsigned i = 0; i < survey.count; i++)
		write_finding(json, &survey.findings[i]);
	survey_free(&survey);
	return error;
}

static int put(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -1;
}

int patterns_list(const struct job *jobs, unsigned count, bool is_thorough, struct cause *cause)
{
	FILE *file = say_open("report");
	struct spdk_json_write_ctx *json = file ? spdk_json_write_begin(put, file, 0) : NULL;
	int error = 0;

	if (json) {
		spdk_json_write_object_begin(json);
		spdk_json_write_named_array_begin(json, "found");
	}
	for (const struct job *job = jobs; json && job < jobs + count && !error; job++) {
		const struct queue *queue = &job->flight.queue;

		for (unsigned i = 0; !job->rank && i < queue->volume_count && !error; i++)
			if (address_is_nvme(&queue->volumes[i].address))
				error = write_survey(json, &queue->volumes[i], is_thorough,
						     queue->stop, cause);
	}
	if (json) {
		spdk_json_write_array_end(json);
		spdk_json_write_name(json, "error");
		if (error)
			spdk_json_write_string(json, cause->text);
		else
			spdk_json_write_null(json);
		spdk_json_write_object_end(json);
	}

	bool is_whole = json && !spdk_json_write_end(json);

	if ((file && fclose(file)) || !is_whole)
		error = cause_set(cause, -ENOMEM, "out of memory for the list");
	return error;
}
