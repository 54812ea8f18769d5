// SPDX-License-Identifier: GPL-2.0
/*
 * Sources: taking the peer's requests, and pinning their pieces.  A request can
 * be answered with an error at any time, even while the flow's work is stuck in
 * a page fault for it, so the peer never waits on a process that has been
 * killed.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "window.h"

/* Sources that one step of the work finishes, once their channel is shut. */
#define FINISH_BATCH 64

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

struct weft_rndv_send *rndv_send_find(struct weft_rndv_queue *queue, u64 id)
{
	return rndv_send_of(rb_find_first(&id, &queue->sends, rndv_send_cmp));
}

/* Its place in the tree counts as a user. */
void rndv_send_add(struct weft_rndv_queue *queue, struct weft_rndv_send *send)
{
	rb_add(&send->by_id, &queue->sends, rndv_send_less);
	send->users = 1;
	queue->nr_sends++;
}

/* The caller sees to it that the flow's work runs, or is that work. */
void rndv_send_put(struct weft_rndv_queue *queue, struct weft_rndv_send *send)
{
	if (!--send->users)
		list_add_tail(&send->node, &queue->ended);
}

/* Turn down the requests for @send, or for all if it is NULL. */
void weft_rndv_send_cancel(struct weft_rndv_queue *queue,
			   struct weft_rndv_send *send)
{
	struct weft_cts_req *req, *next;

	list_for_each_entry_safe(req, next, &queue->reqs, node)
		if (!send || req->send == send)
			cts_req_answer(req, WEFT_ST_RESET);
}

void rndv_send_finish(struct weft_rndv_queue *queue,
		      struct weft_rndv_send *send, u8 status)
{
	rb_erase(&send->by_id, &queue->sends);
	send->status = status;
	weft_rndv_send_cancel(queue, send);
	rndv_send_put(queue, send);
	weft_rndv_queue_kick(queue);
}

/* Give a request to its flow, or return why not. */
static u8 cts_req_enqueue(struct weft_session *s, struct weft_cts_req *req)
{
	const struct weft_frame *frame = &req->cts;
	struct weft_rdma_chan *rchan = xa_load(&s->chans, frame->yours);
	struct weft_rndv_send *send;
	struct weft_rndv_queue *queue;

	if (!rchan || weft_chan_error(&rchan->chan))
		return WEFT_ST_RESET;
	queue = weft_rndv_queue_get(rchan);
	if (!queue)
		return WEFT_ST_NO_MEMORY;
	weft_rndv_queue_kick(queue);

	send = rndv_send_find(queue, frame->cts.send_id);
	if (!send) {
		send = rndv_send_for_rts(rchan, frame->cts.send_id);
		if (PTR_ERR(send) == -ENOMEM)
			return WEFT_ST_NO_MEMORY;
		if (IS_ERR(send))
			return weft_rndv_failed(queue) ? WEFT_ST_RESET :
							 WEFT_ST_PROTOCOL;
		rndv_send_add(queue, send);
	}
	if (frame->cts.offset + frame->cts.len > send->buf->len)
		return WEFT_ST_PROTOCOL;
	send->users++;
	req->send = send;
	req->queue = queue;
	list_add_tail(&req->node, &queue->reqs);
	return WEFT_ST_OK;
}

/* Charged to the job that it asks, if that is still there. */
static struct weft_cts_req *cts_req_alloc(struct weft_session *s, u32 number)
{
	struct weft_cts_req *req = NULL;
	struct weft_rdma_chan *rchan;

	spin_lock(&s->lock);
	rchan = xa_load(&s->chans, number);
	if (rchan)
		req = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*req),
				     GFP_ATOMIC | __GFP_ZERO);
	spin_unlock(&s->lock);
	return req ?: kzalloc(sizeof(*req), GFP_KERNEL);
}

int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame)
{
	struct weft_session *s = conn->session;
	struct weft_cts_req *req = cts_req_alloc(s, frame->yours);
	bool too_many;
	u8 status;

	if (!req)
		return -ENOMEM;
	req->conn = conn;
	req->cts = *frame;

	spin_lock(&s->lock);
	list_add_tail(&req->conn_node, &conn->send.reqs);
	too_many = ++conn->send.nr_reqs > WEFT_WIRE_CTS_IDS;
	status = cts_req_enqueue(s, req);
	if (status)
		cts_req_answer(req, status);
	spin_unlock(&s->lock);
	return too_many ? -EBADMSG : 0;
}

static void send_frag_free(struct weft_send_frag *frag)
{
	weft_dma_seg_release(&frag->seg);
	kfree(frag);
}

static struct weft_send_frag *send_frag_create(struct weft_rndv_queue *queue,
					       struct weft_rndv_send *send,
					       u64 offset, u32 len, bool whole,
					       u64 dev_id)
{
	struct weft_send_frag *frag = kzalloc(sizeof(*frag),
					      GFP_KERNEL_ACCOUNT);
	int err;

	if (!frag)
		return ERR_PTR(-ENOMEM);
	frag->queue = queue;
	frag->send = send;
	if (whole && weft_compress_frag(frag, offset, len))
		return frag;
	err = weft_dma_seg_pin(&frag->seg, queue, send->buf, offset, len,
			       false);
	if (err) {
		kfree(frag);
		return ERR_PTR(err);
	}
	err = frag->seg.import ? weft_dma_seg_prepare(&frag->seg, dev_id) : 0;
	if (!err)
		return frag;
	send_frag_free(frag);
	return ERR_PTR(err);
}

/* Returns true if the connection has taken the piece. */
static bool cts_req_add_frag(struct weft_cts_req *req,
			     struct weft_send_frag *frag)
{
	const struct weft_frame *frame = &req->cts;
	struct weft_frame *answer = &req->write_done;

	if (!req->pinned && !frag->plain_len &&
	    !(frame->cts.flags & WEFT_CTS_PLACED) &&
	    weft_stripe_nearer(req->conn, &frag->seg,
			       &answer->write_done.distances)) {
		cts_req_answer(req, WEFT_ST_FARTHER);
		return false;
	}
	if (send_frag_queue(req, frag)) {
		cts_req_answer(req, WEFT_ST_NO_MEMORY);
		return false;
	}
	if (frag->plain_len) {
		answer->write_done.compressed = frag->seg.len;
		answer->write_done.checksum = frag->checksum;
	}
	req->pinned += frag->plain_len ?: frag->seg.len;
	if (req->pinned == frame->cts.len)
		cts_req_answer(req, WEFT_ST_OK);
	else
		weft_conn_post(req->conn);
	return true;
}

/* Pin a piece of the oldest request.  Returns true if there are more to pin. */
static bool rndv_send_pin_next(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	struct weft_cts_req *req;
	struct weft_rndv_send *send;
	struct weft_send_frag *frag;
	bool more, whole, taken = false;
	u64 offset, dev_id;
	u32 len;

	spin_lock(&s->lock);
	if (list_empty(&queue->reqs)) {
		spin_unlock(&s->lock);
		return false;
	}
	req = list_first_entry(&queue->reqs, struct weft_cts_req, node);
	queue->serving = req;
	send = req->send;
	offset = req->cts.cts.offset + req->pinned;
	len = req->cts.cts.len - req->pinned;
	whole = !req->pinned;
	dev_id = req->conn->rail->dev->id;
	spin_unlock(&s->lock);

	frag = send_frag_create(queue, send, offset, len, whole, dev_id);
	if (PTR_ERR(frag) == -EAGAIN)
		return false;

	spin_lock(&s->lock);
	if (queue->serving && IS_ERR(frag))
		cts_req_answer(req, weft_status_of(PTR_ERR(frag),
						   WEFT_ST_SEND_FAULT));
	else if (queue->serving)
		taken = cts_req_add_frag(req, frag);
	more = !list_empty(&queue->reqs);
	spin_unlock(&s->lock);
	if (!taken && !IS_ERR(frag))
		send_frag_free(frag);
	return more;
}

/* Unpin what has been written, and then end the sources that are finished. */
static void rndv_send_reap(struct weft_rndv_queue *queue)
{
	struct weft_session *s = weft_rndv_session(queue);
	struct weft_rndv_send *send, *next_send;
	struct weft_send_frag *frag, *next;
	LIST_HEAD(written);
	LIST_HEAD(ended);
	unsigned int count;

	spin_lock(&s->lock);
	list_splice_init(&queue->written, &written);
	list_for_each_entry(frag, &written, node)
		rndv_send_put(queue, frag->send);
	for (count = 0;
	     count < FINISH_BATCH && queue->rchan->shut && queue->sends.rb_node;
	     count++)
		rndv_send_finish(queue, rndv_send_of(rb_first(&queue->sends)),
				 WEFT_ST_RESET);
	list_splice_init(&queue->ended, &ended);
	spin_unlock(&s->lock);

	list_for_each_entry_safe(frag, next, &written, node)
		send_frag_free(frag);
	if (list_empty(&ended))
		return;
	count = 0;
	list_for_each_entry_safe(send, next_send, &ended, node) {
		send->done(send);
		count++;
		cond_resched();
	}
	spin_lock(&s->lock);
	queue->nr_sends -= count;
	spin_unlock(&s->lock);
}

/* Returns true if there may be more to do at once. */
bool weft_rndv_send_progress(struct weft_rndv_queue *queue)
{
	rndv_send_reap(queue);
	return rndv_send_pin_next(queue);
}
