/*
 * SPDK has no hooks where we need them, so the linker gives them: with --wrap=NAME, calls from
 * SPDK's other object files go to __wrap_NAME, and __real_NAME is SPDK's own. mk/target.mk finds
 * the names by looking for this macro.
 */
#pragma once

#define TUNE_WRAP(name) __typeof__(name) __real_##name, __wrap_##name
