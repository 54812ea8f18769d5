/* SPDX-License-Identifier: GPL-2.0 */
/* Matching in the kernel, while the program is away. */
#ifndef WEFT_CORE_LOOKAHEAD_H
#define WEFT_CORE_LOOKAHEAD_H

#include "channel.h"
#include "match.h"

void weft_lookahead_init(struct weft_ctx *ctx);
void weft_lookahead_inbox(struct weft_ctx *ctx);

/*
 * An RTS has been published in the ring that @chan receives on.  Scans a
 * bounded part, and returns true if the caller must queue a work for the rest.
 */
bool weft_lookahead_ring(struct weft_channel *chan, struct weft_ring *ring,
			 struct weft_scan_cursor *cursor);

#endif /* WEFT_CORE_LOOKAHEAD_H */
