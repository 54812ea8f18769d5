// SPDX-License-Identifier: GPL-2.0
/* Local rendezvous and RMA: find the peer's transfer, and start the copy. */
#include "../core/rma.h"
#include "../core/rma_list.h"
#include "../core/xfer.h"
#include "shared_copy.h"
#include "transport.h"
#include "xfer.h"

/* Most short copies find their pages in, and need no state of their own. */
static void copy_op_run(struct copy_op *op, bool try_at_once)
{
	const struct weft_buf *culprit = NULL;
	int err = -ENODATA;
	u64 offset = 0;

	if (try_at_once)
		err = weft_copy_try(op, &offset, op->dst->buf.len, &culprit);
	if (err == -ENODATA) {
		err = weft_shared_copy_start(op, offset);
		if (!err)
			return;
	}
	op->error = err;
	op->culprit = culprit;
	op->good = offset;
	weft_copy_end(op);
}

static void copy_start(struct weft_xfer *dst, struct weft_xfer *src)
{
	struct copy_op op = { .dst = dst, .src = src };
	u64 at_once = copy_op_is_rma(&op) ? WEFT_COPY_CHUNK :
					    WEFT_COPY_ALONE_MAX;

	if (copy_op_has_import(&op) || copy_op_is_foreign(&op))
		at_once = 0;
	if (dst->buf.len <= src->buf.len && !dst->wants_stream) {
		copy_op_run(&op, dst->buf.len <= at_once);
		return;
	}
	op.error = dst->wants_stream ? -EINPROGRESS : -EBADMSG;
	weft_copy_end(&op);
}

/* The initiator's submit_lock keeps its atomics from overtaking each other. */
static void copy_start_atomic(struct weft_xfer *target,
			      struct weft_xfer *initiator)
{
	struct copy_op op = { target, initiator, .is_atomic = true,
			      .is_load = weft_rma_is_load(target) };

	copy_op_run(&op,
		    list_empty_careful(weft_local_atomics(initiator->chan)));
}

void weft_local_rndv_start(struct weft_xfer *dst)
{
	struct weft_channel *peer = weft_local_peer(dst->chan);
	struct weft_xfer *src;

	if (!peer) {
		weft_xfer_done(dst, -ESRCH);
		return;
	}
	src = weft_xfer_take(peer, dst->handle, WEFT_AWAIT_CTS);
	if (src)
		copy_start(dst, src);
	else
		weft_xfer_done(dst, weft_chan_error(peer) ? -ESRCH : -EBADMSG);
	weft_chan_put(peer);
}

/* Returns the target's transfer for @xfer, or an ERR_PTR(). */
static struct weft_xfer *local_rma_begin(struct weft_channel *peer,
					 struct weft_xfer *xfer,
					 const struct weft_rma_desc *desc)
{
	struct weft_xfer *target = weft_rma_begin(peer, desc);
	int err;

	if (IS_ERR(target) || !desc->extents)
		return target;
	err = weft_rma_list_enter(target, desc, weft_rma_list_take(xfer));
	if (!err)
		return target;
	xfer->result = target->result;
	weft_xfer_done(target, err);
	return ERR_PTR(err);
}

void weft_local_rma(struct weft_xfer *xfer, const struct weft_rma_desc *desc)
{
	struct weft_channel *peer = weft_local_peer(xfer->chan);
	struct weft_xfer *target = ERR_PTR(-ESRCH);

	if (peer) {
		target = local_rma_begin(peer, xfer, desc);
		weft_chan_put(peer);
	}
	if (IS_ERR(target))
		weft_xfer_done(xfer, PTR_ERR(target));
	else if (desc->op == WEFT_RMA_PUT)
		copy_start(target, xfer);
	else if (desc->op == WEFT_RMA_GET)
		copy_start(xfer, target);
	else
		copy_start_atomic(target, xfer);
}
