// SPDX-License-Identifier: GPL-2.0
/*
 * The event ring.  An event that finds no room waits in the transfer or
 * channel that it is about, so reporting allocates nothing and loses nothing.
 */
#include "rma.h"
#include "context.h"
#include "event.h"
#include "xfer.h"

static bool event_post(struct weft_ctx *ctx, struct weft_event event)
{
	struct weft_shared *shared = ctx->shared;
	u32 head = ctx->event_head;

	if (ctx->dead)
		return true;
	/* Pairs with the library's release, after it has read the entry. */
	if (head - smp_load_acquire(&shared->event_tail) >= WEFT_NR_EVENTS)
		return false;
	shared->events[head % WEFT_NR_EVENTS] = event;
	WRITE_ONCE(ctx->event_head, head + 1);
	/* Publishes the entry. */
	smp_store_release(&shared->event_head, head + 1);
	return true;
}

static bool event_post_chan(struct weft_channel *chan, u32 type, int status,
			    u32 value)
{
	struct weft_event event = { type, chan->id, status, value };

	return event_post(chan->ep->ctx, event);
}

static bool event_post_xfer(struct weft_ctx *ctx, const struct weft_xfer *xfer)
{
	struct weft_event done = { WEFT_EVENT_DONE, xfer->id, xfer->status,
				   .data = xfer->result };

	return event_post(ctx, xfer->region ? weft_rma_event(xfer) : done);
}

static bool event_post_pending(struct weft_channel *chan)
{
	if (chan->pending_events & WEFT_PENDING_CREDIT) {
		if (!event_post_chan(chan, WEFT_EVENT_CREDIT,
				     chan->headers_only, chan->tx_granted))
			return false;
		chan->tx_granted = 0;
		chan->pending_events &= ~WEFT_PENDING_CREDIT;
	}
	if (chan->pending_events & WEFT_PENDING_READY) {
		if (!event_post_chan(chan, WEFT_EVENT_READY, 0, 0))
			return false;
		chan->pending_events &= ~WEFT_PENDING_READY;
	}
	if ((chan->pending_events & WEFT_PENDING_GONE) &&
	    !event_post_chan(chan, WEFT_EVENT_GONE, chan->error, 0))
		return false;
	chan->pending_events = 0;
	return true;
}

/*
 * Post waiting events.  That drops references to the context, so the caller
 * needs its own.  User space can empty the ring as fast as it fills, so one
 * call posts a bounded number, and returns true if it stopped at that bound.
 */
bool weft_events_flush(struct weft_ctx *ctx)
{
	unsigned int xfers = WEFT_NR_EVENTS, chans = WEFT_NR_EVENTS;
	struct weft_xfer *xfer, *next;
	struct weft_channel *chan;

	lockdep_assert_held(&ctx->lock);
	list_for_each_entry_safe(xfer, next, &ctx->done, work.node) {
		if (!xfers || !event_post_xfer(ctx, xfer))
			break;
		list_del(&xfer->work.node);
		weft_xfer_free(ctx, xfer);
		xfers--;
	}
	for (; chans && (chan = ctx->pending_chans) && event_post_pending(chan);
	     chans--) {
		ctx->pending_chans = chan->next_pending;
		if (!ctx->pending_chans)
			ctx->pending_chans_end = &ctx->pending_chans;
		weft_chan_put(chan);
	}
	WRITE_ONCE(ctx->shared->overflow,
		   ctx->pending_chans || !list_empty(&ctx->done) ||
			   !list_empty(&ctx->inbox_queue) ||
			   !list_empty(&ctx->inbox_parts) || ctx->sqpoll.error);
	if (wq_has_sleeper(&ctx->wait))
		wake_up_interruptible_poll(&ctx->wait, EPOLLIN);
	return !xfers || !chans;
}

void weft_event_report(struct weft_channel *chan, u8 event)
{
	struct weft_ctx *ctx = chan->ep->ctx;

	if (!chan->pending_events) {
		chan->next_pending = NULL;
		*ctx->pending_chans_end = weft_chan_get(chan);
		ctx->pending_chans_end = &chan->next_pending;
	}
	chan->pending_events |= event;
	weft_events_flush(ctx);
}

__poll_t weft_poll(struct file *file, poll_table *wait)
{
	/* Pairs with the exchange that ends WEFT_IOC_SETUP. */
	struct weft_ctx *ctx = smp_load_acquire(&file->private_data);
	struct weft_shared *shared;

	if (!ctx)
		return EPOLLERR;
	shared = ctx->shared;
	poll_wait(file, &ctx->wait, wait);
	/* Pairs with wq_has_sleeper() in weft_events_flush(). */
	smp_mb();
	if (READ_ONCE(ctx->event_head) != READ_ONCE(shared->event_tail) ||
	    READ_ONCE(ctx->inbox_head) != READ_ONCE(shared->inbox_tail) ||
	    READ_ONCE(shared->overflow))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}
