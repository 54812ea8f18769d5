// SPDX-License-Identifier: GPL-2.0
/*
 * One-sided access.  The initiator sends ACCESS, and the target's kernel checks
 * it; no key of a region ever reaches a device.
 *
 * An atomic, and a put or get whose bytes fit a frame, is done by the target's
 * CPU and answered with RESULT.  A larger put is an offer that the target takes
 * at once.  For a larger get, RESULT says that the target has an offer ready.
 */
#include <linux/slab.h>

#include "../../core/rma.h"
#include "../../core/context.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "flow.h"

/* Keeps the name of a region's source apart from those of the peer's offers. */
#define REGION_SOURCE BIT_ULL(32)

/* A peer's library and its io_uring each keep to WEFT_RMA_DEPTH. */
#define MAX_ERRANDS (2 * WEFT_RMA_DEPTH)
/* While a user has no more than this waiting, they outlive their channels. */
#define MAX_ERRANDS_KEPT 4096

/* A short piece of work for a CPU in the owner's context. */
struct errand {
	struct weft_work work;
	struct hlist_node node;
	struct weft_xfer *xfer;
	u32 id;
	u8 op;
	u8 bytes[];
};

static bool fits_frame(u64 len)
{
	return len <= WEFT_EAGER_MAX;
}

static struct errand *errand_alloc(struct weft_xfer *xfer,
				   const struct weft_frame *frame,
				   void (*fn)(struct weft_work *work))
{
	struct errand *errand;

	errand = weft_ctx_alloc(xfer->chan->ep->ctx,
				struct_size(errand, bytes, frame->payload_len),
				GFP_KERNEL | __GFP_ZERO);
	if (!errand)
		return NULL;
	weft_work_init(&errand->work, fn);
	errand->xfer = xfer;
	errand->id = frame->access.id;
	errand->op = frame->access.what.op;
	memcpy(errand->bytes, frame->payload, frame->payload_len);
	return errand;
}

static struct weft_queued *encode_request(struct weft_xfer *xfer,
					  const struct weft_rma_desc *access)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_ACCESS,
		.mine = to_rchan(xfer->chan)->number,
		.access = { xfer->id, *access },
	};
	struct weft_queued *queued = NULL;
	void *bytes = NULL;
	int err = 0;

	if (access->op == WEFT_RMA_PUT && fits_frame(access->len)) {
		bytes = kmalloc(access->len, GFP_KERNEL_ACCOUNT);
		err = bytes ? weft_buf_transfer(&xfer->buf, bytes, false) :
			      -ENOMEM;
		frame.payload = bytes;
		frame.payload_len = access->len;
	}
	if (!err)
		queued = weft_encode(&frame, GFP_KERNEL_ACCOUNT);
	kfree(bytes);
	return queued ?: ERR_PTR(err ?: -ENOMEM);
}

void weft_access_request(struct weft_xfer *xfer,
			 const struct weft_rma_desc *access)
{
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	struct weft_queued *queued = ERR_PTR(weft_chan_error(xfer->chan));

	if (!queued)
		queued = encode_request(xfer, access);
	if (IS_ERR(queued)) {
		weft_xfer_done(xfer, PTR_ERR(queued));
		return;
	}
	if (access->op == WEFT_RMA_PUT && !fits_frame(access->len))
		xfer->awaits = WEFT_AWAIT_CTS;
	else if (access->op == WEFT_RMA_GET)
		xfer->awaits = WEFT_AWAIT_BYTES;
	else
		xfer->awaits = WEFT_AWAIT_RESULT;
	if (weft_xfer_park(xfer))
		weft_channel_queue(rchan, queued);
	else
		kfree(queued);
}

static void store_bytes(struct weft_work *work)
{
	struct errand *errand = container_of(work, struct errand, work);
	struct weft_xfer *xfer = errand->xfer;

	weft_xfer_done(xfer,
		       weft_buf_transfer(&xfer->buf, errand->bytes, true));
	kfree(errand);
}

static int queue_store(struct weft_xfer *xfer, const struct weft_frame *frame)
{
	struct errand *errand = errand_alloc(xfer, frame, store_bytes);

	if (!errand)
		return -ENOMEM;
	weft_work_queue(xfer->chan->ep->ctx, &errand->work);
	return 0;
}

int weft_access_on_result(struct weft_rchan *rchan,
			  const struct weft_frame *frame)
{
	u32 id = frame->access.id;
	struct weft_xfer *xfer;
	int err = 0;

	xfer = weft_xfer_take(&rchan->chan, id, WEFT_AWAIT_BYTES) ?:
		       weft_xfer_take(&rchan->chan, id, WEFT_AWAIT_RESULT);
	if (!xfer)
		return -EBADMSG;
	xfer->result = frame->access.what.data;

	if (frame->status || xfer->awaits == WEFT_AWAIT_RESULT)
		weft_offer_end(xfer, frame->status, WEFT_ST_OK);
	else if (!fits_frame(xfer->buf.len))
		weft_offer_fill(xfer, REGION_SOURCE | id);
	else if (frame->payload_len == xfer->buf.len)
		err = queue_store(xfer, frame);
	else
		err = -EBADMSG;
	if (err)
		weft_xfer_done(xfer, err);
	return err;
}

static void errand_unlist(struct weft_rchan *rchan, struct errand *errand)
{
	hlist_del(&errand->node);
	rchan->nr_errands--;
	weft_channel_user(rchan)->nr_errands--;
}

/* The answer to a get is long, so it waits its turn as the job's sends do. */
static int read_region(struct weft_xfer *xfer, void **bytes)
{
	weft_channel_wait_for_room(xfer->chan);
	*bytes = kmalloc(xfer->buf.len, GFP_KERNEL_ACCOUNT);
	return *bytes ? weft_buf_transfer(&xfer->buf, *bytes, false) : -ENOMEM;
}

static void serve(struct weft_work *work)
{
	struct errand *errand = container_of(work, struct errand, work);
	struct weft_frame result = { .type = WEFT_FRAME_RESULT,
				     .access.id = errand->id };
	struct weft_xfer *xfer = errand->xfer;
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	void *bytes = NULL;
	int err;

	spin_lock(&rchan->session->lock);
	errand_unlist(rchan, errand);
	spin_unlock(&rchan->session->lock);

	if (errand->op == WEFT_RMA_ATOMIC)
		err = weft_rma_atomic(xfer);
	else if (errand->op == WEFT_RMA_PUT)
		err = weft_buf_transfer(&xfer->buf, errand->bytes, true);
	else
		err = read_region(xfer, &bytes);
	if (!err && errand->op == WEFT_RMA_GET) {
		result.payload = bytes;
		result.payload_len = xfer->buf.len;
	}
	result.access.what.data = xfer->result;
	result.status = weft_status_of(err, WEFT_ST_SINK_FAULT);
	weft_offer_report(xfer, &result);
	kfree(bytes);
	kfree(errand);
}

static int queue_serve(struct weft_xfer *xfer, const struct weft_frame *frame)
{
	struct errand *errand = errand_alloc(xfer, frame, serve);
	struct weft_rchan *rchan = to_rchan(xfer->chan);
	int err = 0;

	if (!errand)
		return -ENOMEM;
	spin_lock(&rchan->session->lock);
	if (rchan->shut) {
		err = -ESRCH;
	} else if (rchan->nr_errands == MAX_ERRANDS) {
		err = -ENOSPC;
	} else {
		hlist_add_head(&errand->node, &rchan->errands);
		rchan->nr_errands++;
		weft_channel_user(rchan)->nr_errands++;
		weft_work_queue(xfer->chan->ep->ctx, &errand->work);
	}
	spin_unlock(&rchan->session->lock);
	if (err)
		kfree(errand);
	return err;
}

/*
 * The channel is shut.  A peer that reconnects could pile accesses up on a
 * stopped job, so past a bound drop those that have not started.  Nobody was
 * told that they completed.  With the session's lock.
 */
void weft_access_cancel(struct weft_rchan *rchan)
{
	struct hlist_node *next;
	struct errand *errand;

	if (!rchan->nr_errands ||
	    weft_channel_user(rchan)->nr_errands <= MAX_ERRANDS_KEPT)
		return;
	hlist_for_each_entry_safe(errand, next, &rchan->errands, node) {
		if (!weft_work_take_back(rchan->chan.ep->ctx, &errand->work))
			continue;
		errand_unlist(rchan, errand);
		weft_xfer_done(errand->xfer, -ESRCH);
		kfree(errand);
	}
}

int weft_access_on_request(struct weft_rchan *rchan,
			   const struct weft_frame *frame)
{
	const struct weft_rma_desc *access = &frame->access.what;
	bool put = access->op == WEFT_RMA_PUT, small = fits_frame(access->len);
	struct weft_frame reply = { .type = WEFT_FRAME_RESULT,
				    .mine = rchan->number };
	u32 id = frame->access.id;
	struct weft_xfer *xfer;
	int err;

	if (frame->payload_len != (put && small ? access->len : 0))
		return -EBADMSG;

	xfer = weft_rma_begin(&rchan->chan, access);
	err = PTR_ERR_OR_ZERO(xfer);
	if (!err && put && !small) {
		weft_offer_fill(xfer, id);
		return 0;
	}
	if (!err) {
		err = small ? queue_serve(xfer, frame) :
			      weft_offer_expose(xfer, REGION_SOURCE | id);
		if (err)
			weft_xfer_done(xfer, err);
		else if (small)
			return 0;
	}

	reply.status = weft_status_of(err, WEFT_ST_PROTOCOL);
	if (put && !small) {
		reply.type = WEFT_FRAME_FINISH;
		reply.finish.source = id;
	} else {
		reply.access.id = id;
	}
	weft_channel_queue(rchan, weft_encode_control(&reply));
	return 0;
}
