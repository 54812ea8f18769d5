// SPDX-License-Identifier: GPL-2.0
/*
 * The inbox: the ring that all remote senders to a context share, with those
 * that send through io_uring.
 *
 * A record that finds it full is queued here, so the transport can reuse its
 * buffer at once.  A sender gets its credit back only for records that have
 * reached the ring, which bounds the queue and pushes back on that sender
 * alone.
 *
 * Look-ahead sees only what is in the ring, and has no use for a message's
 * parts.  So those take at most half of it until the library comes to read, and
 * later records pass them.
 */
#include <linux/slab.h>

#include "context.h"
#include "event.h"
#include "inbox.h"
#include "transport.h"
#include "lookahead.h"
#include "tx_queue.h"
#include "trace.h"

/* Queued records that an arrival moves to the ring; a doorbell moves all. */
#define ARRIVAL_FLUSH_MAX 16

struct queued_record {
	struct list_head node;
	struct weft_channel *chan;
	struct weft_record rec;
	u8 payload[];
};

static struct weft_record *inbox_record_at(struct weft_ctx *ctx, u32 pos)
{
	return (void *)ctx->shared->inbox + pos % WEFT_INBOX_SIZE;
}

static void inbox_publish(struct weft_ctx *ctx, u32 size)
{
	u32 pos = ctx->inbox_head, end = pos + size;
	struct weft_record *next = inbox_record_at(ctx, end);

	if (READ_ONCE(next->stamp) == WEFT_STAMP(end))
		WRITE_ONCE(next->stamp, end);
	/* Publishes the record. */
	smp_store_release(&inbox_record_at(ctx, pos)->stamp, WEFT_STAMP(pos));
	WRITE_ONCE(ctx->inbox_head, end);
}

static bool inbox_defers(struct weft_ctx *ctx, const struct weft_record *rec)
{
	return rec->type == WEFT_RECORD_PART &&
	       (!list_empty(&ctx->inbox_parts) ||
		!list_empty(&ctx->inbox_queue) ||
		ctx->inbox_head - READ_ONCE(ctx->shared->inbox_tail) >
			WEFT_INBOX_SIZE / 2);
}

static bool inbox_write(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	u32 to_end = WEFT_INBOX_SIZE - ctx->inbox_head % WEFT_INBOX_SIZE;
	u32 size = WEFT_RECORD_SIZE(rec->len);
	u32 skip = size > to_end ? to_end : 0;
	struct weft_record *out;
	u32 used;

	/* Pairs with the library's release, after it has read the records. */
	used = ctx->inbox_head - smp_load_acquire(&ctx->shared->inbox_tail);
	if (used > WEFT_INBOX_SIZE - size - skip)
		return false;
	if (skip) {
		inbox_record_at(ctx, ctx->inbox_head)->type = WEFT_RECORD_WRAP;
		inbox_publish(ctx, skip);
	}
	out = inbox_record_at(ctx, ctx->inbox_head);
	out->type = rec->type;
	out->flags = rec->flags;
	out->len = rec->len;
	out->tag = rec->tag;
	out->data = rec->data;
	out->channel = chan->id;
	out->number = rec->number;
	memcpy((void *)out + sizeof(*out), payload, rec->len);
	inbox_publish(ctx, size);
	chan->rx_owed += size;
	return true;
}

/* Drops the context's lock, and returns credit if @least bytes are owed. */
static void inbox_unlock_and_credit(struct weft_channel *chan, u32 least)
	__releases(&chan->ep->ctx->lock)
{
	bool headers_only = chan->throttle == WEFT_THROTTLE_HEADERS;
	bool due = chan->throttle != WEFT_THROTTLE_HOLD && !chan->error &&
		   chan->rx_owed >= least;
	u32 bytes = chan->rx_owed;

	if (due)
		chan->rx_owed = 0;
	spin_unlock(&chan->ep->ctx->lock);
	if (due)
		weft_chan_transport(chan)->credit(chan, bytes, headers_only);
}

/* Takes the oldest queued record, if the ring has room or nobody reads it. */
static struct queued_record *inbox_dequeue(struct weft_ctx *ctx)
{
	struct queued_record *q;

	q = list_first_entry_or_null(&ctx->inbox_queue, struct queued_record,
				     node);
	if (!q || (!ctx->dead && !inbox_write(q->chan, &q->rec, q->payload)))
		return NULL;
	list_del(&q->node);
	q->chan->rx_queued -= WEFT_RECORD_SIZE(q->rec.len);
	if (q->chan->error)
		ctx->inbox_orphaned -= WEFT_RECORD_SIZE(q->rec.len);
	if (q->chan->error && !q->chan->rx_queued)
		weft_event_report(q->chan, WEFT_PENDING_GONE);
	return q;
}

static void inbox_flush(struct weft_ctx *ctx, unsigned long max_records)
{
	struct queued_record *q;
	bool has_rts = false;

	spin_lock(&ctx->lock);
	while (max_records-- && (q = inbox_dequeue(ctx))) {
		inbox_unlock_and_credit(q->chan, WEFT_CHANNEL_CREDIT / 2);
		has_rts |= q->rec.type == WEFT_RECORD_RTS;
		weft_chan_put(q->chan);
		kfree(q);
		cond_resched();
		spin_lock(&ctx->lock);
	}
	weft_events_flush(ctx);
	spin_unlock(&ctx->lock);
	if (has_rts)
		weft_lookahead_inbox(ctx);
}

/* The library has called, or never will again. */
void weft_inbox_flush(struct weft_ctx *ctx)
{
	spin_lock(&ctx->lock);
	list_splice_tail_init(&ctx->inbox_parts, &ctx->inbox_queue);
	spin_unlock(&ctx->lock);
	inbox_flush(ctx, ULONG_MAX);
}

static int inbox_enqueue(struct weft_channel *chan,
			 const struct weft_record *rec, const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct queued_record *q;

	q = weft_ctx_alloc(ctx, struct_size(q, payload, rec->len), GFP_KERNEL);
	if (!q)
		return -ENOMEM;
	q->rec = *rec;
	memcpy(q->payload, payload, rec->len);

	spin_lock(&ctx->lock);
	if (!chan->error) {
		q->chan = weft_chan_get(chan);
		chan->rx_queued += WEFT_RECORD_SIZE(rec->len);
		list_add_tail(&q->node, inbox_defers(ctx, rec) ?
						&ctx->inbox_parts :
						&ctx->inbox_queue);
		q = NULL;
	}
	spin_unlock(&ctx->lock);
	kfree(q);
	inbox_flush(ctx, ARRIVAL_FLUSH_MAX);
	return 0;
}

static bool record_is_valid(const struct weft_record *rec, const void *payload)
{
	struct weft_rts rts;

	if (rec->flags & ~WEFT_RECORD_FLAGS || rec->len > WEFT_EAGER_MAX)
		return false;
	switch (rec->type) {
	case WEFT_RECORD_RTS:
		return rec->len == sizeof(rts);
	case WEFT_RECORD_ENVELOPE:
		if (rec->len != sizeof(rts))
			return false;
		memcpy(&rts, payload, sizeof(rts));
		return rts.len <= WEFT_PARTS_MAX;
	case WEFT_RECORD_PART:
		return rec->flags == WEFT_SPACE_STREAM;
	default:
		return rec->type == WEFT_RECORD_EAGER;
	}
}

/*
 * weft_inbox_put() for a caller that may not sleep.  Returns false, having done
 * nothing, unless the record goes straight to the ring and no credit is due.
 */
bool weft_inbox_try_put(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	u32 size = WEFT_RECORD_SIZE(rec->len);
	bool written;

	if (!record_is_valid(rec, payload))
		return false;
	spin_lock(&ctx->lock);
	written = !chan->error && list_empty(&ctx->inbox_queue) &&
		  !inbox_defers(ctx, rec) &&
		  chan->rx_owed + size < WEFT_CHANNEL_CREDIT / 2 &&
		  inbox_write(chan, rec, payload);
	if (written) {
		trace_weft_arrive(chan, rec);
		weft_events_flush(ctx);
	}
	spin_unlock(&ctx->lock);
	if (written && rec->type == WEFT_RECORD_RTS)
		weft_ctx_queue_work(ctx, &ctx->lookahead_work);
	return written;
}

int weft_inbox_put(struct weft_channel *chan, const struct weft_record *rec,
		   const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	u32 size = WEFT_RECORD_SIZE(rec->len);
	bool over;

	if (!record_is_valid(rec, payload))
		return -EBADMSG;
	trace_weft_arrive(chan, rec);

	spin_lock(&ctx->lock);
	over = chan->rx_queued + chan->rx_owed + size >
	       WEFT_CHANNEL_CREDIT + WEFT_TX_INFLIGHT_MAX;
	if (chan->error || over) {
		spin_unlock(&ctx->lock);
		return weft_chan_error(chan) ? 0 : -EBADMSG;
	}
	if (!list_empty(&ctx->inbox_queue) || inbox_defers(ctx, rec) ||
	    !inbox_write(chan, rec, payload)) {
		spin_unlock(&ctx->lock);
		return inbox_enqueue(chan, rec, payload);
	}
	weft_events_flush(ctx);
	inbox_unlock_and_credit(chan, WEFT_CHANNEL_CREDIT / 2);
	if (rec->type == WEFT_RECORD_RTS)
		weft_lookahead_inbox(ctx);
	return 0;
}

int weft_inbox_throttle(struct weft_channel *chan, u32 throttle)
{
	if (throttle > WEFT_THROTTLE_HOLD)
		return -EINVAL;
	spin_lock(&chan->ep->ctx->lock);
	chan->throttle = throttle;
	/* Send nothing if nothing is owed, or a job could flood its peer. */
	inbox_unlock_and_credit(chan, 1);
	return 0;
}
