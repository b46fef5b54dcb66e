#include "base/number.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/rng.h"
#include "base/text.h"

#define MAX_DURATION_S 1e9

static const char unit_letters[] = "kmgtp";

/* Returns what follows the number and its blanks, or NULL if there is none. */
static const char *number_scan(const char *text, long double *value)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	char *end;

	if (!plain)
		return NULL;
	*value = strtold_l(text, &end, plain);
	freelocale(plain);
	if (end == text || !isfinite((double)*value))
		return NULL;
	return end + strspn(end, " \t");
}

bool number_parse(const char *text, double *value)
{
	long double scanned;
	const char *rest = number_scan(text, &scanned);

	if (!rest || *rest)
		return false;
	*value = (double)scanned;
	return true;
}

bool number_strip_percent(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || text[length - 1] != '%')
		return false;
	text[length - 1] = '\0';
	return true;
}

/* 0 if it is no unit. */
static long double unit_bytes(const char *unit, unsigned kb_base)
{
	if (!*unit || text_is(unit, "b"))
		return 1;

	const char *letter = strchr(unit_letters, *unit | 0x20);
	const char *tail = unit + 1;

	if (!letter)
		return 0;
	if (text_is(tail, "ib"))
		kb_base = 1024;
	else if (*tail && !text_is(tail, "b") && !text_is(tail, "i"))
		return 0;
	return powl(kb_base, (long double)(letter - unit_letters + 1));
}

bool size_parse(const char *text, unsigned kb_base, uint64_t *bytes, bool *whole)
{
	long double count = 0;
	const char *unit = number_scan(text, &count);
	long double factor = unit ? unit_bytes(unit, kb_base) : 0;

	if (!factor || count < 0 || count * factor >= 0x1p63L)
		return false;

	long double exact = count * factor;

	/* A decimal fraction is seldom exact in binary. */
	*whole = fabsl(exact - roundl(exact)) <= exact * 1e-15L;
	*bytes = (uint64_t)(*whole ? roundl(exact) : exact);
	return true;
}

struct size_text size_format(uint64_t bytes)
{
	struct size_text size;
	char unit[2] = "";

	for (const char *letter = unit_letters; *letter && bytes && bytes % 1024 == 0; letter++) {
		unit[0] = *letter;
		bytes /= 1024;
	}
	snprintf(size.text, sizeof(size.text), "%" PRIu64 "%s", bytes, unit);
	return size;
}

bool duration_parse(const char *text, double *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{"", SECOND},	      {"us", MICROSECOND},   {"usec", MICROSECOND},
		{"ms", MILLISECOND},  {"msec", MILLISECOND}, {"s", SECOND},
		{"sec", SECOND},      {"m", 60 * SECOND},    {"min", 60 * SECOND},
		{"h", 3600 * SECOND}, {"d", 86400 * SECOND},
	};
	long double count = 0;
	const char *unit = number_scan(text, &count);

	/* Not a sign or an exponent, and "0x1d" is not 29 seconds. */
	if (!unit || text + strspn(text, "0123456789. \t") != unit)
		return false;
	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		*ns = (double)(count * units[i].ns);
		if (text_is(unit, units[i].name))
			return *ns <= MAX_DURATION_S * SECOND;
	}
	return false;
}

bool part_parse(const char *text, unsigned *index, unsigned *count)
{
	const unsigned long most_parts = 65536;
	char *end;
	unsigned long part = strtoul(text, &end, 10);
	unsigned long parts = *end == '/' ? strtoul(end + 1, &end, 10) : 0;

	*index = part - 1;
	*count = parts;
	return !*end && part && part <= parts && parts <= most_parts;
}

uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t remainder = a % b;

		a = b;
		b = remainder;
	}
	return a;
}

uint64_t scatter_stride(uint64_t slots)
{
	uint64_t stride = (uint64_t)(((__uint128_t)slots * GOLDEN_64) >> 64);

	while (greatest_common_divisor(stride, slots) != 1)
		stride++;
	return stride;
}
