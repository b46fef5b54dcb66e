/*
 * The scheduler's section. Unlike the others, its change takes time and can fail, so it is tried
 * first; writing the section then only confirms it.
 */
#pragma once

#include "section.h"

#define TUNE_DEFAULT_TIMEOUT_MS 10000

extern const struct tune_section tune_scheduler_section;

/* Ask for the default scheduler, unless the part names one. */
void tune_scheduler_ask_default(struct tune_part *part);

/* Put the part into effect on trial: until it is written or undone, reading gives the old values.
 */
int tune_scheduler_try(const struct tune_part *part, uint64_t timeout_ms, struct tune_error *error);
bool tune_scheduler_has_settled(void);

/* Does nothing unless a part is on trial. */
void tune_scheduler_undo(void);

/* Begin to enforce what was set at start-up. */
void tune_scheduler_init(void);
