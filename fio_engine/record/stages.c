#include "record/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const stage_names[STAGES] = {"initiator", "queue", "network", "target"};

static void add_sums(struct stage_sums *into, const struct stage_sums *from, double part)
{
	into->count += from->count * part;
	for (unsigned stage = 0; stage < STAGES; stage++)
		into->ns[stage] += from->ns[stage] * part;
	into->backlog_ns += from->backlog_ns * part;
}

static void add_bins(struct stages *into, const struct stage_sums *bins, unsigned first,
		     unsigned end)
{
	if (end)
		stages_cover(into, first, end);
	for (unsigned bin = first; bin < end; bin++)
		add_sums(&into->bins[bin], &bins[bin - first], 1);
}

void stages_merge(struct stages *into, const struct stages *from)
{
	add_bins(into, &from->bins[from->first], from->first, from->end);
}

void stages_merge_packed(struct stages *into, const struct packed_stages *from)
{
	add_bins(into, from->bins, from->first, from->end);
}

static size_t used_bytes(const struct stages *stages)
{
	return (stages->end - stages->first) * sizeof(struct stage_sums);
}

void stages_reset(struct stages *stages)
{
	memset(&stages->bins[stages->first], 0, used_bytes(stages));
	stages->first = stages->end = 0;
}

bool stages_pack(struct packed_stages *packed, const struct stages *stages)
{
	*packed = (struct packed_stages){0};
	if (!stages->end)
		return true;
	packed->bins = malloc(used_bytes(stages));
	if (!packed->bins)
		return false;
	memcpy(packed->bins, &stages->bins[stages->first], used_bytes(stages));
	packed->first = stages->first;
	packed->end = stages->end;
	return true;
}

struct stage_sums stages_between(const struct stages *stages, double low_percent,
				 double high_percent)
{
	struct stage_sums sums = {0};
	double all = 0, below = 0;

	for (unsigned bin = stages->first; bin < stages->end; bin++)
		all += stages->bins[bin].count;

	double high = fmax(all * high_percent / 100, 1);
	double low = fmin(all * low_percent / 100, high - 1);

	for (unsigned bin = stages->first; bin < stages->end; bin++) {
		double count = stages->bins[bin].count;
		double within = fmin(below + count, high) - fmax(below, low);

		if (within > 0)
			add_sums(&sums, &stages->bins[bin], within / count);
		below += count;
	}
	return sums;
}

double stage_share(const struct stage_sums *sums, enum stage stage)
{
	double all_ns = 0;

	for (unsigned i = 0; i < STAGES; i++)
		all_ns += sums->ns[i];
	return all_ns ? sums->ns[stage] / all_ns : 0;
}
