// SPDX-License-Identifier: GPL-2.0
/* When an offer arrives, look ahead in its ring and start what matches. */
#include "core.h"
#include "trace.h"

static void look_ahead(struct weft_ctx *ctx, const struct weft_walk *walk)
{
	enum weft_claim_result result;
	struct weft_xfer *xfer = NULL;
	struct weft_start start;
	/* A ring of nothing but wraps would fill no log. */
	int rounds = WEFT_NR_CLAIMS;

	do {
		/*
		 * A claim cannot be undone, so allocate first.  Without memory
		 * the library starts the transfer itself, later.
		 */
		xfer = xfer ?: weft_xfer_alloc(ctx);
		if (IS_ERR(xfer))
			return;

		spin_lock(&ctx->lock);
		result = weft_claim(&ctx->claimer, walk, &start);
		if (result == WEFT_CLAIM_START)
			xfer->chan = weft_chan_get(
				xa_load(&ctx->chans, start.channel));
		spin_unlock(&ctx->lock);

		if (result == WEFT_CLAIM_START) {
			weft_count(ctx, WEFT_C_LOOKAHEAD_HITS, 1);
			trace_weft_match(xfer->chan, start.id, start.handle,
					 start.len);
			weft_xfer_start(xfer, &start);
			xfer = NULL;
		}
		cond_resched();
	} while (result != WEFT_CLAIM_END && --rounds);

	if (xfer)
		weft_xfer_free(ctx, xfer);
}

static u64 ring_source(void *arg, u32 channel)
{
	struct weft_chan *chan = arg;

	return xa_load(&chan->ep->ctx->chans, channel) == chan ? chan->peer_id :
								 0;
}

void weft_lookahead_ring(struct weft_chan *chan, struct weft_ring *ring,
			 struct weft_cursor *cursor)
{
	struct weft_walk walk = {
		.records = ring->records,
		.size = WEFT_RING_SIZE,
		.ring = chan->id,
		.tail = &ring->tail,
		.cursor = cursor,
		.source = ring_source,
		.arg = chan,
	};

	look_ahead(chan->ep->ctx, &walk);
}

static bool inbox_is_stale(void *arg, u32 channel, u32 number)
{
	struct weft_ctx *ctx = arg;

	return weft_lane_is_stale(xa_load(&ctx->chans, channel), number);
}

static u64 inbox_source(void *arg, u32 channel)
{
	struct weft_ctx *ctx = arg;
	struct weft_chan *chan = xa_load(&ctx->chans, channel);

	return chan ? chan->peer_id : 0;
}

void weft_lookahead_inbox(struct weft_ctx *ctx)
{
	struct weft_walk walk = {
		.records = ctx->shared->inbox,
		.size = WEFT_INBOX_SIZE,
		.ring = WEFT_CLAIM_INBOX,
		.tail = &ctx->shared->inbox_tail,
		.cursor = &ctx->inbox_cursor,
		.source = inbox_source,
		.is_stale = inbox_is_stale,
		.arg = ctx,
	};

	look_ahead(ctx, &walk);
}
