// SPDX-License-Identifier: GPL-2.0
/*
 * When an RTS arrives, scan its ring and start the transfers that match.
 *
 * The receiver can write the ring and the match table, and so chooses how long
 * that takes.  Whoever delivers the RTS therefore does only a little, and
 * leaves the rest to the receiver's worker.
 */
#include "context.h"
#include "counters.h"
#include "transport.h"
#include "lookahead.h"
#include "trace.h"
#include "worker.h"
#include "xfer.h"

/* Calls of weft_match_ahead(): one starts a transfer, and one finds the end. */
#define ROUNDS 2

/* Returns true if the ring may have more records to scan. */
static bool lookahead_scan(struct weft_ctx *ctx,
			   const struct weft_ring_scan *scan)
{
	enum weft_match_result result;
	struct weft_xfer *xfer = NULL;
	struct weft_rndv_desc desc;
	int rounds = ROUNDS;

	do {
		/*
		 * A match cannot be undone, so allocate first.  Without memory
		 * the library starts the transfer itself, later.
		 */
		xfer = xfer ?: weft_xfer_alloc(ctx);
		if (IS_ERR(xfer))
			return false;

		spin_lock(&ctx->lock);
		result = weft_match_ahead(&ctx->matcher, scan, &desc);
		if (result == WEFT_MATCH_START)
			xfer->chan = weft_chan_get(
				xa_load(&ctx->chans, desc.channel));
		spin_unlock(&ctx->lock);

		if (result == WEFT_MATCH_START) {
			weft_count(ctx, WEFT_C_LOOKAHEAD_HITS, 1);
			trace_weft_match(xfer->chan, desc.id, desc.handle,
					 desc.len);
			weft_xfer_start(xfer, &desc);
			xfer = NULL;
		}
	} while (result != WEFT_MATCH_END && --rounds);

	if (xfer)
		weft_xfer_free(ctx, xfer);
	return result != WEFT_MATCH_END;
}

static u64 ring_source(void *arg, u32 channel)
{
	struct weft_channel *chan = arg;

	return xa_load(&chan->ep->ctx->chans, channel) == chan ? chan->peer_id :
								 0;
}

bool weft_lookahead_ring(struct weft_channel *chan, struct weft_ring *ring,
			 struct weft_scan_cursor *cursor)
{
	struct weft_ring_scan scan = {
		.records = ring->records,
		.size = WEFT_RING_SIZE,
		.ring = chan->id,
		.tail = &ring->tail,
		.cursor = cursor,
		.source = ring_source,
		.arg = chan,
	};

	return lookahead_scan(chan->ep->ctx, &scan);
}

static bool inbox_is_duplicate(void *arg, u32 channel, u32 number)
{
	struct weft_ctx *ctx = arg;
	struct weft_channel *chan = xa_load(&ctx->chans, channel);
	const struct weft_transport *transport = weft_chan_transport(chan);

	return transport->is_duplicate && transport->is_duplicate(chan, number);
}

static u64 inbox_source(void *arg, u32 channel)
{
	struct weft_ctx *ctx = arg;
	struct weft_channel *chan = xa_load(&ctx->chans, channel);

	return chan ? chan->peer_id : 0;
}

void weft_lookahead_inbox(struct weft_ctx *ctx)
{
	struct weft_ring_scan scan = {
		.records = ctx->shared->inbox,
		.size = WEFT_INBOX_SIZE,
		.ring = WEFT_MATCH_LOG_INBOX,
		.tail = &ctx->shared->inbox_tail,
		.cursor = &ctx->inbox_cursor,
		.source = inbox_source,
		.is_duplicate = inbox_is_duplicate,
		.arg = ctx,
	};

	/* If the work is queued, it has yet to scan and will see the RTS. */
	if (!list_empty_careful(&ctx->lookahead_work.node) ||
	    !lookahead_scan(ctx, &scan))
		return;
	weft_ctx_queue_work(ctx, &ctx->lookahead_work);
}

static void lookahead_inbox_work(struct weft_work *work)
{
	struct weft_ctx *ctx = container_of(work, struct weft_ctx,
					    lookahead_work);

	if (!READ_ONCE(ctx->dead))
		weft_lookahead_inbox(ctx);
	weft_ctx_put(ctx);
}

void weft_lookahead_init(struct weft_ctx *ctx)
{
	weft_work_init(&ctx->lookahead_work, lookahead_inbox_work);
}
