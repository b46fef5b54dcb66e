#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "source/picker.h"

#define DRAWS 200000

static struct picker picker;

static struct cursors cursors_of(const struct mix *mix, struct window window)
{
	struct cursors cursors;
	struct cause cause;

	window.label = "namespace 1";
	window.block_size = 512;
	window.jobs += !window.jobs;
	assert_done(cursors_init(&cursors, mix, &window, &cause), &cause);
	return cursors;
}

/* Total-variation distance from the shares, over the picker's next draws. */
static double distance(const double *shares, unsigned streams)
{
	unsigned counts[MIX_MAX_STREAMS] = {0};
	double sum = 0;

	for (unsigned i = 0; i < DRAWS; i++)
		counts[picker_stream(&picker)]++;
	for (unsigned i = 0; i < MIX_MAX_STREAMS; i++) {
		double share = i < streams ? shares[i] : 0;

		assert_true(share || !counts[i]);
		sum += fabs((double)counts[i] / DRAWS - share);
	}
	return sum / 2;
}

TEST(shares_hold_for_any_weights_and_seed)
{
	static const unsigned sizes[] = {1, 2, 3, 9, 100, 513, 1000, 1024};
	static struct stream streams[MIX_MAX_STREAMS];
	struct rng rng = {1};

	for (unsigned round = 0; round < 160; round++) {
		struct mix mix = {.count = sizes[round % COUNT(sizes)], .streams = streams};
		double shares[MIX_MAX_STREAMS], spread = round % 5 * 2;

		for (unsigned i = 0; i < mix.count; i++)
			shares[i] = i && round % 3 == 0 && !rng_below(&rng, 4)
					    ? 0
					    : pow(rng_fraction(&rng), spread);
		weights_normalise(shares, mix.count);
		for (unsigned i = 0; i < mix.count; i++)
			streams[i].share = shares[i];
		picker_init(&picker, &mix, round);
		assert_near(distance(shares, mix.count), 0, mix.count < 10 ? 0.0005 : 0.004);
	}
}

TEST(shares_can_be_replaced)
{
	static const double next[] = {0, 0.1, 0.9}, idle[] = {0, 0, 0};
	struct mix mix = mix_of("4k:read:8,8k:read:1,16k:read:1");

	picker_init(&picker, &mix, 0);
	picker_stream(&picker);
	picker_set_shares(&picker, next);
	assert_near(distance(next, 3), 0, 0.0005);
	picker_set_shares(&picker, idle);
	assert_near(distance(next, 3), 0, 0.0005);
	mix_free(&mix);
}

/* Exact shares must not come from a regular pattern: any four in a row are as likely. */
TEST(order_is_random)
{
	struct mix mix = mix_of("4k:read:1,4k:write:1");
	unsigned counts[16] = {0}, recent = 0;

	picker_init(&picker, &mix, 5);
	for (unsigned i = 0; i < DRAWS; i++)
		counts[recent = (recent << 1 | picker_stream(&picker)) & 15]++;
	for (unsigned i = 0; i < 16; i++)
		assert_near((double)counts[i] / DRAWS, 1 / 16.0, 0.004);
	mix_free(&mix);
}

static uint64_t fingerprint(uint64_t seed)
{
	struct mix mix = mix_of("4k:randread:1,8k:write:1,4k:randtrim:1:dist=zipf/1.2");
	struct cursors cursors = cursors_of(&mix, (struct window){.length = GIB});
	uint64_t print = 0;

	picker_init(&picker, &mix, seed);
	for (unsigned i = 0; i < 1000; i++)
		print = print * 31 + picker_offset(&picker, &cursors, picker_stream(&picker));
	cursors_free(&cursors);
	mix_free(&mix);
	return print;
}

TEST(a_seed_repeats)
{
	assert_int_equal(fingerprint(7), fingerprint(7));
	assert_int_not_equal(fingerprint(7), fingerprint(8));
}

TEST(offsets_stay_in_range_and_aligned)
{
	static const char *const kinds[] = {
		"read:1",
		"randread:1",
		"randread:1:dist=zipf/0.9",
		"randread:1:dist=pareto/0.1",
		"randread:1:dist=normal/100",
	};
	struct rng rng = {2};

	for (unsigned round = 0; round < 2000; round++) {
		uint64_t size = 512 * (1 + rng_below(&rng, 64)),
			 align = 512ULL << rng_below(&rng, 7);
		uint64_t from = rng_below(&rng, 50), to = 51 + rng_below(&rng, 50);
		struct window window = {.start = rng_below(&rng, GIB),
					.length = 100 * (64 * KIB << rng_below(&rng, 24)),
					.job = round % 7,
					.jobs = 7,
					.shift = round % 3 ? rng_next(&rng) : 0};
		char text[160];

		snprintf(text, sizeof(text), "%lu:%s:align=%lu:range=%lu-%lu%%,4k:write:1", size,
			 kinds[round % COUNT(kinds)], align, from, to);

		struct mix mix = mix_of(text);
		struct cursors cursors = cursors_of(&mix, window);

		picker_init(&picker, &mix, round);
		for (unsigned i = 0; i < 200; i++) {
			uint64_t offset = picker_offset(&picker, &cursors, 0);

			assert_in_range(offset, window.start + window.length / 100 * from,
					window.start + window.length / 100 * to - size);
			assert_int_equal(offset % (mix.streams->random || !i ? align : 512), 0);
		}
		cursors_free(&cursors);
		mix_free(&mix);
	}
}

TEST(random_offsets_are_even_over_any_size)
{
	static const uint64_t lengths[] = {8 * KIB, 24 * TIB, 3000 * TIB};
	struct mix mix = mix_of("512:randread:1");

	picker_init(&picker, &mix, 3);
	for (size_t i = 0; i < COUNT(lengths); i++) {
		struct cursors cursors = cursors_of(&mix, (struct window){.length = lengths[i]});
		unsigned high[16] = {0}, low[16] = {0};

		for (unsigned draw = 0; draw < DRAWS; draw++) {
			uint64_t offset = picker_offset(&picker, &cursors, 0);

			high[offset / (lengths[i] / 16)]++;
			low[offset / 512 % 16]++;
		}
		for (unsigned part = 0; part < 16; part++) {
			assert_near(high[part], DRAWS / 16.0, 500);
			assert_near(low[part], DRAWS / 16.0, 500);
		}
		cursors_free(&cursors);
	}
	mix_free(&mix);
}

TEST(a_lone_sequential_stream_starts_at_the_start_and_wraps)
{
	struct mix mix = mix_of("8k:read:1");
	struct cursors cursors =
		cursors_of(&mix, (struct window){.start = 512, .length = 30 * KIB});

	picker_init(&picker, &mix, 0);
	for (unsigned i = 0; i < 7; i++)
		assert_int_equal(picker_offset(&picker, &cursors, 0), 512 + i % 3 * 8 * KIB);
	cursors_free(&cursors);
	mix_free(&mix);
}

TEST(sequential_streams_start_apart)
{
	static const struct {
		const char *mix;
		unsigned job, jobs;
		uint64_t mib[3];
	} cases[] = {
		{"1m:write:1", 1, 4, {300}},
		{"1m:write:1", 3, 4, {900}},
		{"4k:read:1,512:write:1,64k:read:1", 0, 1, {0, 400, 800}},
		{"4k:read:1,512:write:1,64k:read:1", 1, 2, {600, 800, 1000}},
		{"4k:read:1:range=50-100%,4k:read:1", 0, 1, {600, 300}},
		{"4k:read:1,4k:read:1,4k:read:1:range=0-50%", 0, 1, {0, 200, 400}},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct mix mix = mix_of(cases[i].mix);
		struct cursors cursors = cursors_of(&mix, (struct window){.length = 1200 * MIB,
									  .job = cases[i].job,
									  .jobs = cases[i].jobs});

		for (unsigned stream = 0; stream < mix.count; stream++)
			assert_int_equal(picker_offset(&picker, &cursors, stream),
					 cases[i].mib[stream] * MIB);
		cursors_free(&cursors);
		mix_free(&mix);
	}
}

TEST(streams_that_do_not_fit_the_window)
{
	static const char *const cases[][2] = {
		{"4k:read:1,4k:read:1:range=0-2m", "stream 2 (4k:read@2): its range reaches byte "
						   "2097152, but the job has 1048576 bytes of ns"},
		{"4k:read:1:range=2m-100%", "its range reaches byte 2097152"},
		{"2m:read:1", "no aligned I/O of 2097152 bytes fits"},
		{"4k:randread:1:range=1k-7k", "between bytes 1024 and 7168 of ns"},
		{"4k:read:1:range=768k-50%", "no aligned I/O"},
		{"512:read:1", "ns has 4096-byte blocks"},
	};
	const struct window window = {"ns", 4096, 0, MIB, .jobs = 1};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct mix mix = mix_of(cases[i][0]);
		struct cursors cursors;
		struct cause cause;

		assert_true(cursors_init(&cursors, &mix, &window, &cause) < 0);
		assert_says(&cause, cases[i][1]);
		assert_null(cursors.streams);
		mix_free(&mix);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_hold_for_any_weights_and_seed),
		cmocka_unit_test(shares_can_be_replaced),
		cmocka_unit_test(order_is_random),
		cmocka_unit_test(a_seed_repeats),
		cmocka_unit_test(offsets_stay_in_range_and_aligned),
		cmocka_unit_test(random_offsets_are_even_over_any_size),
		cmocka_unit_test(a_lone_sequential_stream_starts_at_the_start_and_wraps),
		cmocka_unit_test(sequential_streams_start_apart),
		cmocka_unit_test(streams_that_do_not_fit_the_window),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
