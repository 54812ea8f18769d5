// SPDX-License-Identifier: GPL-2.0
/*
 * Parcels: copies of offered bytes, which a link sends ahead of the offer to
 * save a round trip.  They wait here and not in the inbox, so they take no
 * credit and hide nothing from look-ahead.
 *
 * The sender keeps its buffer until the receive has ended, as for any offer.
 * So a parcel may be left out, cut short or dropped, at the cost of time alone.
 */
#include <linux/slab.h>

#include "core.h"

/* That a context keeps, and that may be on their way from one channel. */
#define KEPT_MAX 32
#define AHEAD_MAX 4

static bool has_few_offers(struct weft_chan *chan)
{
	struct rb_node *node;
	int count = 0;

	for (node = rb_first(&chan->offers); node; node = rb_next(node))
		if (++count > AHEAD_MAX)
			return false;
	return true;
}

/* A command can be cancelled after its offer has left, and a parcel cannot. */
static bool suits(const struct weft_xfer *xfer)
{
	const struct weft_buf *buf = &xfer->buf;

	return !xfer->is_own && !xfer->compress && !buf->import &&
	       !buf->nr_segs && weft_mem_is_current(buf->mem);
}

const void __user *weft_parcel_source(struct weft_chan *chan, u32 handle)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	const void __user *bytes = NULL;
	struct weft_xfer *xfer;

	spin_lock(&ctx->lock);
	xfer = weft_xfer_find(chan, handle);
	if (xfer && suits(xfer) && !chan->headers_only && has_few_offers(chan))
		bytes = u64_to_user_ptr(xfer->buf.addr);
	spin_unlock(&ctx->lock);
	return bytes;
}

struct weft_parcel *weft_parcel_alloc(struct weft_chan *chan, u32 handle,
				      u32 len)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_parcel *parcel;

	if (READ_ONCE(ctx->nr_parcels) >= KEPT_MAX)
		return NULL;
	parcel = weft_ctx_zalloc(ctx, sizeof(*parcel));
	if (parcel)
		parcel->bytes = weft_ctx_alloc(ctx, len, __GFP_NOMEMALLOC);
	if (!parcel || !parcel->bytes) {
		kfree(parcel);
		return NULL;
	}
	parcel->chan = chan;
	parcel->handle = handle;
	parcel->len = len;
	return parcel;
}

void weft_parcel_free(struct weft_parcel *parcel)
{
	if (parcel)
		kfree(parcel->bytes);
	kfree(parcel);
}

void weft_parcel_keep(struct weft_parcel *parcel)
{
	struct weft_ctx *ctx = parcel->chan->ep->ctx;

	spin_lock(&ctx->lock);
	if (!parcel->chan->error && ctx->nr_parcels < KEPT_MAX) {
		list_add(&parcel->node, &ctx->parcels);
		WRITE_ONCE(ctx->nr_parcels, ctx->nr_parcels + 1);
		parcel = NULL;
	}
	spin_unlock(&ctx->lock);
	weft_parcel_free(parcel);
}

static void unlist(struct weft_ctx *ctx, struct weft_parcel *parcel)
{
	list_del(&parcel->node);
	WRITE_ONCE(ctx->nr_parcels, ctx->nr_parcels - 1);
}

struct weft_parcel *weft_parcel_take(struct weft_chan *chan, u32 handle)
{
	struct weft_parcel *parcel, *found = NULL;
	struct weft_ctx *ctx = chan->ep->ctx;

	spin_lock(&ctx->lock);
	list_for_each_entry(parcel, &ctx->parcels, node) {
		if (parcel->chan == chan && parcel->handle == handle) {
			unlist(ctx, parcel);
			found = parcel;
			break;
		}
	}
	spin_unlock(&ctx->lock);
	return found;
}

/* The channel has failed.  Under the context's lock. */
void weft_parcels_drop(struct weft_chan *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_parcel *parcel, *next;

	list_for_each_entry_safe(parcel, next, &ctx->parcels, node) {
		if (parcel->chan == chan) {
			unlist(ctx, parcel);
			weft_parcel_free(parcel);
		}
	}
}
