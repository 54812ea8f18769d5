// SPDX-License-Identifier: GPL-2.0
/* The submission ring. */
#include "rma.h"
#include "context.h"
#include "inbox.h"
#include "transport.h"
#include "submit.h"
#include "trace.h"
#include "xfer.h"

static int sqe_send(struct weft_channel *chan, const struct weft_sqe *sqe,
		    const void *payload)
{
	struct weft_record rec = {
		.type = sqe->arg ?: WEFT_RECORD_EAGER,
		.flags = sqe->flags,
		.len = sqe->len,
		.tag = sqe->tag,
		.data = sqe->data,
		.number = sqe->number,
	};

	if (weft_chan_transport(chan)->has_rings ||
	    (sqe->arg && sqe->arg != WEFT_RECORD_ENVELOPE &&
	     sqe->arg != WEFT_RECORD_PART))
		return -EINVAL;
	return weft_chan_send(chan, &rec, payload);
}

static int sqe_dispatch(struct weft_channel *chan, const struct weft_sqe *sqe,
			const void *payload)
{
	const struct weft_transport *transport = weft_chan_transport(chan);

	switch (sqe->op) {
	case WEFT_OP_SEND:
		return sqe_send(chan, sqe, payload);
	case WEFT_OP_RTS:
		return weft_xfer_send_rts(chan, sqe, payload);
	case WEFT_OP_CTS:
		return weft_xfer_early_cts(chan, sqe);
	case WEFT_OP_RECALL:
		if (!transport->recall)
			return -EINVAL;
		transport->recall(chan, sqe->id);
		return 0;
	case WEFT_OP_RNDV_START:
		return weft_xfer_rndv_start(chan, sqe);
	case WEFT_OP_WAKE:
		if (!transport->wake)
			return -EINVAL;
		transport->wake(chan);
		return 0;
	case WEFT_OP_THROTTLE:
		return weft_inbox_throttle(chan, sqe->arg);
	case WEFT_OP_SHUT:
		weft_chan_close(chan);
		return 0;
	case WEFT_OP_FREE:
		return weft_chan_free_id(chan);
	case WEFT_OP_RMA:
		return weft_rma_submit(chan, sqe, payload);
	case WEFT_OP_LANE:
		if (transport->watch_lane && !sqe->arg)
			return transport->watch_lane(chan);
	}
	return -EINVAL;
}

static bool sqe_is_valid(const struct weft_sqe *sqe)
{
	u32 max_len = sqe->op == WEFT_OP_SEND ? WEFT_EAGER_MAX : 0;

	if (sqe->op == WEFT_OP_RMA)
		max_len = sizeof(struct weft_rma_desc);
	if (sqe->op == WEFT_OP_RTS)
		max_len = sizeof(struct weft_rts_order);
	return sqe->op > WEFT_OP_WRAP && sqe->op < WEFT_NR_OPS &&
	       sqe->len <= max_len && !sqe->reserved &&
	       sqe->id < WEFT_MAX_TRANSFERS &&
	       !(sqe->flags & ~WEFT_RECORD_FLAGS);
}

static int sqe_run(struct weft_ctx *ctx, const struct weft_sqe *sqe,
		   const void *payload, bool may_wait)
{
	bool sends = sqe->op == WEFT_OP_SEND || sqe->op == WEFT_OP_RTS ||
		     sqe->op == WEFT_OP_RMA;
	struct weft_channel *chan;
	int err = 0;

	if (!sqe_is_valid(sqe))
		return -EINVAL;
	chan = weft_chan_lookup(ctx, sqe->channel);
	if (!chan)
		return -ENOENT;
	trace_weft_submit(chan, sqe);
	if (sends && !READ_ONCE(chan->may_send))
		err = -EPERM;
	else if (sends && may_wait && weft_chan_transport(chan)->wait_for_room)
		err = weft_chan_transport(chan)->wait_for_room(chan);
	err = err ?: sqe_dispatch(chan, sqe, payload);
	weft_chan_put(chan);
	return err;
}

static int sq_run_next(struct weft_ctx *ctx, u32 head, bool may_wait)
{
	u32 at = ctx->sq_tail % WEFT_SQ_SIZE, size;
	const void *entry = ctx->shared->sq + at;
	struct weft_sqe sqe;
	int err = 0;

	memcpy(&sqe, entry, sizeof(sqe));
	/* User space can rewrite the entry, so read only the copy. */
	barrier();
	size = sqe.op == WEFT_OP_WRAP ? WEFT_SQ_SIZE - at :
					WEFT_LINES(sizeof(sqe) + sqe.len);
	if (size > WEFT_SQ_SIZE - at || size > head - ctx->sq_tail) {
		WRITE_ONCE(ctx->sq_tail, head);
		return -EBADMSG;
	}
	if (sqe.op != WEFT_OP_WRAP)
		err = sqe_run(ctx, &sqe, entry + sizeof(sqe), may_wait);
	if (!weft_submit_keeps_entry(err))
		WRITE_ONCE(ctx->sq_tail, ctx->sq_tail + size);
	return err;
}

/* With @may_wait, a send waits while its user has too much queued. */
int weft_submit(struct weft_ctx *ctx, bool may_wait)
{
	struct weft_shared *shared = ctx->shared;
	int err = 0;
	u32 head;

	if (mutex_lock_killable(&ctx->submit_lock))
		return -EINTR;
	/* Pairs with the library's release, after it wrote the entries. */
	head = smp_load_acquire(&shared->sq_head);
	if (head - ctx->sq_tail > WEFT_SQ_SIZE || head % WEFT_LINE)
		err = -EBADMSG;
	while (!err && ctx->sq_tail != head) {
		err = sq_run_next(ctx, head, may_wait);
		cond_resched();
	}
	/* The library may overwrite the entries once it sees this. */
	smp_store_release(&shared->sq_tail, ctx->sq_tail);
	mutex_unlock(&ctx->submit_lock);
	return err;
}
