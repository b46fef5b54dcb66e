#include "unit.h"

#include <errno.h>

#include "mix/timeline.h"

#define HEADER "seconds,qd,iops,4k:randread,64k:write\n"
#define CLEAN HEADER "0.5,4,,3,1\n2,0,,,\n1.25,32,1500,,7\n"
#define SECOND UINT64_C(1000000000)

static struct timeline timeline;
static struct cause cause;

static int parse(const char *text)
{
	timeline_free(&timeline);
	return timeline_parse_buffer(&timeline, text, strlen(text), "t.csv", 1024, &cause);
}

static void assert_step(size_t index, struct step wanted, double reads, double writes)
{
	const struct step *step = &timeline.steps[index];

	assert_int_equal(step->start_ns, wanted.start_ns);
	assert_int_equal(step->length_ns, wanted.length_ns);
	assert_int_equal(step->qd, wanted.qd);
	assert_near(step->iops, wanted.iops, 0);
	assert_near(timeline_shares(&timeline, index)[0], reads, 1e-15);
	assert_near(timeline_shares(&timeline, index)[1], writes, 1e-15);
}

TEST(files_as_people_save_them)
{
	static const char *const texts[] = {
		CLEAN,
		"seconds,qd,iops,4k:randread,64k:write,Notes\n0.5,4,,3,1,\"warm, "
		"up\"\n#9,4,,1,1\n2,0\n1.25,32,1500,,7\n",
		"\xef\xbb\xbf"
		"Seconds,QD,IOPS,RND 4K R,SEQ 64K W\r\n0.5,4,,75%,25 "
		"%\r\n2,0\r\n1.25,32.0,1.5e3,0,1",
		"sep=;\nseconds;qd;iops;4k:randread;64k:write\n0,5;4;;0,75;0,25\n2;0;;;\n1,25;32;"
		"1500;;1\n",
		"seconds\tqd\tiops\t4k:randread\t64k:write\r0.5\t4\t\t3\t1\r2\t0\t\t\t\r1."
		"250\t32\t1500\t\t7\r",
		"Monday's \"peak\", 2026,,\n2026,,,\n# seconds,qd\n\n" HEADER
		",,,,\n0.5,4,,3,1,,\n\n# lunch\n2,0,,1,1\n 1.25 , 32 , 1500 , , 7 \n,,,,\n",
		"\"seconds\",\"qd\",\"iops\",\"4k:randread\",\"64k:write\"\n"
		"\"0.5\",\"4\",\"\",\"3\",\"1\"\n2,0,,,\n \"1.25\" ,32,1500,,7\n",
		",4k:randread,iops,64k:write,qd,seconds,\n,3,,1,4,0.5,\n,,,,0,2,\n,,1500,7,32,1.25,"
		"\n",
	};

	for (size_t i = 0; i < COUNT(texts); i++) {
		assert_done(parse(texts[i]), &cause);
		assert_int_equal(timeline.count, 3);
		assert_int_equal(timeline.warning_count, 0);
		assert_string_equal(timeline.mix.streams[0].name, "4k:randread");
		assert_string_equal(timeline.mix.streams[1].name, "64k:write");
		assert_step(0, (struct step){0, SECOND / 2, 4, 0}, 0.75, 0.25);
		assert_step(1, (struct step){SECOND / 2, 2 * SECOND, 0, 0}, 0, 0);
		assert_step(2, (struct step){5 * SECOND / 2, 5 * SECOND / 4, 32, 1500}, 0, 1);
		assert_int_equal(timeline.length_ns, 15 * SECOND / 4);
		assert_int_equal(timeline.max_qd, 32);
	}
}

TEST(bad_files_say_where_and_why)
{
	static const char *const cases[][2] = {
		{"", "t.csv: no header"},
		{"title\n1,4,,1,1\n" CLEAN, "t.csv, line 2: no header"},
		{HEADER, "t.csv: it has no steps"},
		{"qd,iops,4k:read\n", "line 1: the header has no seconds column"},
		{"seconds,iops,4k:read\n", "no qd column"},
		{"seconds,qd,iops\n", "no stream column"},
		{"seconds,qd,qd,4k:read\n", "has qd twice"},
		{"seconds,qd,4k:read,colour\n", "line 1: stream 2 (colour): not a stream"},
		{"seconds,qd,4k:read:5\n", "has its weights in the rows"},
		{HEADER "1,0,,,\n", "every step is idle"},
		{HEADER "0,4,,1,1\n", "line 2: seconds is \"0\""},
		{CLEAN "#REF!,4,,1,1\n", "line 5: seconds is \"#REF!\""},
		{HEADER ",4,,1,1\n", "seconds is \"\""},
		{HEADER "1,2.5,,1,1\n", "qd is \"2.5\"; write a whole number"},
		{HEADER "1,65537,,1,1\n", "qd is \"65537\""},
		{HEADER "1,4,-1,1,1\n", "iops is \"-1\""},
		{HEADER "1,4,inf,1,1\n", "iops is \"inf\""},
		{HEADER "1,4,\"1,234.5\",1,1\n", "iops is \"1,234.5\""},
		{CLEAN "1,4,,1,x\n", "line 5: stream 2 (64k:write): its weight is \"x\""},
		{HEADER "1,4,,-1,2\n", "its weight is \"-1\""},
		{HEADER "1,4,,0,\n", "no stream has a weight"},
		{HEADER "1,4,,1\n1,4,,1,1\n", "line 2: the row has 4 cells and the header 5"},
		{HEADER "1,4,,1", "the row has 4 cells"},
		{HEADER "0,5,4,,1,1\n", "cell 6 has no column in the header"},
		{HEADER "1,\"4,,1,1\n", "a quote is left open"},
		{HEADER "1,\"4\"5,,1,1\n", "out of place"},
		{HEADER "1,4,\"1,500\",1,1\n",
		 "line 2: 1,500 may have decimals or a thousands separator; write 1.5000 or 1500"},
		{HEADER "\"0,5\",4,,1,1\n", "0,5 has a decimal comma, though commas separate"},
		{"seconds;qd;iops;4k:read\n1;4;;1\n1;4;1.500;1\n", "line 3: 1.500 may have"},
		{"seconds;qd;iops;4k:read\n0,5;4;;1,500\n", "(4k:read): 1,500 may have"},
		{HEADER "3e8,1,,1,1\n3e8,1,,1,1\n", "more than 3650 days"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_true(parse(cases[i][0]) < 0);
		assert_says(&cause, cases[i][1]);
		assert_null(timeline.steps);
	}
}

TEST(doubtful_rows_are_warned_of)
{
	assert_done(parse(CLEAN "1,4,0,1,1\n1,4,20"), &cause);
	assert_int_equal(timeline.count, 4);
	assert_int_equal(timeline.steps[3].qd, 0);
	assert_int_equal(timeline.warning_count, 2);
	assert_says(&timeline.warnings[0],
		    "line 6: the last row is cut off; 1 row left out, 4 kept");
	assert_says(&timeline.warnings[1], "line 5: iops 0 makes a step idle (1 in all)");

	assert_done(parse(CLEAN "\"1\",\"4"), &cause);
	assert_says(&timeline.warnings[0], "cut off");
}

TEST(overall_shares_follow_ios_where_known_and_else_time)
{
	assert_done(parse(HEADER "1,1,900,1,\n5,0,,,\n3,1,100,,1\n"), &cause);
	assert_near(timeline.mix.streams[0].share, 0.75, 1e-15);
	assert_done(
		timeline_scale(&timeline, &(struct timeline_scaling){0, 1, 1, false, 0}, &cause),
		&cause);
	assert_near(timeline.mix.streams[0].share, 0.25, 1e-15);
	assert_near(timeline.steps[0].iops, 0, 0);
}

TEST(scaling_keeps_idle_steps_idle_and_busy_ones_busy)
{
	const struct timeline_scaling scaling = {SECOND / 10, 0.1, 2, true, 0};

	assert_done(parse(CLEAN), &cause);
	assert_done(timeline_scale(&timeline, &scaling, &cause), &cause);
	assert_step(0, (struct step){0, SECOND / 10, 1, 0}, 0.75, 0.25);
	assert_step(1, (struct step){SECOND / 10, SECOND / 10, 0, 0}, 0, 0);
	assert_step(2, (struct step){SECOND / 5, SECOND / 10, 3, 3000}, 0, 1);
	assert_int_equal(timeline.max_qd, 3);
}

TEST(bad_scaling_names_the_option)
{
	static const struct {
		struct timeline_scaling scaling;
		const char *words;
	} cases[] = {
		{{0, 0, 1, true, 0}, "timeline_qd_scale=0"},
		{{0, 1, -2, true, 0}, "timeline_iops_scale=-2"},
		{{0, 4096, 1, true, 0}, "deepest qd 131072, over the limit"},
		{{UINT64_MAX, 1, 1, true, 0}, "timeline_step: the steps add up"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_done(parse(CLEAN), &cause);
		assert_true(timeline_scale(&timeline, &cases[i].scaling, &cause) < 0);
		assert_says(&cause, cases[i].words);
	}
}

static int parse_repeated(unsigned streams, unsigned idle_steps)
{
	char *text = test_malloc(32 + 8 * streams + 4 * idle_steps);
	char *end = stpcpy(text, "seconds,qd");

	for (unsigned i = 0; i < streams; i++)
		end = stpcpy(end, ",4k:read");
	for (unsigned i = 0; i < idle_steps; i++)
		end = stpcpy(end, "\n1,0");

	int error = parse(text);

	test_free(text);
	return error;
}

TEST(limits_are_stated)
{
	assert_int_equal(parse_repeated(1025, 1), -E2BIG);
	assert_says(&cause, "more than 1024 streams");
	assert_int_equal(parse_repeated(1, TIMELINE_MAX_STEPS + 1), -E2BIG);
	assert_says(&cause, "line 1000002: the limit is 1000000 steps");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them),
		cmocka_unit_test(bad_files_say_where_and_why),
		cmocka_unit_test(doubtful_rows_are_warned_of),
		cmocka_unit_test(overall_shares_follow_ios_where_known_and_else_time),
		cmocka_unit_test(scaling_keeps_idle_steps_idle_and_busy_ones_busy),
		cmocka_unit_test(bad_scaling_names_the_option),
		cmocka_unit_test(limits_are_stated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
