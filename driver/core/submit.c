// SPDX-License-Identifier: GPL-2.0
/* The submission ring. */
#include <linux/nospec.h>

#include "rma.h"
#include "context.h"
#include "inbox.h"
#include "transport.h"
#include "submit.h"
#include "trace.h"
#include "xfer.h"

/* An entry, checked as far as all operations agree. */
struct request {
	struct weft_sqe sqe;
	struct weft_channel *chan;
	const void *payload;
	bool may_wait;
};

static int op_send(const struct request *req)
{
	struct weft_record rec = {
		.type = WEFT_RECORD_EAGER,
		.flags = req->sqe.flags,
		.len = req->sqe.len,
		.tag = req->sqe.tag,
		.data = req->sqe.data,
		.number = req->sqe.number,
	};

	if (weft_chan_transport(req->chan)->has_rings)
		return -EINVAL;
	return weft_chan_send(req->chan, &rec, req->payload);
}

static int op_offer(const struct request *req)
{
	return weft_xfer_send_rts(req->chan, &req->sqe);
}

static int op_pull(const struct request *req)
{
	return weft_xfer_rndv_start(req->chan, &req->sqe);
}

static int op_access(const struct request *req)
{
	return weft_rma_submit(req->chan, &req->sqe, req->payload);
}

static int op_lane(const struct request *req)
{
	const struct weft_transport *link = weft_chan_transport(req->chan);

	return link->lane_op ? link->lane_op(req->chan, req->sqe.arg) : -EINVAL;
}

static int op_wake(const struct request *req)
{
	if (!weft_chan_transport(req->chan)->wake)
		return -EINVAL;
	weft_chan_transport(req->chan)->wake(req->chan);
	return 0;
}

static int op_throttle(const struct request *req)
{
	return weft_inbox_throttle(req->chan, req->sqe.arg);
}

static int op_shut(const struct request *req)
{
	weft_chan_close(req->chan);
	return 0;
}

static int op_free(const struct request *req)
{
	return weft_chan_free_id(req->chan);
}

static const struct op {
	int (*run)(const struct request *req);
	u16 max_len;
	bool sends;
} ops[WEFT_NR_OPS] = {
	[WEFT_OP_SEND] = { op_send, WEFT_EAGER_MAX, .sends = true },
	[WEFT_OP_RTS] = { op_offer, .sends = true },
	[WEFT_OP_RNDV_START] = { op_pull },
	[WEFT_OP_WAKE] = { op_wake },
	[WEFT_OP_THROTTLE] = { op_throttle },
	[WEFT_OP_SHUT] = { op_shut },
	[WEFT_OP_FREE] = { op_free },
	[WEFT_OP_RMA] = { op_access, sizeof(struct weft_rma_desc),
			  .sends = true },
	[WEFT_OP_LANE] = { op_lane },
};

static int run(struct weft_ctx *ctx, struct request *req)
{
	const struct weft_sqe *sqe = &req->sqe;
	const struct op *op;
	int err = 0;

	if (sqe->op >= WEFT_NR_OPS)
		return -EINVAL;
	op = &ops[array_index_nospec(sqe->op, WEFT_NR_OPS)];
	if (!op->run || sqe->len > op->max_len || sqe->reserved ||
	    sqe->id >= WEFT_MAX_TRANSFERS || sqe->flags & ~WEFT_RECORD_FLAGS ||
	    (sqe->flags & WEFT_SPACE_MASK) > WEFT_SPACE_PRIVATE)
		return -EINVAL;

	req->chan = weft_chan_lookup(ctx, sqe->channel);
	if (!req->chan)
		return -ENOENT;
	trace_weft_submit(req->chan, sqe);
	if (op->sends && !READ_ONCE(req->chan->may_send))
		err = -EPERM;
	else if (op->sends && req->may_wait &&
		 weft_chan_transport(req->chan)->wait_for_room)
		err = weft_chan_transport(req->chan)->wait_for_room(req->chan);
	err = err ?: op->run(req);
	weft_chan_put(req->chan);
	return err;
}

static int run_next(struct weft_ctx *ctx, u32 head, bool may_wait)
{
	u32 at = ctx->sq_tail % WEFT_SQ_SIZE, size;
	const void *entry = ctx->shared->sq + at;
	struct request req = { .payload = entry + sizeof(req.sqe),
			       .may_wait = may_wait };
	int err = 0;

	memcpy(&req.sqe, entry, sizeof(req.sqe));
	/* From here on, only the copy. */
	barrier();
	size = req.sqe.op == WEFT_OP_WRAP ?
		       WEFT_SQ_SIZE - at :
		       WEFT_LINES(sizeof(req.sqe) + req.sqe.len);
	if (size > WEFT_SQ_SIZE - at || size > head - ctx->sq_tail) {
		WRITE_ONCE(ctx->sq_tail, head);
		return -EBADMSG;
	}
	if (req.sqe.op != WEFT_OP_WRAP)
		err = run(ctx, &req);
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
		err = run_next(ctx, head, may_wait);
		cond_resched();
	}
	/* The library may overwrite the entries once it sees this. */
	smp_store_release(&shared->sq_tail, ctx->sq_tail);
	mutex_unlock(&ctx->submit_lock);
	return err;
}
