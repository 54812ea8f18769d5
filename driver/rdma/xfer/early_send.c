// SPDX-License-Identifier: GPL-2.0
/*
 * The sending side of early CTSs.  One says that a receive with this tag takes
 * the first message that matches it, of those after the @taken that the peer's
 * library has had on the channel.  The sending library numbers its messages in
 * the same way, on a lane or not, and says with each RTS how many of those just
 * before it had another tag.  If that covers all since @taken, the CTS is for
 * that send, and becomes an ordinary one.
 *
 * A CTS waits here for its send, or finds it if the two have crossed.  A send
 * stays until FIN, which in turn waits for the CTS's answer.
 */
#include "../../core/context.h"
#include "early_send.h"

/* A shared path searches no more sends than this, and holds no more CTSs. */
#define MAX_SENDS 32
#define MAX_HELD 128
/* No CTS that is still on its way is this many messages behind a recall. */
#define RECALL_REACH BIT(24)

/* After this long, the peer's regions are worth more than a round trip. */
u32 weft_early_cts_ms = 1000;

/* From the least telling to the most. */
enum early_verdict {
	EARLY_WAIT, /* no send matches the receive */
	EARLY_DECLINE, /* one does, but may not be the first */
	EARLY_SERVE,
};

/**
 * struct early_search - a search for the send that an early CTS is for
 * @cts: the frame
 * @verdict: enum early_verdict, so far
 * @budget: sends that it may still look at
 * @handle: of the send, with EARLY_SERVE
 * @len: likewise
 */
struct early_search {
	const struct weft_frame *cts;
	u8 verdict;
	unsigned int budget;
	u32 handle;
	u64 len;
};

static enum early_verdict early_judge_send(const struct weft_frame *cts,
					   const struct weft_xfer *xfer)
{
	s32 between = xfer->order.sequence - cts->cts.taken - 1;

	if (!xfer->is_message || between < 0 || xfer->space != cts->cts.space ||
	    (xfer->tag ^ cts->cts.tag) & ~cts->cts.ignore)
		return EARLY_WAIT;
	if (xfer->compress ||
	    between > (cts->cts.ignore ? 0 : xfer->order.other_tags))
		return EARLY_DECLINE;
	return EARLY_SERVE;
}

/* Returns true if the search goes on. */
static bool early_search_step(struct early_search *search,
			      const struct weft_xfer *xfer, bool announced)
{
	u8 verdict = announced ? early_judge_send(search->cts, xfer) :
				 EARLY_WAIT;

	search->handle = xfer->id;
	search->len = xfer->buf.len;
	if (!--search->budget)
		verdict = max_t(u8, verdict, EARLY_DECLINE);
	search->verdict = max(search->verdict, verdict);
	return search->budget && verdict != EARLY_SERVE;
}

/* A send is in its channel until its first CTS, and then in the queue. */
static void early_search_sends(struct weft_rndv_queue *queue,
			       struct early_search *search)
{
	struct weft_channel *chan = &queue->rchan->chan;
	struct weft_xfer *xfer;
	struct rb_node *node;
	bool more;

	spin_lock(&chan->ep->ctx->lock);
	more = !chan->uncounted && !chan->error;
	search->verdict = more ? EARLY_WAIT : EARLY_DECLINE;
	for (node = rb_first(&chan->waiting_xfers); node && more;
	     node = rb_next(node)) {
		xfer = rb_entry(node, struct weft_xfer, waiting_node);
		more = early_search_step(search, xfer, xfer->announced);
	}
	spin_unlock(&chan->ep->ctx->lock);
	for (node = rb_first(&queue->sends); node && more;
	     node = rb_next(node)) {
		xfer = rb_entry(node, struct weft_rndv_send, by_id)->xfer;
		more = early_search_step(search, xfer, true);
	}
}

/* @req is in no list, and may be freed on return. */
static void early_req_answer(struct weft_rndv_queue *queue,
			     struct weft_cts_req *req, u8 status)
{
	weft_write_answer(req, status);
	/* It may have been all that the queue had. */
	weft_rndv_queue_kick(queue);
}

static void early_req_unhold(struct weft_rndv_queue *queue,
			     struct weft_cts_req *req)
{
	list_del(&req->node);
	queue->nr_early_reqs--;
}

static void early_req_decline(struct weft_rndv_queue *queue,
			      struct weft_cts_req *req)
{
	early_req_unhold(queue, req);
	early_req_answer(queue, req, WEFT_ST_UNUSED);
}

/*
 * Serve or decline a CTS that is held, if a send matches it.  Returns true if
 * it has joined the queue's CTSs, which @counter counts once for each send.
 */
static bool early_req_resolve(struct weft_rndv_queue *queue,
			      struct weft_cts_req *req,
			      enum weft_counter_id counter)
{
	struct early_search search = { &req->frame, .budget = MAX_SENDS };
	u64 offset = req->frame.cts.offset;
	u8 status = WEFT_ST_OK;

	early_search_sends(queue, &search);
	if (search.verdict == EARLY_DECLINE)
		early_req_decline(queue, req);
	if (search.verdict != EARLY_SERVE)
		return false;
	early_req_unhold(queue, req);
	if (offset < search.len) {
		req->frame.cts.send_id = search.handle;
		req->frame.cts.len = min_t(u64, req->frame.cts.len,
					   search.len - offset);
		status = weft_cts_req_enqueue(queue, req);
	}
	if (status || offset >= search.len) {
		early_req_answer(queue, req, status);
		return false;
	}
	weft_rndv_count(queue, counter, !offset);
	return true;
}

static bool early_req_is_recalled(struct weft_rndv_queue *queue,
				  const struct weft_cts_req *req)
{
	u32 recalled = READ_ONCE(queue->rchan->recalled);

	/* The counts wrap, and the last recall may be ever so old. */
	return recalled - req->frame.cts.taken < RECALL_REACH;
}

/* Takes @req over.  One that has to wait wakes nobody. */
void weft_early_send_on_cts(struct weft_rndv_queue *queue,
			    struct weft_cts_req *req)
{
	req->held_at = jiffies;
	list_add_tail(&req->node, &queue->early_reqs);
	if (++queue->nr_early_reqs > MAX_HELD ||
	    early_req_is_recalled(queue, req))
		early_req_decline(queue, req);
	else if (early_req_resolve(queue, req, WEFT_C_RDMA_EARLY_CTS_CROSSED))
		weft_rndv_queue_kick(queue);
}

/* The RTS has been queued, so its bytes may leave.  In the sender's call. */
void weft_early_send_on_rts(struct weft_rdma_chan *rchan,
			    const struct weft_rts *rts)
{
	struct weft_ctx *ctx = rchan->chan.ep->ctx;
	struct weft_cts_req *req, *next;
	struct weft_rndv_queue *queue;
	struct weft_xfer *xfer;
	bool served = false;

	spin_lock(&ctx->lock);
	xfer = weft_xfer_find(&rchan->chan, rts->handle);
	if (xfer)
		xfer->announced = true;
	spin_unlock(&ctx->lock);

	queue = weft_rndv_queue_find(rchan->session, rchan->number);
	if (!queue)
		return;
	list_for_each_entry_safe(req, next, &queue->early_reqs, node)
		served |= early_req_resolve(queue, req,
					    WEFT_C_RDMA_EARLY_CTS_HITS);
	if (served && queue->rchan == rchan) {
		weft_rndv_queue_unlock_and_run(queue, weft_rndv_send_early);
		return;
	}
	if (served)
		weft_rndv_queue_kick(queue);
	weft_rndv_queue_unlock(queue);
}

/* A CTS may come after its RECALL, on another connection, so that is kept. */
void weft_early_send_on_recall(struct weft_rdma_chan *rchan,
			       const struct weft_frame *recall)
{
	struct weft_frame answer = { .type = WEFT_FRAME_RECALLED };
	struct weft_session *s = rchan->session;
	struct weft_cts_req *req, *next;
	struct weft_rndv_queue *queue;

	/* Queues are made under this lock, so a new one sees the store. */
	spin_lock(&s->lock);
	WRITE_ONCE(rchan->recalled, recall->recall.taken);
	spin_unlock(&s->lock);
	queue = weft_rndv_queue_find(s, rchan->number);
	if (queue) {
		list_for_each_entry_safe(req, next, &queue->early_reqs, node)
			if (early_req_is_recalled(queue, req))
				early_req_decline(queue, req);
		weft_rndv_queue_unlock(queue);
	}
	weft_rdma_chan_send_frame(rchan, &answer);
}

/* Decline those that @conn has brought, or all if that is NULL. */
void weft_early_sends_cancel(struct weft_rndv_queue *queue,
			     const struct weft_conn *conn)
{
	struct weft_cts_req *req, *next;

	list_for_each_entry_safe(req, next, &queue->early_reqs, node)
		if (!conn || req->conn == conn)
			early_req_decline(queue, req);
}

void weft_early_sends_expire(struct weft_rndv_queue *queue)
{
	unsigned long life = msecs_to_jiffies(READ_ONCE(weft_early_cts_ms));
	struct weft_cts_req *req, *next;

	list_for_each_entry_safe(req, next, &queue->early_reqs, node)
		if (jiffies - req->held_at >= life)
			early_req_decline(queue, req);
}
