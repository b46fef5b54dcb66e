#include "backend/nvme/batch.h"

#include <math.h>

#include <spdk/util.h>

#define LARGEST_BATCH 32    /* SPDK sends no more writes than this in one system call */
#define SEGMENT_BYTES 65000 /* the most that the kernel takes down its stack as one packet */
#define PDU_HEADER_BYTES 80
#define SMALL_IO_BYTES 8192

/* Over all I/Os, whatever their direction. */
static double mean_bytes(const struct mix *mix, enum stream_op op)
{
	double mean = 0;

	for (unsigned i = 0; i < mix->count; i++)
		if (mix->streams[i].op == op)
			mean += mix->streams[i].share * mix->streams[i].size;
	return round(mean);
}

/* The mean on the wire, if that is small enough for several to share a packet; else 0. */
static unsigned small_pdu_bytes(const struct mix *mix)
{
	double mean = mean_bytes(mix, STREAM_READ) + mean_bytes(mix, STREAM_WRITE);

	return mean <= SMALL_IO_BYTES ? (unsigned)(mean + PDU_HEADER_BYTES) : 0;
}

/*
 * Half the depth, so that the target works on one half while we replace the other; and whole
 * packets, as one I/O too many costs a second trip through the network stack.
 */
unsigned batch_completions(const struct queue *queue)
{
	unsigned batch = spdk_min(spdk_max(queue->depth / 2, 1), LARGEST_BATCH);
	unsigned pdu_bytes = small_pdu_bytes(queue->mix);
	unsigned per_packet = pdu_bytes ? SEGMENT_BYTES / pdu_bytes : 0;

	return per_packet && batch > per_packet ? batch - batch % per_packet : batch;
}

unsigned batch_receive_bytes(const struct queue *queue)
{
	if (!queue->reads)
		return 0;
	return batch_completions(queue) * small_pdu_bytes(queue->mix) / queue->volume_count;
}

double batch_written_bytes(const struct queue *queue)
{
	return queue->depth * mean_bytes(queue->mix, STREAM_WRITE) / queue->volume_count;
}

bool batch_gains_by_dropping(const struct queue *queue)
{
	return mean_bytes(queue->mix, STREAM_READ) > SMALL_IO_BYTES;
}
