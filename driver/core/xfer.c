// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers.  A send waits in its channel until the peer answers its RTS and
 * the transport takes it.  A receive belongs to its transport from the start.
 * Whoever has a transfer ends it with weft_xfer_done().
 */
#include <linux/slab.h>

#include "rma.h"
#include "context.h"
#include "event.h"
#include "rma_list.h"
#include "transport.h"
#include "tx_queue.h"
#include "trace.h"
#include "worker.h"
#include "xfer.h"

#define FAIL_BATCH 256

struct weft_xfer *weft_xfer_alloc(struct weft_ctx *ctx)
{
	struct weft_xfer *xfer;

	/* One more than the library can use, for look-ahead's spare. */
	if (!atomic_add_unless(&ctx->nr_xfers, 1, WEFT_MAX_TRANSFERS + 1))
		return ERR_PTR(-ENOSPC);
	/* The job's own threads wait on its memory limit, and no others do. */
	if (weft_mem_is_current(ctx->mem))
		xfer = kzalloc(sizeof(*xfer), GFP_KERNEL_ACCOUNT);
	else
		xfer = weft_ctx_alloc(ctx, sizeof(*xfer),
				      GFP_KERNEL | __GFP_ZERO);
	if (xfer)
		return xfer;
	atomic_dec(&ctx->nr_xfers);
	return ERR_PTR(-ENOMEM);
}

void weft_xfer_free(struct weft_ctx *ctx, struct weft_xfer *xfer)
{
	atomic_dec(xfer->region ? &ctx->nr_rma_ops : &ctx->nr_xfers);
	weft_rma_list_free(xfer->buf.list);
	weft_buf_release(&xfer->buf);
	if (xfer->chan)
		weft_chan_put(xfer->chan);
	kfree(xfer);
}

/* An io_uring command's transfer reports by callback, and makes no event. */
static void xfer_end_own(struct weft_ctx *ctx, struct weft_xfer *xfer)
{
	if (xfer->is_rma) {
		spin_lock(&ctx->lock);
		xfer->chan->tx_queue->nr_rma_ops--;
		weft_tx_queue_kick(xfer->chan);
		spin_unlock(&ctx->lock);
	}
	if (xfer->callback)
		xfer->callback->done(xfer->callback, xfer->status);
	weft_xfer_free(ctx, xfer);
}

void weft_xfer_done(struct weft_xfer *xfer, int status)
{
	struct weft_ctx *ctx = xfer->chan->ep->ctx;

	if (status == -ESRCH)
		status = weft_chan_error(xfer->chan) ?: -ECONNRESET;
	xfer->status = status;
	trace_weft_done(xfer);
	if (xfer->is_own) {
		xfer_end_own(ctx, xfer);
		return;
	}
	if (xfer->region && !weft_rma_end(xfer)) {
		weft_xfer_free(ctx, xfer);
		return;
	}
	refcount_inc(&ctx->ref);
	spin_lock(&ctx->lock);
	xfer->chan->nr_rma_ops -= xfer->is_rma;
	list_add_tail(&xfer->work.node, &ctx->done);
	weft_events_flush(ctx);
	spin_unlock(&ctx->lock);
	weft_ctx_put(ctx);
}

static struct weft_xfer *waiting_xfer_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct weft_xfer, waiting_node);
}

static int xfer_compare_id(const void *key, const struct rb_node *node)
{
	u32 id = *(const u32 *)key;

	return id < waiting_xfer_of(node)->id ? -1 :
						id > waiting_xfer_of(node)->id;
}

static int xfer_compare(struct rb_node *a, const struct rb_node *b)
{
	return xfer_compare_id(&waiting_xfer_of(a)->id, b);
}

struct weft_xfer *weft_xfer_find(struct weft_channel *chan, u32 id)
{
	lockdep_assert_held(&chan->ep->ctx->lock);
	return waiting_xfer_of(
		rb_find(&id, &chan->waiting_xfers, xfer_compare_id));
}

struct weft_xfer *weft_xfer_take(struct weft_channel *chan, u32 id,
				 enum weft_await awaits)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_xfer *xfer;

	spin_lock(&ctx->lock);
	xfer = weft_xfer_find(chan, id);
	/* A failed channel's transfers may be listed still, to be ended. */
	if (xfer && xfer->awaits == awaits && !chan->error)
		rb_erase(&xfer->waiting_node, &chan->waiting_xfers);
	else
		xfer = NULL;
	spin_unlock(&ctx->lock);
	return xfer;
}

/*
 * Take back the buffer of an io_uring send that the peer has not asked for.
 * The transfer stays, since the peer has its RTS, and fails the receive that
 * matches it.
 */
bool weft_xfer_disown(struct weft_channel *chan, u32 id,
		      struct weft_xfer_callback *callback)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_xfer *xfer;
	bool untaken;

	spin_lock(&ctx->lock);
	xfer = weft_xfer_find(chan, id);
	untaken = xfer && xfer->callback == callback &&
		  xfer->awaits == WEFT_AWAIT_CTS;
	if (untaken) {
		xfer->callback = NULL;
		weft_buf_withdraw(&xfer->buf);
	}
	spin_unlock(&ctx->lock);
	return untaken;
}

static void xfer_fail_waiting_work(struct weft_work *work)
{
	struct weft_xfer *xfer = container_of(work, struct weft_xfer, work);

	weft_xfer_fail_waiting(xfer->chan);
	weft_xfer_done(xfer, weft_chan_error(xfer->chan));
}

/*
 * The job chooses how many transfers wait, and the caller may serve other jobs.
 * So after a batch, the next transfer's work ends the rest on the job's worker.
 */
void weft_xfer_fail_waiting(struct weft_channel *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	unsigned int batch = FAIL_BATCH;
	struct weft_xfer *xfer;

	for (;;) {
		spin_lock(&ctx->lock);
		xfer = waiting_xfer_of(rb_first(&chan->waiting_xfers));
		if (xfer)
			rb_erase(&xfer->waiting_node, &chan->waiting_xfers);
		spin_unlock(&ctx->lock);
		if (!xfer)
			return;
		if (!batch--)
			break;
		weft_xfer_done(xfer, weft_chan_error(chan));
	}
	weft_work_init(&xfer->work, xfer_fail_waiting_work);
	weft_work_queue(ctx, &xfer->work);
}

/* Returns -ESRCH if the channel has failed, or -EINVAL if it has that id. */
static int xfer_add_waiting(struct weft_xfer *xfer)
{
	struct weft_channel *chan = xfer->chan;
	struct weft_ctx *ctx = chan->ep->ctx;
	int err = 0;

	spin_lock(&ctx->lock);
	if (chan->error)
		err = -ESRCH;
	else if (rb_find_add(&xfer->waiting_node, &chan->waiting_xfers,
			     xfer_compare))
		err = -EINVAL;
	spin_unlock(&ctx->lock);
	return err;
}

bool weft_xfer_park(struct weft_xfer *xfer)
{
	int err = xfer_add_waiting(xfer);

	if (err)
		weft_xfer_done(xfer, err);
	return !err;
}

static int xfer_send_rts_record(struct weft_channel *chan,
				const struct weft_sqe *sqe)
{
	struct weft_rts rts = { .len = sqe->buffer.len, .handle = sqe->id };
	struct weft_record rec = {
		.type = WEFT_RECORD_RTS,
		.flags = sqe->flags,
		.len = sizeof(rts),
		.tag = sqe->tag,
		.data = sqe->data,
		.number = sqe->number,
	};
	int err = weft_chan_send(chan, &rec, &rts);
	struct weft_xfer *xfer =
		err ? weft_xfer_take(chan, sqe->id, WEFT_AWAIT_CTS) : NULL;

	/* If the transfer is gone, a failed channel has already ended it. */
	if (!xfer)
		return 0;
	weft_xfer_free(chan->ep->ctx, xfer);
	return err;
}

/* Keep what an early CTS needs to recognise its send. */
static void xfer_describe_message(struct weft_xfer *xfer,
				  const struct weft_sqe *sqe, const void *order)
{
	struct weft_channel *chan = xfer->chan;

	xfer->is_message = true;
	xfer->space = sqe->flags & WEFT_SPACE_MASK;
	xfer->tag = sqe->tag;
	if (sqe->len == sizeof(xfer->order)) {
		memcpy(&xfer->order, order, sizeof(xfer->order));
		return;
	}
	spin_lock(&chan->ep->ctx->lock);
	chan->uncounted = true;
	spin_unlock(&chan->ep->ctx->lock);
}

/* A transfer of the buffer that @sqe names.  In the job's own thread. */
struct weft_xfer *weft_xfer_create(struct weft_channel *chan,
				   const struct weft_sqe *sqe)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_xfer *xfer = weft_xfer_alloc(ctx);
	int err;

	if (IS_ERR(xfer))
		return xfer;
	xfer->chan = weft_chan_get(chan);
	xfer->id = sqe->id;
	err = weft_buf_init(&xfer->buf, ctx->mem, &sqe->buffer);
	err = err ?: weft_buf_load(&xfer->buf);
	if (!err)
		return xfer;
	weft_xfer_free(ctx, xfer);
	return ERR_PTR(err);
}

int weft_xfer_send_rts(struct weft_channel *chan, const struct weft_sqe *sqe,
		       const void *payload)
{
	struct weft_xfer *xfer = weft_xfer_create(chan, sqe);
	struct weft_ctx *ctx = chan->ep->ctx;
	int err;

	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	xfer->compress = sqe->arg == WEFT_RTS_COMPRESS;
	if (weft_chan_transport(chan)->early_cts)
		xfer_describe_message(xfer, sqe, payload);
	err = xfer_add_waiting(xfer);
	if (err == -ESRCH) {
		weft_xfer_done(xfer, err);
		return 0;
	}
	if (err) {
		weft_xfer_free(ctx, xfer);
		return err;
	}
	if (!weft_chan_transport(chan)->has_rings)
		return xfer_send_rts_record(chan, sqe);
	weft_chan_transport(chan)->publish(chan, sqe->arg);
	return 0;
}

int weft_xfer_early_cts(struct weft_channel *chan, const struct weft_sqe *sqe)
{
	struct weft_early_desc desc = {
		.tag = sqe->tag,
		.ignore = sqe->data,
		.taken = sqe->number,
		.recv_id = sqe->arg,
		.space = sqe->flags & WEFT_SPACE_MASK,
	};
	struct weft_xfer *xfer;

	if (!weft_chan_transport(chan)->early_cts || sqe->buffer.segments)
		return -EINVAL;
	xfer = weft_xfer_create(chan, sqe);
	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	weft_chan_transport(chan)->early_cts(xfer, &desc);
	return 0;
}

/* The RTS has been consumed, so only failing the channel tells its sender. */
static void xfer_abandon(struct weft_xfer *xfer, int error)
{
	weft_chan_fail(xfer->chan, error);
	weft_xfer_done(xfer, error);
}

static void xfer_load_and_start(struct weft_work *work)
{
	struct weft_xfer *xfer = container_of(work, struct weft_xfer, work);
	int err = weft_buf_load(&xfer->buf);

	if (err)
		xfer_abandon(xfer, err);
	else
		weft_chan_transport(xfer->chan)->rndv_start(xfer);
}

/* From any task.  The transfer has its channel, and nothing else yet. */
void weft_xfer_start(struct weft_xfer *xfer, const struct weft_rndv_desc *desc)
{
	struct weft_ctx *ctx = xfer->chan->ep->ctx;
	int err = weft_buf_init(&xfer->buf, ctx->mem, &desc->buffer);

	xfer->id = desc->id;
	xfer->handle = desc->handle;
	xfer->buf.len = desc->wants_stream ? 0 : desc->len;
	xfer->wants_stream = desc->wants_stream;
	weft_work_init(&xfer->work, xfer_load_and_start);
	if (err)
		xfer_abandon(xfer, err);
	else if (weft_buf_is_loaded(&xfer->buf))
		weft_chan_transport(xfer->chan)->rndv_start(xfer);
	else
		weft_work_queue(ctx, &xfer->work);
}

int weft_xfer_rndv_start(struct weft_channel *chan, const struct weft_sqe *sqe)
{
	struct weft_xfer *xfer = weft_xfer_alloc(chan->ep->ctx);
	struct weft_rndv_desc desc = {
		.handle = sqe->arg,
		.id = sqe->id,
		.len = sqe->buffer.len,
		.buffer = sqe->buffer,
		.wants_stream = sqe->flags & WEFT_RECORD_STREAMABLE,
	};

	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	xfer->chan = weft_chan_get(chan);
	weft_xfer_start(xfer, &desc);
	return 0;
}
