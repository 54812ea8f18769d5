// SPDX-License-Identifier: GPL-2.0
/*
 * One-sided access.  Each side has a transfer, as for a message: the
 * initiator's is its library's, and the target's is made here, over a region.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "rma.h"
#include "context.h"
#include "transport.h"
#include "region.h"
#include "xfer.h"

struct target {
	struct weft_xfer xfer;
	struct weft_rma_desc access;
};

#define to_target(x) container_of(x, struct target, xfer)

static bool is_valid(const struct weft_rma_desc *access)
{
	if (access->op >= WEFT_NR_RMA_OPS || access->reserved ||
	    access->notify > 1)
		return false;
	if (access->notify && access->op != WEFT_RMA_PUT)
		return false;
	if (access->op != WEFT_RMA_ATOMIC)
		return !access->atomic;
	return (access->atomic & ~WEFT_ATOMIC_NO_FETCH) < WEFT_NR_ATOMICS &&
	       access->atomic != (WEFT_ATOMIC_LOAD | WEFT_ATOMIC_NO_FETCH) &&
	       (access->len == 4 || access->len == 8);
}

int weft_rma_submit(struct weft_channel *chan, const struct weft_sqe *sqe,
		    const void *payload)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_rma_desc access;
	struct weft_xfer *xfer;
	int err;

	if (sqe->len != sizeof(access))
		return -EINVAL;
	memcpy(&access, payload, sizeof(access));
	/* From here on, only the copy. */
	barrier();
	if (!is_valid(&access) ||
	    sqe->buffer.len != (access.op == WEFT_RMA_ATOMIC ? 0 : access.len))
		return -EINVAL;

	xfer = weft_xfer_alloc(ctx);
	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	xfer->chan = weft_chan_get(chan);
	xfer->id = sqe->id;
	err = weft_buf_init(&xfer->buf, ctx->mem, &sqe->buffer);
	err = err ?: weft_buf_load(&xfer->buf);
	if (err) {
		weft_xfer_free(ctx, xfer);
		return err;
	}
	spin_lock(&ctx->lock);
	xfer->is_rma = chan->nr_rma_ops < WEFT_RMA_DEPTH;
	chan->nr_rma_ops += xfer->is_rma;
	spin_unlock(&ctx->lock);
	if (xfer->is_rma)
		weft_chan_transport(chan)->rma(xfer, &access);
	else
		weft_xfer_done(xfer, -ENOSPC);
	return 0;
}

struct weft_xfer *weft_rma_begin(struct weft_channel *chan,
				 const struct weft_rma_desc *access)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct target *target;
	int err = -ENOMEM;

	if (!is_valid(access))
		return ERR_PTR(-EBADMSG);
	if (!atomic_add_unless(&ctx->nr_rma_ops, 1, WEFT_MAX_RMA_OPS))
		return ERR_PTR(-ENOSPC);
	target = weft_ctx_alloc(ctx, sizeof(*target), GFP_KERNEL | __GFP_ZERO);
	if (target) {
		target->access = *access;
		target->xfer.chan = chan;
		err = weft_region_enter(&target->xfer, access);
	}
	if (!err) {
		weft_chan_get(chan);
		return &target->xfer;
	}
	kfree(target);
	atomic_dec(&ctx->nr_rma_ops);
	return ERR_PTR(err);
}

/* Let go of the region.  Says whether the library is to hear of it. */
bool weft_rma_end(struct weft_xfer *xfer)
{
	const struct weft_rma_desc *access = &to_target(xfer)->access;

	weft_buf_release(&xfer->buf);
	weft_region_leave(xfer->region, access->op, !xfer->status);
	return access->notify && !xfer->status;
}

struct weft_event weft_rma_event(const struct weft_xfer *xfer)
{
	const struct weft_rma_desc *access = &to_target(xfer)->access;

	return (struct weft_event){
		.type = WEFT_EVENT_WRITTEN,
		.data = access->data,
		.peer = xfer->chan->peer_id,
		.key = access->key,
		.len = access->len,
	};
}

static u64 apply(const struct weft_rma_desc *access, u64 old, u64 mask)
{
	switch (access->atomic & ~WEFT_ATOMIC_NO_FETCH) {
	case WEFT_ATOMIC_ADD:
		return old + access->data;
	case WEFT_ATOMIC_COMPARE_SWAP:
		return old == (access->compare & mask) ? access->data : old;
	case WEFT_ATOMIC_AND:
		return old & access->data;
	case WEFT_ATOMIC_OR:
		return old | access->data;
	case WEFT_ATOMIC_XOR:
		return old ^ access->data;
	default:
		return access->data;
	}
}

/*
 * The program can change the word for ever, so stay preemptible and stoppable.
 */
static int update(struct weft_xfer *xfer, void *word)
{
	const struct weft_rma_desc *access = &to_target(xfer)->access;
	bool wide = access->len == 8;
	u64 old, new, seen;

	/* Orders a load against the atomics around it, as cmpxchg() would. */
	smp_mb();
	seen = wide ? READ_ONCE(*(u64 *)word) : READ_ONCE(*(u32 *)word);
	while (access->atomic != WEFT_ATOMIC_LOAD) {
		old = seen;
		new = apply(access, old, wide ? U64_MAX : U32_MAX);
		seen = wide ? cmpxchg((u64 *)word, old, new) :
			      cmpxchg((u32 *)word, (u32)old, (u32) new);
		if (seen == old)
			break;
		if (fatal_signal_pending(current) ||
		    weft_chan_error(xfer->chan))
			return -ESRCH;
		cond_resched();
	}
	if (!(access->atomic & WEFT_ATOMIC_NO_FETCH))
		xfer->result = seen;
	return 0;
}

bool weft_rma_is_load(const struct weft_xfer *xfer)
{
	return to_target(xfer)->access.atomic == WEFT_ATOMIC_LOAD;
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
	err = update(xfer, page_address(win.pages[0]) + win.offset);
	weft_window_put(&win);
	return err;
}
