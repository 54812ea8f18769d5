// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets and atomics.  Each side has a transfer, as in the module. */
#include "internal.h"

static void run_rma(struct job *job)
{
	struct xfer *xfer = job->xfer, *target;
	struct chan *peer = xfer->chan->peer;
	int err = peer && !peer->error ?
			  region_enter(peer, &xfer->rma, &target) :
			  -ESRCH;

	if (err)
		xfer_done(xfer, err);
	else if (xfer->rma.op == WEFT_RMA_GET)
		copy_start(xfer, target);
	else
		copy_start(target, xfer);
}

void rma_submit(struct chan *chan, const struct weft_sqe *sqe)
{
	struct xfer *xfer = xfer_new(chan, sqe->id, &sqe->buffer);

	assert(chan->may_send && sqe->len == sizeof(xfer->rma));
	memcpy(&xfer->rma, sqe + 1, sizeof(xfer->rma));
	assert(xfer->len ==
	       (xfer->rma.op == WEFT_RMA_ATOMIC ? 0 : xfer->rma.len));
	job_add(chan, chan->peer, run_rma)->xfer = xfer;
	/* The module has done a short operation before it reads the next. */
	model_settle();
}

void rma_end(struct xfer *target, int status)
{
	struct weft_event written = {
		.type = WEFT_EVENT_WRITTEN,
		.data = target->rma.data,
		.peer = target->chan->peer_id,
		.key = target->rma.key,
		.len = target->rma.len,
	};

	region_leave(target, !status);
	if (target->rma.notify && !status)
		report_event(target->chan->ctx, written);
}

static u64 atomic_apply(const struct weft_rma_desc *desc, u64 old)
{
	u64 compare = desc->len == 8 ? desc->compare : (u32)desc->compare;

	switch (desc->atomic & ~WEFT_ATOMIC_NO_FETCH) {
	case WEFT_ATOMIC_ADD:
		return old + desc->data;
	case WEFT_ATOMIC_COMPARE_SWAP:
		return old == compare ? desc->data : old;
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

u64 rma_atomic(const struct xfer *target)
{
	const struct weft_rma_desc *desc = &target->rma;
	u64 *wide = target->iov->iov_base, old, seen;
	u32 *narrow = target->iov->iov_base;

	seen = desc->len == 8 ? __atomic_load_n(wide, __ATOMIC_SEQ_CST) :
				__atomic_load_n(narrow, __ATOMIC_SEQ_CST);
	if (desc->atomic == WEFT_ATOMIC_LOAD)
		return seen;
	do {
		old = seen;
		seen = desc->len == 8 ?
			       cmpxchg(wide, old, atomic_apply(desc, old)) :
			       cmpxchg(narrow, old, atomic_apply(desc, old));
	} while (seen != old);
	return desc->atomic & WEFT_ATOMIC_NO_FETCH ? 0 : old;
}
