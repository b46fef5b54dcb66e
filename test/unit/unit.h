/* cmocka, and what the unit tests share. */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "mix/mix.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KIB UINT64_C(1024)
#define MIB (KIB << 10)
#define GIB (KIB << 20)
#define TIB (KIB << 30)

/* A unit test takes no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_near(double got, double wanted, double margin)
{
	if (!(got >= wanted - margin && got <= wanted + margin))
		fail_msg("%.12g is not within %g of %.12g", got, margin, wanted);
}

static inline void assert_says(const struct cause *cause, const char *words)
{
	if (!strstr(cause->text, words))
		fail_msg("\"%s\" lacks \"%s\"", cause->text, words);
}

static inline void assert_done(int error, const struct cause *cause)
{
	if (error)
		fail_msg("%s", cause->text);
}

static inline struct mix mix_of(const char *text)
{
	struct cause cause;
	struct mix mix;

	assert_done(mix_parse(&mix, text, 1024, &cause), &cause);
	return mix;
}

#endif
