/*
 * A profile is a tree of sections, each a table of options and the operations on them.
 * Everything here runs on SPDK's app thread.
 */
#pragma once

#include <spdk/version.h>

#include "option.h"

#define SINCE_26_05 (SPDK_VERSION >= SPDK_VERSION_NUM(26, 5, 0))
#define TUNE_MAX_OPTIONS 32

/* Parents come before their children. */
enum tune_section_id {
	TUNE_ROOT,
	TUNE_IOBUF,
	TUNE_SOCK,
	TUNE_SOCK_POSIX,
	TUNE_SOCK_SSL,
	TUNE_SOCK_URING,
	TUNE_TRANSPORTS,
	TUNE_TRANSPORT_TCP,
	TUNE_TRANSPORT_RDMA,
	TUNE_SCHEDULER,
	TUNE_SECTION_COUNT,
};

/* What stands between a new value and its taking effect. */
enum tune_need {
	TUNE_NEED_NOTHING,
	TUNE_NEED_LATER, /* it is stored until the transport is created or the target initialised */
	TUNE_NEED_NO_HOSTS,
	TUNE_NEED_RESTART,
};

enum tune_listing {
	TUNE_LIST_IN_EFFECT, /* for nvmf_tune_get */
	TUNE_LIST_UNSAVED,   /* for save_config: only what SPDK's own entries lose */
};

/* One section's share of a change. The arrays run parallel to its options. */
struct tune_part {
	const struct tune_section *section;
	bool is_asked;
	struct tune_value asked[TUNE_MAX_OPTIONS];
	struct tune_value before[TUNE_MAX_OPTIONS];
	struct tune_value after[TUNE_MAX_OPTIONS];
	const char *notes[TUNE_MAX_OPTIONS];
	enum tune_need needs[TUNE_MAX_OPTIONS];
};

struct tune_plan {
	struct tune_part parts[TUNE_SECTION_COUNT];
};

struct tune_section_ops {
	/* Fill in the current values. False if this target was built without the section. */
	bool (*read)(const struct tune_section *section, struct tune_value *values);
	/* Unset those of the current values that do not belong in the listing. */
	void (*trim)(const struct tune_section *section, struct tune_value *values,
		     enum tune_listing listing);
	/* Check part->after as a whole, and pull other values along. Optional. */
	int (*adjust)(struct tune_part *part, const struct tune_plan *plan,
		      struct tune_error *error);
	/* Are values only stored for now? */
	bool (*is_pending)(const struct tune_section *section);
	/* Asked only about a value that changes, in a section that is not pending. */
	enum tune_need (*need)(const struct tune_part *part, size_t index);
	/* Put part->after into effect, its needs being met. Cannot fail. */
	void (*write)(const struct tune_part *part);
};

struct tune_section {
	const char *path; /* "transports.TCP" */
	const char *key;  /* "TCP" */
	enum tune_section_id parent;
	const struct tune_option *options;
	size_t count;
	const struct tune_section_ops *ops; /* NULL if it holds no settings itself */
	bool (*has)(const struct tune_section *section, size_t index); /* NULL: every option */
};

#define TUNE_OPTIONS(table) .options = (table), .count = SPDK_COUNTOF(table)

static inline bool tune_section_has(const struct tune_section *section, size_t index)
{
	return !section->has || section->has(section, index);
}

static inline bool tune_part_changes(const struct tune_part *part, size_t index)
{
	return !tune_option_equal(&part->section->options[index], &part->before[index],
				  &part->after[index]);
}

/* Give an option a value that was not asked for, and say why. */
static inline void tune_part_pull(struct tune_part *part, size_t index, struct tune_value value,
				  const char *note)
{
	if (tune_option_equal(&part->section->options[index], &part->after[index], &value))
		return;
	part->after[index] = value;
	part->notes[index] = note;
}

/* Starts a message with "path.option: ", to be continued with tune_error_add(). */
static inline void tune_blame(struct tune_error *error, const struct tune_section *section,
			      size_t index)
{
	tune_fail(error, TUNE_BAD_INPUT, "%s%s%s: ", section->path, section->path[0] ? "." : "",
		  section->options[index].name);
}
