/* How far written data can be reduced: the settings compress=, dedupe= and dedupe_unit=. */
#ifndef MIX_RATIOS_H
#define MIX_RATIOS_H

#include "mix/stream.h"

#define RATIOS_MAX_COMPRESS 20 /* beyond it, compressors differ by over 10% */
#define RATIOS_MAX_DEDUPE 100
#define RATIOS_MAX_UNIT (UINT64_C(1) << 20)

/* 0: not given. */
struct ratios {
	double compress, dedupe;
	uint64_t dedupe_unit;
};

/* `name` is one of the three settings. Returns NULL, or advice if the value is wrong. */
const char *ratios_parse(struct ratios *ratios, const char *name, const char *value,
			 struct size_units units);

/* Those of `ratios` that were given, and else those of `others`. */
struct ratios ratios_or(struct ratios ratios, struct ratios others);

static inline bool ratios_reduce(const struct ratios *ratios)
{
	return ratios->compress > 1 || ratios->dedupe > 1;
}

#define RATIOS_DEFAULT ((struct ratios){.compress = 1, .dedupe = 1, .dedupe_unit = 4096})

#endif
