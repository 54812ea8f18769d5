// SPDX-License-Identifier: GPL-2.0
/*
 * One copy, from one address space into the other.  Both contexts take chunks
 * of it until none is left, so two cores share the work.
 *
 * Only a page's own process faults it in, and it holds nothing of the peer's
 * meanwhile.  So a fault that never returns blocks one process, and the copy
 * can still be ended from the other side.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "shared_copy.h"
#include "transport.h"

/**
 * struct copy_side - one context's share of a copy
 * @work: takes one step; holds @copy and @chan while it is queued or runs
 * @waiter: queues @work once a fence of an import has signalled
 * @fence_mem: where @waiter may be queued, or NULL
 * @copy: the copy
 * @chan: this side's end of the channel
 * @buf: this side's buffer; valid until the copy has ended
 * @offset: the rest of its chunk starts here
 * @end: where that chunk ends
 * @takes_chunks: false if it only faults its pages in for the other side
 * @busy: it is using both buffers, so the copy cannot end
 * @blocked: it waits for the other side to fault in its chunk
 */
struct copy_side {
	struct weft_work work;
	struct weft_window_waiter waiter;
	struct weft_mem *fence_mem;
	struct shared_copy *copy;
	struct weft_channel *chan;
	const struct weft_buf *buf;
	u64 offset;
	u64 end;
	bool takes_chunks;
	bool busy;
	bool blocked;
};

/**
 * struct shared_copy - a copy that takes more than one step
 * @op: its transfers, which are valid until it has ended
 * @queue: the channel's queue, whose lock guards all that changes here
 * @node: in one of that queue's lists
 * @ref: one until it has ended, and one for each side that is queued or runs
 * @chunk: bytes that are taken at a time
 * @len: bytes in all
 * @next: offset of the first chunk that nobody has taken
 * @left: bytes not copied
 * @ended: both transfers are being ended, or have been
 * @unwoken: the side that began the copy, for the other to wake.  Woken at
 *	once, its worker would take the core of the program that posts
 * @sides: the receiver's and the sender's
 */
struct shared_copy {
	struct copy_op op;
	struct weft_copy_queue *queue;
	struct list_head node;
	refcount_t ref;
	u32 chunk;
	u64 len;
	u64 next;
	u64 left;
	bool ended;
	struct copy_side *unwoken;
	struct copy_side sides[2];
};

static struct copy_side *copy_other_side(struct copy_side *side)
{
	return &side->copy->sides[side == side->copy->sides];
}

static bool copy_is_over(const struct shared_copy *copy)
{
	return copy->op.error || !copy->left;
}

static void copy_put(struct shared_copy *copy)
{
	if (refcount_dec_and_test(&copy->ref))
		kfree(copy);
}

static void copy_side_get(struct copy_side *side)
{
	refcount_inc(&side->copy->ref);
	weft_chan_get(side->chan);
}

static void copy_side_put(struct copy_side *side)
{
	weft_chan_put(side->chan);
	copy_put(side->copy);
}

/*
 * Needs the queue's lock.  The work takes that lock before it drops its
 * references, so they can be taken after it is queued.
 */
static void copy_side_queue(struct copy_side *side)
{
	if (copy_is_over(side->copy))
		return;
	if (weft_work_queue(side->chan->ep->ctx, &side->work))
		copy_side_get(side);
	else
		weft_worker_wake(side->chan->ep->ctx);
}

static void copy_side_fence_signalled(struct weft_window_waiter *waiter)
{
	struct copy_side *side = container_of(waiter, struct copy_side, waiter);

	spin_lock(&side->copy->queue->lock);
	copy_side_queue(side);
	spin_unlock(&side->copy->queue->lock);
}

static void copy_side_cancel_wait(struct copy_side *side)
{
	if (side->fence_mem)
		weft_window_cancel_wait(side->fence_mem, &side->waiter);
	side->fence_mem = NULL;
}

/* As weft_buf_ready(), for each import that @buf has in the side's chunk. */
static int copy_chunk_ready(struct copy_side *side, const struct weft_buf *buf,
			    bool write)
{
	const struct weft_buf *area, *last = NULL;
	u64 offset, at, len;

	if (!weft_buf_has_import(buf))
		return 0;
	for (offset = side->offset; offset < side->end; offset += len) {
		at = offset;
		len = side->end - offset;
		area = weft_buf_locate(buf, &at, &len);
		if (area != last && weft_buf_ready(area, write, &side->waiter))
			return -EAGAIN;
		last = area;
	}
	return 0;
}

/* Returns -EAGAIN, and has the side queued later, while a device is busy. */
static int copy_side_await_fences(struct copy_side *side)
{
	struct copy_side *sides = side->copy->sides;
	int i;

	copy_side_cancel_wait(side);
	for (i = 0; i < 2; i++) {
		if (copy_chunk_ready(side, sides[i].buf, !i)) {
			side->fence_mem = sides[i].buf->mem;
			return -EAGAIN;
		}
	}
	return 0;
}

static void copy_set_error(struct shared_copy *copy, int error,
			   const struct weft_buf *culprit, u64 good)
{
	if (copy_is_over(copy))
		return;
	copy->op.error = error;
	copy->op.culprit = culprit;
	copy->op.good = good;
}

/* Drop the lock, and end the copy if it is over and neither side is busy. */
static void copy_unlock_and_try_end(struct shared_copy *copy)
	__releases(&copy->queue->lock)
{
	bool ends = copy_is_over(copy) && !copy->ended &&
		    !copy->sides[0].busy && !copy->sides[1].busy;
	struct shared_copy *next;

	if (ends) {
		copy->ended = true;
		list_del_init_careful(&copy->node);
	}
	if (ends && copy->op.is_atomic) {
		next = list_first_entry_or_null(weft_local_atomics(
							copy->sides[1].chan),
						struct shared_copy, node);
		if (next)
			copy_side_queue(&next->sides[1]);
	}
	spin_unlock(&copy->queue->lock);
	if (!ends)
		return;
	copy_side_cancel_wait(&copy->sides[0]);
	copy_side_cancel_wait(&copy->sides[1]);
	weft_copy_end(&copy->op);
	copy_put(copy);
}

/*
 * Fault in a range of one of the copy's buffers, which is the caller's own.
 * Called with the lock, and drops it meanwhile, so the copy may be over after.
 */
static void copy_fault_in(struct shared_copy *copy, const struct weft_buf *buf,
			  u64 offset, u64 end, bool for_peer)
	__must_hold(&copy->queue->lock)
{
	bool write = buf == copy->sides[0].buf && !copy->op.is_load;
	const struct weft_buf *area;
	unsigned long addr = 0;
	u64 at, len;
	int err;

	for (; offset < end && !copy_is_over(copy); offset += len) {
		at = offset;
		len = end - offset;
		area = weft_buf_locate(buf, &at, &len);
		if (buf->list && area->import)
			continue;
		len = min(len, weft_buf_extent(area, at, &addr));
		/* A list must say which of its bytes is bad. */
		if (buf->list)
			len = min_t(u64, len, PAGE_SIZE - offset_in_page(addr));
		if (!weft_mem_is_current(buf->mem)) {
			err = -ESRCH;
		} else if (!len) {
			err = -EFAULT;
		} else {
			spin_unlock(&copy->queue->lock);
			err = weft_fault_in(addr, len, write, for_peer);
			cond_resched();
			spin_lock(&copy->queue->lock);
		}
		if (!err || copy_is_over(copy))
			continue;
		if (area->revoked && READ_ONCE(*area->revoked))
			err = weft_mem_why_revoked(buf->mem);
		copy_set_error(copy, err, buf, offset);
	}
}

static bool copy_side_has_chunk(const struct copy_side *side)
{
	return side->offset < side->end;
}

/* Fault in this side's pages if the other waits for them.  Needs the lock. */
static void copy_side_unblock_other(struct copy_side *side)
{
	struct copy_side *other = copy_other_side(side);
	struct shared_copy *copy = side->copy;

	if (!other->blocked)
		return;
	copy_fault_in(copy, side->buf, other->offset, other->end, true);
	other->blocked = false;
	/* An idle side copies the chunk itself, to save a wake-up. */
	if (side->takes_chunks && !copy_side_has_chunk(side) &&
	    copy->next == copy->len) {
		swap(side->offset, other->offset);
		swap(side->end, other->end);
	} else {
		copy_side_queue(other);
	}
}

static bool copy_side_can_step(const struct copy_side *side)
{
	const struct shared_copy *copy = side->copy;

	return side->takes_chunks && !side->busy && !side->blocked &&
	       !copy_is_over(copy) &&
	       (copy_side_has_chunk(side) || copy->next < copy->len);
}

/*
 * Copy a chunk.  Called with the lock, and drops it meanwhile.  Returns true if
 * the side can take another step at once.
 */
static bool copy_side_step(struct copy_side *side)
	__must_hold(&side->copy->queue->lock)
{
	struct shared_copy *copy = side->copy;
	const struct weft_buf *culprit = NULL;
	u64 offset;
	int err;

	if (!copy_side_can_step(side))
		return false;
	if (!copy_side_has_chunk(side)) {
		side->offset = copy->next;
		copy->next = min(copy->next + copy->chunk, copy->len);
		side->end = copy->next;
	}
	offset = side->offset;
	side->busy = true;
	spin_unlock(&copy->queue->lock);

	err = copy_side_await_fences(side) ?:
		      weft_copy_try(&copy->op, &offset, side->end, &culprit);

	spin_lock(&copy->queue->lock);
	side->busy = false;
	if (err && err != -EAGAIN && err != -ENODATA)
		copy_set_error(copy, err, culprit, offset);
	copy->left -= offset - side->offset;
	side->offset = offset;
	if (err == -ENODATA && weft_mem_is_current(culprit->mem)) {
		copy_fault_in(copy, culprit, offset, side->end, false);
	} else if (err == -ENODATA) {
		side->blocked = true;
		copy_side_queue(copy_other_side(side));
	}
	return err != -EAGAIN && copy_side_can_step(side);
}

static void copy_side_work(struct weft_work *work)
{
	struct copy_side *side = container_of(work, struct copy_side, work);
	struct shared_copy *copy = side->copy;

	spin_lock(&copy->queue->lock);
	if (copy->unwoken && !copy_is_over(copy))
		weft_worker_wake(copy->unwoken->chan->ep->ctx);
	copy->unwoken = NULL;
	copy_side_unblock_other(side);
	if (copy_side_step(side))
		copy_side_queue(side);
	copy_unlock_and_try_end(copy);
	copy_side_put(side);
}

/* Queue a side but wake nobody, so it runs only if its program is polling. */
static void copy_side_queue_nowake(struct copy_side *side)
{
	copy_side_get(side);
	weft_work_queue_nowake(side->chan->ep->ctx, &side->work);
}

/*
 * Copy in the caller's thread, leaving half to the peer if it polls.  Called
 * with the lock, and drops it.
 */
static void copy_run_now(struct copy_side *own)
	__releases(&own->copy->queue->lock)
{
	struct copy_side *other = copy_other_side(own);
	bool unused = false;

	copy_side_get(own);
	if (other->takes_chunks)
		copy_side_queue_nowake(other);
	while (copy_side_step(own))
		;
	/* Once the copy has ended, the other's context may be gone. */
	if (other->takes_chunks && !own->copy->ended && !own->blocked &&
	    !copy_side_has_chunk(other))
		unused = weft_work_take_back(other->chan->ep->ctx,
					     &other->work);
	copy_unlock_and_try_end(own->copy);
	if (unused)
		copy_side_put(other);
	copy_side_put(own);
}

/* An even number of equal chunks, so that both sides finish together. */
static u32 copy_even_chunk(u64 len)
{
	u64 chunks = 2 * DIV_ROUND_UP(len, 2 * WEFT_COPY_CHUNK);

	return L1_CACHE_ALIGN(DIV_ROUND_UP(len, chunks));
}

/* Say which sides copy, and return the one that begins. */
static struct copy_side *copy_assign_sides(struct shared_copy *copy)
{
	const struct copy_op *op = &copy->op;
	struct copy_side *first;

	if (copy_op_is_rma(op)) {
		first = &copy->sides[!!op->dst->buf.revoked];
	} else if (copy_op_has_import(op)) {
		first = &copy->sides[!op->dst->buf.import];
	} else if (copy->len <= WEFT_COPY_CHUNK && copy_op_is_foreign(op)) {
		first = &copy->sides[0];
	} else {
		first = &copy->sides[!weft_mem_is_current(op->dst->buf.mem)];
		if (copy->len > WEFT_COPY_ALONE_MAX) {
			copy_other_side(first)->takes_chunks = true;
			copy->chunk = copy_even_chunk(copy->len);
		}
	}
	first->takes_chunks = true;
	return first;
}

static struct shared_copy *copy_alloc(const struct copy_op *op, u64 offset)
{
	struct shared_copy *copy = kzalloc(sizeof(*copy), GFP_KERNEL_ACCOUNT);
	struct weft_xfer *xfers[] = { op->dst, op->src };
	int i;

	if (!copy)
		return NULL;
	copy->op = *op;
	copy->queue = weft_local_copies(op->dst->chan);
	refcount_set(&copy->ref, 1);
	copy->chunk = WEFT_COPY_CHUNK;
	copy->len = op->dst->buf.len;
	copy->next = offset;
	copy->left = copy->len - offset;
	for (i = 0; i < 2; i++) {
		struct copy_side *side = &copy->sides[i];

		weft_work_init(&side->work, copy_side_work);
		INIT_LIST_HEAD(&side->waiter.node);
		side->waiter.wake = copy_side_fence_signalled;
		side->copy = copy;
		side->chan = xfers[i]->chan;
		side->buf = &xfers[i]->buf;
	}
	return copy;
}

int weft_shared_copy_start(const struct copy_op *op, u64 offset)
{
	struct shared_copy *copy = copy_alloc(op, offset);
	struct copy_side *first, *other;
	struct list_head *list;

	if (!copy)
		return -ENOMEM;
	first = copy_assign_sides(copy);
	other = copy_other_side(first);
	list = op->is_atomic ? weft_local_atomics(first->chan) :
			       &copy->queue->copies;

	spin_lock(&copy->queue->lock);
	list_add_tail(&copy->node, list);
	if (copy->queue->closed) {
		copy_set_error(copy, -ESRCH, NULL, 0);
	} else if (op->is_atomic) {
		if (list_is_singular(list))
			copy_side_queue(first);
	} else if (copy->len <= WEFT_COPY_CHUNK && !copy_op_has_import(op) &&
		   !copy_op_is_foreign(op)) {
		copy_run_now(first);
		return 0;
	} else if (other->takes_chunks) {
		copy->unwoken = first;
		copy_side_queue_nowake(first);
		copy_side_queue(other);
	} else {
		copy_side_queue(first);
	}
	copy_unlock_and_try_end(copy);
	return 0;
}

void weft_copy_queue_init(struct weft_copy_queue *queue)
{
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->copies);
	INIT_LIST_HEAD(&queue->atomics[0]);
	INIT_LIST_HEAD(&queue->atomics[1]);
}

/* A copy with a busy side ends when that side has finished its chunk. */
static void copy_queue_cancel(struct weft_copy_queue *queue,
			      struct list_head *list)
{
	struct shared_copy *copy;

	spin_lock(&queue->lock);
	queue->closed = true;
	while (!list_empty(list)) {
		copy = list_last_entry(list, struct shared_copy, node);
		list_del_init(&copy->node);
		copy_set_error(copy, -ESRCH, NULL, 0);
		copy_unlock_and_try_end(copy);
		cond_resched();
		spin_lock(&queue->lock);
	}
	spin_unlock(&queue->lock);
}

void weft_copy_queue_close(struct weft_copy_queue *queue)
{
	copy_queue_cancel(queue, &queue->copies);
	copy_queue_cancel(queue, &queue->atomics[0]);
	copy_queue_cancel(queue, &queue->atomics[1]);
}
