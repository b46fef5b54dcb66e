#include "glue/fault.h"

#include "glue/interrupt.h"
#include "glue/steer.h"
#include "job/message.h"

void fault_end_job(struct worker *worker, enum error_kind error_kind, int error, const char *text)
{
	job_fail(worker->job, error_kind, error, text);
	steer_error(worker->td, error);
	steer_end(worker->td);
}

static bool may_go_on(struct thread_data *td, const struct io_u *io_u, int error)
{
	/* The next I/O would fare no better. */
	if (error == ETIMEDOUT || error == ECONNRESET || error == ENOTCONN || error == ENODEV)
		return false;
	return td_non_fatal_error(td, td_error_type(io_u->ddir, error), error);
}

void fault_retire(struct worker *worker, const struct io *io)
{
	struct thread_data *td = worker->td;
	struct io_u *io_u = io_u_of(worker, io);
	struct cause cause;

	job_describe_failure(worker->job, io, &cause);
	if (!may_go_on(td, io_u, io->request.error))
		fault_end_job(worker, ERROR_KIND_IO, io->request.error, cause.text);
	else if (!td->total_err_count ||
		 (fio_option_is_set(&td->o, error_dump) && td->o.error_dump))
		say_warning("%s; going on, as continue_on_error asks", cause.text);
	steer_drop(td, io_u, io->request.error);
}

bool fault_is_interrupted(const struct worker *worker)
{
	struct thread_data *td = worker->td;

	/* A server's jobs get no signal: the process that talks to the client marks them. */
	return interrupted ||
	       (is_backend && td->terminate && td->o.time_based && !td->error && !td->o.ss_dur &&
		!worker->chooser.has_ended && !fio_runtime_is_over(td));
}
