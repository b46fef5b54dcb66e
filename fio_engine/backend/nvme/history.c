#include "backend/nvme/history.h"

#include <stdlib.h>

/* A gap that ended this long before a fault was noticed is not the fault's. */
#define LOOK_BACK_NS (100 * MILLISECOND)
/* So long with nothing outstanding is a pause of the job's, and no stall. */
#define PAUSE_NS (100 * MILLISECOND)

static struct failover *last_failover(const struct history *history)
{
	return &history->queue->failovers[history->failovers_end - 1];
}

void history_resume(struct history *history, uint64_t now_ns)
{
	if (now_ns - history->last_ns <= PAUSE_NS)
		return;
	history->last_ns = now_ns;
	history->gap_ns = 0;
}

void history_leave(struct history *history, unsigned path, const char *cause)
{
	struct queue *queue = history->queue;

	if (history->is_open && last_failover(history)->to == NO_PATH)
		return;

	struct failover *failovers =
		reallocarray(queue->failovers, queue->failover_count + 1, sizeof(*failovers));

	if (!failovers)
		return;
	if (history->is_open)
		history->gap_ns = 0;
	queue->failovers = failovers;
	failovers[queue->failover_count++] = (struct failover){.volume = history->volume,
							       .from = path,
							       .to = NO_PATH,
							       .noticed_ns = history->last_ns,
							       .cause = cause};
	history->failovers_end = queue->failover_count;
	history->is_open = true;
}

void history_delay(struct history *history)
{
	history->delayed++;
	history->is_open = history->failovers_end;
}

void history_release(struct history *history, uint64_t waited_ns)
{
	history->delayed--;
	if (history->is_open && waited_ns > last_failover(history)->wait_ns)
		last_failover(history)->wait_ns = waited_ns;
}

void history_fenced(struct history *history, uint64_t waited_ns)
{
	if (history->failovers_end && waited_ns > last_failover(history)->fence_ns)
		last_failover(history)->fence_ns = waited_ns;
}

void history_strand(struct history *history)
{
	history->outage_start_ns = history->outage_start_ns ?: history->last_ns;
}

static void end_outage(struct history *history, uint64_t now_ns)
{
	struct queue *queue = history->queue;
	struct outage *outages =
		reallocarray(queue->outages, queue->outage_count + 1, sizeof(*outages));

	if (outages) {
		queue->outages = outages;
		outages[queue->outage_count++] =
			(struct outage){history->volume, history->outage_start_ns, now_ns};
	}
	history->outage_start_ns = 0;
}

static void end_gap(struct history *history, uint64_t now_ns)
{
	uint64_t gap_ns = now_ns - history->last_ns;
	bool is_stale = history->last_ns > history->gap_start_ns + history->gap_ns + LOOK_BACK_NS;

	if (gap_ns >= history->gap_ns || is_stale) {
		history->gap_start_ns = history->last_ns;
		history->gap_ns = gap_ns;
	}
	history->last_ns = now_ns;
	if (history->is_open && history->gap_ns >= last_failover(history)->stall_ns) {
		last_failover(history)->start_ns = history->gap_start_ns;
		last_failover(history)->stall_ns = history->gap_ns;
	}
}

void history_suspend(struct history *history, uint64_t now_ns)
{
	end_gap(history, now_ns);
	if (history->outage_start_ns)
		end_outage(history, now_ns);
}

void history_answer(struct history *history, unsigned path, uint64_t now_ns)
{
	end_gap(history, now_ns);
	if (history->outage_start_ns && path != NO_PATH)
		end_outage(history, now_ns);
	if (!history->is_open)
		return;

	struct failover *failover = last_failover(history);

	if (failover->to == NO_PATH)
		failover->to = path;
	if (failover->to != NO_PATH && !history->delayed) {
		history->is_open = false;
		history->gap_ns = 0;
	}
}

void history_end(struct history *history, uint64_t now_ns)
{
	/* With nothing held up, the I/O left a path after the job's last request. */
	if (history->is_open)
		end_gap(history, history->delayed ? now_ns : history->last_ns);
	if (history->outage_start_ns)
		end_outage(history, now_ns);
	history->is_open = false;
	history->failovers_end = 0;
}
