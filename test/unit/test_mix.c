#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mix/stream_keys.h"

TEST(streams_in_both_spellings)
{
	static const struct {
		const char *text, *name;
		uint64_t size;
		const char *pattern, *keys;
	} cases[] = {
		{"4k:read:1", "4k:read", 4096, "read", ""},
		{"0.5k:write:1", "512:write", 512, "write", ""},
		{"1.5K:Trim:1", "1536:trim", 1536, "trim", ""},
		{"1m:randread:1e-5", "1m:randread", MIB, "randread", ""},
		{"0x1000:randwrite:1", "4k:randwrite", 4096, "randwrite", ""},
		{" 64 KB : RANDTRIM : 18.5 % ", "64k:randtrim", 65536, "randtrim", ""},
		{"RND 64K R 18.5%", "64k:randread", 65536, "randread", ""},
		{"seq\t0.5k\tw\t17 %", "512:write", 512, "write", ""},
		{"Random 8K Trim 3", "8k:randtrim", 8192, "randtrim", ""},
		{"RND 4K W 1% name=a range=0-50%", "a", 4096, "randwrite", ":name=a:range=0%-50%"},
		{"RND 4K W 1:name=redo log", "redo log", 4096, "randwrite", ":name=redo log"},
		{"4k:read:1:Name = Lög", "Lög", 4096, "read", ":name=Lög"},
		{"4k:read:1:range=12.5-50%", "4k:read", 4096, "read", ":range=12.5%-50%"},
		{"4k:read:1:range=0-100%", "4k:read", 4096, "read", ""},
		{"4k:read:1:range=1g - 1.5g", "4k:read", 4096, "read", ":range=1g-1536m"},
		{"4k:read:1:range=512-1m", "4k:read", 4096, "read", ":range=512b-1m"},
		{"4k:read:1:range=1g-100%", "4k:read", 4096, "read", ":range=1g-100%"},
		{"4k:randread:1:dist=zipf/1.2:align=512", "4k:randread", 4096, "randread",
		 ":align=512:dist=zipf/1.2"},
		{"4k:randread:1:dist=Pareto/0.2", "4k:randread", 4096, "randread",
		 ":dist=pareto/0.2"},
		{"4k:randread:1:dist=normal", "4k:randread", 4096, "randread", ":dist=normal/0"},
		{"1m:zero:1", "1m:zero", MIB, "zero", ""},
		{"RND 64K Z 1 fua=1", "64k:randzero:fua", 65536, "randzero", ":fua=1"},
		{"4k:write:1:fua=1", "4k:write:fua", 4096, "write", ":fua=1"},
		{"4k:read:1:fua=0", "4k:read", 4096, "read", ""},
		{"flush:2", "flush", 0, "flush", ""},
		{"FLUSH 2 % name=commit", "commit", 0, "flush", ":name=commit"},
		{"4k:randread:1:dist=random:", "4k:randread", 4096, "randread", ""},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct mix mix = mix_of(cases[i].text);
		char keys[STREAM_KEYS_SIZE];

		stream_format_keys(mix.streams, keys);
		assert_int_equal(mix.count, 1);
		assert_string_equal(mix.streams->name, cases[i].name);
		assert_int_equal(mix.streams->size, cases[i].size);
		assert_string_equal(stream_pattern(mix.streams), cases[i].pattern);
		assert_string_equal(keys, cases[i].keys);
		mix_free(&mix);
	}
}

/* As fio's manual has them under "Parameter types", but for KiB. */
TEST(units_follow_kb_base)
{
	static const struct {
		const char *text;
		uint64_t with_1024, with_1000;
	} cases[] = {
		{"4096b:read:1", 4096, 4096},	{"4k:read:1", 4096, 4000},
		{"4kb:read:1", 4096, 4000},	{"4ki:read:1", 4096, 4000},
		{"4KiB:read:1", 4096, 4096},	{"1MiB:read:1", MIB, MIB},
		{"1g:read:1", GIB, 1000000000},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct mix mix = mix_of(cases[i].text);
		struct cause cause;

		assert_int_equal(mix.streams->size, cases[i].with_1024);
		mix_free(&mix);
		assert_done(mix_parse(&mix, cases[i].text, 1000, &cause), &cause);
		assert_int_equal(mix.streams->size, cases[i].with_1000);
		mix_free(&mix);
	}
}

TEST(files_as_people_save_them)
{
	static const char *const texts[] = {
		"4k:randread:3,64k:write:1",
		"4k:randread:1.5e308,64k:write:0.5e308",
		"\xef\xbb\xbf"
		"4K:RANDREAD:75%\r\n64K:WRITE:25%\r\n",
		"4k:randread:0.75\r64k:write:.25\r",
		"# caf\xe9, a title\n\n  4k:randread:3,  # reads\n\t\n64k:write:1,\n\n",
		"RND\xc2\xa0"
		"4K R 30%,,SEQ 64K W 10%",
	};

	for (size_t i = 0; i < COUNT(texts); i++) {
		struct mix mix = mix_of(texts[i]);

		assert_int_equal(mix.count, 2);
		assert_string_equal(mix.streams[0].name, "4k:randread");
		assert_string_equal(mix.streams[1].name, "64k:write");
		assert_near(mix.streams[0].share, 0.75, 1e-15);
		assert_near(mix.streams[1].share, 0.25, 1e-15);
		mix_free(&mix);
	}
}

TEST(bad_mixes_say_where_and_why)
{
	static const char *const cases[][2] = {
		{"", "m has no streams"},
		{"# 4k:read:1", "m has no streams"},
		{"4k:read:1\r\n\r\n8k:raed:2",
		 "m, line 3: stream 2 (8k:raed:2): unknown pattern \"raed\""},
		{"4k", "SIZE:PATTERN:WEIGHT"},
		{"RND 4K", "SIZE:PATTERN:WEIGHT"},
		{"RND 4K X 5", "unknown direction \"X\""},
		{"4k:read", "no weight"},
		{"4k:read:name=a", "no weight"},
		{"4k:read:0", "weight 0 is not positive"},
		{"4k:read:-1", "weight -1 is not positive"},
		{"4k:read:nan", "not a finite number"},
		{"4k:read:1e999", "not a finite number"},
		{"4k:read:1 8k:read:1", "put commas between streams"},
		{"RND 4K R 1% RND 8K R 1%", "separate streams with commas"},
		{"RND 4K R 18,5%", "write 18.5, not 18,5"},
		{"4q:read:1", "size \"4q\" is not a size"},
		{"4kx:read:1", "is not a size"},
		{"-4k:read:1", "is not a size"},
		{"0:read:1", "must be above 0"},
		{"2g:read:1", "at most 1g"},
		{"0.3k:read:1", "not a whole number of bytes"},
		{"flush", "no weight"},
		{"4k:flush:1", "a flush has no size"},
		{"flush:1:range=0-5%", "a flush has no range"},
		{"4k:read:1:fua=1", "fua is for writes"},
		{"4k:write:1:fua=yes", "write 0 or 1"},
		{"4k:read:1:colour=red", "unknown key \"colour\""},
		{"4k:read:1:align=4k:align=8k", "align is given twice"},
		{"4k:read:1:align=0", "align 0 must be above 0"},
		{"4k:read:1:name=", "1 to 64 bytes"},
		{"4k:read:1:name=caf\xe9", "(4k:read:1:name=caf?): a name must be UTF-8"},
		{"4k:read:1:name=\xed\xa0\x80", "must be UTF-8"},
		{"4k:read:1:name=\x1b[2J", "control characters"},
		{"4k:read:1:range=50%", "range=50% is not a range"},
		{"4k:read:1:range=0-101%", "is not a range"},
		{"4k:read:1:range=50-50%", "is empty"},
		{"4k:read:1:range=2g-1g", "is empty"},
		{"4k:read:1:range=1-2g", "unit on its end only"},
		{"4k:read:1:dist=zipf/1.2", "use randread"},
		{"4k:randread:1:dist=zipf:1.2", "as in dist=zipf/1.2"},
		{"4k:randread:1:dist=pareto/1", "between 0 and 1"},
		{"4k:randread:1:dist=normal/101", "from 0 to 100"},
		{"4k:randread:1:dist=zoned/1", "unknown dist \"zoned\""},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *text = cases[i][0];
		struct cause cause;
		struct mix mix;

		assert_int_equal(mix_parse_buffer(&mix, text, strlen(text), "m", 1024, &cause),
				 -EINVAL);
		assert_says(&cause, cases[i][1]);
		assert_null(mix.streams);
	}
}

TEST(repeated_names_get_a_number)
{
	struct mix mix = mix_of("4k:read:1,4k:read:1,8k:read:1:name=a@5,8k:read:1:name=a,"
				"8k:read:1:name=a");
	static const char *const names[] = {"4k:read", "4k:read@2", "a@5", "a", "a@6"};

	for (size_t i = 0; i < COUNT(names); i++)
		assert_string_equal(mix.streams[i].name, names[i]);
	mix_free(&mix);
}

TEST(at_most_1024_streams)
{
	static char text[1025 * 10 + 1];
	struct cause cause;
	struct mix mix;

	for (char *end = text; end < text + sizeof(text) - 1;)
		end = stpcpy(end, "4k:read:1,");
	assert_int_equal(mix_parse(&mix, text, 1024, &cause), -E2BIG);
	assert_says(&cause, "more than 1024 streams");
	mix = mix_of(text + 10);
	assert_int_equal(mix.count, 1024);
	mix_free(&mix);
}

static void assert_file_refused(const char *path, const char *words)
{
	struct cause cause;
	struct mix mix;

	assert_true(mix_parse_file(&mix, path, 1024, &cause) < 0);
	assert_says(&cause, path);
	assert_says(&cause, words);
}

TEST(only_regular_text_files_within_the_limit)
{
	char path[] = "/tmp/streammix-unit-XXXXXX";
	int file = mkstemp(path);
	struct cause cause;
	struct mix mix;

	assert_int_equal(dprintf(file, "8k:write:1"), 10);
	assert_done(mix_parse_file(&mix, path, 1024, &cause), &cause);
	assert_string_equal(mix.streams->name, "8k:write");
	mix_free(&mix);

	assert_int_equal(ftruncate(file, 20), 0);
	assert_file_refused(path, "zero bytes");
	assert_int_equal(ftruncate(file, MIX_MAX_BYTES + 1), 0);
	assert_file_refused(path, "over the limit of 1 MiB");
	close(file);
	unlink(path);
	assert_file_refused(path, "No such file");
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_file_refused(path, "a pipe with nothing in it");
	unlink(path);
	assert_file_refused("/dev/zero", "a device");
	assert_file_refused("/", "a directory");
}

TEST(sizes_fit_the_block_or_round_up)
{
	struct mix mix = mix_of("8k:read:1,512:write:1,4.5k:trim:1");
	struct cause cause;

	assert_int_equal(mix_fit(&mix, "namespace 1", 4096, false, &cause), -EINVAL);
	assert_string_equal(cause.text, "stream 2 (512:write): namespace 1 has 4096-byte blocks; "
					"set stream_round=up or use a multiple of 4k");
	assert_done(mix_fit(&mix, "namespace 1", 4096, true, &cause), &cause);
	assert_int_equal(mix.streams[0].size, 8192);
	assert_int_equal(mix.streams[1].size, 4096);
	assert_int_equal(mix.streams[1].asked_size, 512);
	assert_int_equal(mix.streams[2].size, 8192);
	assert_done(mix_fit(&mix, "namespace 1", 512, false, &cause), &cause);
	assert_int_equal(mix.streams[1].size, 512);
	mix_free(&mix);
}

TEST(misfits_name_the_culprit)
{
	static const char *const cases[][2] = {
		{"4k:randread:1:align=512", "make align a multiple of 4k"},
		{"4000:read:1", "4k is 4000"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct mix mix = mix_of(cases[i][0]);
		struct cause cause;

		assert_int_equal(mix_fit(&mix, "namespace 1", 4096, false, &cause), -EINVAL);
		assert_says(&cause, cases[i][1]);
		mix_free(&mix);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_in_both_spellings),
		cmocka_unit_test(units_follow_kb_base),
		cmocka_unit_test(files_as_people_save_them),
		cmocka_unit_test(bad_mixes_say_where_and_why),
		cmocka_unit_test(repeated_names_get_a_number),
		cmocka_unit_test(at_most_1024_streams),
		cmocka_unit_test(only_regular_text_files_within_the_limit),
		cmocka_unit_test(sizes_fit_the_block_or_round_up),
		cmocka_unit_test(misfits_name_the_culprit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
