/* What the engine would issue, without a target: `import --fit` measures its own error on this. */
#ifndef DESCRIBE_SAMPLE_H
#define DESCRIBE_SAMPLE_H

#include "mix/timeline.h"

/*
 * Prints the offset, the size and the stream of each read and write among `ios` I/Os, as three
 * uint64_t. They are the `part` of a run, and of its footprint, that one of many namespaces
 * would get. A timeline's steps share them by their `iops`.
 */
int sample_addresses(const struct timeline *timeline, double ios, double part, struct cause *cause);

/*
 * Reads the number of I/Os of each period from standard input, and cuts each period into `cells`.
 * For each cell in which I/Os fall due, it prints the period, the cell and their number. All are
 * doubles.
 */
void sample_bursts(const struct bursts *bursts, double periods, double cells);

#endif
