/* What fio sees of the engine. docs/architecture.md follows a job through these callbacks. */
#include "glue/choose.h"
#include "glue/fault.h"
#include "glue/interrupt.h"
#include "glue/io.h"
#include "glue/options.h"
#include "glue/refusals.h"
#include "glue/run.h"
#include "glue/steer.h"
#include "glue/targets.h"
#include "job/message.h"

static int alloc_buffers(struct thread_data *td, size_t size)
{
	struct worker *worker = td->io_ops_data;

	worker->buffer_size = size;
	steer_buffers(td, flight_alloc(&worker->job->flight, size));
	if (td->orig_buffer)
		return 0;
	worker->failed_to_start = true;
	if (interrupted)
		fault_end_job(worker, ERROR_KIND_INPUT, ECANCELED,
			      "interrupted before the first I/O");
	else
		fault_end_job(worker, ERROR_KIND_INPUT, ENOMEM,
			      "out of memory for buffers; lower iodepth, or raise nvmf_memory");
	return 1;
}

static void free_buffers(struct thread_data *td)
{
	struct worker *worker = td->io_ops_data;

	if (!td->orig_buffer)
		return;
	/* fio frees them before ->cleanup, and nothing may be on its way into them. */
	if (flight_outstanding(&worker->job->flight) || !worker->job->flight.checker)
		flight_disconnect(&worker->job->flight);
	worker->job->flight.backend->free(td->orig_buffer, worker->buffer_size);
}

/* With create_serialize=0, ->setup would come after this. */
static int check_planned(struct thread_data *td)
{
	if (td->io_ops_data && td->o.create_serialize)
		return 0;
	say_error(ERROR_KIND_INPUT, EINVAL, NO_CREATE_SERIALIZE);
	return EINVAL;
}

struct ioengine_ops ioengine = {
	.name = "streammix",
	.version = FIO_IOOPS_VERSION,
	.flags = FIO_DISKLESSIO | FIO_NODISKUTIL | FIO_ASYNCIO_SETS_ISSUE_TIME,
	.setup = run_setup_job,
	.init = check_planned,
	.post_init = run_start_job,
	.prep = choose_io,
	.queue = io_queue,
	.commit = io_commit,
	.getevents = io_reap,
	.event = io_event,
	.cleanup = run_end_job,
	.open_file = targets_open_file,
	.close_file = targets_close_file,
	.iomem_alloc = alloc_buffers,
	.iomem_free = free_buffers,
	.option_struct_size = sizeof(struct engine_options),
	.options = engine_option_table,
};

static bool is_where_we_expect(const char *option, size_t offset)
{
	const struct fio_option *found = fio_option_find(option);

	return found && found->off1 == offset;
}

/* fio's own check lets an engine into some versions whose structures differ. */
__attribute__((constructor)) static void refuse_another_fio(void)
{
	bool has_our_name = strcmp(fio_version_string, BUILT_FOR_FIO) == 0;

	if (has_our_name &&
	    is_where_we_expect("iodepth", offsetof(struct thread_options, iodepth)) &&
	    is_where_we_expect("log_entries", offsetof(struct thread_options, log_entries)))
		return;
	fprintf(stderr,
		"streammix: this engine was built for %s, and this is %s%s; build it for this one "
		"with make FIO_SRC=<its configured source tree>\n",
		BUILT_FOR_FIO, fio_version_string, has_our_name ? " from other sources" : "");
	ioengine.version = -1;
}
