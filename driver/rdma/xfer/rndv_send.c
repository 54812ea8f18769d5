// SPDX-License-Identifier: GPL-2.0
/*
 * The sending side of a rendezvous.  A CTS joins its channel's queue, whose
 * work pins the bytes that it asks for, in one fragment or several.  The CTS's
 * connection writes those, and then sends WRITE_DONE; see write.c.
 *
 * A CTS can be answered with an error at any time, even while the work is stuck
 * in a page fault for it, so the peer never waits on a process that has been
 * killed.  Nor does it keep a memory region for one that is stopped: a CTS that
 * is not served is answered with LATER; see cts.c.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "busy_poll.h"
#include "compress.h"
#include "early_send.h"
#include "rndv_send.h"
#include "status.h"
#include "stripe.h"
#include "write.h"

/* Sends that one step of the work finishes, once their channel is shut. */
#define FINISH_BATCH 64
/* Fragments that a send's own system call may post. */
#define EARLY_BATCH 16
/*
 * How long CTSs wait for the work before they are deferred.  That doubles each
 * time, so that a job that seldom runs still gets one served in the end.
 */
#define PATIENCE HZ
#define MAX_DEFERRALS 10

static struct weft_rndv_send *rndv_send_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct weft_rndv_send, by_id);
}

static int rndv_send_cmp(const void *key, const struct rb_node *node)
{
	u64 id = *(const u64 *)key;

	return id < rndv_send_of(node)->id ? -1 : id > rndv_send_of(node)->id;
}

static bool rndv_send_less(struct rb_node *a, const struct rb_node *b)
{
	return rndv_send_of(a)->id < rndv_send_of(b)->id;
}

static struct weft_rndv_send *rndv_send_find(struct weft_rndv_queue *queue,
					     u64 id)
{
	return rndv_send_of(rb_find_first(&id, &queue->sends, rndv_send_cmp));
}

/* The tree counts as one of the send's users. */
static void rndv_send_add(struct weft_rndv_queue *queue,
			  struct weft_rndv_send *send)
{
	rb_add(&send->by_id, &queue->sends, rndv_send_less);
	send->users = 1;
	queue->nr_sends++;
}

/* The caller sees to it that the queue's work runs, or is that work. */
static void rndv_send_put(struct weft_rndv_queue *queue,
			  struct weft_rndv_send *send)
{
	if (!--send->users)
		list_add_tail(&send->node, &queue->ended);
}

/* Take a CTS from the queue, to be answered. */
static void cts_req_dequeue(struct weft_rndv_queue *queue,
			    struct weft_cts_req *req)
{
	list_del(&req->node);
	rndv_send_put(queue, req->send);
	if (queue->serving == req)
		queue->serving = NULL;
}

/* @req may be freed on return. */
static void cts_req_answer(struct weft_rndv_queue *queue,
			   struct weft_cts_req *req, u8 status)
{
	cts_req_dequeue(queue, req);
	weft_write_answer(req, status);
}

/* The channel has failed: refuse its CTSs, and have the work end its sends. */
void weft_rndv_sends_cancel(struct weft_rdma_chan *rchan)
{
	struct weft_rndv_queue *queue = weft_rndv_queue_find(rchan->session,
							     rchan->number);
	struct weft_cts_req *req, *next;

	if (!queue)
		return;
	list_for_each_entry_safe(req, next, &queue->reqs, node)
		cts_req_answer(queue, req, WEFT_ST_RESET);
	weft_early_sends_cancel(queue, NULL);
	weft_rndv_queue_kick(queue);
	weft_rndv_queue_unlock(queue);
}

/* @conn has closed, so these answers only give it its CTSs back to free. */
void weft_rndv_sends_forget_conn(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;
	struct weft_cts_req *req, *next;
	struct weft_rndv_queue *queue;
	unsigned long number;

	spin_lock(&s->lock);
	weft_for_each_rndv_queue(queue, number, s) {
		spin_lock(&queue->lock);
		list_for_each_entry_safe(req, next, &queue->reqs, node) {
			if (req->conn != conn)
				continue;
			cts_req_answer(queue, req, WEFT_ST_RESET);
			weft_rndv_queue_kick(queue);
		}
		weft_early_sends_cancel(queue, conn);
		spin_unlock(&queue->lock);
	}
	spin_unlock(&s->lock);
}

static void rndv_sends_defer_if_late(struct weft_rndv_queue *queue)
{
	struct weft_cts_req *req, *next;

	if (list_empty(&queue->reqs) || queue->deferring ||
	    time_before(jiffies,
			queue->served_at + (PATIENCE << queue->deferrals)))
		return;
	queue->deferring = true;
	queue->deferrals += queue->deferrals < MAX_DEFERRALS;
	list_for_each_entry_safe(req, next, &queue->reqs, node)
		if (weft_cts_has_key(&req->frame))
			cts_req_answer(queue, req, WEFT_ST_LATER);
}

/* Let the peer have its regions back, where a queue's work serves no CTS. */
void weft_rndv_sends_expire(struct weft_session *s)
{
	struct weft_rndv_queue *queue;
	unsigned long number;

	weft_for_each_rndv_queue(queue, number, s) {
		spin_lock(&queue->lock);
		rndv_sends_defer_if_late(queue);
		weft_early_sends_expire(queue);
		spin_unlock(&queue->lock);
	}
}

static void rndv_send_finish(struct weft_rndv_queue *queue,
			     struct weft_rndv_send *send, u8 status)
{
	struct weft_cts_req *req, *next;

	rb_erase(&send->by_id, &queue->sends);
	send->status = status;
	list_for_each_entry_safe(req, next, &queue->reqs, node)
		if (req->send == send)
			cts_req_answer(queue, req, WEFT_ST_RESET);
	rndv_send_put(queue, send);
	weft_rndv_queue_kick(queue);
}

/* The core keeps a send's transfer from its RTS until its first CTS or FIN. */
static struct weft_xfer *rndv_send_take_xfer(struct weft_rdma_chan *rchan,
					     u64 id)
{
	return id > U32_MAX ? NULL :
			      weft_xfer_take(&rchan->chan, id, WEFT_AWAIT_CTS);
}

/* Make the send that an RTS announced, when its first CTS comes. */
static struct weft_rndv_send *rndv_send_for_rts(struct weft_rdma_chan *rchan,
						u64 id)
{
	struct weft_rndv_send *send = weft_ctx_alloc(rchan->chan.ep->ctx,
						     sizeof(*send),
						     GFP_ATOMIC | __GFP_ZERO);

	if (!send)
		return ERR_PTR(-ENOMEM);
	send->id = id;
	send->xfer = rndv_send_take_xfer(rchan, id);
	if (send->xfer)
		return send;
	kfree(send);
	return ERR_PTR(-ENOENT);
}

/* For a large get: let the peer send CTSs for the transfer's buffer, as @id. */
int weft_rndv_send_expose(struct weft_xfer *xfer, u64 id)
{
	struct weft_rndv_send *send = weft_ctx_alloc(xfer->chan->ep->ctx,
						     sizeof(*send),
						     GFP_KERNEL | __GFP_ZERO);
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	struct weft_rndv_queue *queue;

	if (!send)
		return -ENOMEM;
	send->id = id;
	send->xfer = xfer;
	queue = weft_rndv_queue_open(rchan);
	if (!queue) {
		kfree(send);
		return -ENOMEM;
	}
	rndv_send_add(queue, send);
	weft_rndv_queue_kick(queue);
	weft_rndv_queue_unlock(queue);
	return 0;
}

/*
 * FIN may come with no CTS before it, as for an empty receive.  A CTS moves the
 * transfer from the core to the queue, so look in that order.  Does not sleep.
 */
void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame)
{
	struct weft_xfer *xfer = rndv_send_take_xfer(rchan, frame->fin.send_id);
	struct weft_rndv_queue *queue;
	struct weft_rndv_send *send;

	if (xfer) {
		xfer->result = frame->fin.good;
		weft_status_complete(xfer, frame->status, WEFT_ST_SEND_FAULT);
		return;
	}
	queue = weft_rndv_queue_find(rchan->session, rchan->number);
	if (!queue)
		return;
	send = rndv_send_find(queue, frame->fin.send_id);
	if (send) {
		send->xfer->result = frame->fin.good;
		rndv_send_finish(queue, send, frame->status);
	}
	weft_rndv_queue_unlock(queue);
}

/* Give a CTS to its channel's queue, or return the status that refuses it. */
u8 weft_cts_req_enqueue(struct weft_rndv_queue *queue, struct weft_cts_req *req)
{
	const struct weft_frame *frame = &req->frame;
	struct weft_rndv_send *send;

	if (weft_rndv_failed(queue))
		return WEFT_ST_RESET;
	send = rndv_send_find(queue, frame->cts.send_id);
	if (!send) {
		send = rndv_send_for_rts(queue->rchan, frame->cts.send_id);
		if (PTR_ERR(send) == -ENOMEM)
			return WEFT_ST_NO_MEMORY;
		if (IS_ERR(send))
			return weft_rndv_failed(queue) ? WEFT_ST_RESET :
							 WEFT_ST_PROTOCOL;
		rndv_send_add(queue, send);
	}
	if (frame->cts.offset + frame->cts.len > send->xfer->buf.len)
		return WEFT_ST_PROTOCOL;
	if (queue->deferring && weft_cts_has_key(frame))
		return WEFT_ST_LATER;
	if (list_empty(&queue->reqs))
		queue->served_at = jiffies;
	send->users++;
	req->send = send;
	list_add_tail(&req->node, &queue->reqs);
	return WEFT_ST_OK;
}

/* The queue of the channel that a CTS names, locked; or NULL, and why. */
static struct weft_rndv_queue *cts_find_queue(struct weft_session *s,
					      u32 number, u8 *status)
{
	struct weft_rndv_queue *queue = weft_rndv_queue_find(s, number);
	struct weft_rdma_chan *rchan;

	if (queue)
		return queue;
	rchan = weft_rdma_chan_lookup(s, &weft_chan_table(s)->chans, number);
	if (!rchan) {
		*status = WEFT_ST_RESET;
		return NULL;
	}
	queue = weft_rndv_queue_open(rchan);
	if (!queue)
		*status = WEFT_ST_NO_MEMORY;
	weft_chan_put(&rchan->chan);
	return queue;
}

/*
 * Serve a CTS with @req, or if that is NULL with one that is charged to the
 * sending job.  Returns false if there is no such job, or no memory at hand.
 */
static bool cts_try_serve(struct weft_conn *conn,
			  const struct weft_frame *frame,
			  struct weft_cts_req *req)
{
	u8 status = WEFT_ST_OK;
	struct weft_rndv_queue *queue = cts_find_queue(conn->session,
						       frame->yours, &status);
	struct weft_ctx *ctx = queue ? queue->rchan->chan.ep->ctx : NULL;

	if (!req && ctx)
		req = weft_ctx_zalloc(ctx, sizeof(*req));
	if (req) {
		req->conn = conn;
		req->frame = *frame;
		atomic_inc(&weft_conn_send(conn)->nr_reqs);
	}
	if (queue) {
		weft_busy_poll_note(ctx, conn);
		if (req && frame->cts.flags & WEFT_CTS_EARLY) {
			weft_early_send_on_cts(queue, req);
		} else {
			if (req)
				status = weft_cts_req_enqueue(queue, req);
			weft_rndv_queue_kick(queue);
		}
		weft_rndv_queue_unlock(queue);
	}
	if (req && status)
		weft_write_answer(req, status);
	return req;
}

int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame, bool may_sleep)
{
	struct weft_cts_req *req;

	/* Only the side that accepted a data connection writes on it. */
	if (atomic_read(&weft_conn_send(conn)->nr_reqs) >= WEFT_WIRE_CTS_IDS ||
	    (weft_conn_is_data(conn) && conn->outgoing))
		return -EBADMSG;
	if (cts_try_serve(conn, frame, NULL))
		return 0;
	if (!may_sleep)
		return -EWOULDBLOCK;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	return req && cts_try_serve(conn, frame, req) ? 0 : -ENOMEM;
}

static void send_frag_free(struct weft_send_frag *frag)
{
	weft_dma_seg_release(&frag->seg);
	kfree(frag);
}

/**
 * struct cts_service - one step in serving a CTS, which takes no lock for long
 * @cts: a copy, since the CTS may be answered and freed meanwhile
 * @send: that it names; only the work frees one
 * @pinned: its bytes that earlier fragments have
 * @dev_id: of its connection's device
 * @frag: the next fragment, or NULL
 * @user: its owner on the connection, if that is to write it
 * @distances: for the answer FARTHER
 */
struct cts_service {
	struct weft_frame cts;
	struct weft_rndv_send *send;
	u32 pinned;
	u64 dev_id;
	struct weft_send_frag *frag;
	struct weft_conn_user *user;
	u64 distances;
};

/* Choose the oldest CTS.  Returns false if there is none. */
static bool cts_service_begin(struct weft_rndv_queue *queue,
			      struct cts_service *service)
{
	struct weft_cts_req *req;

	spin_lock(&queue->lock);
	req = list_first_entry_or_null(&queue->reqs, struct weft_cts_req, node);
	queue->serving = req;
	if (req)
		*service = (struct cts_service){
			.cts = req->frame,
			.send = req->send,
			.pinned = req->pinned,
			.dev_id = req->conn->rail->dev->id,
		};
	spin_unlock(&queue->lock);
	return req;
}

static int send_frag_fill(struct weft_send_frag *frag,
			  const struct cts_service *service, bool may_fault)
{
	const struct weft_buf *buf = &frag->send->xfer->buf;
	const struct weft_frame *frame = &service->cts;
	u64 offset = frame->cts.offset + service->pinned;
	u32 len = frame->cts.len - service->pinned;
	bool whole = !service->pinned &&
		     !(frame->cts.flags & (WEFT_CTS_PLAIN | WEFT_CTS_KEYLESS));
	int err = -EAGAIN;

	if (may_fault && whole && weft_compress_frag(frag, offset, len))
		return 0;
	if (may_fault)
		err = weft_rndv_pin_seg(frag->queue, &frag->seg, buf, offset,
					len, false);
	else if (frame->cts.flags & WEFT_CTS_EARLY)
		err = weft_dma_seg_pin_cached(&frag->seg, buf, offset, len,
					      false);
	if (err)
		return err;
	err = weft_dma_seg_prepare(&frag->seg, service->dev_id);
	if (err)
		weft_dma_seg_release(&frag->seg);
	return err;
}

static int cts_service_pin(struct weft_rndv_queue *queue,
			   struct cts_service *service, bool may_fault)
{
	struct weft_send_frag *frag = kzalloc(sizeof(*frag),
					      GFP_KERNEL_ACCOUNT);
	int err;

	if (!frag)
		return -ENOMEM;
	frag->queue = queue;
	frag->send = service->send;
	err = send_frag_fill(frag, service, may_fault);
	if (err)
		kfree(frag);
	else
		service->frag = frag;
	return err;
}

/* Under RCU: the connection of the CTS that is being served, if usable. */
static struct weft_conn *cts_service_conn(struct weft_rndv_queue *queue)
{
	struct weft_conn *conn = NULL;

	spin_lock(&queue->lock);
	if (queue->serving && weft_conn_usable(queue->serving->conn))
		conn = queue->serving->conn;
	spin_unlock(&queue->lock);
	return conn;
}

/* Make the fragment ready for @conn, or return the status to answer with. */
static u8 cts_service_map(struct weft_conn *conn, struct cts_service *service)
{
	struct weft_send_frag *frag = service->frag;
	struct weft_dev *dev = conn->rail->dev;

	if (!weft_cts_has_key(&service->cts))
		return WEFT_ST_LATER;
	if (!service->pinned && !frag->plain_len &&
	    !(service->cts.cts.flags & WEFT_CTS_PLACED) &&
	    weft_stripe_nearer(conn->control, frag->send->xfer, &frag->seg,
			       &service->distances))
		return WEFT_ST_FARTHER;
	service->user = weft_conn_user_get(conn, weft_rndv_uid(frag->queue));
	if (!service->user)
		return WEFT_ST_NO_MEMORY;
	/* An import that has moved is prepared again, for the next CTS. */
	if (weft_dma_seg_begin(&frag->seg, &conn->qp))
		return WEFT_ST_LATER;
	/* If this is left out or fails, the connection maps it in its turn. */
	if (!dev->bounces)
		weft_dma_seg_map(&frag->seg, dev, DMA_TO_DEVICE);
	return WEFT_ST_OK;
}

static void cts_service_submit(struct weft_rndv_queue *queue,
			       struct cts_service *service)
{
	struct weft_send_frag *frag = service->frag;
	struct weft_cts_req *req = queue->serving;
	bool last;

	service->frag = NULL;
	frag->iova = req->frame.cts.iova + req->pinned;
	frag->send->users++;
	if (frag->plain_len) {
		req->reply.write_done.compressed = frag->seg.len;
		req->reply.write_done.checksum = frag->checksum;
	}
	req->user = service->user;
	req->pinned += frag->plain_len ?: frag->seg.len;
	last = req->pinned == req->frame.cts.len;
	if (last) {
		queue->deferrals = 0;
		cts_req_dequeue(queue, req);
	}
	weft_write_submit(req, frag, last);
}

/* Submit the fragment, or answer with @status.  Says whether CTSs are left. */
static bool cts_service_end(struct weft_rndv_queue *queue,
			    struct cts_service *service, u8 status)
{
	bool more;

	spin_lock(&queue->lock);
	queue->served_at = jiffies;
	queue->deferring = false;
	if (queue->serving && status) {
		queue->serving->reply.write_done.distances = service->distances;
		cts_req_answer(queue, queue->serving, status);
	} else if (queue->serving) {
		cts_service_submit(queue, service);
	}
	more = !list_empty(&queue->reqs) || !list_empty(&queue->ended);
	spin_unlock(&queue->lock);
	return more;
}

/* Pin a fragment for the oldest CTS.  Returns true if there is more to do. */
static bool rndv_send_pin_next(struct weft_rndv_queue *queue, bool may_fault)
{
	struct cts_service service;
	struct weft_conn *conn;
	bool more;
	u8 status;
	int err;

	if (!cts_service_begin(queue, &service))
		return false;
	err = cts_service_pin(queue, &service, may_fault);
	if (err == -EAGAIN)
		return false;
	status = weft_status_of(err, WEFT_ST_SEND_FAULT);
	weft_conns_enter();
	conn = cts_service_conn(queue);
	if (!status)
		status = conn ? cts_service_map(conn, &service) : WEFT_ST_RESET;
	more = cts_service_end(queue, &service, status);
	if (service.frag && conn)
		weft_dma_seg_unmap(&service.frag->seg, conn->rail->dev,
				   DMA_TO_DEVICE);
	weft_conns_leave();
	if (service.frag)
		send_frag_free(service.frag);
	return more;
}

/* Unpin what has been written, and then end the sends that are finished. */
static void rndv_send_reap(struct weft_rndv_queue *queue)
{
	struct llist_node *written = llist_del_all(&queue->written);
	struct weft_rndv_send *send, *next_send;
	struct weft_send_frag *frag, *next;
	LIST_HEAD(ended);
	unsigned int count;

	spin_lock(&queue->lock);
	llist_for_each_entry(frag, written, written)
		rndv_send_put(queue, frag->send);
	for (count = 0; count < FINISH_BATCH && weft_rndv_failed(queue) &&
			queue->sends.rb_node;
	     count++)
		rndv_send_finish(queue, rndv_send_of(rb_first(&queue->sends)),
				 WEFT_ST_RESET);
	list_splice_init(&queue->ended, &ended);
	spin_unlock(&queue->lock);

	llist_for_each_entry_safe(frag, next, written, written)
		send_frag_free(frag);
	if (list_empty(&ended))
		return;
	count = 0;
	list_for_each_entry_safe(send, next_send, &ended, node) {
		weft_status_complete(send->xfer, send->status,
				     WEFT_ST_SEND_FAULT);
		kfree(send);
		count++;
		cond_resched();
	}
	spin_lock(&queue->lock);
	queue->nr_sends -= count;
	spin_unlock(&queue->lock);
}

/* Returns true if there may be more to do at once. */
bool weft_rndv_send_progress(struct weft_rndv_queue *queue)
{
	rndv_send_reap(queue);
	return rndv_send_pin_next(queue, true);
}

/* Serve early CTSs from cached pins.  Returns true if work is left. */
bool weft_rndv_send_early(struct weft_rndv_queue *queue)
{
	unsigned int left = EARLY_BATCH;

	while (left-- && rndv_send_pin_next(queue, false))
		;
	return !list_empty(&queue->reqs) || !list_empty(&queue->ended);
}
