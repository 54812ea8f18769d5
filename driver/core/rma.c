// SPDX-License-Identifier: GPL-2.0
/*
 * RMA: puts, gets and atomics.  Each side has a transfer.  The initiator's
 * library submits one, and the target's is made here, over a part of a region.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "rma.h"
#include "context.h"
#include "transport.h"
#include "region.h"
#include "rma_list.h"
#include "xfer.h"

struct rma_target {
	struct weft_xfer xfer;
	struct weft_rma_desc desc;
};

#define to_target(x) container_of(x, struct rma_target, xfer)

static bool rma_is_valid(const struct weft_rma_desc *desc)
{
	if (desc->op >= WEFT_NR_RMA_OPS || desc->notify > 1)
		return false;
	if (desc->extents &&
	    (desc->extents > WEFT_MAX_EXTENTS || desc->offset ||
	     desc->len < desc->extents || desc->len > S64_MAX))
		return false;
	if (desc->op != WEFT_RMA_ATOMIC)
		return !desc->atomic;
	return !desc->notify && !desc->extents &&
	       (desc->atomic & ~WEFT_ATOMIC_NO_FETCH) < WEFT_NR_ATOMICS &&
	       desc->atomic != (WEFT_ATOMIC_LOAD | WEFT_ATOMIC_NO_FETCH) &&
	       (desc->len == 4 || desc->len == 8);
}

/* A list's transfer has no buffer until its extents have been read. */
static struct weft_xfer *rma_xfer_create(struct weft_channel *chan,
					 const struct weft_sqe *sqe,
					 bool is_list)
{
	if (!is_list)
		return weft_xfer_create(chan, sqe);
	if (!sqe->buffer.segments || sqe->buffer.segments > WEFT_MAX_EXTENTS ||
	    sqe->buffer.reserved)
		return ERR_PTR(-EINVAL);
	return weft_xfer_create(chan, &(struct weft_sqe){ .id = sqe->id });
}

int weft_rma_submit(struct weft_channel *chan, const struct weft_sqe *sqe,
		    const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_rma_desc desc;
	struct weft_xfer *xfer;

	if (sqe->len != sizeof(desc))
		return -EINVAL;
	memcpy(&desc, payload, sizeof(desc));
	/* User space can rewrite the entry, so read only the copy. */
	barrier();
	if (!rma_is_valid(&desc) ||
	    sqe->buffer.len != (desc.op == WEFT_RMA_ATOMIC ? 0 : desc.len))
		return -EINVAL;

	xfer = rma_xfer_create(chan, sqe, desc.extents);
	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	spin_lock(&ctx->lock);
	xfer->is_rma = chan->nr_rma_ops < WEFT_RMA_DEPTH;
	chan->nr_rma_ops += xfer->is_rma;
	spin_unlock(&ctx->lock);
	if (!xfer->is_rma)
		weft_xfer_done(xfer, -ENOSPC);
	else if (desc.extents)
		weft_rma_list_start(xfer, &desc, &sqe->buffer);
	else
		weft_chan_transport(chan)->rma(xfer, &desc);
	return 0;
}

/* Make the transfer's buffer the part of a region that @desc names. */
static int rma_enter_region(struct weft_xfer *xfer,
			    const struct weft_rma_desc *desc)
{
	u64 len = desc->extents ? 0 : desc->len;
	struct weft_buf *buf = &xfer->buf;
	struct weft_region *region;

	region = weft_region_enter(xfer->chan->ep->ctx->mem, desc, buf);
	if (IS_ERR(region))
		return PTR_ERR(region);
	if (desc->offset > buf->len || len > buf->len - desc->offset) {
		weft_buf_release(buf);
		weft_region_leave(region, desc->op, false);
		return -ERANGE;
	}
	xfer->region = region;
	buf->addr += desc->offset;
	buf->len = len;
	return 0;
}

struct weft_xfer *weft_rma_begin(struct weft_channel *chan,
				 const struct weft_rma_desc *desc)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct rma_target *target;
	int err = -ENOMEM;

	if (!rma_is_valid(desc))
		return ERR_PTR(-EBADMSG);
	if (!atomic_add_unless(&ctx->nr_rma_ops, 1, WEFT_MAX_RMA_OPS))
		return ERR_PTR(-ENOSPC);
	target = weft_ctx_alloc(ctx, sizeof(*target), GFP_KERNEL | __GFP_ZERO);
	if (target) {
		target->desc = *desc;
		target->xfer.chan = chan;
		err = rma_enter_region(&target->xfer, desc);
	}
	if (!err) {
		weft_chan_get(chan);
		return &target->xfer;
	}
	kfree(target);
	atomic_dec(&ctx->nr_rma_ops);
	return ERR_PTR(err);
}

/* Leave the region.  Returns true if the target's library gets an event. */
bool weft_rma_end(struct weft_xfer *xfer)
{
	const struct weft_rma_desc *desc = &to_target(xfer)->desc;

	if (xfer->buf.list)
		weft_rma_list_leave(xfer, desc->op);
	weft_buf_release(&xfer->buf);
	weft_region_leave(xfer->region, desc->op, !xfer->status);
	return desc->notify && !xfer->status;
}

struct weft_event weft_rma_event(const struct weft_xfer *xfer)
{
	const struct weft_rma_desc *desc = &to_target(xfer)->desc;

	return (struct weft_event){
		.type = WEFT_EVENT_WRITTEN,
		.value = desc->op == WEFT_RMA_GET,
		.data = desc->data,
		.peer = xfer->chan->peer_id,
		.key = desc->key,
		.len = desc->len,
	};
}

int weft_rma_transfer(struct weft_xfer *xfer, void *bytes, bool write)
{
	u64 good = 0;
	int err;

	if (!xfer->buf.list)
		return weft_buf_transfer(&xfer->buf, bytes, write);
	err = weft_buf_list_transfer(&xfer->buf, &good, xfer->buf.len, bytes,
				     write);
	if (err)
		xfer->result = good;
	return err;
}

static u64 atomic_apply(const struct weft_rma_desc *desc, u64 old, u64 mask)
{
	switch (desc->atomic & ~WEFT_ATOMIC_NO_FETCH) {
	case WEFT_ATOMIC_ADD:
		return old + desc->data;
	case WEFT_ATOMIC_COMPARE_SWAP:
		return old == (desc->compare & mask) ? desc->data : old;
	case WEFT_ATOMIC_AND:
		return old & desc->data;
	case WEFT_ATOMIC_OR:
		return old | desc->data;
	case WEFT_ATOMIC_XOR:
		return old ^ desc->data;
	default:
		return desc->data;
	}
}

/*
 * The program can change the word for ever, so stay preemptible and stoppable.
 */
static int atomic_update(struct weft_xfer *xfer, void *word)
{
	const struct weft_rma_desc *desc = &to_target(xfer)->desc;
	bool wide = desc->len == 8;
	u64 old, new, seen;

	/* Orders a load against the atomics around it, as cmpxchg() would. */
	smp_mb();
	seen = wide ? READ_ONCE(*(u64 *)word) : READ_ONCE(*(u32 *)word);
	while (desc->atomic != WEFT_ATOMIC_LOAD) {
		old = seen;
		new = atomic_apply(desc, old, wide ? U64_MAX : U32_MAX);
		seen = wide ? cmpxchg((u64 *)word, old, new) :
			      cmpxchg((u32 *)word, (u32)old, (u32) new);
		if (seen == old)
			break;
		if (fatal_signal_pending(current) ||
		    weft_chan_error(xfer->chan))
			return -ESRCH;
		cond_resched();
	}
	if (!(desc->atomic & WEFT_ATOMIC_NO_FETCH))
		xfer->result = seen;
	return 0;
}

bool weft_rma_is_load(const struct weft_xfer *xfer)
{
	return to_target(xfer)->desc.atomic == WEFT_ATOMIC_LOAD;
}

int weft_rma_atomic(struct weft_xfer *xfer)
{
	bool write = !weft_rma_is_load(xfer);
	struct weft_window win;
	int err;

	if (xfer->buf.addr % xfer->buf.len)
		return -EINVAL;
	err = weft_window_get_wait(&win, &xfer->buf, 0, xfer->buf.len, write);
	if (err)
		return err;
	err = atomic_update(xfer, page_address(win.pages[0]) + win.offset);
	weft_window_put(&win);
	return err;
}
