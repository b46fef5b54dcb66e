#include "job/patterns.h"

#include <inttypes.h>

#include <spdk/crc32.h>
#include <spdk/endian.h>

#include "backend/nvme/survey.h"
#include "job/message.h"
#include "job/volumes.h"

struct uri uri_of(const struct address *address)
{
	struct uri uri;

	address_format(address, uri.text, sizeof(uri.text));
	return uri;
}

struct finding_id finding_id(const struct finding *finding)
{
	const char *subnqn = finding->address.subnqn;
	struct finding_id id;

	snprintf(id.text, sizeof(id.text), "%08x.%u-%016" PRIx64,
		 spdk_crc32c_update(subnqn, strlen(subnqn), ~0U), finding->address.nsid,
		 from_be64(finding->identity));
	return id;
}

/* `listed` has a comma before each entry and after the last. */
static bool is_listed(const struct finding *finding, const char *listed)
{
	struct finding_id id = finding_id(finding);
	int place = (int)strcspn(id.text, "-");
	char whole[sizeof(id) + 2], any[sizeof(id) + 2];

	snprintf(whole, sizeof(whole), ",%s,", id.text);
	snprintf(any, sizeof(any), ",%.*s,", place, id.text);
	return strstr(listed, whole) || strstr(listed, any);
}

static void leave_out_unlisted(struct survey *survey, const char *listed)
{
	for (struct finding *one = survey->findings; one < survey->findings + survey->count;
	     one++) {
		if (!one->is_taken || is_listed(one, listed))
			continue;
		one->is_taken = false;
		one->is_missed = true;
		strcpy(one->problem, "it has appeared since the list was made (nvmf_listed)");
	}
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
		  unsigned count, const char *listed, struct cause *cause)
{
	int error = 0;

	for (unsigned i = 0; i < count && !error; i++) {
		const struct address *address = &given[i].address;

		if (!address_is_pattern(address)) {
			error = volumes_add(job, address, cause);
			continue;
		}
		error = survey_take(&surveys[i], address, false, job->flight.queue.stop, cause);
		if (listed)
			leave_out_unlisted(&surveys[i], listed);
		error = error ?: add_found(job, &surveys[i], cause);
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

int patterns_open(struct job *job, const char *listed, struct cause *cause)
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
			      : expand(job, given, surveys, count, listed, cause);

	error = error ?: volumes_open(job, cause);
	for (unsigned i = 0; i < count; i++)
		survey_free(&surveys[i]);
	free(surveys);
	free(given);
	return error;
}
