// SPDX-License-Identifier: GPL-2.0
/*
 * The receiving side of a rendezvous.  The queue's work, which alone touches a
 * receive's fields, pins the buffer a fragment at a time and assigns each
 * fragment to a connection; see cts.c.  When the connection returns a fragment,
 * the work unpins it, or assigns it again.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../../mem/buffer_list.h"
#include "../../mem/import.h"
#include "../verbs/dma_gather.h"
#include "compress.h"
#include "cts.h"
#include "early_recv.h"
#include "rndv_recv.h"
#include "status.h"
#include "stripe.h"

/* Hand a receive that is not empty to the channel's queue. */
static int rndv_recv_enqueue(struct weft_rdma_chan *rchan,
			     struct weft_rndv_recv *recv)
{
	struct weft_rndv_queue *queue = weft_rndv_queue_open(rchan);

	if (!queue)
		return -ENOMEM;
	list_add_tail(&recv->node, &queue->new_recvs);
	queue->nr_recvs++;
	recv->serial = queue->started++;
	weft_rndv_queue_kick(queue);
	weft_rndv_queue_unlock(queue);
	return 0;
}

/* Complete the receive, and send the FIN that completes the peer's send. */
void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_FIN,
		.status = status,
		.fin.send_id = send_id,
		.fin.good = xfer->result,
	};

	weft_status_report(xfer, &frame);
}

/* Fill the transfer's buffer from the peer's send @send_id, and end both. */
void weft_rndv_recv_start(struct weft_xfer *xfer, u64 send_id)
{
	struct weft_rndv_recv *recv;

	if (!xfer->buf.len) {
		weft_rndv_recv_finish(xfer, send_id,
				      xfer->wants_stream ? WEFT_ST_STREAM :
							   WEFT_ST_OK);
		return;
	}
	recv = weft_ctx_alloc(xfer->chan->ep->ctx, sizeof(*recv),
			      GFP_KERNEL | __GFP_ZERO);
	if (recv) {
		recv->xfer = xfer;
		recv->send_id = send_id;
		recv->end = xfer->buf.len;
		if (!rndv_recv_enqueue(to_rdma_chan(xfer->chan), recv))
			return;
		kfree(recv);
	}
	weft_rndv_recv_finish(xfer, send_id, WEFT_ST_NO_MEMORY);
}

/*
 * A receive has matched an RTS.  The library is not trusted to say so: each
 * receive queues frames in the shared session, so each must use up an RTS.
 */
void weft_rndv_recv_matched(struct weft_xfer *xfer)
{
	int err = weft_chan_error(xfer->chan);

	if (err ||
	    atomic_dec_if_positive(&to_rdma_chan(xfer->chan)->nr_rts) < 0)
		weft_xfer_done(xfer, err ?: -EBADMSG);
	else if (!weft_early_recv_match(xfer))
		weft_rndv_recv_start(xfer, xfer->handle);
}

static void rndv_recv_fail(struct weft_rndv_recv *recv, u8 status)
{
	if (!recv->status)
		recv->status = status;
}

/* The same where a buffer may be the cause, with @good bytes before the bad. */
static void rndv_recv_fail_at(struct weft_rndv_recv *recv, u8 status, u64 good)
{
	if (status && !recv->status && recv->xfer->buf.list)
		recv->xfer->result = good;
	rndv_recv_fail(recv, status);
}

/* @err is the result of preparing its segment, or of copying that back. */
static void recv_frag_check(struct weft_recv_frag *frag, int err)
{
	rndv_recv_fail_at(frag->recv, weft_status_of(err, WEFT_ST_RECV_FAULT),
			  frag->offset + weft_dma_seg_good(&frag->seg));
}

/* Stop pinning for a receive that needs no more, and end it if it is done. */
void weft_rndv_recv_update(struct weft_rndv_queue *queue,
			   struct weft_rndv_recv *recv)
{
	if (recv->unmatched || (!recv->status && recv->pinned < recv->end))
		return;
	list_del_init(&recv->node);
	if (recv->nr_frags)
		return;
	if (recv->again && !recv->status) {
		recv->end = recv->again;
		recv->pinned = 0;
		recv->again = 0;
		list_add(&recv->node, &queue->recvs);
		return;
	}
	spin_lock(&queue->lock);
	queue->nr_recvs--;
	spin_unlock(&queue->lock);
	weft_rndv_recv_finish(recv->xfer, recv->send_id, recv->status);
	kfree(recv);
}

static void recv_frag_end(struct weft_recv_frag *frag)
{
	struct weft_rndv_queue *queue = frag->queue;
	struct weft_rndv_recv *recv = frag->recv;

	list_del(&frag->node);
	weft_dma_seg_release(&frag->seg);
	if (!recv->status && frag->reply.write_done.compressed)
		rndv_recv_fail(recv, weft_status_of(weft_decompress_frag(frag),
						    WEFT_ST_RECV_FAULT));
	kfree(frag);
	recv->nr_frags--;
	weft_rndv_recv_update(queue, recv);
}

/* Act on a fragment that its connection has returned: end it, or try again. */
static void recv_frag_complete(struct weft_recv_frag *frag,
			       struct weft_flushes *flushes)
{
	struct weft_rndv_queue *queue = frag->queue;
	struct weft_rndv_recv *recv = frag->recv;
	u8 status = frag->reply.status;
	int err = 0;

	if (frag->answered && status == WEFT_ST_FARTHER) {
		recv->placed = true;
		recv->distances = frag->reply.write_done.distances;
	}
	if (frag->early) {
		weft_early_frag_complete(frag);
		recv_frag_end(frag);
		return;
	}
	if (frag->answered && !status &&
	    weft_dma_seg_flush(&frag->seg, flushes))
		frag->answered = false;
	if (!frag->answered)
		weft_rndv_count(queue, WEFT_C_RDMA_RETRIES, 1);
	if (!frag->answered || status == WEFT_ST_FARTHER) {
		list_move_tail(&frag->node, &queue->waiting);
		return;
	}
	if (status == WEFT_ST_STALLED)
		queue->stalled = READ_ONCE(queue->started);
	if (status)
		rndv_recv_fail_at(recv, status,
				  frag->offset + frag->filled +
					  frag->reply.write_done.len);
	else
		err = weft_dma_seg_copy_back(&frag->seg);
	if (err)
		recv_frag_check(frag, err);
	else if (!status && !frag->reply.write_done.compressed)
		weft_rndv_count_seg(queue, &frag->seg);
	recv_frag_end(frag);
}

static int recv_frag_assign(struct weft_recv_frag *frag, struct weft_conn *path)
{
	struct weft_conn *conn = weft_stripe_choose_conn(path);

	frag->user = weft_conn_user_get(conn, weft_rndv_uid(frag->queue));
	if (!frag->user)
		return -ENOMEM;
	frag->path = path;
	frag->placed = frag->recv->placed;
	list_move_tail(&frag->node, &frag->queue->in_flight);
	weft_cts_start(frag);
	return 0;
}

/*
 * Returns the id of a device that the segment must first be prepared for, or 0.
 */
static u64 recv_frag_try_assign(struct weft_recv_frag *frag)
{
	struct weft_rndv_recv *recv = frag->recv;
	struct weft_conn *path;
	u64 dev_id = 0;

	if (weft_rndv_failed(frag->queue))
		rndv_recv_fail(recv, WEFT_ST_RESET);
	/* They fail together, or each would wait for a probe of its own. */
	if (recv->serial < frag->queue->stalled)
		rndv_recv_fail(recv, WEFT_ST_STALLED);
	weft_conns_enter();
	path = recv->status ? NULL : weft_stripe_choose(frag);
	if (path && !weft_dma_seg_suits(&frag->seg, path->rail->dev))
		dev_id = path->rail->dev->id;
	else if (path && recv_frag_assign(frag, path))
		rndv_recv_fail(recv, WEFT_ST_NO_MEMORY);
	weft_conns_leave();
	return dev_id;
}

/* Returns true if no fragment is left waiting for a connection. */
static bool rndv_recv_assign_frags(struct weft_rndv_queue *queue)
{
	struct weft_recv_frag *frag, *next;
	struct weft_rndv_recv *recv;
	u64 dev_id;

	list_for_each_entry_safe(frag, next, &queue->waiting, node) {
		recv = frag->recv;
		while ((dev_id = recv_frag_try_assign(frag)))
			recv_frag_check(frag, weft_dma_seg_prepare(&frag->seg,
								   dev_id));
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
	err = weft_rndv_pin_seg(queue, &frag->seg, &recv->xfer->buf,
				recv->pinned, len, true);
	if (err) {
		kfree(frag);
		return err;
	}
	frag->queue = queue;
	frag->recv = recv;
	frag->offset = recv->pinned;
	list_add_tail(&frag->node, &queue->waiting);
	recv->pinned += frag->seg.len;
	recv->place = frag->seg.place;
	recv->nr_frags++;
	return 0;
}

/* Of a receive's next fragment, so that one CTS will do on any connection. */
u32 weft_rndv_recv_next_len(struct weft_session *s,
			    const struct weft_rndv_recv *recv)
{
	unsigned int mr_pages = WEFT_WINDOW_MAX / PAGE_SIZE;
	const struct weft_buf *buf = &recv->xfer->buf;
	struct weft_conn *conn;
	bool bounces = false;
	u32 len;

	weft_conns_enter();
	weft_for_each_usable(conn, s) {
		mr_pages = min(mr_pages, conn->rail->dev->mr_pages);
		bounces |= conn->rail->dev->bounces;
	}
	len = weft_stripe_size(s, recv);
	weft_conns_leave();
	return weft_dma_seg_fit(buf, recv->pinned, len, mr_pages, bounces);
}

/* A program's buffer is most likely on the node where its thread runs. */
static struct weft_locality rndv_recv_guess_place(const struct weft_buf *buf)
{
	u64 offset = 0, len = 1;

	if (weft_buf_has_import(buf))
		buf = weft_buf_locate(buf, &offset, &len);
	if (buf->import)
		return buf->import->locality;
	return (struct weft_locality){ .node = numa_node_id() };
}

/* Pin the next fragment.  Returns false if there is none to be had now. */
static bool rndv_recv_pin_next(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	struct weft_rndv_recv *recv;
	int err = -ESRCH;

	recv = list_first_entry_or_null(&queue->recvs, struct weft_rndv_recv,
					node);
	if (!recv)
		return false;
	if (!recv->pinned)
		recv->place = rndv_recv_guess_place(&recv->xfer->buf);
	if (!weft_rndv_failed(queue))
		err = recv_frag_create(queue, recv,
				       weft_rndv_recv_next_len(s, recv));
	if (err == -EAGAIN)
		return false;
	if (err)
		rndv_recv_fail_at(recv, weft_status_of(err, WEFT_ST_RECV_FAULT),
				  recv->pinned);
	weft_rndv_recv_update(queue, recv);
	return true;
}

/* Returns true if there may be more to do at once. */
bool weft_rndv_recv_progress(struct weft_rndv_queue *queue)
{
	struct llist_node *returned = llist_del_all(&queue->returned);
	struct weft_recv_frag *frag, *next;
	struct weft_flushes flushes;

	flushes.count = 0;
	spin_lock(&queue->lock);
	list_splice_tail_init(&queue->new_recvs, &queue->recvs);
	spin_unlock(&queue->lock);
	returned = llist_reverse_order(returned);
	llist_for_each_entry_safe(frag, next, returned, returned)
		recv_frag_complete(frag, &flushes);
	if (!list_empty(&queue->early_recvs))
		weft_early_recvs_progress(queue);

	/* One fragment is kept pinned beyond those that connections take. */
	if (!rndv_recv_assign_frags(queue) || !rndv_recv_pin_next(queue))
		return false;
	return rndv_recv_assign_frags(queue) && !list_empty(&queue->recvs);
}
