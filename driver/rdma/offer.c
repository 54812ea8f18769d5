// SPDX-License-Identifier: GPL-2.0
/*
 * Large messages: a receive is a sink, and a send becomes a source when the peer
 * first asks for it by its handle.  The receiver ends both, with FINISH.
 */
#include <linux/slab.h>

#include "flow.h"

struct receive {
	struct weft_sink sink;
	struct weft_xfer *xfer;
};

struct send {
	struct weft_source source;
	struct weft_xfer *xfer;
};

/* @own_fault is the status that blames this side's buffer. */
static void complete_xfer(struct weft_xfer *xfer, u8 status, u8 own_fault)
{
	int error = -EBADMSG;

	switch (status) {
	case WEFT_ST_OK:
		error = 0;
		break;
	case WEFT_ST_RESET:
		error = weft_chan_error(xfer->chan) ?: -ECONNRESET;
		break;
	case WEFT_ST_NO_MEMORY:
		error = -ENOMEM;
		break;
	case WEFT_ST_SOURCE_FAULT:
	case WEFT_ST_SINK_FAULT:
		error = status == own_fault ? -EFAULT : -EREMOTEIO;
		break;
	}
	weft_xfer_done(xfer, error);
}

static void end_receive(struct weft_xfer *xfer, u8 status)
{
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	struct weft_frame frame = {
		.type = WEFT_FRAME_FINISH,
		.status = status,
		.mine = rchan->number,
		.finish.source = xfer->handle,
	};

	mutex_lock(&rchan->session->lock);
	if (!rchan->shut)
		weft_stream_send(rchan->session, &frame);
	mutex_unlock(&rchan->session->lock);
	complete_xfer(xfer, status, WEFT_ST_SINK_FAULT);
}

static void sink_done(struct weft_sink *sink)
{
	struct receive *receive = container_of(sink, struct receive, sink);

	end_receive(receive->xfer, sink->status);
	kfree(receive);
}

/* A library may pull whatever it likes, even where no offer can have come. */
static bool takes_offers(struct weft_rchan *rchan)
{
	struct weft_session *s = READ_ONCE(rchan->session);
	bool takes;

	if (!s)
		return false;
	mutex_lock(&s->lock);
	takes = rchan->peer_opened && !weft_chan_error(&rchan->chan);
	mutex_unlock(&s->lock);
	return takes;
}

void weft_offer_pull(struct weft_xfer *xfer)
{
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	struct receive *receive;

	if (!takes_offers(rchan)) {
		weft_xfer_done(xfer, weft_chan_error(xfer->chan) ?: -EBADMSG);
		return;
	}
	if (!xfer->buf.len) {
		end_receive(xfer, WEFT_ST_OK);
		return;
	}
	receive = kzalloc(sizeof(*receive), GFP_KERNEL_ACCOUNT);
	if (receive) {
		receive->xfer = xfer;
		receive->sink.buf = &xfer->buf;
		receive->sink.source = xfer->handle;
		receive->sink.done = sink_done;
		if (!weft_sink_start(rchan, &receive->sink))
			return;
		kfree(receive);
	}
	end_receive(xfer, WEFT_ST_NO_MEMORY);
}

static void source_done(struct weft_source *source)
{
	struct send *send = container_of(source, struct send, source);

	complete_xfer(send->xfer, source->status, WEFT_ST_SOURCE_FAULT);
	kfree(send);
}

static struct weft_xfer *take(struct weft_rchan *rchan, u64 name)
{
	return name > U32_MAX ? NULL : weft_xfer_take(&rchan->chan, name);
}

/* With the session's lock. */
struct weft_source *weft_offer_source(struct weft_rchan *rchan, u64 name)
{
	struct send *send = kzalloc(sizeof(*send), GFP_KERNEL);

	if (!send)
		return ERR_PTR(-ENOMEM);
	send->xfer = take(rchan, name);
	if (!send->xfer) {
		kfree(send);
		return ERR_PTR(-ENOENT);
	}
	send->source.buf = &send->xfer->buf;
	send->source.name = name;
	send->source.done = source_done;
	return &send->source;
}

void weft_offer_finish(struct weft_rchan *rchan, const struct weft_frame *frame)
{
	struct weft_source *source = NULL;
	struct weft_xfer *xfer;

	mutex_lock(&rchan->session->lock);
	if (rchan->flow)
		source = weft_source_find(rchan->flow, frame->finish.source);
	if (source)
		weft_source_finish(rchan->flow, source, frame->status);
	mutex_unlock(&rchan->session->lock);

	/* The receiver may have needed no window. */
	xfer = source ? NULL : take(rchan, frame->finish.source);
	if (xfer)
		complete_xfer(xfer, frame->status, WEFT_ST_SOURCE_FAULT);
}
