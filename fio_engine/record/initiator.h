/*
 * The one rule for the initiator's share: a figure is the initiator's, and says little of the
 * target, if the I/Os that make it spent half of their time or more in the stage `initiator`.
 */
#ifndef RECORD_INITIATOR_H
#define RECORD_INITIATOR_H

#include "record/group.h"

/* The latency that the stages add up to: from when I/Os were due, if they ever are. */
const struct histogram *span_latency(const struct group *group, const struct span *span);

bool initiator_limits_iops(const struct group *group, const struct span *span);
bool initiator_limits_mean(const struct group *group, const struct span *span);

/* 100 is the maximum, which also stands in for a percentile that has too few I/Os. */
bool initiator_limits_percentile(const struct group *group, const struct span *span,
				 double percent);

/* Whether it limits the IOPS or p99. */
bool initiator_limits_span(const struct group *group, const struct span *span);

#endif
