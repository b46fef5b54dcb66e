#include "mix/ratios.h"

#include "base/number.h"
#include "base/text.h"

#define SECTOR 512

static bool parse_factor(double *factor, const char *value, double most)
{
	return number_parse(value, factor) && *factor >= 1 && *factor <= most;
}

static bool parse_unit(uint64_t *unit, const char *value, struct size_units units)
{
	bool whole;

	return stream_read_size(unit, &whole, value, units) && whole && *unit &&
	       *unit % SECTOR == 0 && *unit <= RATIOS_MAX_UNIT;
}

const char *ratios_parse(struct ratios *ratios, const char *name, const char *value,
			 struct size_units units)
{
	static const char twice[] = "it is given twice; keep one";

	if (text_is(name, "compress")) {
		if (ratios->compress)
			return twice;
		return parse_factor(&ratios->compress, value, RATIOS_MAX_COMPRESS)
			       ? NULL
			       : "write a factor from 1 to 20, such as 2.5 for 2.5:1";
	}
	if (text_is(name, "dedupe")) {
		if (ratios->dedupe)
			return twice;
		return parse_factor(&ratios->dedupe, value, RATIOS_MAX_DEDUPE)
			       ? NULL
			       : "write a factor from 1 to 100, such as 3 for 3:1";
	}
	if (ratios->dedupe_unit)
		return twice;
	return parse_unit(&ratios->dedupe_unit, value, units)
		       ? NULL
		       : "write a multiple of 512 bytes up to 1m, such as 4k";
}

struct ratios ratios_or(struct ratios ratios, struct ratios others)
{
	return (struct ratios){.compress = ratios.compress ?: others.compress,
			       .dedupe = ratios.dedupe ?: others.dedupe,
			       .dedupe_unit = ratios.dedupe_unit ?: others.dedupe_unit};
}
