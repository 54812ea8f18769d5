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
	struct weft_rndv_recv recv;
	struct weft_xfer *xfer;
};

struct outer {
	struct weft_rndv_send send;
	struct weft_xfer *xfer;
};

/* @own_fault is the status that blames this side's buffer. */
void weft_status_complete(struct weft_xfer *xfer, u8 status, u8 own_fault)
{
	weft_xfer_done(xfer, weft_status_error(status, own_fault));
}

/*
 * End a transfer here, and at the peer with @frame.  Under the lock, so that
 * neither side's program can act on the end before the other's is settled.
 */
void weft_status_report(struct weft_xfer *xfer, struct weft_frame *frame)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(weft_chan_get(xfer->chan));
	struct weft_session *s = rchan->session;
	struct weft_tx_frame *queued = NULL;

	frame->mine = rchan->number;
	if (frame->payload_len) {
		queued = weft_tx_frame_alloc(frame, GFP_KERNEL_ACCOUNT);
		if (!queued) {
			frame->status = WEFT_ST_NO_MEMORY;
			frame->payload_len = 0;
		}
	}
	queued = queued ?: weft_tx_frame_alloc_nofail(frame);

	spin_lock(&s->lock);
	weft_status_complete(xfer, frame->status, WEFT_ST_RECV_FAULT);
	if (rchan->shut)
		kfree(queued);
	else
		weft_user_queue(weft_rdma_chan_user(rchan), queued);
	weft_replay_push(s);
	spin_unlock(&s->lock);
	weft_chan_put(&rchan->chan);
}

void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_FIN,
		.status = status,
		.fin.send_id = send_id,
	};

	weft_status_report(xfer, &frame);
}

static void sink_done(struct weft_rndv_recv *recv)
{
	struct receive *receive = container_of(recv, struct receive, recv);

	weft_rndv_recv_finish(receive->xfer, recv->send_id, recv->status);
	kfree(receive);
}

/* Fill a transfer's buffer from the peer's source, and end both. */
void weft_rndv_recv_start(struct weft_xfer *xfer, u64 send_id)
{
	struct receive *receive;

	if (!xfer->buf.len) {
		weft_rndv_recv_finish(xfer, send_id, WEFT_ST_OK);
		return;
	}
	receive = weft_ctx_alloc(xfer->chan->ep->ctx, sizeof(*receive),
				 GFP_KERNEL | __GFP_ZERO);
	if (receive) {
		receive->xfer = xfer;
		receive->recv.buf = &xfer->buf;
		receive->recv.send_id = send_id;
		receive->recv.done = sink_done;
		if (!rndv_recv_enqueue(to_rdma_chan(xfer->chan),
				       &receive->recv))
			return;
		kfree(receive);
	}
	weft_rndv_recv_finish(xfer, send_id, WEFT_ST_NO_MEMORY);
}

/* Each pull queues a frame for all users' stream, so it takes an offer. */
void weft_rndv_recv_matched(struct weft_xfer *xfer)
{
	int err = weft_chan_error(xfer->chan);

	if (err ||
	    atomic_dec_if_positive(&to_rdma_chan(xfer->chan)->nr_rts) < 0)
		weft_xfer_done(xfer, err ?: -EBADMSG);
	else if (!weft_rndv_inline_deliver(xfer))
		weft_rndv_recv_start(xfer, xfer->handle);
}

static void source_done(struct weft_rndv_send *send)
{
	struct outer *outer = container_of(send, struct outer, send);

	weft_status_complete(outer->xfer, send->status, WEFT_ST_SEND_FAULT);
	kfree(outer);
}

static struct weft_rndv_send *init_source(struct outer *outer, u64 name)
{
	outer->send.buf = &outer->xfer->buf;
	outer->send.id = name;
	outer->send.compress = outer->xfer->compress;
	outer->send.done = source_done;
	return &outer->send;
}

static struct weft_xfer *rndv_send_take_xfer(struct weft_rdma_chan *rchan,
					     u64 name)
{
	return name > U32_MAX ?
		       NULL :
		       weft_xfer_take(&rchan->chan, name, WEFT_AWAIT_CTS);
}

/* With the session's lock. */
struct weft_rndv_send *rndv_send_for_rts(struct weft_rdma_chan *rchan, u64 name)
{
	struct outer *outer = weft_ctx_alloc(rchan->chan.ep->ctx,
					     sizeof(*outer),
					     GFP_ATOMIC | __GFP_ZERO);

	if (!outer)
		return ERR_PTR(-ENOMEM);
	outer->xfer = rndv_send_take_xfer(rchan, name);
	if (!outer->xfer) {
		kfree(outer);
		return ERR_PTR(-ENOENT);
	}
	return init_source(outer, name);
}

/* Let the peer fill a sink from the transfer's buffer, by @name. */
int weft_rndv_send_expose(struct weft_xfer *xfer, u64 name)
{
	struct outer *outer = weft_ctx_alloc(xfer->chan->ep->ctx,
					     sizeof(*outer),
					     GFP_KERNEL | __GFP_ZERO);
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	struct weft_rndv_queue *queue;

	if (!outer)
		return -ENOMEM;
	outer->xfer = xfer;
	spin_lock(&rchan->session->lock);
	queue = weft_rndv_queue_get(rchan);
	if (queue) {
		rndv_send_add(queue, init_source(outer, name));
		weft_rndv_queue_kick(queue);
	}
	spin_unlock(&rchan->session->lock);
	if (queue)
		return 0;
	kfree(outer);
	return -ENOMEM;
}

void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame)
{
	struct weft_rndv_send *send = NULL;
	struct weft_xfer *xfer;

	spin_lock(&rchan->session->lock);
	if (rchan->rndv)
		send = rndv_send_find(rchan->rndv, frame->fin.send_id);
	if (send)
		rndv_send_finish(rchan->rndv, send, frame->status);
	spin_unlock(&rchan->session->lock);

	/* The receiver may have needed no window. */
	xfer = send ? NULL : rndv_send_take_xfer(rchan, frame->fin.send_id);
	if (xfer)
		weft_status_complete(xfer, frame->status, WEFT_ST_SEND_FAULT);
}
