// SPDX-License-Identifier: GPL-2.0
/*
 * The receiving side of a rendezvous.  The queue's work, which alone touches a
 * receive's fields, pins the buffer a fragment at a time and assigns each
 * fragment to a connection.
 *
 * The connection registers the fragment and sends its CTS.  It returns the
 * fragment to the queue once the peer cannot reach it: when WRITE_DONE has
 * invalidated the key, or else when the queue pair and the registration have
 * been destroyed.  The work then unpins it, or assigns it again.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../session/packet.h"
#include "../verbs/mr.h"
#include "compress.h"
#include "rndv_inline.h"
#include "rndv_recv.h"
#include "status.h"
#include "stripe.h"

/* Hand a receive that is not empty to the channel's queue. */
static int rndv_recv_enqueue(struct weft_rdma_chan *rchan,
			     struct weft_rndv_recv *recv)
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

/* Complete the receive, and send the FIN that completes the peer's send. */
void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_FIN,
		.status = status,
		.fin.send_id = send_id,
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
	else if (!weft_rndv_inline_deliver(xfer))
		weft_rndv_recv_start(xfer, xfer->handle);
}

static void rndv_recv_fail(struct weft_rndv_recv *recv, u8 status)
{
	if (!recv->status)
		recv->status = status;
}

/* Stop pinning for a receive that needs no more, and end it if it is done. */
static void rndv_recv_update(struct weft_rndv_queue *queue,
			     struct weft_rndv_recv *recv)
{
	struct weft_session *s = weft_rndv_session(queue);
	bool done = !recv->nr_frags;

	if (!recv->status && recv->pinned < recv->xfer->buf.len)
		return;
	spin_lock(&s->lock);
	list_del_init(&recv->node);
	queue->nr_recvs -= done;
	spin_unlock(&s->lock);
	if (done) {
		weft_rndv_recv_finish(recv->xfer, recv->send_id, recv->status);
		kfree(recv);
	}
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
	rndv_recv_update(queue, recv);
}

/* Act on a fragment that its connection has returned: end it, or try again. */
static void recv_frag_complete(struct weft_recv_frag *frag)
{
	struct weft_rndv_queue *queue = frag->queue;
	struct weft_rndv_recv *recv = frag->recv;
	u8 status = frag->reply.status;

	if (frag->answered && status == WEFT_ST_FARTHER) {
		recv->placed = true;
		recv->distances = frag->reply.write_done.distances;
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
	else if (!frag->reply.write_done.compressed)
		weft_rndv_count_seg(queue, &frag->seg);
	recv_frag_end(frag);
}

static int recv_frag_assign(struct weft_recv_frag *frag, struct weft_conn *conn)
{
	if (weft_dma_seg_map(&frag->seg, conn->rail->dev, DMA_FROM_DEVICE))
		return -ENOMEM;
	frag->conn = conn;
	frag->answered = false;
	frag->placed = frag->recv->placed;
	list_move_tail(&frag->node, &frag->queue->in_flight);
	list_add_tail(&frag->unsent, &weft_conn_recv(conn)->unsent);
	weft_stripe_started(conn, frag->seg.len);
	weft_conn_post(conn);
	return 0;
}

/*
 * Returns the id of a device that the segment must first be prepared for, or 0.
 */
static u64 recv_frag_try_assign(struct weft_recv_frag *frag)
{
	struct weft_session *s = weft_rndv_session(frag->queue);
	struct weft_rndv_recv *recv = frag->recv;
	struct weft_conn *conn;
	u64 dev_id = 0;

	spin_lock(&s->lock);
	if (weft_rndv_failed(frag->queue))
		rndv_recv_fail(recv, WEFT_ST_RESET);
	/* They fail together, or each would wait for a probe of its own. */
	if (recv->serial < frag->queue->stalled)
		rndv_recv_fail(recv, WEFT_ST_STALLED);
	conn = recv->status ? NULL : weft_stripe_choose(frag);
	if (conn && !weft_dma_seg_suits(&frag->seg, conn->rail->dev))
		dev_id = conn->rail->dev->id;
	else if (conn && recv_frag_assign(frag, conn))
		rndv_recv_fail(recv, WEFT_ST_NO_MEMORY);
	spin_unlock(&s->lock);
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
	recv->nr_frags++;
	return 0;
}

/* Pin the next fragment.  Returns false if there is none to be had now. */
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
		len = weft_stripe_size(s, recv->xfer->buf.len - recv->pinned);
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

	/* One fragment is kept pinned beyond those that connections take. */
	if (!rndv_recv_assign_frags(queue) || !rndv_recv_pin_next(queue))
		return false;
	return rndv_recv_assign_frags(queue) &&
	       !list_empty_careful(&queue->recvs);
}

/* The peer cannot reach @frag, so its connection hands it back to the queue. */
static void recv_frag_return(struct weft_recv_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, frag->conn->rail->dev, DMA_FROM_DEVICE);
	frag->conn = NULL;
	list_move_tail(&frag->node, &frag->queue->returned);
	weft_rndv_queue_kick(frag->queue);
}

static struct weft_recv_frag *conn_recv_first_unsent(struct weft_conn *conn)
{
	return list_first_entry_or_null(&weft_conn_recv(conn)->unsent,
					struct weft_recv_frag, unsent);
}

/* Return a fragment that could not be registered. */
static void recv_frag_fail(struct weft_recv_frag *frag)
{
	list_del_init(&frag->unsent);
	weft_stripe_ended(frag->conn, frag->seg.len, false);
	frag->answered = true;
	frag->reply = (struct weft_frame){ .status = WEFT_ST_NO_MEMORY };
	recv_frag_return(frag);
}

/* A device may sleep on its own locks here, so no job's thread does this. */
static void conn_recv_mr_work(struct work_struct *work)
{
	struct weft_conn_recv *rx = container_of(work, struct weft_conn_recv,
						 mr_work);
	struct weft_conn *conn = rx->conn;
	struct weft_mr *mr = weft_mr_alloc(conn->rail->dev, &rx->mrs,
					   WEFT_WIRE_CTS_IDS);

	spin_lock(&conn->session->lock);
	if (mr)
		list_add(&mr->node, &rx->free_mrs);
	else if (conn_recv_first_unsent(conn) && list_empty(&rx->free_mrs))
		recv_frag_fail(conn_recv_first_unsent(conn));
	weft_conn_post(conn);
	spin_unlock(&conn->session->lock);
}

void weft_conn_recv_init(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);

	rx->conn = conn;
	xa_init_flags(&rx->mrs, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&rx->free_mrs);
	INIT_WORK(&rx->mr_work, conn_recv_mr_work);
	INIT_LIST_HEAD(&rx->unsent);
}

/* Returns false if the fragment cannot be registered. */
static bool recv_frag_send_cts(struct weft_recv_frag *frag, struct weft_mr *mr)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_CTS,
		.yours = frag->queue->rchan->peer_number,
		.cts.id = mr->id,
		.cts.send_id = frag->recv->send_id,
		.cts.offset = frag->offset,
		.cts.len = frag->seg.len,
		.cts.flags = frag->placed ? WEFT_CTS_PLACED : 0,
	};

	if (!weft_mr_register(mr, &frag->conn->qp, &frag->seg.table))
		return false;
	list_del(&mr->node);
	mr->cookie = frag;
	list_del_init(&frag->unsent);
	frame.cts.rkey = mr->ib->rkey;
	frame.cts.iova = mr->ib->iova;
	weft_packet_send(frag->conn, &frame, NULL);
	return true;
}

void weft_conn_recv_post(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_recv_frag *frag;
	struct weft_mr *mr;

	while ((frag = conn_recv_first_unsent(conn)) &&
	       weft_packet_can_send(conn)) {
		mr = list_first_entry_or_null(&rx->free_mrs, struct weft_mr,
					      node);
		if (!mr) {
			queue_work(weft_conn_wq, &rx->mr_work);
			return;
		}
		if (!recv_frag_send_cts(frag, mr))
			recv_frag_fail(frag);
	}
}

/* The packet must have invalidated the key, or the peer could still write. */
static bool write_done_is_valid(const struct weft_mr *mr,
				const struct weft_frame *frame,
				const struct ib_wc *wc)
{
	const struct weft_recv_frag *frag = mr ? mr->cookie : NULL;

	return frag && wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == mr->ib->rkey &&
	       frame->write_done.compressed < frag->seg.len &&
	       !(frame->status == WEFT_ST_FARTHER && frag->placed);
}

int weft_rndv_recv_on_write_done(struct weft_conn *conn,
				 const struct weft_frame *frame,
				 struct ib_wc *wc)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	struct weft_mr *mr;

	spin_lock(&s->lock);
	mr = xa_load(&rx->mrs, frame->write_done.id);
	if (!write_done_is_valid(mr, frame, wc)) {
		spin_unlock(&s->lock);
		return -EBADMSG;
	}
	frag = mr->cookie;
	mr->cookie = NULL;
	list_add(&mr->node, &rx->free_mrs);
	if (!frame->status)
		atomic64_add(frame->write_done.compressed ?: frag->seg.len,
			     &conn->rail->bytes_received);
	weft_stripe_ended(conn, frag->seg.len, !frame->status);
	frag->answered = true;
	frag->reply = *frame;
	if (frame->status == WEFT_ST_STALLED)
		frag->queue->stalled = frag->queue->started;
	recv_frag_return(frag);
	spin_unlock(&s->lock);
	return 0;
}

/*
 * The queue pair is gone: return its fragments unanswered.  With no lock held.
 */
void weft_conn_recv_release(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	struct weft_mr *mr;
	unsigned long id;

	cancel_work_sync(&rx->mr_work);
	xa_for_each(&rx->mrs, id, mr)
		ib_dereg_mr(mr->ib);

	spin_lock(&s->lock);
	xa_for_each(&rx->mrs, id, mr) {
		if (mr->cookie)
			recv_frag_return(mr->cookie);
		kfree(mr);
	}
	while ((frag = conn_recv_first_unsent(conn))) {
		list_del_init(&frag->unsent);
		recv_frag_return(frag);
	}
	spin_unlock(&s->lock);
	xa_destroy(&rx->mrs);
}
