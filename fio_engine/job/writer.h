/*
 * Writes steps and intervals as they end, on a thread of its own, so that no job waits for a disk
 * or a pipe. A process has one.
 */
#ifndef JOB_WRITER_H
#define JOB_WRITER_H

#include "job/job.h"

/* Jobs that are reported together. */
struct report_group {
	struct job *first, *end;
	struct group group;
	const char *log_path;
	FILE *log; /* NULL also for stream_log=- */
	bool is_shown;
};

/* Gives the groups their span writers and logs, and starts the thread if there are any. */
int writer_start(struct report_group *report_groups, unsigned count,
		 const struct percentiles *columns, struct cause *cause);

/*
 * Writes what is left, and keeps the thread away from the groups until writer_resume(). An error,
 * which was said, if anything has been lost.
 */
int writer_pause(void);
void writer_resume(void);

#endif
