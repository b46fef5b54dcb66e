/* streammix_describe: a mix, a timeline or targets as the engine reads it, in JSON. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/address.h"
#include "base/number.h"
#include "describe/sample.h"
#include "mix/replay_file.h"
#include "mix/stream_keys.h"
#include "mix/timeline.h"

#define KB_BASE 1024 /* fio's default */
#define EXIT_BAD_INPUT 2

static const char usage[] =
	"usage: streammix_describe --mix TEXT | --mix-file FILE | --timeline FILE\n"
	"                          [--addresses IOS PART | --bursts PERIODS CELLS]\n"
	"       streammix_describe --replay FILE | --targets TEXT...\n";

static void print_string(const char *key, const char *text)
{
	printf("\"%s\": \"", key);
	for (; *text; text++) {
		bool is_special = *text == '"' || *text == '\\' || (unsigned char)*text < ' ';

		printf(is_special ? "\\u%04x" : "%c", *text);
	}
	putchar('"');
}

static void print_streams(const struct mix *mix)
{
	printf("\"streams\": [");
	for (unsigned i = 0; i < mix->count; i++) {
		const struct stream *stream = &mix->streams[i];
		char keys[STREAM_KEYS_SIZE];

		stream_format_keys(stream, keys);
		printf("%s\n  {", i ? "," : "");
		print_string("name", stream->name);
		printf(", \"size\": %" PRIu64 ", \"pattern\": \"%s\", \"share\": %.15g, ",
		       stream->size, stream_pattern(stream), stream->share);
		print_string("keys", keys);
		putchar('}');
	}
	putchar(']');
}

static void print_steps(const struct timeline *timeline)
{
	printf("\"steps\": [");
	for (size_t i = 0; i < timeline->count; i++) {
		const struct step *step = &timeline->steps[i];

		printf("%s\n  {\"seconds\": %.15g, \"qd\": %u, \"iops\": ", i ? "," : "",
		       (double)step->length_ns / 1e9, step->qd);
		if (step->iops)
			printf("%.15g", step->iops);
		else
			printf("null");
		printf(", \"shares\": [");
		for (unsigned stream = 0; stream < timeline->mix.count; stream++)
			printf("%s%.15g", stream ? ", " : "", timeline_shares(timeline, i)[stream]);
		printf("]}");
	}
	putchar(']');
}

/* As the engine takes the text of filename=. */
static void print_target(const char *text)
{
	static const char *const kinds[] = {
		[ADDRESS_TCP] = "tcp",	   [ADDRESS_RDMA] = "rdma", [ADDRESS_PCIE] = "pcie",
		[ADDRESS_KERNEL] = "path", [ADDRESS_NULL] = "null",
	};
	struct address address = {.kind = ADDRESS_KERNEL};
	struct cause cause = {""};

	if (strstr(text, "://"))
		address_parse_uri(&address, text, &cause);
	else if (address_starts_pairs(text))
		address_parse_pairs(&address, text, &cause);
	printf("{\"kind\": \"%s\", \"is_pattern\": %s, ", kinds[address.kind],
	       address_is_pattern(&address) ? "true" : "false");
	print_string("host", address.host);
	printf(", ");
	print_string("problem", cause.text);
	putchar('}');
}

static int print_targets(char **texts)
{
	putchar('[');
	for (; *texts; texts++) {
		print_target(*texts);
		fputs(texts[1] ? ",\n " : "", stdout);
	}
	puts("]");
	return fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int read_sample(char **words, bool *of_bursts, double numbers[2], struct cause *cause)
{
	*of_bursts = !strcmp(words[0], "--bursts");
	for (int i = 0; i < 2; i++) {
		if (!number_parse(words[1 + i], &numbers[i]) || numbers[i] <= 0 ||
		    numbers[i] > 1e15 || !(*of_bursts || !strcmp(words[0], "--addresses")))
			return cause_set(cause, -EINVAL, "%s", usage);
	}
	return 0;
}

static int print_sample(const struct timeline *timeline, char **words, struct cause *cause)
{
	double numbers[2];
	bool of_bursts;
	int error = read_sample(words, &of_bursts, numbers, cause);

	if (!error && of_bursts)
		sample_bursts(&timeline->mix.fitted.bursts, numbers[0], numbers[1]);
	else if (!error)
		error = sample_addresses(timeline, numbers[0], numbers[1], cause);
	return error;
}

/* Those that were given, as a job's options. */
static void print_ratios(const struct ratios *ratios)
{
	const struct {
		const char *name;
		double value;
	} all[] = {{"compress", ratios->compress},
		   {"dedupe", ratios->dedupe},
		   {"dedupe_unit", (double)ratios->dedupe_unit}};
	const char *comma = "";

	printf("\"ratios\": {");
	for (size_t i = 0; i < sizeof(all) / sizeof(all[0]); i++) {
		if (!all[i].value)
			continue;
		printf("%s\"stream_%s\": \"%.15g\"", comma, all[i].name, all[i].value);
		comma = ", ";
	}
	printf("},\n ");
}

static void print_workload(const struct timeline *timeline)
{
	for (unsigned i = 0; i < timeline->warning_count; i++)
		fprintf(stderr, "streammix: warning: %s\n", timeline->warnings[i].text);
	printf("{\"has_bursts\": %s,\n ", timeline->mix.fitted.bursts.levels ? "true" : "false");
	printf("\"burst_ios\": %.17g,\n ", (double)timeline->mix.fitted.bursts.period_ios);
	print_ratios(&timeline->mix.ratios);
	print_streams(&timeline->mix);
	printf(",\n ");
	print_steps(timeline);
	puts("}");
}

static int print_replay(const char *path, struct cause *cause)
{
	struct replay_file file = {0};
	int error = replay_file_open(&file, path, cause);

	if (!error) {
		printf("{\"ios\": %" PRIu64 ", \"seconds\": %.15g,\n ", file.header.io_count,
		       (double)file.header.length_ns / 1e9);
		printf("\"warm_up_ios\": %" PRIu64 ", ", file.warm_up_count);
		print_streams(&file.mix);
		puts("}");
	}
	replay_file_close(&file);
	return error;
}

int main(int argc, char **argv)
{
	struct timeline timeline = {0};
	struct cause cause;
	const char *flag = argc == 3 || argc == 6 ? argv[1] : "";
	bool is_replay = argc == 3 && !strcmp(flag, "--replay");
	int error;

	if (argc > 1 && !strcmp(argv[1], "--targets"))
		return print_targets(argv + 2);
	if (!strcmp(flag, "--mix")) {
		error = mix_parse(&timeline.mix, argv[2], KB_BASE, &cause);
	} else if (!strcmp(flag, "--mix-file")) {
		error = mix_parse_file(&timeline.mix, argv[2], KB_BASE, &cause);
	} else if (!strcmp(flag, "--timeline")) {
		error = timeline_parse_file(&timeline, argv[2], KB_BASE, &cause);
	} else if (is_replay) {
		error = print_replay(argv[2], &cause);
	} else {
		bool asked = argc == 2 && !strcmp(argv[1], "--help");

		fputs(usage, asked ? stdout : stderr);
		return asked ? EXIT_SUCCESS : EXIT_BAD_INPUT;
	}
	if (!error && argc == 6)
		error = print_sample(&timeline, argv + 3, &cause);
	else if (!error && !is_replay)
		print_workload(&timeline);
	timeline_free(&timeline);
	if (error) {
		fprintf(stderr, "streammix: %s\n", cause.text);
		putchar('{');
		print_string("error", cause.text);
		puts("}");
		return EXIT_BAD_INPUT;
	}
	return fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
