// SPDX-License-Identifier: GPL-2.0
/*
 * A rendezvous queue: made for a channel's first transfer, freed after its
 * last.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../../core/worker.h"
#include "../../mem/import.h"
#include "../session/keepalive.h"
#include "../verbs/dma_gather.h"
#include "rndv_recv.h"
#include "rndv_send.h"

static void rndv_queue_put(struct weft_rndv_queue *queue)
{
	if (!refcount_dec_and_test(&queue->ref))
		return;
	weft_chan_put(&queue->rchan->chan);
	kfree_rcu(queue, rcu);
}

/* Takes a reference over. */
static void rndv_queue_schedule(struct weft_rndv_queue *queue)
{
	if (!weft_work_queue(queue->rchan->chan.ep->ctx, &queue->work))
		rndv_queue_put(queue);
}

/* Queue the work, while the session or the work has the queue. */
void weft_rndv_queue_kick(struct weft_rndv_queue *queue)
{
	refcount_inc(&queue->ref);
	rndv_queue_schedule(queue);
}

/* Give the work a fragment back, which may be all that kept the queue alive. */
void weft_rndv_queue_return(struct weft_rndv_queue *queue,
			    struct llist_node *frag, struct llist_head *list)
{
	refcount_inc(&queue->ref);
	llist_add(frag, list);
	rndv_queue_schedule(queue);
}

/* The session's connections have changed. */
void weft_rndv_queues_kick(struct weft_session *s)
{
	struct weft_rndv_queue *queue;
	unsigned long number;

	weft_for_each_rndv_queue(queue, number, s)
		weft_rndv_queue_kick(queue);
}

bool weft_rndv_queues_exist(struct weft_session *s)
{
	return !xa_empty(&weft_chan_table(s)->rndv_queues);
}

static void rndv_queue_window_freed(struct weft_window_waiter *waiter)
{
	weft_rndv_queue_kick(
		container_of(waiter, struct weft_rndv_queue, waiter));
}

static bool rndv_queue_is_idle(struct weft_rndv_queue *queue)
{
	return !READ_ONCE(queue->unlisted) && !READ_ONCE(queue->nr_recvs) &&
	       !READ_ONCE(queue->nr_sends) &&
	       !READ_ONCE(queue->nr_early_reqs) &&
	       (!READ_ONCE(queue->recalling) || weft_rndv_failed(queue));
}

/* Returns true if it took the queue from its session. */
static bool rndv_queue_end_if_idle(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	bool idle;

	/* The work runs after a count falls, so a busy queue needs no lock. */
	if (!rndv_queue_is_idle(queue))
		return false;
	spin_lock(&s->lock);
	spin_lock(&queue->lock);
	idle = rndv_queue_is_idle(queue);
	if (idle) {
		queue->unlisted = true;
		xa_erase(&weft_chan_table(s)->rndv_queues,
			 queue->rchan->number);
		weft_rndv_count(queue, WEFT_C_RDMA_BUSY_CHANNELS, -1);
	}
	spin_unlock(&queue->lock);
	spin_unlock(&s->lock);
	if (idle && queue->mem)
		weft_window_cancel_wait(queue->mem, &queue->waiter);
	return idle;
}

/* Puts the reference that was held for the step. */
static void rndv_queue_end_step(struct weft_rndv_queue *queue, bool more)
{
	if (rndv_queue_end_if_idle(queue))
		refcount_dec(&queue->ref);
	else if (more)
		weft_rndv_queue_kick(queue);
	rndv_queue_put(queue);
}

static void rndv_queue_work(struct weft_work *work)
{
	struct weft_rndv_queue *queue =
		container_of(work, struct weft_rndv_queue, work);
	bool more = weft_rndv_send_progress(queue);

	/* One step at a time, so that the context's other queues get a turn. */
	more |= weft_rndv_recv_progress(queue);
	rndv_queue_end_step(queue, more);
}

/*
 * Do a part of the work in the job's own call, which saves waking its worker,
 * unless a work is running.  @step must not fault, and returns true to have the
 * work do the rest.  The caller holds the queue's channel.
 */
void weft_rndv_queue_unlock_and_run(struct weft_rndv_queue *queue,
				    bool (*step)(struct weft_rndv_queue *queue))
{
	struct weft_ctx *ctx = queue->rchan->chan.ep->ctx;

	refcount_inc(&queue->ref);
	weft_rndv_queue_unlock(queue);
	if (!weft_worker_trylock(ctx)) {
		rndv_queue_schedule(queue);
		return;
	}
	rndv_queue_end_step(queue, step(queue));
	weft_worker_unlock(ctx);
}

/* The other half of weft_rndv_queue_unlock(). */
static void rndv_queue_lock(struct weft_rndv_queue *queue)
{
	spin_lock(&queue->lock);
	__release(&queue->lock);
}

/* The queue of the channel that has this side's @number, if it has one. */
struct weft_rndv_queue *weft_rndv_queue_find(struct weft_session *s, u32 number)
{
	struct weft_rndv_queue *queue;

	rcu_read_lock();
	queue = xa_load(&weft_chan_table(s)->rndv_queues, number);
	if (queue) {
		rndv_queue_lock(queue);
		if (queue->unlisted) {
			weft_rndv_queue_unlock(queue);
			queue = NULL;
		}
	}
	rcu_read_unlock();
	return queue;
}

static struct weft_rndv_queue *rndv_queue_create(struct weft_rdma_chan *rchan)
{
	struct weft_rndv_queue *queue = weft_ctx_zalloc(rchan->chan.ep->ctx,
							sizeof(*queue));
	struct weft_session *s = rchan->session;

	if (!queue)
		return NULL;
	queue->rchan = rchan;
	refcount_set(&queue->ref, 1);
	weft_work_init(&queue->work, rndv_queue_work);
	INIT_LIST_HEAD(&queue->waiter.node);
	queue->waiter.wake = rndv_queue_window_freed;
	INIT_LIST_HEAD(&queue->recvs);
	INIT_LIST_HEAD(&queue->waiting);
	INIT_LIST_HEAD(&queue->in_flight);
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->new_recvs);
	INIT_LIST_HEAD(&queue->ended);
	INIT_LIST_HEAD(&queue->reqs);
	INIT_LIST_HEAD(&queue->early_recvs);
	INIT_LIST_HEAD(&queue->early_reqs);
	if (xa_insert(&weft_chan_table(s)->rndv_queues, rchan->number, queue,
		      GFP_ATOMIC | __GFP_NOWARN)) {
		kfree(queue);
		return NULL;
	}
	weft_chan_get(&rchan->chan);
	weft_rndv_count(queue, WEFT_C_RDMA_BUSY_CHANNELS, 1);
	weft_keepalive_soon(s);
	return queue;
}

/*
 * The channel's queue, made if need be.  Kick it before unlocking.  A number is
 * used again only after 2^28 others, but a stopped job can outlast that.
 */
struct weft_rndv_queue *weft_rndv_queue_open(struct weft_rdma_chan *rchan)
{
	struct weft_session *s = rchan->session;
	struct weft_rndv_queue *queue = weft_rndv_queue_find(s, rchan->number);

	if (!queue) {
		spin_lock(&s->lock);
		queue = xa_load(&weft_chan_table(s)->rndv_queues,
				rchan->number);
		queue = queue ?: rndv_queue_create(rchan);
		if (queue)
			rndv_queue_lock(queue);
		spin_unlock(&s->lock);
	}
	if (!queue || queue->rchan == rchan)
		return queue;
	weft_rndv_queue_unlock(queue);
	return NULL;
}

/* Pin up to @len bytes of @buf.  After -EAGAIN the queue's work runs again. */
int weft_rndv_pin_seg(struct weft_rndv_queue *queue, struct weft_dma_seg *seg,
		      const struct weft_buf *buf, u64 offset, u32 len,
		      bool write)
{
	queue->mem = buf->mem;
	return weft_dma_seg_pin(seg, buf, offset, len, write, &queue->waiter);
}

static void rndv_count_part(struct weft_rndv_queue *queue,
			    const struct weft_dma_seg *seg)
{
	static const enum weft_counter_id by_mode[] = {
		[WEFT_MAP_DIRECT] = WEFT_C_DMABUF_BYTES_DIRECT,
		[WEFT_MAP_PAGES] = WEFT_C_DMABUF_BYTES_MAPPED,
		[WEFT_MAP_STAGED] = WEFT_C_DMABUF_BYTES_STAGED,
	};

	weft_rndv_count(queue,
			seg->staging ? WEFT_C_RDMA_BYTES_COPIED :
				       WEFT_C_RDMA_BYTES_DIRECT,
			seg->len);
	weft_rndv_count(queue, WEFT_C_RDMA_SEGMENTS, seg->table.orig_nents);
	if (seg->import && seg->import->import->dmabuf)
		weft_rndv_count(queue, by_mode[seg->map_mode], seg->len);
}

/* Count a segment that has crossed the wire uncompressed. */
void weft_rndv_count_seg(struct weft_rndv_queue *queue,
			 const struct weft_dma_seg *seg)
{
	const struct weft_dma_seg *part;

	if (!weft_dma_seg_has_parts(seg)) {
		rndv_count_part(queue, seg);
		return;
	}
	weft_for_each_part(part, seg->gather)
		rndv_count_part(queue, part);
}
