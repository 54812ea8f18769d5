/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The library's side of early CTSs. */
#ifndef WEFT_DEV_EARLY_CTS_H
#define WEFT_DEV_EARLY_CTS_H

#include "device.h"

/* Early CTSs go to a channel that has brought this many large messages. */
#define WEFT_EARLY_STREAK 2

void weft_early_cts_note_posted(struct weft_rx *rx, const struct weft_op *op);
void weft_early_cts_send_due(struct weft_rx *rx);
void weft_early_cts_recall(struct weft_op *op);
void weft_early_cts_end(struct weft_op *cts);
void weft_early_cts_recall_all(struct weft_rx *rx);
struct weft_rts_order weft_early_cts_order(const struct weft_dev_chan *dchan,
					   const struct weft_envelope *env);

static inline uint8_t weft_early_cts_hash(const struct weft_envelope *env)
{
	uint64_t key = env->tag +
		       (env->flags & WEFT_SPACE_MASK) * 0x5bd1e995ULL;

	return key * 0x9e3779b97f4a7c15ULL >> 56;
}

/*
 * Call these two once for each message on a remote channel, whichever way it
 * takes.  If the two sides' counts differ, a message lands in the wrong buffer.
 */
static inline void weft_early_cts_note_sent(struct weft_dev_chan *dchan,
					    const struct weft_envelope *env)
{
	dchan->early.sent++;
	dchan->early.tags = dchan->early.tags << 8 | weft_early_cts_hash(env);
}

static inline void weft_early_cts_note_taken(struct weft_dev_chan *dchan,
					     const struct weft_arrival *arrival)
{
	struct weft_chan_early *early = &dchan->early;

	early->taken++;
	if (arrival->payload || arrival->env.flags & WEFT_ARRIVAL_BULK ||
	    arrival->env.len <= WEFT_EAGER_MAX)
		return;
	early->short_rts = arrival->env.len <= WEFT_PARTS_MAX;
	if (early->streak < WEFT_EARLY_STREAK)
		early->streak++;
	if (early->streak == WEFT_EARLY_STREAK)
		weft_chan_device(&dchan->chan)->early_cts_due = true;
}

#endif /* WEFT_DEV_EARLY_CTS_H */
