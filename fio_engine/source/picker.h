/*
 * Chooses each I/O, in constant time and without allocation. A picker belongs
 * to one thread.
 *
 *	unsigned stream = picker_stream(picker);
 *	uint64_t offset = picker_offset(picker, cursors, stream);
 *
 * Independent draws would leave 1,024 streams 3% off their shares after 200,000
 * I/Os. So the numbers that go into the alias table are dealt from a shuffled
 * deck, a card for each 1/1024 of their range: the order is random, and every
 * pass through the deck has the shares.
 */
#ifndef SOURCE_PICKER_H
#define SOURCE_PICKER_H

#include "source/cursors.h"

#define PICKER_CARD_BITS 10
#define PICKER_CARDS (1U << PICKER_CARD_BITS)

struct picker_column {
	uint32_t threshold;
	uint16_t streams[2]; /* below the threshold, and from it on */
};

struct picker {
	struct rng order, offsets;
	uint32_t undealt;
	uint32_t phase; /* where in its 1/1024 each card lies during this pass */
	unsigned column_shift;
	unsigned streams;
	uint16_t deck[PICKER_CARDS];
	struct picker_column columns[MIX_MAX_STREAMS];
};

/* Starts with the mix's shares, and keeps no pointer to it. There is nothing to free. */
void picker_init(struct picker *picker, const struct mix *mix, uint64_t seed);

/*
 * Go on with other shares, one for each stream, in time proportional to the
 * streams. One of 0 is never picked. If all are 0 (an idle step) nothing changes.
 */
void picker_set_shares(struct picker *picker, const double *shares);

/* The index of the next I/O's stream. */
static inline unsigned picker_stream(struct picker *picker)
{
	if (!picker->undealt) {
		picker->undealt = PICKER_CARDS;
		picker->phase += (uint32_t)(GOLDEN_64 >> 32);
	}

	uint64_t place = rng_below(&picker->order, picker->undealt--);
	uint16_t card = picker->deck[place];

	picker->deck[place] = picker->deck[picker->undealt];
	picker->deck[picker->undealt] = card;

	uint32_t point =
		(uint32_t)card << (32 - PICKER_CARD_BITS) | picker->phase >> PICKER_CARD_BITS;
	const struct picker_column *column = &picker->columns[point >> picker->column_shift];

	return column->streams[point >= column->threshold];
}

/* The byte offset of that stream's next I/O; moves its cursor on. */
static inline uint64_t picker_offset(struct picker *picker, struct cursors *cursors,
				     unsigned stream)
{
	struct cursor *cursor = &cursors->streams[stream];
	uint64_t slot = cursor->next;

	if (cursor->looped)
		return loops_next(cursors->loops, stream);
	if (cursor->skewed) {
		slot = skew_next(&cursors->skews[stream], &picker->offsets);
	} else {
		/* Both are worked out: in a mix, a branch on `random` cannot be predicted. */
		uint64_t drawn = rng_below(&picker->offsets, cursor->slots);

		cursor->next = slot + 1 == cursor->slots ? 0 : slot + 1;
		cursor->taken++;
		slot ^= (slot ^ drawn) & -(uint64_t)cursor->random;
	}
	return cursor->first + slot * cursor->step;
}

#endif
