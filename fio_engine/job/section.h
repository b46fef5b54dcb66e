/* What the `numjobs` jobs of one section have in common: their workload, and its shared state. */
#ifndef JOB_SECTION_H
#define JOB_SECTION_H

#include "backend/backend.h"
#include "data/payload.h"
#include "job/places.h"
#include "source/player.h"
#include "source/replay.h"

enum workload_kind {
	WORKLOAD_PLAIN, /* fio chooses the I/Os, and the mix has a stream for each direction */
	WORKLOAD_MIX,
	WORKLOAD_TIMELINE,
	WORKLOAD_REPLAY
};

/* A workload as an option gives it. */
struct workload {
	const char *option;
	enum workload_kind kind;
	enum {
		GIVEN_INLINE,
		GIVEN_AS_PATH,
		GIVEN_IN_BASE64
	} given;
};

struct section {
	unsigned job_count;
	enum workload_kind kind;
	struct mix *mix; /* one of those below */
	struct mix own_mix;
	struct timeline timeline;
	struct playback playback;
	struct places places;
	enum warm_up warm_up;
	_Atomic uint64_t bursts_origin_ns;
	struct replay replay;
	struct ratios ratios; /* all 0: fio makes the data */
	struct payload payload;
};

int section_parse(struct section *section, const struct workload *workload, const char *text,
		  unsigned kb_base, struct cause *cause);
void section_free(struct section *section);

/* In place of section_parse(). A stream's size is 0 if that varies. */
int section_make_plain(struct section *section, const struct stream streams[STREAM_DIRECTIONS],
		       struct cause *cause);

/* For a timeline, after section_parse(). */
int section_scale(struct section *section, const struct timeline_scaling *scaling,
		  struct cause *cause);

/* Checks the streams against one job's volumes, and keeps the one with the largest blocks. */
int section_check(const struct section *section, const struct queue *queue,
		  const struct volume **coarsest, struct cause *cause);

/* Then sets the streams' sizes, and checks that the first job's volumes have room for them. */
int section_fit(struct section *section, const struct queue *queue, const struct volume *coarsest,
		bool round_up, struct cause *cause);

/* A source that was made is to be freed even after a failure. */
int section_new_source(struct section *section, struct source **source,
		       const struct source_plan *plan, struct cause *cause);

#endif
