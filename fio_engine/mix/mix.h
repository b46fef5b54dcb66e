/* A mix: weighted streams, as stream_mix and stream_mix_file give them. */
#ifndef MIX_MIX_H
#define MIX_MIX_H

#include <stddef.h>

#include "mix/fitted.h"
#include "mix/ratios.h"

#define MIX_MAX_STREAMS 1024
#define MIX_MAX_BYTES ((size_t)1 << 20)

struct mix {
	unsigned count;
	struct stream *streams;
	struct fitted fitted;
	struct ratios ratios;
};

/*
 * Three sources, one grammar. `kb_base` is fio's option (1024 or 1000), and
 * `origin` stands in messages where a file's path would. A failure leaves the
 * mix empty.
 */
int mix_parse(struct mix *mix, const char *text, unsigned kb_base, struct cause *cause);
int mix_parse_buffer(struct mix *mix, const void *data, size_t length, const char *origin,
		     unsigned kb_base, struct cause *cause);
int mix_parse_file(struct mix *mix, const char *path, unsigned kb_base, struct cause *cause);

/* Also takes a zeroed or already freed mix. */
void mix_free(struct mix *mix);

/*
 * Set every stream's `size` for namespaces whose largest block is `block_size`;
 * `label` names such a one in the message ("namespace 1"). A size that the block
 * does not divide is an error, or with `round_up` is raised: the caller warns of
 * each stream whose size != asked_size. Starts from asked_size each time.
 */
int mix_fit(struct mix *mix, const char *label, uint32_t block_size, bool round_up,
	    struct cause *cause);

/* For the parsers: append a stream, and at the end check the whole and make names unique. */
int mix_add(struct mix *mix, char *text, bool weighted, unsigned kb_base, struct cause *cause);
int mix_finish(struct mix *mix, struct cause *cause);

/* Also for them: whether the text starts with the name of a setting and =, and to apply it. */
bool mix_is_setting(const char *text);
int mix_set(struct mix *mix, char *text, unsigned kb_base, struct cause *cause);

/* Turn weights, none negative, into shares that add up to 1. False if all are 0. */
bool weights_normalise(double *weights, unsigned count);

/* Puts "stream 2 (512:write): " in front of the message. */
void mix_name_stream(const struct mix *mix, unsigned index, struct cause *cause);

#endif
