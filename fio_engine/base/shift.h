/*
 * A shift moves a run's addresses up by so many bytes, and round the end of their room. A run that
 * is shifted further than the one before meets none of the blocks that this left in a cache.
 */
#ifndef BASE_SHIFT_H
#define BASE_SHIFT_H

#include <stdbool.h>
#include <stdint.h>

/* Shifted addresses keep their alignment up to this, where there is room for it. */
#define SHIFT_UNIT (UINT64_C(1) << 20)

/* What a run took of its room. */
struct reach {
	uint64_t advance; /* bytes by which the next run must be shifted further */
	uint64_t lap;	  /* after so much advance, runs meet again; 0: they do by chance */
	bool is_cramped;  /* for lack of room, it used blocks twice that should be different */
};

#define REACH_NONE ((struct reach){.lap = UINT64_MAX})

static inline void reach_merge(struct reach *reach, struct reach other)
{
	reach->advance = other.advance > reach->advance ? other.advance : reach->advance;
	reach->lap = other.lap < reach->lap ? other.lap : reach->lap;
	reach->is_cramped |= other.is_cramped;
}

/* The advance past a sequential run of this length, and past what a target read ahead of it. */
static inline uint64_t shift_past(uint64_t bytes)
{
	return ((bytes + bytes / 16) / SHIFT_UNIT + 2) * SHIFT_UNIT;
}

/*
 * Moves an I/O within `room` bytes; `at` and `by` are below that. One that would cross the end
 * ends there.
 */
static inline uint64_t shift_within(uint64_t room, uint64_t at, uint64_t length, uint64_t by)
{
	at += by;
	if (at >= room)
		at -= room;
	return at + length > room ? room - length : at;
}

#endif
