// SPDX-License-Identifier: GPL-2.0
/*
 * Puts, gets and atomics.  The initiator sends an RMA frame, and the target's
 * kernel checks it.  A put or get to a region in steady use needs no frame; see
 * lease.h.
 *
 * An atomic, and a put or get whose bytes fit a frame, is done by the target's
 * CPU and answered with RMA_RESULT.  Larger ones are a rendezvous: for a put
 * the RMA frame stands for the RTS, and for a get the RMA_RESULT does.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/rma.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "lease_io.h"
#include "rma.h"
#include "rndv_recv.h"
#include "rndv_send.h"
#include "status.h"

/* Keeps the id of a large get's send apart from the handles of RTSs. */
#define REGION_SEND_ID BIT_ULL(32)

/* A peer's library and its io_uring each keep to WEFT_RMA_DEPTH. */
#define MAX_INTERNAL_OPS (2 * WEFT_RMA_DEPTH)
/* Up to this many of a user's operations may outlive their channels. */
#define MAX_INTERNAL_OPS_KEPT 4096

/* A small RMA operation, or a small get's result, for the context's worker. */
struct internal_op {
	struct weft_work work;
	struct hlist_node node;
	struct weft_xfer *xfer;
	u32 id;
	u8 opcode;
	u8 bytes[];
};

static bool rma_fits_frame(u64 len)
{
	return len <= WEFT_EAGER_MAX;
}

static struct internal_op *internal_op_alloc(struct weft_xfer *xfer,
					     const struct weft_frame *frame,
					     void (*fn)(struct weft_work *work))
{
	struct internal_op *op;

	op = weft_ctx_alloc(xfer->chan->ep->ctx,
			    struct_size(op, bytes, frame->payload_len),
			    GFP_KERNEL | __GFP_ZERO);
	if (!op)
		return NULL;
	weft_work_init(&op->work, fn);
	op->xfer = xfer;
	op->id = frame->rma.id;
	op->opcode = frame->rma.what.op;
	memcpy(op->bytes, frame->payload, frame->payload_len);
	return op;
}

static struct weft_tx_frame *
rma_encode_request(struct weft_xfer *xfer, const struct weft_rma_desc *desc)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_RMA,
		.mine = to_rdma_chan(xfer->chan)->number,
		.rma = { xfer->id, *desc },
	};
	struct weft_tx_frame *queued = NULL;
	void *bytes = NULL;
	int err = 0;

	if (desc->op == WEFT_RMA_PUT && rma_fits_frame(desc->len)) {
		bytes = kmalloc(desc->len, GFP_KERNEL_ACCOUNT);
		err = bytes ? weft_buf_transfer(&xfer->buf, bytes, false) :
			      -ENOMEM;
		frame.payload = bytes;
		frame.payload_len = desc->len;
	}
	if (!err)
		queued = weft_tx_frame_alloc(&frame, GFP_KERNEL_ACCOUNT);
	kfree(bytes);
	return queued ?: ERR_PTR(err ?: -ENOMEM);
}

/* Have the target's kernel do it.  In the initiator's address space. */
void weft_rdma_rma_request(struct weft_xfer *xfer,
			   const struct weft_rma_desc *desc)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	struct weft_tx_frame *queued = ERR_PTR(weft_chan_error(xfer->chan));

	if (!queued)
		queued = rma_encode_request(xfer, desc);
	if (IS_ERR(queued)) {
		weft_xfer_done(xfer, PTR_ERR(queued));
		return;
	}
	if (desc->op == WEFT_RMA_PUT && !rma_fits_frame(desc->len))
		xfer->awaits = WEFT_AWAIT_CTS;
	else if (desc->op == WEFT_RMA_GET)
		xfer->awaits = WEFT_AWAIT_BYTES;
	else
		xfer->awaits = WEFT_AWAIT_RESULT;
	if (weft_xfer_park(xfer))
		weft_rdma_chan_queue(rchan, queued);
	else
		kfree(queued);
}

void weft_rdma_rma_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc)
{
	if (!weft_lease_io_start(xfer, desc))
		weft_rdma_rma_request(xfer, desc);
}

static void rma_store_work(struct weft_work *work)
{
	struct internal_op *op = container_of(work, struct internal_op, work);
	struct weft_xfer *xfer = op->xfer;

	weft_xfer_done(xfer, weft_buf_transfer(&xfer->buf, op->bytes, true));
	kfree(op);
}

static int rma_queue_store(struct weft_xfer *xfer,
			   const struct weft_frame *frame)
{
	struct internal_op *op = internal_op_alloc(xfer, frame, rma_store_work);

	if (!op)
		return -ENOMEM;
	weft_work_queue(xfer->chan->ep->ctx, &op->work);
	return 0;
}

int weft_rdma_rma_on_result(struct weft_rdma_chan *rchan,
			    const struct weft_frame *frame)
{
	u32 id = frame->rma.id;
	struct weft_xfer *xfer;
	int err = 0;

	xfer = weft_xfer_take(&rchan->chan, id, WEFT_AWAIT_BYTES) ?:
		       weft_xfer_take(&rchan->chan, id, WEFT_AWAIT_RESULT);
	if (!xfer)
		return -EBADMSG;
	xfer->result = frame->rma.what.data;

	if (frame->status || xfer->awaits == WEFT_AWAIT_RESULT)
		weft_status_complete(xfer, frame->status, WEFT_ST_OK);
	else if (!rma_fits_frame(xfer->buf.len))
		weft_rndv_recv_start(xfer, REGION_SEND_ID | id);
	else if (frame->payload_len == xfer->buf.len)
		err = rma_queue_store(xfer, frame);
	else
		err = -EBADMSG;
	if (err)
		weft_xfer_done(xfer, err);
	return err;
}

static void internal_op_unlist(struct weft_rdma_chan *rchan,
			       struct internal_op *op)
{
	hlist_del(&op->node);
	rchan->nr_internal_ops--;
	weft_rdma_chan_user(rchan)->nr_internal_ops--;
}

/* A get's answer is long, so it waits for the user's budget as a send does. */
static int rma_read_region(struct weft_xfer *xfer, void **bytes)
{
	weft_rdma_chan_wait_for_room(xfer->chan);
	*bytes = kmalloc(xfer->buf.len, GFP_KERNEL_ACCOUNT);
	return *bytes ? weft_buf_transfer(&xfer->buf, *bytes, false) : -ENOMEM;
}

static void rma_serve_work(struct weft_work *work)
{
	struct internal_op *op = container_of(work, struct internal_op, work);
	struct weft_frame result = { .type = WEFT_FRAME_RMA_RESULT,
				     .rma.id = op->id };
	struct weft_xfer *xfer = op->xfer;
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	void *bytes = NULL;
	int err;

	spin_lock(&rchan->session->lock);
	internal_op_unlist(rchan, op);
	spin_unlock(&rchan->session->lock);

	if (op->opcode == WEFT_RMA_ATOMIC)
		err = weft_rma_atomic(xfer);
	else if (op->opcode == WEFT_RMA_PUT)
		err = weft_buf_transfer(&xfer->buf, op->bytes, true);
	else
		err = rma_read_region(xfer, &bytes);
	if (!err && op->opcode == WEFT_RMA_GET) {
		result.payload = bytes;
		result.payload_len = xfer->buf.len;
	}
	result.rma.what.data = xfer->result;
	result.status = weft_status_of(err, WEFT_ST_RECV_FAULT);
	weft_status_report(xfer, &result);
	kfree(bytes);
	kfree(op);
}

static int rma_queue_serve(struct weft_xfer *xfer,
			   const struct weft_frame *frame)
{
	struct internal_op *op = internal_op_alloc(xfer, frame, rma_serve_work);
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	int err = 0;

	if (!op)
		return -ENOMEM;
	spin_lock(&rchan->session->lock);
	if (rchan->shut) {
		err = -ESRCH;
	} else if (rchan->nr_internal_ops == MAX_INTERNAL_OPS) {
		err = -ENOSPC;
	} else {
		hlist_add_head(&op->node, &rchan->internal_ops);
		rchan->nr_internal_ops++;
		weft_rdma_chan_user(rchan)->nr_internal_ops++;
		weft_work_queue(xfer->chan->ep->ctx, &op->work);
	}
	spin_unlock(&rchan->session->lock);
	if (err)
		kfree(op);
	return err;
}

/*
 * The channel is shut.  A peer that reconnects could pile operations up on a
 * stopped job, so past a bound drop those that have not started.  Nobody was
 * told that they completed.  With the session's lock.
 */
void weft_rdma_rma_cancel(struct weft_rdma_chan *rchan)
{
	struct hlist_node *next;
	struct internal_op *op;

	if (!rchan->nr_internal_ops ||
	    weft_rdma_chan_user(rchan)->nr_internal_ops <=
		    MAX_INTERNAL_OPS_KEPT)
		return;
	hlist_for_each_entry_safe(op, next, &rchan->internal_ops, node) {
		if (!weft_work_take_back(rchan->chan.ep->ctx, &op->work))
			continue;
		internal_op_unlist(rchan, op);
		weft_xfer_done(op->xfer, -ESRCH);
		kfree(op);
	}
}

int weft_rdma_rma_on_request(struct weft_rdma_chan *rchan,
			     const struct weft_frame *frame)
{
	const struct weft_rma_desc *desc = &frame->rma.what;
	bool put = desc->op == WEFT_RMA_PUT, small = rma_fits_frame(desc->len);
	struct weft_frame reply = { .type = WEFT_FRAME_RMA_RESULT,
				    .mine = rchan->number };
	u32 id = frame->rma.id;
	struct weft_xfer *xfer;
	int err;

	if (frame->payload_len != (put && small ? desc->len : 0))
		return -EBADMSG;

	xfer = weft_rma_begin(&rchan->chan, desc);
	err = PTR_ERR_OR_ZERO(xfer);
	if (!err && put && !small) {
		weft_rndv_recv_start(xfer, id);
		return 0;
	}
	if (!err) {
		err = small ? rma_queue_serve(xfer, frame) :
			      weft_rndv_send_expose(xfer, REGION_SEND_ID | id);
		if (err)
			weft_xfer_done(xfer, err);
		else if (small)
			return 0;
	}

	reply.status = weft_status_of(err, WEFT_ST_PROTOCOL);
	if (put && !small) {
		reply.type = WEFT_FRAME_FIN;
		reply.fin.send_id = id;
	} else {
		reply.rma.id = id;
	}
	weft_rdma_chan_queue(rchan, weft_tx_frame_alloc_nofail(&reply));
	return 0;
}
