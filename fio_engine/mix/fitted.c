#include "mix/fitted.h"

#include <errno.h>

#include "base/number.h"
#include "base/text.h"

#define MAX_PERIOD_IOS 1e15

static bool parse_bursts(struct bursts *bursts, char *value)
{
	if (!number_parse(text_next_field(&value, "/"), &bursts->period_ios) ||
	    bursts->period_ios < 1 || bursts->period_ios > MAX_PERIOD_IOS)
		return false;
	for (char *field; (field = text_next_field(&value, "/"));) {
		double percent;

		number_strip_percent(field);
		if (bursts->levels == BURSTS_MAX_LEVELS || !number_parse(field, &percent) ||
		    percent < 50 || percent > 100)
			return false;
		bursts->busier[bursts->levels++] = percent / 100;
	}
	return bursts->levels;
}

const char *fitted_parse(struct fitted *fitted, const char *name, char *value,
			 struct size_units units)
{
	bool whole;

	if (text_is(name, "runs")) {
		fitted->shares_runs = text_is(value, "shared");
		return fitted->shares_runs || text_is(value, "own") ? NULL : "write own or shared";
	}
	if (text_is(name, "footprint") ? fitted->footprint : fitted->bursts.levels)
		return "it is given twice; keep one";
	if (text_is(name, "footprint"))
		return stream_read_size(&fitted->footprint, &whole, value, units) &&
				       fitted->footprint
			       ? NULL
			       : "write a size above 0, as in footprint=20g";
	return parse_bursts(&fitted->bursts, value)
		       ? NULL
		       : "write a period's I/Os, then up to 40 percentages from 50 to 100, as in "
			 "bursts=20000/70/60/55";
}

int fitted_check(const struct fitted *fitted, const struct stream *stream, struct cause *cause)
{
	if (!fitted->footprint || !stream_has_data(stream))
		return stream->reuse_count || stream->unaligned
			       ? cause_set(cause, -EINVAL,
					   "reuse and unaligned are for reads and writes, in a mix "
					   "with a line such as footprint=20g")
			       : 0;
	if (stream_has_range(stream) || stream->align || stream->dist.kind != DIST_UNIFORM)
		return cause_set(
			cause, -EINVAL,
			"footprint= places all reads and writes, so leave out range, align "
			"and dist; fio's offset and size still apply");
	for (unsigned i = 0; i < stream->reuse_count; i++) {
		if (stream->reuses[i].distance > fitted->footprint)
			return cause_set(cause, -EINVAL,
					 "the reuse distance %s is above the footprint; raise that",
					 size_format(stream->reuses[i].distance).text);
	}
	return 0;
}

unsigned fitted_distances(const struct stream *streams, unsigned count,
			  uint64_t distances[STREAM_MAX_REUSES + 1])
{
	unsigned found = 0;

	for (uint64_t last = 0; found <= STREAM_MAX_REUSES; distances[found++] = last) {
		uint64_t next = UINT64_MAX;

		for (const struct stream *stream = streams; stream < streams + count; stream++) {
			for (unsigned i = 0; i < stream->reuse_count; i++) {
				uint64_t distance = stream->reuses[i].distance;

				if (distance > last && distance < next)
					next = distance;
			}
		}
		if (next == UINT64_MAX)
			break;
		last = next;
	}
	return found;
}
