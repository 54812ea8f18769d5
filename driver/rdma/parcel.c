// SPDX-License-Identifier: GPL-2.0
/* Parcels on the wire: frames of the stream, just before their offer. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "flow.h"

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
void weft_parcel_encode(struct weft_rchan *rchan,
			const struct weft_offer *offer,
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
	bytes = weft_parcel_source(&rchan->chan, offer->handle);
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
	struct weft_chan *chan = &rchan->chan;
	struct weft_parcel *parcel;

	parcel = weft_parcel_take(chan, frame->parcel.handle);
	if (!parcel && !frame->parcel.offset)
		parcel = weft_parcel_alloc(chan, frame->parcel.handle,
					   frame->parcel.len);
	if (!parcel)
		return 0;
	if (frame->parcel.len != parcel->len ||
	    frame->parcel.offset != parcel->filled) {
		weft_parcel_free(parcel);
		return -EBADMSG;
	}
	memcpy(parcel->bytes + parcel->filled, frame->payload,
	       frame->payload_len);
	parcel->filled += frame->payload_len;
	weft_parcel_keep(parcel);
	return 0;
}

static void unwrap(struct weft_work *work)
{
	struct weft_parcel *parcel = container_of(work, struct weft_parcel,
						  work);
	struct weft_xfer *xfer = parcel->xfer;
	int err = weft_buf_transfer(&xfer->buf, parcel->bytes, true);

	weft_parcel_free(parcel);
	if (!err)
		weft_count(xfer->chan->ep->ctx, WEFT_C_RDMA_BYTES_COPIED,
			   xfer->buf.len);
	weft_offer_end_receive(xfer, xfer->handle,
			       weft_status_of(err, WEFT_ST_SINK_FAULT));
}

/* Returns false if the receive's bytes have still to be fetched. */
bool weft_parcel_deliver(struct weft_xfer *xfer)
{
	struct weft_parcel *parcel = weft_parcel_take(xfer->chan, xfer->handle);

	if (!parcel || !xfer->buf.len || xfer->buf.len > parcel->filled) {
		weft_parcel_free(parcel);
		return false;
	}
	parcel->xfer = xfer;
	weft_work_init(&parcel->work, unwrap);
	weft_work_queue(xfer->chan->ep->ctx, &parcel->work);
	return true;
}
