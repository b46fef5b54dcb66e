/* Numbers and sizes: their text, the same in every locale, and a little arithmetic. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* A finite number and nothing else. */
bool number_parse(const char *text, double *value);

/* Cuts a closing % sign off, in place, and says whether there was one. */
bool number_strip_percent(char *text);

/*
 * A size with fio's units, fractions allowed. As in fio, k, kb and ki are `kb_base`; but kib is
 * always 1024. *whole says whether the size came out as a whole number of bytes; if not, it is
 * rounded down.
 */
bool size_parse(const char *text, unsigned kb_base, uint64_t *bytes, bool *whole);

/* A size in the largest binary unit that divides it: "64k", "1536". */
struct size_text {
	char text[24];
};

struct size_text size_format(uint64_t bytes);

/* Seconds, or a number with a unit from us to d, in fio's spellings and "min". */
bool duration_parse(const char *text, double *ns);

/* K/N, as the index K - 1 and the count. */
bool part_parse(const char *text, unsigned *index, unsigned *count);

#define PART_ADVICE "give K/N, such as 2/3 for the second of three hosts"

uint64_t greatest_common_divisor(uint64_t a, uint64_t b);

/* Its multiples modulo `slots` meet every slot once, each far from those just before. */
uint64_t scatter_stride(uint64_t slots);

static inline uint64_t round_up_to(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

#endif
