#include "job/listing.h"

#include <spdk/json.h>

#include "backend/nvme/each.h"
#include "backend/nvme/survey.h"
#include "job/contents.h"
#include "job/patterns.h"

static void write_finding(struct spdk_json_write_ctx *json, const struct finding *finding,
			  const struct contents *contents)
{
	struct address listener = finding->address;

	listener.subnqn[0] = '\0';
	listener.nsid = 0;
	spdk_json_write_object_begin(json);
	spdk_json_write_named_string(json, "uri", uri_of(&finding->address).text);
	spdk_json_write_named_string(json, "listener", uri_of(&listener).text);
	spdk_json_write_named_string(json, "subnqn", finding->address.subnqn);
	spdk_json_write_named_uint32(json, "nsid", finding->address.nsid);
	spdk_json_write_named_string(json, "id", finding->capacity ? finding_id(finding).text : "");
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
	if (contents->is_known)
		spdk_json_write_named_string(json, "holds", contents->text);
	else
		spdk_json_write_named_null(json, "holds");
	spdk_json_write_object_end(json);
}

/* What the threads share that read a survey's namespaces. */
struct inspection {
	const struct survey *survey;
	struct contents *contents; /* by finding */
	const volatile int *stop;
};

static int read_contents(void *argument, unsigned index, struct cause *cause)
{
	const struct inspection *inspection = argument;
	const struct finding *finding = &inspection->survey->findings[index];

	(void)cause;
	if (finding->is_taken && !*inspection->stop)
		inspection->contents[index] =
			contents_of_namespace(&finding->address, inspection->stop);
	return 0;
}

static int write_survey(struct spdk_json_write_ctx *json, struct address pattern,
			enum listing listing, const volatile int *stop, struct cause *cause)
{
	struct survey survey;

	pattern.nsid = pattern.nsid ?: EVERY_NAMESPACE;

	int error = survey_take(&survey, &pattern, listing == LISTING_ALL, stop, cause);
	struct inspection inspection = {&survey, calloc(survey.count + 1, sizeof(struct contents)),
					stop};

	if (!inspection.contents)
		error = cause_set(cause, -ENOMEM, "out of memory");
	if (!error && listing == LISTING_CONTENTS)
		each_at_once(survey.count, read_contents, &inspection, cause);
	for (unsigned i = 0; inspection.contents && i < survey.count; i++)
		write_finding(json, &survey.findings[i], &inspection.contents[i]);
	free(inspection.contents);
	survey_free(&survey);
	return error;
}

/* The one namespace that a job would take an address without a star for. */
static int write_namespace(struct spdk_json_write_ctx *json, struct volume volume,
			   enum listing listing, const volatile int *stop, struct cause *cause)
{
	int error = backend_nvme.open(&volume, stop, cause);

	volume.address.keeps_listener = true;
	if (!error && !volume.address.is_down)
		error = write_survey(json, volume.address, listing, stop, cause);
	backend_nvme.close(&volume);
	return error;
}

static int write_volume(struct spdk_json_write_ctx *json, const struct volume *volume,
			enum listing listing, const volatile int *stop, struct cause *cause)
{
	const struct address *address = &volume->address;

	if (address->kind == ADDRESS_KERNEL && listing == LISTING_CONTENTS) {
		struct contents contents = contents_of_file(address->path);

		write_finding(json, &(struct finding){.address = *address, .is_taken = true},
			      &contents);
	}
	if (!address_is_nvme(address))
		return 0;

	int error = address_is_pattern(address) || listing == LISTING_ALL
			    ? write_survey(json, *address, listing, stop, cause)
			    : write_namespace(json, *volume, listing, stop, cause);

	if (error)
		cause_prepend(cause, "%s: ", volume->name);
	return error;
}

static int put(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -1;
}

int listing_say(const struct job *jobs, unsigned count, enum listing listing, struct cause *cause)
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
			error = write_volume(json, &queue->volumes[i], listing, queue->stop, cause);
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
