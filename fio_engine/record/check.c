#include "record/check.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define FAULTS_SHOWN 10

void check_results_add(struct check_results *results, const struct check_counts *counts,
		       uint64_t read_back_ns)
{
	struct check_counts *sum = &results->counts;

	results->is_on = true;
	results->read_back_s = fmax(results->read_back_s, ns_seconds(read_back_ns));
	sum->writes += counts->writes;
	sum->blocks_checked += counts->blocks_checked;
	sum->unchecked += counts->unchecked;
	sum->overwritten += counts->overwritten;
	sum->unflushed_gone += counts->unflushed_gone;
	sum->bad_blocks += counts->bad_blocks;
	sum->early_reads += counts->early_reads;
}

int check_results_add_source(struct check_results *results, struct fault_source source)
{
	struct fault_source *sources =
		reallocarray(results->sources, results->source_count + 1, sizeof(source));

	if (!sources)
		return -ENOMEM;
	results->sources = sources;
	sources[results->source_count++] = source;
	return 0;
}

static double since(uint64_t start_ns, uint64_t ns)
{
	return start_ns && ns ? ((double)ns - (double)start_ns) / SECOND : NAN;
}

static const struct failover_result *nearest_failover(const struct path_results *paths,
						      const char *target, double at_s)
{
	const struct failover_result *nearest = NULL;

	for (unsigned i = 0; i < paths->failover_count; i++) {
		const struct failover_result *failover = &paths->failovers[i];

		if (strcmp(failover->target, target) == 0 &&
		    (!nearest || fabs(failover->start_s - at_s) < fabs(nearest->start_s - at_s)))
			nearest = failover;
	}
	return nearest;
}

bool check_results_next_fault(const struct check_results *results, const struct path_results *paths,
			      uint64_t start_ns, struct fault_cursor *cursor,
			      struct fault_result *result)
{
	for (; cursor->source < results->source_count; cursor->source++, cursor->fault = 0) {
		const struct fault_source *source = &results->sources[cursor->source];

		while (cursor->fault < source->faults->count) {
			const struct fault *fault = &source->faults->all[cursor->fault++];

			if (fault->finder != source->finder)
				continue;
			*result = (struct fault_result){
				.kind = fault_kind_names[fault->kind],
				.target = source->target,
				.path = source->paths[stamp_path(fault->stamp)],
				.offset = fault->offset,
				.bytes = fault->end - fault->offset,
				.written_s = since(start_ns, fault->times.began_ns),
				.acknowledged_s = since(start_ns, fault->times.acked_ns),
				.found_s = since(start_ns, fault->found_ns),
				.has_exact_times = fault->times.are_exact,
				.failover = nearest_failover(
					paths, source->target,
					since(start_ns, fault->times.acked_ns ?: fault->found_ns))};
			return true;
		}
	}
	return false;
}

static void put_fault(const struct fault_result *fault, FILE *file)
{
	fprintf(file, "    %s: %" PRIu64 " bytes at offset %" PRIu64 " of %s", fault->kind,
		fault->bytes, fault->offset, fault->target);
	if (!isnan(fault->acknowledged_s))
		fprintf(file,
			fault->has_exact_times
				? ", written at %.4f s and acknowledged at %.4f s"
				: ", written and acknowledged between %.2f and %.2f s",
			fault->written_s, fault->acknowledged_s);
	if (fault->path && strcmp(fault->path, fault->target) != 0)
		fprintf(file, " on %s", fault->path);
	if (fault->failover)
		fprintf(file, "; the nearest failover was at %.2f s", fault->failover->start_s);
	fputc('\n', file);
}

void check_results_write(const struct check_results *results, const struct path_results *paths,
			 uint64_t start_ns, FILE *file)
{
	const struct check_counts *counts = &results->counts;
	struct fault_cursor cursor = {0};
	struct fault_result fault;

	if (!results->is_on)
		return;
	fprintf(file,
		"  check: %" PRIu64 " acknowledged writes; %" PRIu64
		" blocks of 4k were checked, and %" PRIu64 " were bad\n",
		counts->writes, counts->blocks_checked, counts->bad_blocks);
	for (unsigned shown = 0;
	     shown < FAULTS_SHOWN &&
	     check_results_next_fault(results, paths, start_ns, &cursor, &fault);
	     shown++)
		put_fault(&fault, file);
	if (counts->unchecked)
		fprintf(file, "  check: %" PRIu64 " blocks could not be read back\n",
			counts->unchecked);
	if (counts->unflushed_gone)
		fprintf(file,
			"  check: %" PRIu64 " blocks that were never flushed were gone after an "
			"outage, as the target's volatile cache allows\n",
			counts->unflushed_gone);
}
