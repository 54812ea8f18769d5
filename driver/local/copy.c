// SPDX-License-Identifier: GPL-2.0
/*
 * Large local messages and accesses: one copy, from one address space into the
 * other.  Both contexts take chunks of it until none is left, so two cores
 * share the work.
 */
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "../mem/import.h"
#include "local.h"

/* Up to this size, copying at once costs less than waking a worker. */
#define CHUNK SZ_256K
/* Up to here, a peer that polls would come too late to take half. */
#define ALONE_MAX SZ_16K

struct copy;

/* One context's share.  It holds @chan, as it may outlast the transfers. */
struct side {
	struct weft_work work;
	struct weft_window_waiter waiter;
	struct weft_chan *chan;
	struct copy *copy;
};

/**
 * struct copy - a transfer that takes more than one step
 * @dst: the receiver's; valid for whoever holds a chunk
 * @src: the sender's, likewise
 * @len: bytes in all
 * @chunk: bytes that are taken at a time
 * @next: offset of the first chunk that nobody has taken
 * @left: bytes not finished; whoever takes it to 0 ends both transfers
 * @error: the first
 * @culprit: the buffer that caused it, or NULL if a channel failed
 * @imported: either buffer is in an import
 * @sleeper: the thread of the side that began the copy, for the first step to
 *	wake.  Woken at once, it would take the core of the program that posts.
 * @ref: one for each side
 * @sides: the receiver's and the sender's
 */
struct copy {
	struct weft_xfer *dst;
	struct weft_xfer *src;
	u64 len;
	u32 chunk;
	atomic64_t next;
	atomic64_t left;
	int error;
	const struct weft_buf *culprit;
	bool imported;
	struct task_struct *sleeper;
	refcount_t ref;
	struct side sides[2];
};

static struct weft_ctx *ctx_of(struct side *side)
{
	return side->chan->ep->ctx;
}

static void end(struct weft_xfer *xfer, int error,
		const struct weft_buf *culprit)
{
	if (error == -EFAULT && culprit != &xfer->buf)
		error = -EREMOTEIO;
	weft_xfer_done(xfer, error);
}

static void count_import(struct weft_xfer *xfer, struct weft_xfer *other,
			 u64 len)
{
	if (xfer->buf.import && xfer->buf.import->dmabuf)
		weft_count(xfer->chan->ep->ctx,
			   other->buf.import ? WEFT_C_DMABUF_BYTES_STAGED :
					       WEFT_C_DMABUF_BYTES_MAPPED,
			   len);
}

static int copy_range(struct weft_xfer *dst, struct weft_xfer *src, u64 offset,
		      u64 len, const struct weft_buf **culprit)
{
	int err;

	if (weft_chan_error(dst->chan) || weft_chan_error(src->chan))
		return -ESRCH;
	err = weft_buf_copy(&dst->buf, &src->buf, offset, len, culprit);
	if (err)
		return err;
	weft_count(dst->chan->ep->ctx, WEFT_C_LOCAL_BYTES_COPIED, len);
	count_import(dst, src, len);
	count_import(src, dst, len);
	return 0;
}

static void copy_chunk(struct copy *copy, u64 offset)
{
	u64 len = min_t(u64, copy->len - offset, copy->chunk);
	const struct weft_buf *culprit = NULL;
	int err = copy_range(copy->dst, copy->src, offset, len, &culprit);

	if (err) {
		if (!cmpxchg(&copy->error, 0, err))
			copy->culprit = culprit;
		offset = atomic64_xchg(&copy->next, copy->len);
		len += copy->len - min(offset, copy->len);
	}
	if (!atomic64_sub_and_test(len, &copy->left))
		return;
	end(copy->dst, copy->error, copy->culprit);
	end(copy->src, copy->error, copy->culprit);
}

static void wake_side(struct weft_window_waiter *waiter)
{
	struct side *side = container_of(waiter, struct side, waiter);

	weft_work_queue(ctx_of(side), &side->work);
}

/* A copy with an import has one side, so its transfers last while that does. */
static bool awaits_fence(struct side *side)
{
	struct copy *copy = side->copy;

	return copy->imported &&
	       (weft_buf_ready(&copy->src->buf, false, &side->waiter) ||
		weft_buf_ready(&copy->dst->buf, true, &side->waiter));
}

/* Returns true if there are more to take. */
static bool take_chunk(struct copy *copy)
{
	u64 offset = atomic64_fetch_add(copy->chunk, &copy->next);

	if (offset < copy->len)
		copy_chunk(copy, offset);
	return atomic64_read(&copy->next) < copy->len;
}

static void end_side(struct side *side)
{
	struct copy *copy = side->copy;

	weft_chan_put(side->chan);
	if (refcount_dec_and_test(&copy->ref))
		kfree(copy);
}

static void step(struct weft_work *work)
{
	struct side *side = container_of(work, struct side, work);
	struct task_struct *sleeper = xchg(&side->copy->sleeper, NULL);

	if (sleeper) {
		wake_up_process(sleeper);
		put_task_struct(sleeper);
	}
	if (awaits_fence(side))
		return;
	if (take_chunk(side->copy))
		weft_work_queue(ctx_of(side), work);
	else
		end_side(side);
}

/* Nobody is woken.  The peer takes a half only if it is polling. */
static void share_now(struct copy *copy, struct side *own, struct side *other)
{
	struct weft_chan *chan = weft_chan_get(other->chan);

	weft_work_leave(chan->ep->ctx, &other->work);
	while (take_chunk(copy))
		;
	if (weft_work_take_back(chan->ep->ctx, &other->work))
		end_side(other);
	weft_chan_put(chan);
	end_side(own);
}

static void share(struct copy *copy)
{
	struct side *other = &copy->sides[0], *own = &copy->sides[1];

	copy->chunk = min_t(u64, L1_CACHE_ALIGN((copy->len + 1) / 2), CHUNK);
	if (weft_mem_is_current(copy->dst->buf.mem))
		swap(other, own);
	if (copy->len <= CHUNK) {
		share_now(copy, own, other);
		return;
	}
	copy->sleeper = weft_work_thread(ctx_of(own));
	weft_work_leave(ctx_of(own), &own->work);
	weft_work_queue(ctx_of(other), &other->work);
}

static bool is_imported(struct weft_xfer *dst, struct weft_xfer *src)
{
	return dst->buf.import || src->buf.import;
}

static bool is_access(struct weft_xfer *dst, struct weft_xfer *src)
{
	return dst->buf.revoked || src->buf.revoked;
}

/* Look-ahead in an inbox runs in whoever delivered to it last. */
static bool is_bystander(struct weft_xfer *dst, struct weft_xfer *src)
{
	return !weft_mem_is_current(dst->buf.mem) &&
	       !weft_mem_is_current(src->buf.mem);
}

static int copy_in_chunks(struct weft_xfer *dst, struct weft_xfer *src)
{
	struct copy *copy = kzalloc(sizeof(*copy), GFP_KERNEL_ACCOUNT);
	struct weft_xfer *takers[] = { dst, src };
	int i, nr_sides = 2;

	if (!copy)
		return -ENOMEM;
	if (dst->buf.len <= CHUNK && is_bystander(dst, src))
		nr_sides = 1;
	copy->imported = is_imported(dst, src);
	if (copy->imported) {
		takers[0] = dst->buf.import ? dst : src;
		nr_sides = 1;
	}
	/* An access is its initiator's work alone. */
	if (is_access(dst, src)) {
		takers[0] = dst->buf.revoked ? src : dst;
		nr_sides = 1;
	}
	copy->dst = dst;
	copy->src = src;
	copy->len = dst->buf.len;
	copy->chunk = CHUNK;
	atomic64_set(&copy->left, copy->len);
	refcount_set(&copy->ref, nr_sides);
	for (i = 0; i < nr_sides; i++) {
		weft_work_init(&copy->sides[i].work, step);
		INIT_LIST_HEAD(&copy->sides[i].waiter.node);
		copy->sides[i].waiter.wake = wake_side;
		copy->sides[i].chan = weft_chan_get(takers[i]->chan);
		copy->sides[i].copy = copy;
	}
	if (nr_sides == 2)
		share(copy);
	else
		weft_work_queue(ctx_of(copy->sides), &copy->sides->work);
	return 0;
}

static bool takes_one_step(struct weft_xfer *dst, struct weft_xfer *src)
{
	if (is_imported(dst, src) || is_bystander(dst, src))
		return !dst->buf.len;
	return dst->buf.len <= (is_access(dst, src) ? CHUNK : ALONE_MAX);
}

static void move(struct weft_xfer *dst, struct weft_xfer *src)
{
	const struct weft_buf *culprit = NULL;
	int err;

	if (dst->buf.len > src->buf.len) {
		err = -EBADMSG;
	} else if (takes_one_step(dst, src)) {
		err = copy_range(dst, src, 0, dst->buf.len, &culprit);
	} else {
		err = copy_in_chunks(dst, src);
		if (!err)
			return;
	}
	end(dst, err, culprit);
	end(src, err, culprit);
}

void weft_local_pull(struct weft_xfer *dst)
{
	struct weft_chan *peer = weft_local_peer(dst->chan);
	struct weft_xfer *src;

	if (!peer) {
		end(dst, -ESRCH, NULL);
		return;
	}
	src = weft_xfer_take(peer, dst->handle, WEFT_AWAIT_PULL);
	if (src)
		move(dst, src);
	else
		end(dst, weft_chan_error(peer) ? -ESRCH : -EBADMSG, NULL);
	weft_chan_put(peer);
}

void weft_local_access(struct weft_xfer *xfer, const struct weft_access *access)
{
	struct weft_chan *peer = weft_local_peer(xfer->chan);
	struct weft_xfer *target = ERR_PTR(-ESRCH);
	int err;

	if (peer) {
		target = weft_access_begin(peer, access);
		weft_chan_put(peer);
	}
	if (IS_ERR(target)) {
		end(xfer, PTR_ERR(target), NULL);
	} else if (access->op == WEFT_ACCESS_PUT) {
		move(target, xfer);
	} else if (access->op == WEFT_ACCESS_GET) {
		move(xfer, target);
	} else {
		err = weft_access_atomic(target);
		xfer->result = target->result;
		weft_xfer_done(target, err);
		end(xfer, err, NULL);
	}
}
