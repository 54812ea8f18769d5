// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Look-ahead on a board and a ring that user space fills with anything, and
 * changes between calls.  It must stay inside both, give the token back, and
 * start only transfers that fit their buffer and come from a known channel.
 */
#include <linux/atomic.h>
#include <stdlib.h>

#include "driver/core/claim.h"
#include "input.h"

#define CHANNELS 4

static u64 source_of(void *arg, u32 channel)
{
	return channel < CHANNELS ? channel + 1 : 0;
}

static void write_slot(struct input *in, struct weft_board *board)
{
	struct weft_slot *slot = &board->slots[take(in, 2) % WEFT_NR_SLOTS];

	slot->flags = take(in, 1);
	slot->tag = take(in, 1);
	slot->ignore = take(in, 1);
	slot->source = take(in, 1);
	slot->buffer.len = take(in, 8);
}

static void look_ahead(struct weft_claimer *claimer,
		       const struct weft_walk *walk)
{
	u32 *token = &claimer->board->token, before = *token;
	struct weft_start start;

	if (weft_claim(claimer, walk, &start) == WEFT_CLAIM_START) {
		assert(!before);
		assert(start.len <= start.buffer.len);
		assert(start.channel < CHANNELS);
	}
	assert(*token == (before ? before | WEFT_TOKEN_AGAIN : 0));
	assert(claimer->nr_claims <= WEFT_NR_CLAIMS);
	assert(walk->cursor->pos % WEFT_LINE == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct weft_board *board = calloc(1, sizeof(*board));
	struct weft_claimer claimer = { .board = board };
	u8 *records = calloc(1, WEFT_RING_SIZE);
	struct input in = { data, size };
	struct weft_cursor cursor = {};
	u32 tail = 0, head = 0;
	struct weft_walk walk = {
		.records = records,
		.size = WEFT_RING_SIZE,
		.ring = take(&in, 1) & 1 ? WEFT_CLAIM_INBOX : 0,
		.tail = &tail,
		.cursor = &cursor,
		.source = source_of,
	};

	board->nr_slots = WEFT_NR_SLOTS;
	while (in.size) {
		switch (take(&in, 1) % 6) {
		case 0:
			tail = take(&in, 4);
			head = tail & ~(WEFT_LINE - 1U);
			break;
		case 1:
			/* The token, and the three words after it. */
			((u32 *)board)[take(&in, 1) % 4] = take(&in, 4);
			break;
		case 2:
			write_slot(&in, board);
			break;
		case 3:
			head = take_record(&in, records, head);
			break;
		default:
			look_ahead(&claimer, &walk);
		}
	}
	free(records);
	free(board);
	return 0;
}
