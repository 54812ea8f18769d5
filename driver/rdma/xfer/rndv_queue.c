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
#include "rndv_recv.h"
#include "rndv_send.h"

/*
 * Queue the work.  Under any lock, while the channel or the work has the queue.
 */
void weft_rndv_queue_kick(struct weft_rndv_queue *queue)
{
	refcount_inc(&queue->ref);
	if (!weft_work_queue(queue->rchan->chan.ep->ctx, &queue->work))
		refcount_dec(&queue->ref);
}

/* The session's connections have changed. */
void weft_rndv_queues_kick(struct weft_session *s)
{
	struct weft_rndv_queue *queue;

	list_for_each_entry(queue, &weft_chan_table(s)->rndv_queues, node)
		weft_rndv_queue_kick(queue);
}

bool weft_rndv_queues_exist(struct weft_session *s)
{
	return !list_empty(&weft_chan_table(s)->rndv_queues);
}

static void rndv_queue_window_freed(struct weft_window_waiter *waiter)
{
	weft_rndv_queue_kick(
		container_of(waiter, struct weft_rndv_queue, waiter));
}

/* Returns true if it took the queue from its channel. */
static bool rndv_queue_end_if_idle(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	bool idle;

	spin_lock(&s->lock);
	idle = queue->rchan->rndv == queue && !queue->nr_recvs &&
	       !queue->nr_sends;
	if (idle) {
		queue->rchan->rndv = NULL;
		list_del(&queue->node);
		weft_rndv_count(queue, WEFT_C_RDMA_BUSY_CHANNELS, -1);
	}
	spin_unlock(&s->lock);
	if (idle && queue->mem)
		weft_window_cancel_wait(queue->mem, &queue->waiter);
	return idle;
}

static void rndv_queue_work(struct weft_work *work)
{
	struct weft_rndv_queue *queue =
		container_of(work, struct weft_rndv_queue, work);
	bool more = weft_rndv_send_progress(queue);

	/* One step at a time, so that the context's other queues get a turn. */
	more |= weft_rndv_recv_progress(queue);
	if (rndv_queue_end_if_idle(queue))
		refcount_dec(&queue->ref);
	else if (more)
		weft_rndv_queue_kick(queue);

	if (refcount_dec_and_test(&queue->ref)) {
		weft_chan_put(&queue->rchan->chan);
		kfree(queue);
	}
}

/* The channel's queue, made if need be.  Kick it before unlocking. */
struct weft_rndv_queue *weft_rndv_queue_get(struct weft_rdma_chan *rchan)
{
	struct weft_rndv_queue *queue = rchan->rndv;

	lockdep_assert_held(&rchan->session->lock);
	if (queue)
		return queue;
	queue = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*queue),
			       GFP_ATOMIC | __GFP_ZERO);
	if (!queue)
		return NULL;
	queue->rchan = to_rdma_chan(weft_chan_get(&rchan->chan));
	refcount_set(&queue->ref, 1);
	weft_work_init(&queue->work, rndv_queue_work);
	INIT_LIST_HEAD(&queue->waiter.node);
	queue->waiter.wake = rndv_queue_window_freed;
	INIT_LIST_HEAD(&queue->recvs);
	INIT_LIST_HEAD(&queue->waiting);
	INIT_LIST_HEAD(&queue->in_flight);
	INIT_LIST_HEAD(&queue->returned);
	INIT_LIST_HEAD(&queue->ended);
	INIT_LIST_HEAD(&queue->reqs);
	INIT_LIST_HEAD(&queue->written);
	list_add_tail(&queue->node,
		      &weft_chan_table(rchan->session)->rndv_queues);
	rchan->rndv = queue;
	weft_rndv_count(queue, WEFT_C_RDMA_BUSY_CHANNELS, 1);
	weft_keepalive_soon(rchan->session);
	return queue;
}

/* Pin up to @len bytes of @buf.  After -EAGAIN the queue's work runs again. */
int weft_rndv_pin_seg(struct weft_rndv_queue *queue, struct weft_dma_seg *seg,
		      const struct weft_buf *buf, u64 offset, u32 len,
		      bool write)
{
	queue->mem = buf->mem;
	return weft_dma_seg_pin(seg, buf, offset, len, write, &queue->waiter);
}

/* Count a segment that has crossed the wire uncompressed. */
void weft_rndv_count_seg(struct weft_rndv_queue *queue,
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
