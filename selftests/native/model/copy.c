// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Who copies, and when, as in driver/local/shared_copy.c.  Two things differ.
 * A transfer between nodes is such a copy too.  And only the target's process
 * can change a word atomically, so it does every atomic.
 */
#include <linux/minmax.h>

#include "internal.h"

/* The module's WEFT_COPY_CHUNK and WEFT_COPY_ALONE_MAX */
#define CHUNK (256U << 10)
#define ALONE_MAX (16U << 10)

/*
 * It holds itself until it has ended.  @sides are the receiver's and the
 * sender's.  @first begins, and the other side wakes its worker.
 */
struct copy {
	struct copy_side sides[2];
	struct copy_side *first;
	STAILQ_ENTRY(copy) in_due;
	const struct xfer *culprit;
	u64 len;
	u64 next;
	u64 left;
	u64 chunk;
	int error;
	bool ended;
	bool wake_first;
};

/* Copies that this process does before its system call returns, each held. */
static STAILQ_HEAD(, copy) due = STAILQ_HEAD_INITIALIZER(due);

static struct ctx *side_ctx(const struct copy_side *side)
{
	return side->xfer->chan->ctx;
}

bool copy_is_atomic(const struct copy *copy)
{
	return copy->sides[0].xfer->rma.op == WEFT_RMA_ATOMIC;
}

static void copy_try_end(struct copy *copy)
{
	if ((copy->left && !copy->error) || copy->ended ||
	    copy->sides[0].busy || copy->sides[1].busy)
		return;
	copy->ended = true;
	for (int i = 0; i < 2; i++) {
		struct copy_side *side = &copy->sides[i];
		bool peers_fault = copy->error == -EFAULT &&
				   copy->culprit != side->xfer;

		worker_unqueue(side);
		LIST_REMOVE(side, in_chan);
		xfer_done(side->xfer, peers_fault ? -EREMOTEIO : copy->error);
	}
	obj_put(copy);
}

static void copy_set_error(struct copy *copy, int error)
{
	if (copy->left && !copy->error)
		copy->error = error;
}

static bool copy_has_chunks(const struct copy *copy)
{
	return !copy->error && copy->next < copy->len;
}

/* Take a chunk.  A model that is shared drops its lock meanwhile. */
static void copy_step(struct copy_side *side)
{
	struct copy *copy = side->copy;
	struct xfer *dst = copy->sides[0].xfer, *src = copy->sides[1].xfer;
	const struct xfer *culprit = NULL;
	u64 at = copy->next, end = min_t(u64, at + copy->chunk, copy->len);
	u64 reached = at;
	int err = 0;

	copy->next = end;
	if (end == copy->len)
		worker_unqueue(&copy->sides[side == copy->sides]);
	if (region_is_revoked(dst, &reached) ||
	    region_is_revoked(src, &reached)) {
		err = -EKEYREVOKED;
	} else if (copy_is_atomic(copy)) {
		src->result = rma_atomic(dst);
	} else if (model_is_shared()) {
		side->busy = true;
		lock_drop();
		err = xfer_copy(dst, src, &reached, end, &culprit);
		model_lock();
		side->busy = false;
	} else {
		err = xfer_copy(dst, src, &reached, end, &culprit);
	}
	if (err && !copy->error) {
		copy->error = err;
		copy->culprit = culprit;
		if (dst->rma.extents)
			(dst->regions ? src : dst)->result = reached;
	}
	copy->left -= end - at;
	if (!err && dst->chan->link == WEFT_LINK_LOCAL && !copy_is_atomic(copy))
		dst->chan->ctx->counters.value[WEFT_C_LOCAL_BYTES_COPIED] +=
			end - at;
}

void copy_work(struct copy_side *side)
{
	struct copy *copy = side->copy;

	worker_unqueue(side);
	if (copy->wake_first && side != copy->first) {
		copy->wake_first = false;
		worker_wake(side_ctx(copy->first));
	}
	if (copy_has_chunks(copy))
		copy_step(side);
	if (copy_has_chunks(copy))
		worker_queue(side);
	copy_try_end(copy);
}

static void copy_run_now(struct copy *copy)
{
	while (copy_has_chunks(copy))
		copy_step(copy->first);
	copy_try_end(copy);
}

bool copy_run_due(void)
{
	struct copy *copy = STAILQ_FIRST(&due);

	if (!copy)
		return false;
	STAILQ_REMOVE_HEAD(&due, in_due);
	copy_run_now(copy);
	obj_put(copy);
	return true;
}

static struct copy_side *copy_first_side(struct copy *copy)
{
	struct copy_side *dst = &copy->sides[0], *src = &copy->sides[1];

	if (copy_is_atomic(copy) || src->xfer->regions)
		return dst;
	return dst->xfer->regions || side_ctx(dst)->pid != model_pid ? src :
								       dst;
}

static void copy_schedule(struct copy *copy)
{
	struct copy_side *first = copy->first;
	struct copy_side *other = &copy->sides[first == copy->sides];
	bool both = copy->len > ALONE_MAX && !other->xfer->regions;

	if (both) {
		u64 chunks = 2 * ((copy->len - 1) / (2 * CHUNK) + 1);

		copy->chunk = WEFT_LINES((copy->len - 1) / chunks + 1);
		worker_queue(other);
	}
	if (copy->len <= CHUNK && side_ctx(first)->pid == model_pid) {
		obj_get(copy);
		STAILQ_INSERT_TAIL(&due, copy, in_due);
		return;
	}
	worker_queue(first);
	copy->wake_first = both;
	worker_wake(side_ctx(both ? other : first));
}

void copy_start(struct xfer *dst, struct xfer *src)
{
	struct copy *copy = obj_new(sizeof(*copy), OBJ_PLAIN);

	copy->len = dst->len;
	copy->left = dst->len;
	copy->chunk = CHUNK;
	for (int i = 0; i < 2; i++) {
		struct copy_side *side = &copy->sides[i];

		side->copy = copy;
		side->xfer = i ? src : dst;
		LIST_INSERT_HEAD(&side->xfer->chan->copies, side, in_chan);
	}
	copy->first = copy_first_side(copy);
	if (model_is_shared() && copy->len)
		copy_schedule(copy);
	else
		copy_run_now(copy);
}

/* A copy with a busy side ends when that side has finished its chunk. */
void copy_fail_all(struct chan *chan)
{
	struct copy_side *side = LIST_FIRST(&chan->copies);

	while (side) {
		struct copy *copy = side->copy;

		/* A channel to oneself lists both sides, in a row. */
		while (side && side->copy == copy)
			side = LIST_NEXT(side, in_chan);
		copy_set_error(copy, -ESRCH);
		copy_try_end(copy);
	}
}

void copy_abandon(struct ctx *ctx)
{
	struct copy_side *side;

	for (u32 i = 0; i < ctx->nr_chans; i++) {
		if (!ctx->chans[i])
			continue;
		LIST_FOREACH(side, &ctx->chans[i]->copies, in_chan)
			side->busy = false;
		copy_fail_all(ctx->chans[i]);
	}
}
