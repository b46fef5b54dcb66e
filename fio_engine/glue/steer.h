/*
 * Every write to fio's thread_data. fio sizes buffers, checks limits and keeps statistics by its
 * own options and counters, so these must be made to fit what the engine does.
 */
#ifndef GLUE_STEER_H
#define GLUE_STEER_H

#include "glue/worker.h"

/* While options are parsed: a thread, and with a mix its directions and sizes. */
void steer_to_thread(struct thread_data *td);
void steer_sizes(struct thread_data *td, const struct mix *mix);

/* While planning. steer_job() comes again whenever the streams' sizes have changed. */
void steer_attach(struct worker *worker);
void steer_to_real_files(struct thread_data *td);
void steer_job(const struct worker *worker);
void steer_files(const struct worker *worker);
void steer_file_sizes(const struct worker *worker);

/* After fio has worked out where a job goes in a file, and before it opens that. */
void steer_window(struct fio_file *file, uint64_t offset, uint64_t bytes);

void steer_buffers(struct thread_data *td, void *buffers);

/* fio neither refills nor scrambles them from now on. */
void steer_buffers_alone(struct thread_data *td);

/* Once fio has its buffers: it hands over blank I/Os from now on. */
void steer_hand_over(struct thread_data *td);

/* Its own rates sleep with the queue drained, and take every I/O to be of the smallest size. */
void steer_rates_off(struct thread_data *td);

/* Of the next I/O in a job that reads and writes; any other value leaves it to rwmixread. */
void steer_direction(struct thread_data *td, unsigned ddir);

/* fio doubles this for a job that writes and trims, taking it for rw=trimwrite. */
static inline void steer_number_ios(struct thread_data *td, uint64_t number_ios)
{
	td->o.number_ios = number_ios;
}

/* fio commits as soon as it has queued so many. */
static inline void steer_batch(struct thread_data *td, unsigned batch)
{
	td->o.iodepth_batch = batch;
}

static inline void steer_last_issue(struct thread_data *td, const struct timespec *time)
{
	td->last_issue = *time;
}

/* fio's size limit overlooks trims in a job that does anything else. */
void steer_count_trim(struct thread_data *td, uint64_t bytes);

/* Puts an I/O on another file than fio chose. `is_extra`: that file keeps its turn. */
bool steer_to_file(struct thread_data *td, struct io_u *io_u, struct fio_file *file, bool is_extra);

/* Once, before the job starts. A replay's ramp is in the trace's time. */
void steer_ramp_time(const struct worker *worker);

/* When the ramp's time is up. fio would wait for a completion, and from 3.42 for a tick of 1 s. */
void steer_end_ramp(struct thread_data *td);

/* After fio has started its statistics afresh. */
void steer_recount(struct thread_data *td);

/* For a job that has ended in its ramp, whose I/Os fio would report. */
void steer_forget(struct thread_data *td);

/* As if the I/O had started so much later. */
void steer_postpone(struct io_u *io_u, uint64_t ns);

/* Takes an I/O out of fio's hands and counts: one that failed, or with no error was never sent. */
void steer_drop(struct thread_data *td, struct io_u *io_u, int error);

/* What fio's main loop would do if ->prep did not keep it waiting. */
void steer_housekeeping(struct thread_data *td);

void steer_error(struct thread_data *td, int error);
void steer_end(struct thread_data *td);

#endif
