#include "source/player.h"

#include <errno.h>
#include <stdlib.h>

#include "source/draw.h"

struct player {
	struct source source;
	struct playback *playback;
	const struct phase *phase;
	unsigned rank;
	unsigned busy_qd; /* of the last step that was not idle */
	bool keeps_backlog;
	bool awaits_peers; /* some may still have more outstanding than this step allows them */
	size_t drawn_step; /* whose shares the picker has */
	struct arrival arrival;
	struct draw draw;
};

int playback_init(struct playback *playback, const struct timeline *timeline, unsigned jobs,
		  struct cause *cause)
{
	playback->timeline = timeline;
	playback->jobs = jobs;
	playback->ramp_step = timeline->steps[0];
	playback->ramp_step.length_ns = TIMELINE_MAX_NS;
	playback->ramp = (struct phase){&playback->ramp_step, 1, 0,
					arrival_first_ns(&playback->ramp_step, 1)};
	playback->main = (struct phase){timeline->steps, timeline->count, 0,
					arrival_first_ns(timeline->steps, timeline->count)};
	playback->outstanding = calloc(jobs, sizeof(atomic_uint *));
	return playback->outstanding ? 0 : cause_set(cause, -ENOMEM, "out of memory");
}

static void enter_step(struct player *player, size_t index)
{
	const struct step *step = &player->phase->steps[index];

	player->source.step = index;
	player->source.step_end_ns =
		index < player->phase->count
			? player->arrival.start_ns + step->start_ns + step->length_ns
			: NEVER;
	player->awaits_peers = true;
	if (index < player->phase->count && step->qd)
		player->busy_qd = step->qd;
}

static void begin(struct source *source, uint64_t now_ns, bool is_ramp)
{
	struct player *player = (struct player *)source;
	struct phase *phase = is_ramp ? &player->playback->ramp : &player->playback->main;
	uint64_t unset = 0;

	atomic_compare_exchange_strong(&phase->start_ns, &unset, now_ns);
	arrival_join(&player->arrival, phase->start_ns, phase->steps, phase->count,
		     &phase->head_ns);
	player->phase = phase;
	enter_step(player, 0);
}

static void turn(struct source *source)
{
	enter_step((struct player *)source, source->step + 1);
}

static unsigned draw_stream(struct player *player, size_t step)
{
	if (step != player->drawn_step)
		picker_set_shares(&player->draw.picker,
				  timeline_shares(player->playback->timeline, step));
	player->drawn_step = step;
	return picker_stream(&player->draw.picker);
}

/* How far a job is below its part of a depth. */
static int room_of(const struct playback *playback, unsigned rank, unsigned qd)
{
	return (int)playback_share(playback, rank, qd) -
	       (int)atomic_load_explicit(playback->outstanding[rank], memory_order_relaxed);
}

static bool peers_are_within(const struct playback *playback, unsigned qd)
{
	for (unsigned rank = 0; rank < playback->jobs; rank++)
		if (room_of(playback, rank, qd) < 0)
			return false;
	return true;
}

static enum source_answer next(struct source *source, uint64_t now_ns, struct source_io *io)
{
	struct player *player = (struct player *)source;

	if (source->step == player->phase->count)
		return SOURCE_END;

	const struct step *step = &player->phase->steps[source->step];
	struct arrival *arrival = &player->arrival;
	bool is_behind = arrival_due_ns(arrival) < arrival->start_ns + step->start_ns;
	unsigned qd = is_behind ? player->busy_qd : step->qd;

	io->due_ns = source->step_end_ns;
	if (room_of(player->playback, player->rank, qd) <= 0)
		return SOURCE_FULL;
	io->due_ns = now_ns;
	if (player->awaits_peers && !peers_are_within(player->playback, qd))
		return SOURCE_FULL;
	player->awaits_peers = false;
	if (!step->iops && !is_behind) {
		draw_io(&player->draw, draw_stream(player, source->step), io);
		return SOURCE_IO;
	}
	if (!arrival_take(arrival, now_ns, 1, &io->due_ns)) {
		if (is_behind || io->due_ns > source->step_end_ns)
			io->due_ns = is_behind ? now_ns : source->step_end_ns;
		return SOURCE_EARLY;
	}
	draw_io(&player->draw, draw_stream(player, arrival->step), io);
	return SOURCE_IO;
}

static double backlog(struct source *source, uint64_t at_ns)
{
	struct player *player = (struct player *)source;

	return arrival_backlog(&player->arrival, at_ns, 1) / player->playback->jobs;
}

static bool expire(struct source *source, uint64_t at_ns, bool is_end,
		   struct source_unsent *expired)
{
	struct player *player = (struct player *)source;

	if (player->keeps_backlog && !is_end && source->step + 1 < player->phase->count)
		return false;
	expired->count = arrival_expire(&player->arrival, at_ns, 1, &expired->due_ns);
	if (expired->count)
		expired->stream = draw_stream(player, player->arrival.step);
	return expired->count;
}

static struct reach reach(const struct source *source)
{
	return draw_reach(&((const struct player *)source)->draw);
}

static bool move(struct source *source, struct source_io *io)
{
	return draw_again(&((struct player *)source)->draw, io);
}

static void release(struct source *source)
{
	draw_free(&((struct player *)source)->draw);
	free(source);
}

int player_new(struct source **source, const struct source_plan *plan, struct playback *playback,
	       struct cause *cause)
{
	static const struct source_ops ops = {.begin = begin,
					      .next = next,
					      .backlog = backlog,
					      .expire = expire,
					      .move = move,
					      .turn = turn,
					      .reach = reach,
					      .free = release};
	struct player *player = calloc(1, sizeof(*player));

	if (!player)
		return cause_set(cause, -ENOMEM, "out of memory");
	*source = &player->source;
	player->source = (struct source){.ops = &ops, .needs_time = true, .step_end_ns = NEVER};
	for (size_t i = 0; i < playback->timeline->count; i++)
		player->source.is_paced |= playback->timeline->steps[i].iops > 0;
	player->playback = playback;
	player->keeps_backlog = plan->keeps_backlog;
	player->rank = plan->rank;
	player->drawn_step = SIZE_MAX;
	arrival_init(&player->arrival, plan->arrival, ~plan->seed);
	return draw_init(&player->draw, plan, cause);
}
