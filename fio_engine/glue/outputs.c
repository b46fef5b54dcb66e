#include "glue/outputs.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/text.h"
#include "glue/options.h"
#include "record/report.h"

#define SHORTEST_INTERVAL_NS (10 * MILLISECOND)

struct named_path {
	const char *option, *path;
};

#define OUTPUT_COUNT 4

static void list_outputs(const struct thread_data *td, struct named_path list[OUTPUT_COUNT])
{
	const struct engine_options *options = td->eo;

	list[0] = (struct named_path){"stream_messages", options->messages};
	list[1] = (struct named_path){"stream_report", options->report};
	list[2] = (struct named_path){"stream_log", options->log};
	list[3] = (struct named_path){"write_iolog", td->o.write_iolog_file};
}

static bool is_same_node(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode))
		return a->st_rdev == b->st_rdev;
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool stat_folder(const char *path, struct stat *status)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	return stat(dirname(copy), status) == 0;
}

static const char *last_name(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Also through links, and if it is yet to be made. Pipes and terminals lose nothing. */
static bool would_replace(const char *output, const char *other)
{
	struct stat ours, theirs;

	if (!output || !other || strcmp(output, "-") == 0)
		return false;
	if (stat(output, &ours) == 0)
		return (S_ISREG(ours.st_mode) || S_ISBLK(ours.st_mode)) &&
		       stat(other, &theirs) == 0 && is_same_node(&ours, &theirs);
	return strcmp(last_name(output), last_name(other)) == 0 && stat_folder(output, &ours) &&
	       stat_folder(other, &theirs) && is_same_node(&ours, &theirs);
}

/* What the output would replace of this job's, or NULL. */
static const char *victim_in(const struct thread_data *td, const struct named_path *output,
			     bool is_ours)
{
	const struct engine_options *options = td->eo;

	/* Without filename=, fio makes up a name that a job with nvmf_target does not use. */
	for (unsigned i = 0; i < td->files_index && !(is_ours && options->target); i++)
		if (would_replace(output->path, td->files[i]->file_name))
			return "target";
	if (would_replace(output->path, td->o.read_iolog_file))
		return "read_iolog";
	if (!is_ours)
		return NULL;

	bool has_file = options->workload && options->workload->given == GIVEN_AS_PATH;
	struct named_path files[OUTPUT_COUNT + 5] = {
		{has_file ? options->workload->option : "",
		 has_file ? options->workload_text : NULL},
		{"spdk_json_conf", options->config},
		{"nvmf_tls_key", options->tls_key},
		{"nvmf_dhchap_key", options->dhchap_key},
		{"nvmf_dhchap_ctrlr_key", options->dhchap_ctrlr_key},
	};

	list_outputs(td, files + 5);
	/* Such as /dev/stderr, which is appended to even if it is a file. */
	if (strncmp(output->path, "/dev/std", 8) == 0)
		return NULL;
	for (size_t i = 0; i < FIO_ARRAY_SIZE(files); i++)
		if (strcmp(files[i].option, output->option) != 0 &&
		    would_replace(output->path, files[i].path))
			return files[i].option;
	return NULL;
}

static int check_output(const struct worker *worker, const struct named_path *output,
			struct cause *cause)
{
	for (unsigned i = 0; i < thread_number && output->path && !worker->job->rank; i++) {
		const struct thread_data *td = tnumber_to_td(i);
		const char *victim = victim_in(td, output, td->io_ops == worker->td->io_ops);

		if (victim)
			return cause_set(
				cause, -EINVAL,
				"%s=%s would overwrite the %s of job %s; name another file",
				output->option, excerpt(output->path).text, victim,
				excerpt(td->o.name).text);
	}
	return 0;
}

int outputs_open_messages(struct worker *worker, struct cause *cause)
{
	static bool is_open;
	struct named_path outputs[OUTPUT_COUNT];

	list_outputs(worker->td, outputs);
	if (is_open || !outputs[0].path)
		return 0;
	is_open = true;
	return check_output(worker, outputs, cause) ?: message_copy_to(outputs[0].path, cause);
}

static int check_paths(const struct worker *worker, struct cause *cause)
{
	const char *report = worker->job->reporting.report_path;
	struct named_path outputs[OUTPUT_COUNT];
	int error = 0;

	list_outputs(worker->td, outputs);
	for (unsigned i = 1; i < OUTPUT_COUNT && !error; i++)
		error = check_output(worker, &outputs[i], cause);
	if (!error && !worker->job->rank && report && strcmp(report, "-") != 0)
		error = report_check_path(report, cause);
	return error;
}

int outputs_read(struct worker *worker, struct cause *cause)
{
	struct thread_options *o = &worker->td->o;
	const struct engine_options *options = worker->td->eo;
	struct reporting *reporting = &worker->job->reporting;

	for (unsigned i = 0; fio_option_is_set(o, percentile_list) && i < FIO_IO_U_LIST_MAX_LEN &&
			     o->percentile_list[i].u.f;
	     i++)
		percentiles_add(&reporting->percentiles, o->percentile_list[i].u.f);
	reporting->report_path = options->report ? strdup(options->report) : NULL;
	reporting->log_path = options->log ? strdup(options->log) : NULL;
	reporting->reports_intervals = options->report_intervals;
	reporting->has_no_figures = !o->stats;
	reporting->interval_ns = options->log ? SECOND : 0;
	/* gtod_reduce only sets other options. */
	if (worker->td->o.disable_lat)
		reporting->latency_off = worker->td->o.disable_bw ? "gtod_reduce" : "disable_lat";
	if (option_duration(&reporting->interval_ns, "stream_interval", options->interval, false,
			    cause))
		return -EINVAL;
	if (reporting->interval_ns && reporting->interval_ns < SHORTEST_INTERVAL_NS)
		return cause_set(cause, -EINVAL, "stream_interval=%s: write 10ms or more",
				 excerpt(options->interval).text);
	return check_paths(worker, cause);
}
