// SPDX-License-Identifier: GPL-2.0
/*
 * Parcels: copies of offered bytes, which are sent ahead of the offer to
 * save a round trip.  They wait here and not in the inbox, so they take no
 * credit and hide nothing from look-ahead.
 *
 * The sender keeps its buffer until the receive has ended, as for any offer.
 * So a parcel may be left out, cut short or dropped, at the cost of time alone.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../../core/context.h"
#include "../../core/counters.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "flow.h"
#include "rndv_inline.h"

/* That a context keeps, and that may be on their way from one channel. */
#define KEPT_MAX 32
#define AHEAD_MAX 4

/**
 * struct weft_parcel - bytes that came ahead of their offer
 * @node: in the context's list, while it waits for its receive
 * @chan: not held: those in the list are freed when it fails
 * @handle: the offer's
 * @len: room in @bytes
 * @filled: bytes that have come
 * @xfer: the receive that it is for
 * @work: stores it there
 * @bytes: the start of the message
 */
struct weft_parcel {
	struct hlist_node node;
	struct weft_channel *chan;
	u32 handle;
	u32 len;
	u32 filled;
	struct weft_xfer *xfer;
	struct weft_work work;
	u8 *bytes;
};

static struct weft_parcel_list *parcels_of(struct weft_ctx *ctx)
{
	return ctx->transport_data[WEFT_LINK_RDMA];
}

static bool has_few_offers(struct weft_channel *chan)
{
	struct rb_node *node;
	int count = 0;

	for (node = rb_first(&chan->waiting_xfers); node; node = rb_next(node))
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

static const void __user *parcel_source(struct weft_channel *chan, u32 handle)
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

static struct weft_parcel *parcel_alloc(struct weft_channel *chan, u32 handle,
					u32 len)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_parcel *parcel;

	if (READ_ONCE(parcels_of(ctx)->count) >= KEPT_MAX)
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

static void parcel_free(struct weft_parcel *parcel)
{
	if (parcel)
		kfree(parcel->bytes);
	kfree(parcel);
}

static void parcel_keep(struct weft_parcel *parcel)
{
	struct weft_ctx *ctx = parcel->chan->ep->ctx;

	spin_lock(&ctx->lock);
	if (!parcel->chan->error && parcels_of(ctx)->count < KEPT_MAX) {
		hlist_add_head(&parcel->node, &parcels_of(ctx)->head);
		WRITE_ONCE(parcels_of(ctx)->count, parcels_of(ctx)->count + 1);
		parcel = NULL;
	}
	spin_unlock(&ctx->lock);
	parcel_free(parcel);
}

static void unlist(struct weft_ctx *ctx, struct weft_parcel *parcel)
{
	hlist_del(&parcel->node);
	WRITE_ONCE(parcels_of(ctx)->count, parcels_of(ctx)->count - 1);
}

static struct weft_parcel *parcel_take(struct weft_channel *chan, u32 handle)
{
	struct weft_parcel *parcel, *found = NULL;
	struct weft_ctx *ctx = chan->ep->ctx;

	spin_lock(&ctx->lock);
	hlist_for_each_entry(parcel, &parcels_of(ctx)->head, node) {
		if (parcel->chan == chan && parcel->handle == handle) {
			unlist(ctx, parcel);
			found = parcel;
			break;
		}
	}
	spin_unlock(&ctx->lock);
	return found;
}

void weft_parcels_drop(struct weft_channel *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_parcel *parcel;
	struct hlist_node *next;

	spin_lock(&ctx->lock);
	hlist_for_each_entry_safe(parcel, next, &parcels_of(ctx)->head, node) {
		if (parcel->chan == chan) {
			unlist(ctx, parcel);
			parcel_free(parcel);
		}
	}
	spin_unlock(&ctx->lock);
}

/* The caller may not wait for a page, so a parcel ends at one that is out. */
static struct weft_queued *encode_part(const struct weft_frame *frame,
				       const void __user *bytes)
{
	struct weft_queued *queued = weft_encode(frame, GFP_KERNEL_ACCOUNT);
	u32 len = frame->payload_len;

	if (queued &&
	    copy_from_user_nofault(queued->bytes + queued->len - len,
				   bytes + frame->parcel.offset, len)) {
		kfree(queued);
		return NULL;
	}
	return queued;
}

/*
 * The stream has one rail, where windows would be spread over the nearest.  And
 * if frames wait, a parcel would only keep other users' waiting for longer.  On
 * a path that drops long packets, it would fail its whole channel.
 */
static bool suits_session(struct weft_session *s)
{
	bool suits;

	spin_lock(&s->lock);
	suits = list_is_singular(&s->conns) && s->stream.conn &&
		s->stream.conn->mtu.packet_max == WEFT_PACKET_MAX &&
		!weft_stream_has_unsent(&s->stream);
	spin_unlock(&s->lock);
	return suits;
}

/* Add to @frames those that are to go ahead of @offer, if any. */
void weft_parcel_encode(struct weft_rchan *rchan, const struct weft_rts *offer,
			struct list_head *frames)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_PARCEL,
		.mine = rchan->number,
		.parcel.handle = offer->handle,
		.parcel.len = offer->len,
	};
	struct weft_queued *queued;
	const void __user *bytes;

	if (offer->len > WEFT_WIRE_PARCEL_MAX || !suits_session(rchan->session))
		return;
	bytes = parcel_source(&rchan->chan, offer->handle);
	while (bytes && frame.parcel.offset < frame.parcel.len) {
		frame.payload_len = min_t(u32, WEFT_EAGER_MAX,
					  offer->len - frame.parcel.offset);
		queued = encode_part(&frame, bytes);
		if (!queued)
			return;
		weft_count(rchan->chan.ep->ctx, WEFT_C_RDMA_BYTES_COPIED,
			   frame.payload_len);
		frame.parcel.offset += frame.payload_len;
		list_add_tail(&queued->node, frames);
	}
}

int weft_parcel_on_part(struct weft_rchan *rchan,
			const struct weft_frame *frame)
{
	struct weft_channel *chan = &rchan->chan;
	struct weft_parcel *parcel;

	parcel = parcel_take(chan, frame->parcel.handle);
	if (!parcel && !frame->parcel.offset)
		parcel = parcel_alloc(chan, frame->parcel.handle,
				      frame->parcel.len);
	if (!parcel)
		return 0;
	if (frame->parcel.len != parcel->len ||
	    frame->parcel.offset != parcel->filled) {
		parcel_free(parcel);
		return -EBADMSG;
	}
	memcpy(parcel->bytes + parcel->filled, frame->payload,
	       frame->payload_len);
	parcel->filled += frame->payload_len;
	parcel_keep(parcel);
	return 0;
}

static void unwrap(struct weft_work *work)
{
	struct weft_parcel *parcel = container_of(work, struct weft_parcel,
						  work);
	struct weft_xfer *xfer = parcel->xfer;
	int err = weft_buf_transfer(&xfer->buf, parcel->bytes, true);

	parcel_free(parcel);
	if (!err)
		weft_count(xfer->chan->ep->ctx, WEFT_C_RDMA_BYTES_COPIED,
			   xfer->buf.len);
	weft_offer_end_receive(xfer, xfer->handle,
			       weft_status_of(err, WEFT_ST_SINK_FAULT));
}

/* Returns false if the receive's bytes have still to be fetched. */
bool weft_parcel_deliver(struct weft_xfer *xfer)
{
	struct weft_parcel *parcel = parcel_take(xfer->chan, xfer->handle);

	if (!parcel || !xfer->buf.len || xfer->buf.len > parcel->filled) {
		parcel_free(parcel);
		return false;
	}
	parcel->xfer = xfer;
	weft_work_init(&parcel->work, unwrap);
	weft_work_queue(xfer->chan->ep->ctx, &parcel->work);
	return true;
}
