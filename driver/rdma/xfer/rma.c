// SPDX-License-Identifier: GPL-2.0
/*
 * Puts, gets and atomics.  The initiator sends an RMA frame, and the target's
 * kernel checks it.  A put or get to a region in steady use needs no frame; see
 * lease.h.
 *
 * An atomic, and a put or get whose bytes fit a frame, is done by the target's
 * CPU and answered with RMA_RESULT.  Larger ones are a rendezvous: for a put
 * the RMA frame stands for the RTS, and for a get the RMA_RESULT does.
 *
 * A list goes the same ways, once the target has its extents; see extents.c.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/rma.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "extents.h"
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

/*
 * A list, a small RMA operation or a small get's result, for the context's
 * worker.  @bytes is its frame's payload.
 */
struct internal_op {
	struct weft_work work;
	struct hlist_node node;
	struct weft_xfer *xfer;
	struct weft_rma_desc desc;
	struct weft_extents_fetch extents;
	u32 id;
	u8 bytes[];
};

static bool rma_fits_frame(u64 len)
{
	return len <= WEFT_EAGER_MAX;
}

/* Does the target's CPU do it, with its bytes in a frame? */
static bool rma_is_small(const struct weft_rma_desc *desc)
{
	return rma_fits_frame(desc->len) &&
	       (desc->op != WEFT_RMA_PUT ||
		rma_fits_frame(desc->len + weft_extents_size(desc)));
}

/* An RMA frame's payload: any extents that fit, then a small put's bytes. */
static u32 rma_request_size(const struct weft_rma_desc *desc)
{
	if (desc->op == WEFT_RMA_PUT && rma_is_small(desc))
		return weft_extents_size(desc) + desc->len;
	return weft_extents_fit_frame(desc) ? weft_extents_size(desc) : 0;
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
	op->desc = frame->rma.what;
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
		.payload_len = rma_request_size(desc),
	};
	struct weft_tx_frame *queued;
	void *payload;
	int err = 0;

	queued = weft_tx_frame_alloc(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return ERR_PTR(-ENOMEM);
	payload = queued->bytes + queued->len - frame.payload_len;
	if (desc->extents) {
		struct weft_buf_list *extents = xfer->buf.list->peer;

		weft_extents_swap(extents);
		if (weft_extents_fit_frame(desc))
			memcpy(payload, extents->entries,
			       weft_extents_size(desc));
		else
			err = weft_extents_expose(xfer);
	}
	if (desc->op == WEFT_RMA_PUT && rma_is_small(desc))
		err = weft_rma_transfer(xfer, payload + weft_extents_size(desc),
					false);
	if (!err)
		return queued;
	kfree(queued);
	return ERR_PTR(err);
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
	if (desc->op == WEFT_RMA_PUT && !rma_is_small(desc))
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
	if (desc->extents || !weft_lease_io_start(xfer, desc))
		weft_rdma_rma_request(xfer, desc);
}

static void rma_store_work(struct weft_work *work)
{
	struct internal_op *op = container_of(work, struct internal_op, work);
	struct weft_xfer *xfer = op->xfer;

	weft_xfer_done(xfer, weft_rma_transfer(xfer, op->bytes, true));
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
	return *bytes ? weft_rma_transfer(xfer, *bytes, false) : -ENOMEM;
}

/* Answer an RMA frame with @err, and with the @good bytes of a list. */
static void rma_answer(struct weft_rdma_chan *rchan, u32 id,
		       const struct weft_rma_desc *desc, int err, u64 good)
{
	struct weft_frame reply = {
		.type = WEFT_FRAME_RMA_RESULT,
		.status = weft_status_of(err, WEFT_ST_PROTOCOL),
	};

	if (desc->op == WEFT_RMA_PUT && !rma_is_small(desc)) {
		reply.type = WEFT_FRAME_FIN;
		reply.fin.send_id = id;
		reply.fin.good = good;
	} else {
		reply.rma.id = id;
		reply.rma.what.data = good;
	}
	weft_rdma_chan_send_frame(rchan, &reply);
}

static void rma_refuse(struct weft_xfer *xfer, u32 id,
		       const struct weft_rma_desc *desc, int err)
{
	struct weft_channel *chan = weft_chan_get(xfer->chan);
	u64 good = xfer->result;

	weft_xfer_done(xfer, err);
	rma_answer(to_rdma_chan(chan), id, desc, err, good);
	weft_chan_put(chan);
}

static void rma_serve_large(struct weft_xfer *xfer, u32 id,
			    const struct weft_rma_desc *desc)
{
	struct weft_channel *chan = weft_chan_get(xfer->chan);
	int err = 0;

	if (desc->op == WEFT_RMA_PUT)
		weft_rndv_recv_start(xfer, id);
	else
		err = weft_rndv_send_expose(xfer, REGION_SEND_ID | id);
	if (err)
		rma_refuse(xfer, id, desc, err);
	else if (desc->op == WEFT_RMA_GET)
		rma_answer(to_rdma_chan(chan), id, desc, 0, 0);
	weft_chan_put(chan);
}

static void rma_serve_small(struct internal_op *op)
{
	struct weft_frame result = { .type = WEFT_FRAME_RMA_RESULT,
				     .rma.id = op->id };
	struct weft_xfer *xfer = op->xfer;
	void *bytes = NULL;
	int err;

	if (op->desc.op == WEFT_RMA_ATOMIC)
		err = weft_rma_atomic(xfer);
	else if (op->desc.op == WEFT_RMA_PUT)
		err = weft_rma_transfer(
			xfer, op->bytes + weft_extents_size(&op->desc), true);
	else
		err = rma_read_region(xfer, &bytes);
	if (!err && op->desc.op == WEFT_RMA_GET) {
		result.payload = bytes;
		result.payload_len = xfer->buf.len;
	}
	result.rma.what.data = xfer->result;
	result.status = weft_status_of(err, WEFT_ST_RECV_FAULT);
	weft_status_report(xfer, &result);
	kfree(bytes);
}

/* The list's extents have come, or have failed to. */
static void rma_serve_list(struct weft_work *work)
{
	struct internal_op *op = container_of(work, struct internal_op, work);
	int err = op->extents.error;

	if (err) {
		weft_rma_list_free(op->extents.list);
	} else {
		weft_extents_swap(op->extents.list);
		err = weft_rma_list_enter(op->xfer, &op->desc,
					  op->extents.list);
	}
	if (err)
		rma_refuse(op->xfer, op->id, &op->desc, err);
	else if (rma_is_small(&op->desc))
		rma_serve_small(op);
	else
		rma_serve_large(op->xfer, op->id, &op->desc);
	kfree(op);
}

static void rma_serve_work(struct weft_work *work)
{
	struct internal_op *op = container_of(work, struct internal_op, work);
	struct weft_rdma_chan *rchan = to_rdma_chan(op->xfer->chan);

	spin_lock(&rchan->session->lock);
	internal_op_unlist(rchan, op);
	spin_unlock(&rchan->session->lock);

	if (op->desc.extents) {
		weft_work_init(work, rma_serve_list);
		op->extents.work = work;
		weft_extents_receive(rchan, op->id, &op->desc, op->bytes,
				     &op->extents);
		return;
	}
	rma_serve_small(op);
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
	u32 id = frame->rma.id;
	struct weft_xfer *xfer;
	int err;

	if (frame->payload_len != rma_request_size(desc))
		return -EBADMSG;

	xfer = weft_rma_begin(&rchan->chan, desc);
	err = PTR_ERR_OR_ZERO(xfer);
	if (!err && !desc->extents && !rma_is_small(desc)) {
		rma_serve_large(xfer, id, desc);
		return 0;
	}
	err = err ?: rma_queue_serve(xfer, frame);
	if (!err)
		return 0;
	if (!IS_ERR(xfer))
		weft_xfer_done(xfer, err);
	weft_extents_decline(rchan, id, desc);
	rma_answer(rchan, id, desc, err, 0);
	return 0;
}
