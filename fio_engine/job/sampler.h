/*
 * Shows a job's I/Os to its coverage. Reads whose data nobody wants share a buffer, so now and
 * then one is given a buffer of its own, and what comes back is looked at.
 */
#ifndef JOB_SAMPLER_H
#define JOB_SAMPLER_H

#include "backend/backend.h"
#include "record/coverage.h"

/* One read in so many is sampled, and more early in a run, unless copies are to be spared. */
#define SAMPLER_READS 64

struct sampler {
	struct coverage coverage;
	void *buffer; /* for the largest read; NULL if no data comes back */
	const struct request *sample;
	uint64_t sample_reads, later_reads; /* for which it stands, and since it left */
};

static inline bool sampler_is_due(const struct sampler *sampler, const struct queue *queue)
{
	return sampler->later_reads >= SAMPLER_READS ||
	       (!queue->drops_reads &&
		sampler->later_reads * SAMPLER_READS >= sampler->coverage.reads);
}

static inline void sampler_send(struct sampler *sampler, const struct queue *queue,
				struct request *request)
{
	if (request->op > REQUEST_WRITE)
		return;
	coverage_touch(&sampler->coverage, queue->volumes[request->volume].name_hash,
		       request->offset, request->length);
	if (request->op != REQUEST_READ || !sampler->buffer || request->length > queue->largest_io)
		return;
	sampler->later_reads++;
	if (sampler->sample || !sampler_is_due(sampler, queue))
		return;
	sampler->sample = request;
	sampler->sample_reads = sampler->later_reads;
	sampler->later_reads = 0;
	if (request->unwanted)
		request->buffer = sampler->buffer;
	request->unwanted = false;
}

static inline void sampler_take(struct sampler *sampler, const struct request *request)
{
	if (request != sampler->sample)
		return;
	sampler->sample = NULL;
	if (!request->error)
		coverage_sample(&sampler->coverage, request->buffer, request->length,
				sampler->sample_reads);
}

#endif
