#include "job/writer.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "record/report.h"

static struct {
	struct report_group *report_groups, *end;
	const struct percentiles *columns;
	pthread_mutex_t lock;
	sem_t wakeup;
	int error;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void complain(int error, const char *what, const char *name)
{
	if (error && !writer.error)
		say_error(ERROR_KIND_OUTPUT, error, "cannot write %s%s: %s", what, name,
			  strerror(-error));
	writer.error = writer.error ?: error;
}

static int flushed(FILE *file)
{
	return file && (fflush(file) || ferror(file)) ? -(errno ?: EIO) : 0;
}

static void write_log(const struct report_group *report_group, const struct span *interval)
{
	FILE *file = report_group->log ?: say_open("log");
	int error =
		file ? interval_write_json(&report_group->group, interval, true, file) : -ENOMEM;

	complain(error ?: flushed(file), "stream_log=", report_group->log_path);
	if (file && !report_group->log)
		fclose(file);
}

static void write_span_writer(struct report_group *report_group, struct span_writer *span_writer)
{
	struct group *group = &report_group->group;
	int error = 0;

	if (!span_writer)
		return;
	while (span_writer_next(group, span_writer)) {
		if (span_writer == group->intervals && report_group->log_path)
			write_log(report_group, &span_writer->span);
		if (span_writer->csv)
			span_writer_write_csv(group, span_writer, writer.columns);
		if (span_writer->json && !error)
			error = span_writer == group->steps
					? step_write_json(group, &span_writer->span,
							  span_writer->json)
					: interval_write_json(group, &span_writer->span, false,
							      span_writer->json);
	}
	error = error ?: flushed(span_writer->json) ?: flushed(span_writer->csv);
	complain(span_writer->series.lacks_memory ? -ENOMEM : error,
		 "the steps and intervals to their temporary file (see TMPDIR)", "");
}

int writer_pause(void)
{
	pthread_mutex_lock(&writer.lock);
	for (struct report_group *report_group = writer.report_groups; report_group < writer.end;
	     report_group++) {
		write_span_writer(report_group, report_group->group.intervals);
		write_span_writer(report_group, report_group->group.steps);
	}
	return writer.error;
}

void writer_resume(void)
{
	pthread_mutex_unlock(&writer.lock);
}

static void *write_for_ever(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (;;) {
		sem_wait(&writer.wakeup);
		writer_pause();
		writer_resume();
	}
	return unused;
}

static int open_spools(const struct report_group *report_group, struct span_writer *span_writer,
		       struct cause *cause)
{
	int error = 0;

	for (const struct job *job = report_group->first; job < report_group->end && !error;
	     job++) {
		const char *path = job->reporting.report_path;

		if (!path || (span_writer == report_group->group.intervals &&
			      !job->reporting.reports_intervals))
			continue;

		FILE **spool = report_is_csv(path) ? &span_writer->csv : &span_writer->json;

		error = *spool ? 0 : spool_open(spool, cause);
	}
	return error;
}

static int add_span_writer(struct report_group *report_group, struct span_writer **span_writer,
			   uint64_t interval_ns, struct cause *cause)
{
	*span_writer =
		span_writer_new(&report_group->group, report_group->end - report_group->first,
				interval_ns, &writer.wakeup);
	return *span_writer ? open_spools(report_group, *span_writer, cause)
			    : cause_set(cause, -ENOMEM, "out of memory");
}

static int open_log(struct report_group *report_group, struct cause *cause)
{
	if (!report_group->log_path || strcmp(report_group->log_path, "-") == 0)
		return 0;
	for (const struct report_group *other = writer.report_groups; other < report_group; other++)
		if (other->log && strcmp(other->log_path, report_group->log_path) == 0)
			report_group->log = other->log;
	return report_group->log
		       ? 0
		       : log_open(&report_group->log, "stream_log", report_group->log_path, cause);
}

static int open_outputs(struct report_group *report_group, struct cause *cause)
{
	struct group *group = &report_group->group;
	uint64_t interval_ns = 0;

	for (const struct job *job = report_group->first; job < report_group->end; job++) {
		const struct reporting *reporting = &job->reporting;

		interval_ns = interval_ns ?: reporting->interval_ns;
		report_group->log_path = report_group->log_path ?: reporting->log_path;
		if ((reporting->interval_ns && reporting->interval_ns != interval_ns) ||
		    (reporting->log_path &&
		     strcmp(reporting->log_path, report_group->log_path) != 0))
			return cause_set(
				cause, -EINVAL,
				"job %s is reported with %s, but has another stream_interval "
				"or stream_log; make them the same, or set new_group",
				excerpt(job->name).text, excerpt(group->name).text);
	}

	int error = group->timeline ? add_span_writer(report_group, &group->steps, 0, cause) : 0;

	if (!error && interval_ns)
		error = add_span_writer(report_group, &group->intervals, interval_ns, cause);
	return error ?: open_log(report_group, cause);
}

int writer_start(struct report_group *report_groups, unsigned count,
		 const struct percentiles *columns, struct cause *cause)
{
	bool has_work = false;
	pthread_t thread;
	int error = 0;

	writer.report_groups = report_groups;
	writer.end = report_groups + count;
	writer.columns = columns;
	sem_init(&writer.wakeup, 0, 0);
	for (struct report_group *report_group = report_groups; report_group < writer.end && !error;
	     report_group++) {
		error = open_outputs(report_group, cause);
		has_work |= report_group->group.steps || report_group->group.intervals;
	}
	if (error || !has_work)
		return error;
	error = pthread_create(&thread, NULL, write_for_ever, NULL);
	if (error)
		return cause_set(cause, -error, "cannot start a thread: %s", strerror(error));
	pthread_setname_np(thread, "streammix-log");
	return -pthread_detach(thread);
}
