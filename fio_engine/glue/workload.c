#include "glue/workload.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "glue/options.h"
#include "glue/shifting.h"
#include "job/message.h"
#include "job/replaying.h"

#define FEW_PERIODS 10
#define WHOLE_PERIODS_WITHIN 0.005

#define LEAST_IOPS 1e-3
#define MOST_IOPS 1e9

static double plain_share(struct thread_data *td, enum fio_ddir ddir)
{
	if (td->o.read_iolog_file ||
	    !(td->o.td_ddir & (ddir == DDIR_TRIM ? TD_DDIR_TRIM : TD_DDIR_READ << ddir)))
		return 0;
	if (td_rw(td))
		return td->o.rwmix[ddir] / 100.0;
	return td_trimwrite(td) ? 0.5 : 1;
}

static int load_plain(struct section *section, struct thread_data *td, struct cause *cause)
{
	const struct thread_options *o = &td->o;
	struct stream streams[STREAM_DIRECTIONS] = {0};

	for_each_rw_ddir(ddir) {
		struct stream *stream = &streams[ddir];
		bool is_fixed = o->min_bs[ddir] == o->max_bs[ddir] && !o->bs_is_seq_rand &&
				!o->read_iolog_file;

		stream->op = (enum stream_op)ddir;
		stream->random = td_random(td);
		stream->size = stream->asked_size = is_fixed ? o->min_bs[ddir] : 0;
		stream->share = plain_share(td, ddir);
		snprintf(stream->name, sizeof(stream->name), "%s", stream_pattern(stream));
	}
	return section_make_plain(section, streams, cause);
}

static int scale_timeline(struct section *section, const struct engine_options *options,
			  struct cause *cause)
{
	struct timeline_scaling scaling = {0, 1, 1, options->pace, options->timeline_qd};

	if (option_duration(&scaling.step_ns, "timeline_step", options->timeline_step, false,
			    cause) ||
	    option_number(&scaling.qd_scale, "timeline_qd_scale", options->qd_scale, cause) ||
	    option_number(&scaling.iops_scale, "timeline_iops_scale", options->iops_scale, cause))
		return -EINVAL;
	return section_scale(section, &scaling, cause);
}

static int read_iops(double *iops, const char *text, struct cause *cause)
{
	uint64_t count = 0;
	bool whole;

	if (!number_parse(text, iops) && size_parse(text, 1000, &count, &whole))
		*iops = (double)count;
	if (*iops >= LEAST_IOPS && *iops <= MOST_IOPS)
		return 0;
	return cause_set(cause, -EINVAL,
			 "stream_iops=%s: write a rate from 0.001 to 1e9, such as 2500 or 40k",
			 excerpt(text).text);
}

/* fio's own rates stay with fio where its way of keeping them is more than a pace. */
static void read_rates(struct rates *rates, struct thread_data *td)
{
	if (td->o.read_iolog_file || td->o.rate_ign_think ||
	    (!((struct engine_options *)td->eo)->workload && td_trimwrite(td)))
		return;
	for_each_rw_ddir(ddir) {
		rates->iops[ddir] = td->o.rate_iops[ddir];
		rates->bytes_per_s[ddir] = (double)td->o.rate[ddir];
	}
}

/* A mix has the same bursts at any load, in periods that are the shorter the higher it is. */
static int take_bursts(struct source_plan *plan, const struct worker *worker, struct cause *cause)
{
	struct section *section = worker->job->section;
	const struct bursts *bursts = &plan->mix->fitted.bursts;
	double runtime_ns = (double)worker->td->o.timeout * MICROSECOND;

	if (!bursts->levels || (!plan->iops && section->kind != WORKLOAD_TIMELINE))
		return cause_set(
			cause, -EINVAL,
			"stream_arrival=bursts needs stream_iops or a timeline, and a line "
			"bursts=, as `streammix import --fit` writes it");
	plan->arrival.bursts = bursts;
	plan->arrival.period_ns = plan->iops ? bursts->period_ios / plan->iops * SECOND : 0;
	plan->arrival.ramp_ns = (double)worker->td->o.ramp_time * MICROSECOND;
	plan->arrival.origin_ns = &section->bursts_origin_ns;
	plan->keeps_backlog = true;

	double periods = plan->iops ? runtime_ns / plan->arrival.period_ns : 0;

	if (!plan->rank && periods && periods < FEW_PERIODS &&
	    fabs(periods - round(periods)) > periods * WHOLE_PERIODS_WITHIN)
		say_warning(
			"at this load the mix's bursts take %.4g s to even out, so this run may "
			"offer more or less than stream_iops; run for a multiple of that",
			plan->arrival.period_ns / SECOND);
	return 0;
}

static int read_pace(struct source_plan *plan, const struct worker *worker, struct cause *cause)
{
	static const char *const arrivals[] = {[ARRIVAL_EVEN] = "even",
					       [ARRIVAL_POISSON] = "poisson",
					       [ARRIVAL_BURSTS] = "bursts",
					       NULL};
	struct thread_data *td = worker->td;
	const struct engine_options *options = td->eo;
	bool has_rates = ddir_rw_sum(td->o.rate) || ddir_rw_sum(td->o.rate_iops);
	bool is_timeline = worker->job->section->kind == WORKLOAD_TIMELINE;
	bool is_replay = worker->job->section->kind == WORKLOAD_REPLAY;
	const char *rival = is_replay		    ? "a replay: use stream_speed"
			    : is_timeline	    ? "a timeline: use timeline_iops_scale"
			    : has_rates		    ? "rate or rate_iops: keep one"
			    : td->o.read_iolog_file ? "read_iolog, which has its own times"
						    : NULL;
	int kind = options->iops || (has_rates && td->o.rate_process == RATE_PROCESS_POISSON)
			   ? ARRIVAL_POISSON
			   : ARRIVAL_EVEN;

	if (plan->mix && plan->mix->fitted.bursts.levels && (options->iops || is_timeline))
		kind = ARRIVAL_BURSTS;
	if (options->iops && rival)
		return cause_set(cause, -EINVAL, "stream_iops does not go with %s", rival);
	if ((options->iops && read_iops(&plan->iops, options->iops, cause)) ||
	    option_choice(&kind, "stream_arrival", options->arrival, arrivals, cause))
		return -EINVAL;
	if (options->arrival && !options->iops && !has_rates && !is_timeline)
		say_warning("stream_arrival has no effect without a pace, such as stream_iops");
	if (options->iops && !fio_option_is_set(&td->o, iodepth))
		say_warning("stream_iops with the default iodepth=1: each I/O waits for the one "
			    "before, "
			    "which counts against the target; set iodepth");
	plan->arrival.kind = kind;
	plan->keeps_backlog = options->arrival;
	if (kind == ARRIVAL_BURSTS && plan->mix && take_bursts(plan, worker, cause))
		return -EINVAL;
	/* With verify_only fio first goes through the writes in thought, which takes no time. */
	if (td->o.verify_only && td_write(td))
		plan->iops = 0;
	else
		read_rates(&plan->rates, td);
	return 0;
}

int workload_check_pace(const struct worker *worker, struct cause *cause)
{
	return read_pace(&(struct source_plan){0}, worker, cause);
}

static int read_warm_up(struct section *section, const char *text, struct cause *cause)
{
	static const char *const words[] = {
		[WARM_UP_OFF] = "off", [WARM_UP_PLAY] = "play", [WARM_UP_DONE] = "done", NULL};
	bool is_fitted = section->kind == WORKLOAD_MIX && section->mix->fitted.footprint;
	int choice = WARM_UP_OFF;

	if (option_choice(&choice, "stream_warm_up", text, words, cause))
		return -EINVAL;
	if (choice && !is_fitted && section->kind != WORKLOAD_REPLAY)
		return cause_set(cause, -EINVAL, "stream_warm_up is for a replay or a fitted mix");
	section->warm_up = choice;
	section->replay.is_warm_up = choice == WARM_UP_PLAY;
	return 0;
}

int workload_load(const struct worker *worker, struct cause *cause)
{
	struct thread_data *td = worker->td;
	const struct engine_options *options = td->eo;
	struct job *jobs = worker->job;
	struct section *section = jobs->section;

	if ((options->speed || options->replay_part) &&
	    !(options->workload && options->workload->kind == WORKLOAD_REPLAY))
		say_warning("job %s has no stream_replay, so stream_speed and stream_replay_part "
			    "have no effect on it",
			    jobs->name);
	if (!options->workload)
		return load_plain(section, td, cause);

	int error = options_parse_workload(options, td->o.kb_base, section, cause);

	error = error ?: read_warm_up(section, options->warm_up, cause);
	if (!error && section->kind == WORKLOAD_REPLAY)
		return replaying_load(&section->replay, options->speed, options->replay_part,
				      section->job_count, cause);
	if (error || section->kind != WORKLOAD_TIMELINE)
		return error;
	error = scale_timeline(section, options, cause);
	for (unsigned i = 0; i < section->job_count && !error; i++)
		section->playback.outstanding[i] = &jobs[i].flight.outstanding;
	return error;
}

int workload_fit(const struct worker *worker, struct cause *cause)
{
	static const char *const roundings[] = {"error", "up", NULL};
	const struct engine_options *options = worker->td->eo;
	const struct job *jobs = worker->job;
	const struct volume *coarsest = jobs->flight.queue.volumes;
	int round_up = 0;
	int error = option_choice(&round_up, "stream_round", options->round, roundings, cause);

	for (unsigned i = 0; i < jobs->section->job_count && !error; i++)
		error = section_check(jobs->section, &jobs[i].flight.queue, &coarsest, cause);
	return error ?: section_fit(jobs->section, &jobs->flight.queue, coarsest, round_up, cause);
}

static bool works_in(const struct worker *worker, const struct window *window)
{
	const struct queue *queue = &worker->job->flight.queue;

	for (unsigned i = 0; i < queue->volume_count; i++)
		if (worker->td->files[i]->file_offset == window->start &&
		    strcmp(queue->volumes[i].name, window->label) == 0)
			return true;
	return false;
}

static struct window window_of(const struct worker *worker, unsigned index,
			       const struct worker *peers, unsigned peer_count)
{
	const struct volume *volume = &worker->job->flight.queue.volumes[index];
	const struct fio_file *file = worker->td->files[index];
	uint64_t start = min(file->file_offset, file->real_file_size);
	struct window window = {.label = volume->name,
				.block_size = volume->block_size,
				.start = start,
				.warm_up = worker->job->section->warm_up,
				.shift = worker->job->flight.sampler.coverage.shift,
				.length = min(file->io_size, file->real_file_size - start)};

	/* Jobs that run at the same time in the same place start their sequential streams apart. */
	for (const struct worker *peer = peers; peer < peers + peer_count; peer++) {
		if (peer == worker)
			window.job = window.jobs++;
		else if (peer->job->leader == worker->job->leader &&
			 peer->job->section->kind != WORKLOAD_PLAIN)
			window.jobs += works_in(peer, &window);
	}
	return window;
}

/* The caches in front of all of a section's windows together see a fitted mix's footprint. */
static int find_loops(const struct worker *worker, struct window *window, struct cause *cause)
{
	struct section *section = worker->job->section;
	const struct worker *first = worker - worker->job->rank;
	double part = 0;

	for (const struct worker *peer = first; peer < first + section->job_count; peer++) {
		if (peer == worker || works_in(peer, window))
			part += 1.0 / section->job_count / peer->job->flight.queue.volume_count;
	}
	return places_find(&section->places, section->mix, window, part, cause);
}

int workload_place(const struct worker *worker, const struct worker *peers, unsigned peer_count,
		   struct cause *cause)
{
	struct job *job = worker->job;
	unsigned volumes = job->flight.queue.volume_count;
	struct window *windows = calloc(volumes, sizeof(*windows));
	struct source_plan plan = {
		.mix = job->section->mix,
		.windows = windows,
		.volume_count = volumes,
		.rank = job->rank,
		.seed = worker->td->rand_seeds[FIO_RAND_BLOCK_OFF],
		.jobs = job->section->job_count,
		.arrival.seed = (worker - job->rank)->td->rand_seeds[FIO_RAND_BLOCK_OFF],
	};

	if (!windows)
		return cause_set(cause, -ENOMEM, "out of memory");

	struct coverage *coverage = &job->flight.sampler.coverage;
	int error =
		read_pace(&plan, worker, cause) ?: shifting_plan(worker, &coverage->shift, cause);

	job->pauses = fio_pauses(worker->td);
	job->flushes_at_end = worker->td->o.end_fsync || worker->td->o.fsync_on_close;
	if (job->pauses || ddir_rw_sum(worker->td->rate_bps))
		job->group->keeps_queue_full = false;
	coverage->reach = REACH_NONE;
	for (unsigned i = 0; i < volumes; i++) {
		windows[i] = window_of(worker, i, peers, peer_count);
		coverage->room += windows[i].length;
	}
	for (unsigned i = 0; plan.mix->fitted.footprint && i < volumes && !error; i++)
		error = find_loops(worker, &windows[i], cause);
	error = error ?: section_new_source(job->section, &job->source, &plan, cause);
	if (!error && job->section->kind == WORKLOAD_REPLAY &&
	    job->rank == job->section->job_count - 1)
		replaying_announce(&job->section->replay, job->name);
	free(windows);
	return error;
}
