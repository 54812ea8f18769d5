// SPDX-License-Identifier: GPL-2.0
/*
 * Large messages: a receive is a sink, and a send becomes a source when the
 * peer first asks for it by its handle.  The receiver ends both, with FINISH.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/xfer.h"
#include "flow.h"
#include "rndv_inline.h"

struct receive {
	struct weft_sink sink;
	struct weft_xfer *xfer;
};

struct send {
	struct weft_source source;
	struct weft_xfer *xfer;
};

/* @own_fault is the status that blames this side's buffer. */
void weft_offer_end(struct weft_xfer *xfer, u8 status, u8 own_fault)
{
	weft_xfer_done(xfer, weft_status_error(status, own_fault));
}

/*
 * End a transfer here, and at the peer with @frame.  Under the lock, so that
 * neither side's program can act on the end before the other's is settled.
 */
void weft_offer_report(struct weft_xfer *xfer, struct weft_frame *frame)
{
	struct weft_rchan *rchan = to_rchan(weft_chan_get(xfer->chan));
	struct weft_session *s = rchan->session;
	struct weft_queued *queued = NULL;

	frame->mine = rchan->number;
	if (frame->payload_len) {
		queued = weft_encode(frame, GFP_KERNEL_ACCOUNT);
		if (!queued) {
			frame->status = WEFT_ST_NO_MEMORY;
			frame->payload_len = 0;
		}
	}
	queued = queued ?: weft_encode_control(frame);

	spin_lock(&s->lock);
	weft_offer_end(xfer, frame->status, WEFT_ST_SINK_FAULT);
	if (rchan->shut)
		kfree(queued);
	else
		weft_user_queue(weft_channel_user(rchan), queued);
	weft_stream_push(s);
	spin_unlock(&s->lock);
	weft_chan_put(&rchan->chan);
}

void weft_offer_end_receive(struct weft_xfer *xfer, u64 source, u8 status)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_FINISH,
		.status = status,
		.finish.source = source,
	};

	weft_offer_report(xfer, &frame);
}

static void sink_done(struct weft_sink *sink)
{
	struct receive *receive = container_of(sink, struct receive, sink);

	weft_offer_end_receive(receive->xfer, sink->source, sink->status);
	kfree(receive);
}

/* Fill a transfer's buffer from the peer's source, and end both. */
void weft_offer_fill(struct weft_xfer *xfer, u64 source)
{
	struct receive *receive;

	if (!xfer->buf.len) {
		weft_offer_end_receive(xfer, source, WEFT_ST_OK);
		return;
	}
	receive = weft_ctx_alloc(xfer->chan->ep->ctx, sizeof(*receive),
				 GFP_KERNEL | __GFP_ZERO);
	if (receive) {
		receive->xfer = xfer;
		receive->sink.buf = &xfer->buf;
		receive->sink.source = source;
		receive->sink.done = sink_done;
		if (!weft_sink_start(to_rchan(xfer->chan), &receive->sink))
			return;
		kfree(receive);
	}
	weft_offer_end_receive(xfer, source, WEFT_ST_NO_MEMORY);
}

/* Each pull queues a frame for all users' stream, so it takes an offer. */
void weft_offer_pull(struct weft_xfer *xfer)
{
	int err = weft_chan_error(xfer->chan);

	if (err || atomic_dec_if_positive(&to_rchan(xfer->chan)->offers) < 0)
		weft_xfer_done(xfer, err ?: -EBADMSG);
	else if (!weft_parcel_deliver(xfer))
		weft_offer_fill(xfer, xfer->handle);
}

static void source_done(struct weft_source *source)
{
	struct send *send = container_of(source, struct send, source);

	weft_offer_end(send->xfer, source->status, WEFT_ST_SOURCE_FAULT);
	kfree(send);
}

static struct weft_source *init_source(struct send *send, u64 name)
{
	send->source.buf = &send->xfer->buf;
	send->source.name = name;
	send->source.compress = send->xfer->compress;
	send->source.done = source_done;
	return &send->source;
}

static struct weft_xfer *take(struct weft_rchan *rchan, u64 name)
{
	return name > U32_MAX ?
		       NULL :
		       weft_xfer_take(&rchan->chan, name, WEFT_AWAIT_CTS);
}

/* With the session's lock. */
struct weft_source *weft_offer_source(struct weft_rchan *rchan, u64 name)
{
	struct send *send = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*send),
					   GFP_ATOMIC | __GFP_ZERO);

	if (!send)
		return ERR_PTR(-ENOMEM);
	send->xfer = take(rchan, name);
	if (!send->xfer) {
		kfree(send);
		return ERR_PTR(-ENOENT);
	}
	return init_source(send, name);
}

/* Let the peer fill a sink from the transfer's buffer, by @name. */
int weft_offer_expose(struct weft_xfer *xfer, u64 name)
{
	struct send *send = weft_ctx_alloc(xfer->chan->ep->ctx, sizeof(*send),
					   GFP_KERNEL | __GFP_ZERO);
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	struct weft_flow *flow;

	if (!send)
		return -ENOMEM;
	send->xfer = xfer;
	spin_lock(&rchan->session->lock);
	flow = weft_flow_get(rchan);
	if (flow) {
		weft_source_add(flow, init_source(send, name));
		weft_flow_kick(flow);
	}
	spin_unlock(&rchan->session->lock);
	if (flow)
		return 0;
	kfree(send);
	return -ENOMEM;
}

void weft_offer_finish(struct weft_rchan *rchan, const struct weft_frame *frame)
{
	struct weft_source *source = NULL;
	struct weft_xfer *xfer;

	spin_lock(&rchan->session->lock);
	if (rchan->flow)
		source = weft_source_find(rchan->flow, frame->finish.source);
	if (source)
		weft_source_finish(rchan->flow, source, frame->status);
	spin_unlock(&rchan->session->lock);

	/* The receiver may have needed no window. */
	xfer = source ? NULL : take(rchan, frame->finish.source);
	if (xfer)
		weft_offer_end(xfer, frame->status, WEFT_ST_SOURCE_FAULT);
}
