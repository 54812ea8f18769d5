// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Look-ahead on a match table and a ring that user space fills with anything,
 * and changes between calls.  It must stay inside both, release the lock, and
 * start only transfers that fit their buffer and come from a known channel.
 */
#include <linux/atomic.h>
#include <stdlib.h>

#include "driver/core/match.h"
#include "input.h"

#define CHANNELS 4

static u64 source_of(void *arg, u32 channel)
{
	return channel < CHANNELS ? channel + 1 : 0;
}

static void write_slot(struct input *in, struct weft_match_table *match_table)
{
	struct weft_match_slot *slot =
		&match_table->slots[take(in, 2) % WEFT_NR_SLOTS];

	slot->flags = take(in, 1);
	slot->tag = take(in, 1);
	slot->ignore = take(in, 1);
	slot->source = take(in, 1);
	slot->buffer.len = take(in, 8);
}

static void look_ahead(struct weft_matcher *matcher,
		       const struct weft_ring_scan *walk)
{
	u32 *lock = &matcher->match_table->match_lock, before = *lock;
	struct weft_rndv_desc start;

	if (weft_match_ahead(matcher, walk, &start) == WEFT_MATCH_START) {
		assert(!before);
		assert(start.len <= start.buffer.len);
		assert(start.channel < CHANNELS);
	}
	assert(*lock == (before ? before | WEFT_MATCH_LOCK_AGAIN : 0));
	assert(matcher->log_len <= WEFT_MATCH_LOG_SIZE);
	assert(walk->cursor->pos % WEFT_LINE == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct weft_match_table *match_table = calloc(1, sizeof(*match_table));
	struct weft_matcher matcher = { .match_table = match_table };
	u8 *records = calloc(1, WEFT_RING_SIZE);
	struct input in = { data, size };
	struct weft_scan_cursor cursor = {};
	u32 tail = 0, head = 0;
	struct weft_ring_scan walk = {
		.records = records,
		.size = WEFT_RING_SIZE,
		.ring = take(&in, 1) & 1 ? WEFT_MATCH_LOG_INBOX : 0,
		.tail = &tail,
		.cursor = &cursor,
		.source = source_of,
	};

	match_table->nr_slots = WEFT_NR_SLOTS;
	while (in.size) {
		switch (take(&in, 1) % 6) {
		case 0:
			tail = take(&in, 4);
			head = tail & ~(WEFT_LINE - 1U);
			break;
		case 1:
			/* The match lock, and the three words after it. */
			((u32 *)match_table)[take(&in, 1) % 4] = take(&in, 4);
			break;
		case 2:
			write_slot(&in, match_table);
			break;
		case 3:
			head = take_record(&in, records, head);
			break;
		default:
			look_ahead(&matcher, &walk);
		}
	}
	free(records);
	free(match_table);
	return 0;
}
