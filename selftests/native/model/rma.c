// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets and atomics.  Each side has a transfer, as in the module. */
#include <linux/minmax.h>

#include "internal.h"

/* Make the target's transfer for @xfer, unless its regions refuse. */
static int target_new(struct chan *chan, struct xfer *xfer, struct xfer **out)
{
	const struct weft_rma_desc *desc = &xfer->rma;
	struct weft_extent only = { desc->key, desc->offset, desc->len };
	const struct weft_extent *extents = xfer->extents ?: &only;
	u32 count = desc->extents ?: 1;
	struct xfer *target = xfer_alloc(chan, 0, count);
	int err = 0;

	target->rma = *desc;
	target->regions = obj_new(min_t(u32, count, WEFT_MAX_LIST_AREAS) *
					  sizeof(*target->regions),
				  OBJ_PLAIN);
	for (u32 i = 0; i < count && !err; i++)
		err = region_enter(target, &extents[i]);
	if (!err) {
		*out = target;
		return 0;
	}
	if (desc->extents)
		xfer->result = target->result;
	xfer_done(target, err);
	return err;
}

static void run_rma(struct job *job)
{
	struct xfer *xfer = job->xfer, *target;
	struct chan *peer = xfer->chan->peer;
	int err = peer && !peer->error ? target_new(peer, xfer, &target) :
					 -ESRCH;

	if (err)
		xfer_done(xfer, err);
	else if (xfer->rma.op == WEFT_RMA_GET)
		copy_start(xfer, target);
	else
		copy_start(target, xfer);
}

static struct xfer *list_xfer_new(struct chan *chan, const struct weft_sqe *sqe,
				  u32 nr_remote)
{
	const struct weft_extent *extents = (void *)sqe->buffer.addr;
	struct xfer *xfer = xfer_alloc(chan, sqe->id, sqe->buffer.segments);
	size_t size = nr_remote * sizeof(*extents);

	for (u32 i = 0; i < sqe->buffer.segments; i++, extents++) {
		assert(extents->len && !extents->key);
		xfer_append(xfer, extents->addr, extents->len);
	}
	xfer->extents = memcpy(obj_new(size, OBJ_PLAIN), extents, size);
	return xfer;
}

void rma_submit(struct chan *chan, const struct weft_sqe *sqe)
{
	struct weft_rma_desc desc;
	struct xfer *xfer;

	assert(chan->may_send && sqe->len == sizeof(desc));
	memcpy(&desc, sqe + 1, sizeof(desc));
	xfer = desc.extents ? list_xfer_new(chan, sqe, desc.extents) :
			      xfer_new(chan, sqe->id, &sqe->buffer);
	xfer->rma = desc;
	assert(xfer->len == (desc.op == WEFT_RMA_ATOMIC ? 0 : desc.len));
	job_add(chan, chan->peer, run_rma)->xfer = xfer;
	/* The module has done a short operation before it reads the next. */
	model_settle();
}

void rma_end(struct xfer *target, int status)
{
	struct weft_event written = {
		.type = WEFT_EVENT_WRITTEN,
		.value = target->rma.op == WEFT_RMA_GET,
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
	u64 *wide = (u64 *)target->segments->base, old, seen;
	u32 *narrow = (u32 *)target->segments->base;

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
