// SPDX-License-Identifier: GPL-2.0
/*
 * Inline copies.  A short rendezvous message is sent ahead of its RTS, to save
 * the round trip of a CTS.  The copy waits here and not in the inbox, so it
 * takes no credit and hides nothing from look-ahead.
 *
 * The sender keeps its buffer until FIN, as in any rendezvous.  So a copy may
 * be left out, cut short or dropped, at the cost of time alone.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../../core/context.h"
#include "../../core/counters.h"
#include "../../core/worker.h"
#include "../session/path.h"
#include "../../core/xfer.h"
#include "context.h"
#include "rndv_inline.h"
#include "rndv_recv.h"
#include "status.h"

/* The most copies that a context keeps, and that a channel has on their way. */
#define KEPT_MAX 32
#define AHEAD_MAX 4

/**
 * struct weft_rndv_inline - bytes that came ahead of their RTS
 * @node: in the context's list, while it waits for its receive
 * @chan: not held: those in the list are freed when it fails
 * @handle: as in the RTS
 * @len: room in @bytes
 * @filled: bytes that have come
 * @xfer: the receive that it is for
 * @work: stores it there
 * @bytes: the start of the message
 */
struct weft_rndv_inline {
	struct hlist_node node;
	struct weft_channel *chan;
	u32 handle;
	u32 len;
	u32 filled;
	struct weft_xfer *xfer;
	struct weft_work work;
	u8 *bytes;
};

static struct weft_rndv_inline_list *rndv_inline_list(struct weft_ctx *ctx)
{
	return &weft_rdma_ctx(ctx)->copies;
}

static bool rndv_inline_has_few_sends(struct weft_channel *chan)
{
	struct rb_node *node;
	int count = 0;

	for (node = rb_first(&chan->waiting_xfers); node; node = rb_next(node))
		if (++count > AHEAD_MAX)
			return false;
	return true;
}

/* An io_uring send can be cancelled after its RTS has left; a copy cannot. */
static bool rndv_inline_suits_xfer(const struct weft_xfer *xfer)
{
	const struct weft_buf *buf = &xfer->buf;

	return !xfer->is_own && !xfer->compress && !buf->import &&
	       !buf->nr_segs && weft_mem_is_current(buf->mem);
}

static const void __user *rndv_inline_user_bytes(struct weft_channel *chan,
						 u32 handle)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	const void __user *bytes = NULL;
	struct weft_xfer *xfer;

	spin_lock(&ctx->lock);
	xfer = weft_xfer_find(chan, handle);
	if (xfer && rndv_inline_suits_xfer(xfer) && !chan->headers_only &&
	    rndv_inline_has_few_sends(chan))
		bytes = u64_to_user_ptr(xfer->buf.addr);
	spin_unlock(&ctx->lock);
	return bytes;
}

static struct weft_rndv_inline *rndv_inline_alloc(struct weft_channel *chan,
						  u32 handle, u32 len)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_rndv_inline *copy;

	if (READ_ONCE(rndv_inline_list(ctx)->count) >= KEPT_MAX)
		return NULL;
	copy = weft_ctx_zalloc(ctx, sizeof(*copy));
	if (copy)
		copy->bytes = weft_ctx_alloc(ctx, len, __GFP_NOMEMALLOC);
	if (!copy || !copy->bytes) {
		kfree(copy);
		return NULL;
	}
	copy->chan = chan;
	copy->handle = handle;
	copy->len = len;
	return copy;
}

static void rndv_inline_free(struct weft_rndv_inline *copy)
{
	if (copy)
		kfree(copy->bytes);
	kfree(copy);
}

static void rndv_inline_keep(struct weft_rndv_inline *copy)
{
	struct weft_ctx *ctx = copy->chan->ep->ctx;

	spin_lock(&ctx->lock);
	if (!copy->chan->error && rndv_inline_list(ctx)->count < KEPT_MAX) {
		hlist_add_head(&copy->node, &rndv_inline_list(ctx)->head);
		WRITE_ONCE(rndv_inline_list(ctx)->count,
			   rndv_inline_list(ctx)->count + 1);
		copy = NULL;
	}
	spin_unlock(&ctx->lock);
	rndv_inline_free(copy);
}

static void rndv_inline_unlist(struct weft_ctx *ctx,
			       struct weft_rndv_inline *copy)
{
	hlist_del(&copy->node);
	WRITE_ONCE(rndv_inline_list(ctx)->count,
		   rndv_inline_list(ctx)->count - 1);
}

static struct weft_rndv_inline *rndv_inline_take(struct weft_channel *chan,
						 u32 handle)
{
	struct weft_rndv_inline *copy, *found = NULL;
	struct weft_ctx *ctx = chan->ep->ctx;

	spin_lock(&ctx->lock);
	hlist_for_each_entry(copy, &rndv_inline_list(ctx)->head, node) {
		if (copy->chan == chan && copy->handle == handle) {
			rndv_inline_unlist(ctx, copy);
			found = copy;
			break;
		}
	}
	spin_unlock(&ctx->lock);
	return found;
}

void weft_rndv_inline_drop(struct weft_channel *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_rndv_inline *copy;
	struct hlist_node *next;

	spin_lock(&ctx->lock);
	hlist_for_each_entry_safe(copy, next, &rndv_inline_list(ctx)->head,
				  node) {
		if (copy->chan == chan) {
			rndv_inline_unlist(ctx, copy);
			rndv_inline_free(copy);
		}
	}
	spin_unlock(&ctx->lock);
}

/* The caller may not wait for a page, so a copy ends at one that is absent. */
static struct weft_tx_frame *rndv_inline_encode_part(
	const struct weft_frame *frame, const void __user *bytes)
{
	struct weft_tx_frame *queued = weft_tx_frame_alloc(frame,
							   GFP_KERNEL_ACCOUNT);
	u32 len = frame->payload_len;

	if (queued && copy_from_user_nofault(queued->bytes + queued->len - len,
					     bytes + frame->part.offset, len)) {
		kfree(queued);
		return NULL;
	}
	return queued;
}

/*
 * Copies all take the replay queue's rail, where fragments would be spread over
 * the nearest.  If frames wait, a copy would keep other users' waiting for
 * longer.  And on a path that drops long packets, it would fail its channel.
 */
static bool rndv_inline_suits_session(struct weft_session *s)
{
	bool suits;

	spin_lock(&s->lock);
	suits = weft_path_count(s) == 1 && s->replay.conn &&
		s->replay.conn->mtu.packet_max == WEFT_PACKET_MAX &&
		!weft_replay_has_unsent(&s->replay);
	spin_unlock(&s->lock);
	return suits;
}

/* Add to @frames those that are to go ahead of @rts, if any. */
void weft_rndv_inline_encode(struct weft_rdma_chan *rchan,
			     const struct weft_rts *rts,
			     struct list_head *frames)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_INLINE,
		.mine = rchan->number,
		.part.handle = rts->handle,
		.part.len = rts->len,
	};
	struct weft_tx_frame *queued;
	const void __user *bytes;

	if (rts->len > WEFT_WIRE_INLINE_MAX ||
	    !rndv_inline_suits_session(rchan->session))
		return;
	bytes = rndv_inline_user_bytes(&rchan->chan, rts->handle);
	while (bytes && frame.part.offset < frame.part.len) {
		frame.payload_len = min_t(u32, WEFT_EAGER_MAX,
					  rts->len - frame.part.offset);
		queued = rndv_inline_encode_part(&frame, bytes);
		if (!queued)
			return;
		weft_count(rchan->chan.ep->ctx, WEFT_C_RDMA_BYTES_COPIED,
			   frame.payload_len);
		frame.part.offset += frame.payload_len;
		list_add_tail(&queued->node, frames);
	}
}

int weft_rndv_inline_on_part(struct weft_rdma_chan *rchan,
			     const struct weft_frame *frame)
{
	struct weft_channel *chan = &rchan->chan;
	struct weft_rndv_inline *copy;

	copy = rndv_inline_take(chan, frame->part.handle);
	if (!copy && !frame->part.offset)
		copy = rndv_inline_alloc(chan, frame->part.handle,
					 frame->part.len);
	if (!copy)
		return 0;
	if (frame->part.len != copy->len ||
	    frame->part.offset != copy->filled) {
		rndv_inline_free(copy);
		return -EBADMSG;
	}
	memcpy(copy->bytes + copy->filled, frame->payload, frame->payload_len);
	copy->filled += frame->payload_len;
	rndv_inline_keep(copy);
	return 0;
}

static void rndv_inline_store_work(struct weft_work *work)
{
	struct weft_rndv_inline *copy =
		container_of(work, struct weft_rndv_inline, work);
	struct weft_xfer *xfer = copy->xfer;
	int err = weft_buf_transfer(&xfer->buf, copy->bytes, true);

	rndv_inline_free(copy);
	if (!err)
		weft_count(xfer->chan->ep->ctx, WEFT_C_RDMA_BYTES_COPIED,
			   xfer->buf.len);
	weft_rndv_recv_finish(xfer, xfer->handle,
			      weft_status_of(err, WEFT_ST_RECV_FAULT));
}

/* Returns false if there is no whole copy, so that the receive needs CTSs. */
bool weft_rndv_inline_deliver(struct weft_xfer *xfer)
{
	struct weft_rndv_inline *copy = rndv_inline_take(xfer->chan,
							 xfer->handle);

	if (!copy || !xfer->buf.len || xfer->buf.len > copy->filled) {
		rndv_inline_free(copy);
		return false;
	}
	copy->xfer = xfer;
	weft_work_init(&copy->work, rndv_inline_store_work);
	weft_work_queue(xfer->chan->ep->ctx, &copy->work);
	return true;
}
