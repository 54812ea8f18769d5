// SPDX-License-Identifier: GPL-2.0
/*
 * The sending side of a rendezvous.  A CTS joins its channel's queue, whose
 * work pins the bytes that it asks for, in one fragment or several.  The CTS's
 * connection writes those, and then sends WRITE_DONE.  Writes use the device's
 * local key, so nothing is registered here.
 *
 * A CTS can be answered with an error at any time, even while the work is stuck
 * in a page fault for it, so the peer never waits on a process that has been
 * killed.  Nor does it keep a memory region for one that is stopped: a CTS that
 * is not served is answered with LATER; see cts.c.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../session/packet.h"
#include "compress.h"
#include "rndv_send.h"
#include "status.h"
#include "stripe.h"

/* Sends that one step of the work finishes, once their channel is shut. */
#define FINISH_BATCH 64
/*
 * How long CTSs wait for the work before they are deferred.  That doubles each
 * time, so that a job that seldom runs still gets one served in the end.
 */
#define PATIENCE HZ
#define MAX_DEFERRALS 10

/*
 * Eager messages and the answers to pings share the queue pair, and wait behind
 * the writes that are posted.  The peer cannot see writes arrive, and would
 * take a long wait for a dead path.  So writes have a budget, which starts
 * small and grows while they complete within DELAY_MAX.
 */
#define BUDGET_MIN SZ_16K
#define BUDGET_FIRST SZ_64K
#define BUDGET_MAX SZ_2M
#define DELAY_MAX (HZ / 4)
/* After this long without a write, the path's speed is no longer known. */
#define BUDGET_LIFE HZ
/* A write's own header, in the first packet. */
#define WRITE_HEADER 16
#define MAX_SQ_USED (WEFT_SQ_DEPTH * 3 / 4)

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

static void cts_req_dequeue(struct weft_cts_req *req)
{
	struct weft_rndv_queue *queue = req->queue;

	if (!queue)
		return;
	list_del(&req->node);
	rndv_send_put(queue, req->send);
	req->queue = NULL;
	if (queue->serving == req)
		queue->serving = NULL;
}

static void cts_req_queue_answer(struct weft_cts_req *req)
{
	cts_req_dequeue(req);
	req->reply.type = WEFT_FRAME_WRITE_DONE;
	req->reply.write_done.id = req->frame.cts.id;
	req->answer.req = req;
	list_add_tail(&req->answer.node, &weft_conn_send(req->conn)->unposted);
}

/* Queue WRITE_DONE behind the CTS's writes.  @req may be freed on return. */
static void cts_req_answer(struct weft_cts_req *req, u8 status)
{
	req->reply.status = status;
	cts_req_queue_answer(req);
	weft_conn_post(req->conn);
}

/* Refuse the CTSs for @send, or for all sends if it is NULL. */
void weft_rndv_send_cancel(struct weft_rndv_queue *queue,
			   struct weft_rndv_send *send)
{
	struct weft_cts_req *req, *next;

	list_for_each_entry_safe(req, next, &queue->reqs, node)
		if (!send || req->send == send)
			cts_req_answer(req, WEFT_ST_RESET);
}

static bool cts_req_has_key(const struct weft_cts_req *req)
{
	return !(req->frame.cts.flags & WEFT_CTS_KEYLESS);
}

/* Let the peer have its regions back, where a queue's work serves no CTS. */
void weft_rndv_sends_expire(struct weft_session *s)
{
	struct weft_cts_req *req, *next;
	struct weft_rndv_queue *queue;

	list_for_each_entry(queue, &weft_chan_table(s)->rndv_queues, node) {
		if (list_empty(&queue->reqs) || queue->deferring ||
		    time_before(jiffies,
				queue->served_at +
					(PATIENCE << queue->deferrals)))
			continue;
		queue->deferring = true;
		queue->deferrals += queue->deferrals < MAX_DEFERRALS;
		list_for_each_entry_safe(req, next, &queue->reqs, node)
			if (cts_req_has_key(req))
				cts_req_answer(req, WEFT_ST_LATER);
	}
}

static void rndv_send_finish(struct weft_rndv_queue *queue,
			     struct weft_rndv_send *send, u8 status)
{
	rb_erase(&send->by_id, &queue->sends);
	send->status = status;
	weft_rndv_send_cancel(queue, send);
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
	spin_lock(&rchan->session->lock);
	queue = weft_rndv_queue_get(rchan);
	if (queue) {
		rndv_send_add(queue, send);
		weft_rndv_queue_kick(queue);
	}
	spin_unlock(&rchan->session->lock);
	if (queue)
		return 0;
	kfree(send);
	return -ENOMEM;
}

void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame)
{
	struct weft_rndv_send *send = NULL;
	struct weft_xfer *xfer;

	spin_lock(&rchan->session->lock);
	if (rchan->rndv)
		send = rndv_send_find(rchan->rndv, frame->fin.send_id);
	if (send)
		rndv_send_finish(rchan->rndv, send, frame->status);
	spin_unlock(&rchan->session->lock);

	/* FIN may come with no CTS before it, as after an inline copy. */
	xfer = send ? NULL : rndv_send_take_xfer(rchan, frame->fin.send_id);
	if (xfer)
		weft_status_complete(xfer, frame->status, WEFT_ST_SEND_FAULT);
}

/* Give a CTS to its channel's queue, or return the status that refuses it. */
static u8 cts_req_enqueue(struct weft_session *s, struct weft_cts_req *req)
{
	const struct weft_frame *frame = &req->frame;
	struct weft_rdma_chan *rchan =
		weft_rdma_chan_at(&weft_chan_table(s)->chans, frame->yours);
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
	if (frame->cts.offset + frame->cts.len > send->xfer->buf.len)
		return WEFT_ST_PROTOCOL;
	if (queue->deferring && cts_req_has_key(req))
		return WEFT_ST_LATER;
	if (list_empty(&queue->reqs))
		queue->served_at = jiffies;
	send->users++;
	req->send = send;
	req->queue = queue;
	list_add_tail(&req->node, &queue->reqs);
	return WEFT_ST_OK;
}

/* Charged to the sending job, if that is still there. */
static struct weft_cts_req *cts_req_alloc(struct weft_session *s, u32 number)
{
	struct weft_cts_req *req = NULL;
	struct weft_rdma_chan *rchan;

	spin_lock(&s->lock);
	rchan = weft_rdma_chan_at(&weft_chan_table(s)->chans, number);
	if (rchan)
		req = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*req),
				     GFP_ATOMIC | __GFP_ZERO);
	spin_unlock(&s->lock);
	return req ?: kzalloc(sizeof(*req), GFP_KERNEL);
}

int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct weft_session *s = conn->session;
	struct weft_cts_req *req = cts_req_alloc(s, frame->yours);
	bool too_many;
	u8 status;

	if (!req)
		return -ENOMEM;
	req->conn = conn;
	req->frame = *frame;

	spin_lock(&s->lock);
	list_add_tail(&req->conn_node, &tx->reqs);
	too_many = ++tx->nr_reqs > WEFT_WIRE_CTS_IDS;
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
	err = weft_rndv_pin_seg(queue, &frag->seg, &send->xfer->buf, offset,
				len, false);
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

static void send_frag_queue(struct weft_cts_req *req,
			    struct weft_send_frag *frag)
{
	const struct weft_frame *frame = &req->frame;

	frag->part_of = req;
	frag->rkey = frame->cts.rkey;
	frag->iova = frame->cts.iova + req->pinned;
	frag->send->users++;
	list_add_tail(&frag->node, &weft_conn_send(req->conn)->unposted);
}

/* Returns true if the connection has taken the fragment. */
static bool cts_req_add_frag(struct weft_cts_req *req,
			     struct weft_send_frag *frag)
{
	const struct weft_frame *frame = &req->frame;
	struct weft_frame *answer = &req->reply;

	if (!cts_req_has_key(req)) {
		cts_req_answer(req, WEFT_ST_LATER);
		return false;
	}
	if (!req->pinned && !frag->plain_len &&
	    !(frame->cts.flags & WEFT_CTS_PLACED) &&
	    weft_stripe_nearer(req->conn, &frag->seg,
			       &answer->write_done.distances)) {
		cts_req_answer(req, WEFT_ST_FARTHER);
		return false;
	}
	send_frag_queue(req, frag);
	if (frag->plain_len) {
		answer->write_done.compressed = frag->seg.len;
		answer->write_done.checksum = frag->checksum;
	}
	req->pinned += frag->plain_len ?: frag->seg.len;
	if (req->pinned == frame->cts.len) {
		req->queue->deferrals = 0;
		cts_req_answer(req, WEFT_ST_OK);
	} else {
		weft_conn_post(req->conn);
	}
	return true;
}

/* Pin a fragment for the oldest CTS.  Returns true if there are more to pin. */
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
	offset = req->frame.cts.offset + req->pinned;
	len = req->frame.cts.len - req->pinned;
	whole = !req->pinned &&
		!(req->frame.cts.flags & (WEFT_CTS_PLAIN | WEFT_CTS_KEYLESS));
	dev_id = req->conn->rail->dev->id;
	spin_unlock(&s->lock);

	frag = send_frag_create(queue, send, offset, len, whole, dev_id);
	if (PTR_ERR(frag) == -EAGAIN)
		return false;

	spin_lock(&s->lock);
	queue->served_at = jiffies;
	queue->deferring = false;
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

/* Unpin what has been written, and then end the sends that are finished. */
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
		weft_status_complete(send->xfer, send->status,
				     WEFT_ST_SEND_FAULT);
		kfree(send);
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

static void cts_req_free(struct weft_cts_req *req)
{
	list_del(&req->conn_node);
	weft_conn_send(req->conn)->nr_reqs--;
	kfree(req);
}

static bool cts_req_post_write_done(struct weft_conn *conn,
				    struct weft_cts_req *req)
{
	if (!weft_packet_can_send(conn))
		return false;
	if (req->unmappable)
		req->reply.status = WEFT_ST_NO_MEMORY;
	weft_packet_send(conn, &req->reply,
			 cts_req_has_key(req) ? &req->frame.cts.rkey : NULL);
	list_del(&req->answer.node);
	cts_req_free(req);
	return true;
}

static bool send_frag_fits_path(const struct weft_conn *conn,
				const struct weft_send_frag *frag)
{
	return min_t(u32, frag->seg.len + WRITE_HEADER, WEFT_PACKET_MAX) <=
	       conn->mtu.packet_max;
}

/*
 * Describe up to @room of the fragment's next bytes in @wr.  Returns how many.
 */
static u32 send_frag_gather(struct weft_conn *conn, struct weft_send_frag *frag,
			    struct ib_send_wr *wr, u32 room)
{
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge *sge;
	u32 len = 0;

	while (frag->left && len < room && wr->num_sge < conn->qp.sq.max_sge) {
		sge = &wr->sg_list[wr->num_sge++];
		sge->addr = sg_dma_address(frag->next) + frag->posted;
		sge->length = min(sg_dma_len(frag->next) - frag->posted,
				  room - len);
		sge->lkey = dev->pd->local_dma_lkey;
		len += sge->length;
		frag->posted += sge->length;
		if (frag->posted < sg_dma_len(frag->next))
			break;
		frag->posted = 0;
		frag->next = sg_next(frag->next);
		frag->left--;
	}
	frag->iova += len;
	return len;
}

static void send_frag_return(struct weft_conn *conn,
			     struct weft_send_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, conn->rail->dev, DMA_TO_DEVICE);
	list_add_tail(&frag->node, &frag->queue->written);
	weft_rndv_queue_kick(frag->queue);
}

/*
 * Map a fragment only when its turn has come.  Its mapping then waits for
 * nothing but the wire, so others can wait for it in turn.  Returns -EAGAIN if
 * the connection will post again; after other errors the fragment is gone.
 */
static int send_frag_map(struct weft_conn *conn, struct weft_send_frag *frag)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct weft_dev *dev = conn->rail->dev;
	int err;

	if (tx->bytes > tx->unsignalled && weft_dma_is_crowded(dev))
		return -EAGAIN;
	err = weft_dma_seg_map(&frag->seg, dev, DMA_TO_DEVICE);
	if (!err) {
		frag->next = frag->seg.table.sgl;
		frag->left = frag->seg.table.nents;
	} else if (err == -EAGAIN) {
		weft_conn_post_later(conn);
	} else {
		frag->part_of->unmappable = true;
		list_del(&frag->node);
		send_frag_return(conn, frag);
	}
	return err;
}

/* Post the fragment's next RDMA WRITE.  Returns false if that has to wait. */
static bool send_frag_post_write(struct weft_conn *conn,
				 struct weft_send_frag *frag)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct ib_rdma_wr wr = {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = conn->qp.sq.sge,
		.remote_addr = frag->iova,
		.rkey = frag->rkey,
	};
	u32 len, half;
	int err;

	if (!send_frag_fits_path(conn, frag)) {
		weft_mtu_wait(conn->session);
		return false;
	}
	if (!tx->budget ||
	    (!tx->bytes && time_after(jiffies, tx->active_at + BUDGET_LIFE)))
		tx->budget = BUDGET_FIRST;
	if (weft_sq_used(&conn->qp) >= MAX_SQ_USED || weft_conn_error(conn) ||
	    tx->bytes >= tx->budget + tx->unsignalled)
		return false;
	err = frag->next ? 0 : send_frag_map(conn, frag);
	if (err)
		return err != -EAGAIN;

	half = round_up(tx->budget / 2, PAGE_SIZE);
	len = send_frag_gather(conn, frag, &wr.wr, half);
	tx->bytes += len;
	tx->unsignalled += len;
	if (!frag->left || tx->unsignalled >= half) {
		wr.wr.send_flags = IB_SEND_SIGNALED;
		tx->unsignalled = 0;
	}
	if (!frag->left) {
		list_del(&frag->node);
		atomic64_add(frag->seg.len, &conn->rail->bytes_sent);
	}
	weft_qp_post(&conn->qp, &wr.wr, frag->left ? NULL : frag);
	return true;
}

static void conn_send_adapt_budget(struct weft_conn *conn, u32 len,
				   unsigned long posted_at)
{
	struct weft_conn_send *tx = weft_conn_send(conn);

	if (time_after(jiffies, posted_at + DELAY_MAX))
		tx->budget = max_t(int, tx->budget - len / 2, BUDGET_MIN);
	else if (tx->bytes >= tx->budget / 2)
		tx->budget = min_t(u32, tx->budget + len, BUDGET_MAX);
	tx->bytes -= len;
	tx->active_at = jiffies;
}

void weft_conn_send_post(struct weft_conn *conn)
{
	struct list_head *unposted = &weft_conn_send(conn)->unposted;
	struct weft_send_frag *frag;
	bool posted = true;

	while (posted && !list_empty(unposted)) {
		frag = list_first_entry(unposted, struct weft_send_frag, node);
		posted = frag->req ? cts_req_post_write_done(conn, frag->req) :
				     send_frag_post_write(conn, frag);
	}
}

/* A fragment's last write has the fragment as its cookie. */
void weft_conn_send_written(struct weft_conn *conn,
			    const struct weft_sq_slot *slot)
{
	struct weft_send_frag *frag = slot->cookie;

	conn_send_adapt_budget(conn, slot->written, slot->posted_at);
	if (!frag)
		return;
	if (conn->state == WEFT_CONN_READY && !frag->plain_len)
		weft_rndv_count_seg(frag->queue, &frag->seg);
	send_frag_return(conn, frag);
}

/* Returns false if the CTS forbids that answer. */
static bool cts_req_refuse(struct weft_cts_req *req, u8 status, u64 distances)
{
	if (status == WEFT_ST_FARTHER && req->frame.cts.flags & WEFT_CTS_PLACED)
		return false;
	if (req->queue)
		cts_req_queue_answer(req);
	req->reply.status = status;
	req->reply.write_done.distances = distances;
	req->reply.write_done.compressed = 0;
	return true;
}

/*
 * Take back the fragments that are too long for the path, and answer their CTSs
 * with @status.  Where that may not be FARTHER, the connection is closed, which
 * also has the peer send them again on another.
 */
void weft_conn_send_refuse(struct weft_conn *conn, u8 status, u64 distances)
{
	struct weft_send_frag *frag, *next;

	list_for_each_entry_safe(frag, next, &weft_conn_send(conn)->unposted,
				 node) {
		if (frag->req || send_frag_fits_path(conn, frag))
			continue;
		if (!cts_req_refuse(frag->part_of, status, distances)) {
			weft_conn_close(conn, -EMSGSIZE);
			return;
		}
		list_del(&frag->node);
		send_frag_return(conn, frag);
	}
	weft_conn_post(conn);
}

void weft_conn_send_init(struct weft_conn *conn)
{
	INIT_LIST_HEAD(&weft_conn_send(conn)->reqs);
	INIT_LIST_HEAD(&weft_conn_send(conn)->unposted);
}

/* The queue pair is gone: forget its CTSs, which the peer will send again. */
void weft_conn_send_release(struct weft_conn *conn)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct weft_cts_req *req, *next_req;
	struct weft_send_frag *frag, *next;

	list_for_each_entry_safe(frag, next, &tx->unposted, node)
		if (!frag->req)
			send_frag_return(conn, frag);
	list_for_each_entry_safe(req, next_req, &tx->reqs, conn_node) {
		if (req->queue)
			weft_rndv_queue_kick(req->queue);
		cts_req_dequeue(req);
		cts_req_free(req);
	}
}
