// SPDX-License-Identifier: GPL-2.0
/*
 * Sinks: cutting them into landings, and taking those back.  All but the start
 * is the flow's work, which alone touches a sink's fields.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "window.h"

/* The sink has some bytes.  After an error, its done() is not called. */
int rndv_recv_enqueue(struct weft_rdma_chan *rchan, struct weft_rndv_recv *recv)
{
	struct weft_session *s = rchan->session;
	struct weft_rndv_queue *queue;

	spin_lock(&s->lock);
	queue = weft_rndv_queue_get(rchan);
	if (queue) {
		list_add_tail(&recv->node, &queue->recvs);
		queue->nr_recvs++;
		recv->serial = queue->started++;
		weft_rndv_queue_kick(queue);
	}
	spin_unlock(&s->lock);
	return queue ? 0 : -ENOMEM;
}

static void rndv_recv_fail(struct weft_rndv_recv *recv, u8 status)
{
	if (!recv->status)
		recv->status = status;
}

/*
 * After any change: see whether it needs more landings, and whether it is done.
 */
static void rndv_recv_update(struct weft_rndv_queue *queue,
			     struct weft_rndv_recv *recv)
{
	struct weft_session *s = weft_rndv_session(queue);
	bool done = !recv->nr_frags;

	if (!recv->status && recv->pinned < recv->buf->len)
		return;
	spin_lock(&s->lock);
	list_del_init(&recv->node);
	queue->nr_recvs -= done;
	spin_unlock(&s->lock);
	if (done)
		recv->done(recv);
}

static void recv_frag_end(struct weft_recv_frag *frag)
{
	struct weft_rndv_queue *queue = frag->queue;
	struct weft_rndv_recv *recv = frag->recv;

	list_del(&frag->node);
	weft_dma_seg_release(&frag->seg);
	if (!recv->status && frag->write_done.write_done.compressed)
		rndv_recv_fail(recv, weft_status_of(weft_decompress_frag(frag),
						    WEFT_ST_RECV_FAULT));
	kfree(frag);
	recv->nr_frags--;
	rndv_recv_update(queue, recv);
}

static void recv_frag_complete(struct weft_recv_frag *frag)
{
	struct weft_rndv_queue *queue = frag->queue;
	struct weft_rndv_recv *recv = frag->recv;
	u8 status = frag->write_done.status;

	if (frag->answered && status == WEFT_ST_FARTHER) {
		recv->placed = true;
		recv->distances = frag->write_done.write_done.distances;
	}
	if (!frag->answered)
		weft_rndv_count(queue, WEFT_C_RDMA_RETRIES, 1);
	if (!frag->answered || status == WEFT_ST_FARTHER) {
		list_move_tail(&frag->node, &queue->waiting);
		return;
	}
	if (!status)
		status = weft_status_of(weft_dma_seg_copy_back(&frag->seg),
					WEFT_ST_RECV_FAULT);
	if (status)
		rndv_recv_fail(recv, status);
	else if (!frag->write_done.write_done.compressed)
		weft_rndv_count_seg(&frag->seg, queue);
	recv_frag_end(frag);
}

/* Returns the device that the span must first be routed for, or 0. */
static u64 recv_frag_try_assign(struct weft_recv_frag *frag)
{
	struct weft_session *s = weft_rndv_session(frag->queue);
	struct weft_rndv_recv *recv = frag->recv;
	struct weft_conn *conn;
	u64 dev_id = 0;

	spin_lock(&s->lock);
	if (weft_rndv_failed(frag->queue))
		rndv_recv_fail(recv, WEFT_ST_RESET);
	/* Or each sink in turn would wait for a probe of its own. */
	if (recv->serial < frag->queue->stalled)
		rndv_recv_fail(recv, WEFT_ST_STALLED);
	conn = recv->status ? NULL : weft_stripe_choose(frag);
	if (conn && !weft_dma_seg_suits(&frag->seg, conn))
		dev_id = conn->rail->dev->id;
	else if (conn && recv_frag_assign(frag, conn))
		rndv_recv_fail(recv, WEFT_ST_NO_MEMORY);
	spin_unlock(&s->lock);
	return dev_id;
}

/* Returns true if no landing is left waiting. */
static bool rndv_recv_assign_frags(struct weft_rndv_queue *queue)
{
	struct weft_recv_frag *frag, *next;
	struct weft_rndv_recv *recv;
	u64 dev_id;

	list_for_each_entry_safe(frag, next, &queue->waiting, node) {
		recv = frag->recv;
		while ((dev_id = recv_frag_try_assign(frag)))
			rndv_recv_fail(
				recv,
				weft_status_of(weft_dma_seg_prepare(&frag->seg,
								    dev_id),
					       WEFT_ST_RECV_FAULT));
		if (recv->status)
			recv_frag_end(frag);
	}
	return list_empty(&queue->waiting);
}

static int recv_frag_create(struct weft_rndv_queue *queue,
			    struct weft_rndv_recv *recv, u32 len)
{
	struct weft_recv_frag *frag;
	int err;

	frag = kzalloc(sizeof(*frag), GFP_KERNEL_ACCOUNT);
	if (!frag)
		return -ENOMEM;
	err = weft_dma_seg_pin(&frag->seg, queue, recv->buf, recv->pinned, len,
			       true);
	if (err) {
		kfree(frag);
		return err;
	}
	frag->queue = queue;
	frag->recv = recv;
	frag->offset = recv->pinned;
	list_add_tail(&frag->node, &queue->waiting);
	recv->pinned += frag->seg.len;
	recv->nr_frags++;
	return 0;
}

/* Pin the next window.  Returns false if there is none to be had now. */
static bool rndv_recv_pin_next(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	struct weft_rndv_recv *recv;
	u32 len = 0;
	int err;

	spin_lock(&s->lock);
	recv = list_first_entry_or_null(&queue->recvs, struct weft_rndv_recv,
					node);
	if (recv)
		len = weft_stripe_size(s, recv->buf->len - recv->pinned);
	spin_unlock(&s->lock);
	if (!recv)
		return false;

	err = weft_rndv_failed(queue) ? -ESRCH :
					recv_frag_create(queue, recv, len);
	if (err == -EAGAIN)
		return false;
	if (err)
		rndv_recv_fail(recv, weft_status_of(err, WEFT_ST_RECV_FAULT));
	rndv_recv_update(queue, recv);
	return true;
}

/* Returns true if there may be more to do at once. */
bool weft_rndv_recv_progress(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	struct weft_recv_frag *frag, *next;
	LIST_HEAD(returned);

	spin_lock(&s->lock);
	list_splice_init(&queue->returned, &returned);
	spin_unlock(&s->lock);
	list_for_each_entry_safe(frag, next, &returned, node)
		recv_frag_complete(frag);

	/* One window is kept pinned beyond those that connections will take. */
	if (!rndv_recv_assign_frags(queue) || !rndv_recv_pin_next(queue))
		return false;
	return rndv_recv_assign_frags(queue) &&
	       !list_empty_careful(&queue->recvs);
}
