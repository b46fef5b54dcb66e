/* The sections that SPDK reads once, when it initialises: buffer pools and sockets. */
#pragma once

#include "section.h"

extern const struct tune_section tune_iobuf_section, tune_sock_section, tune_sock_impl_sections[3];

/* Under --wait-for-rpc, or in the first pass over a -c file. An `is_pending` for any section. */
bool tune_is_starting_up(const struct tune_section *section);

/* The size of a large buffer once the plan is in effect. */
uint64_t tune_plan_large_bufsize(const struct tune_plan *plan);

/* Could SPDK's allocator hand out blocks of these sizes at the same time? */
bool tune_memory_fits(const uint64_t *sizes, size_t count);
