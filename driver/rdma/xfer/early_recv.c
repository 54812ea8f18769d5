// SPDX-License-Identifier: GPL-2.0
/*
 * The receiving side of early CTSs, which ask for the start of a message before
 * its RTS has come.  They describe the receive, and the sender writes only a
 * message that is sure to match it; see early_send.c.  The RTS is matched as
 * always, and that receive then takes the fragments over.
 *
 * Nothing depends on them.  They use only pins that are cached and regions that
 * are spare, and if one does not bring its bytes, ordinary CTSs ask again.
 *
 * They end with no match once the peer has given back every key.  If it may
 * have written, its answer to a RECALL is awaited too.  That comes behind any
 * RTS that used them, so the library then knows whether the receive is taken.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "cts.h"
#include "early_recv.h"
#include "stripe.h"

/* Writing so much outlasts the round trip that asks for the rest. */
#define EARLY_BYTES SZ_1M
#define MAX_FRAGS 8
/* For each channel. */
#define MAX_RECVS 16

/**
 * struct early_recv - a posted receive with early CTSs
 * @recv: in the queue's early_recvs until it has matched; freed as any other
 * @desc: what the sender needs to know
 * @started: its CTSs have been made.  This and the next are private to the work
 * @touched: the peer may have written to the buffer
 * @match: the transfer for the RTS that the receive has taken.  This and the
 *	rest are under the queue's lock
 * @recalled: the library wants the buffer back
 * @in_recall: a RECALL that covers it has been sent
 * @fenced: and that has been answered
 */
struct early_recv {
	struct weft_rndv_recv recv;
	struct weft_early_desc desc;
	bool started;
	bool touched;
	struct weft_xfer *match;
	bool recalled;
	bool in_recall;
	bool fenced;
};

static_assert(!offsetof(struct early_recv, recv));

static struct early_recv *early_recv_of(const struct weft_recv_frag *frag)
{
	return container_of(frag->recv, struct early_recv, recv);
}

/* The queue of the transfer's channel, locked, if it has room for one more. */
static struct weft_rndv_queue *early_recv_open_queue(struct weft_xfer *xfer)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	struct weft_rndv_queue *queue;
	struct early_recv *early;
	unsigned int count = 0;

	queue = rchan->peer_number ? weft_rndv_queue_open(rchan) : NULL;
	if (!queue)
		return NULL;
	list_for_each_entry(early, &queue->early_recvs, recv.node)
		count++;
	if (count < MAX_RECVS)
		return queue;
	weft_rndv_queue_unlock(queue);
	return NULL;
}

void weft_early_recv_start(struct weft_xfer *xfer,
			   const struct weft_early_desc *desc)
{
	struct early_recv *early = kzalloc(sizeof(*early), GFP_KERNEL_ACCOUNT);
	struct weft_rndv_queue *queue;

	queue = early ? early_recv_open_queue(xfer) : NULL;
	if (!queue) {
		kfree(early);
		weft_xfer_done(xfer, -ECANCELED);
		return;
	}
	early->desc = *desc;
	early->recv.xfer = xfer;
	early->recv.end = xfer->buf.len;
	early->recv.place.node = numa_node_id();
	early->recv.unmatched = true;
	list_add_tail(&early->recv.node, &queue->early_recvs);
	queue->nr_recvs++;
	weft_rndv_queue_unlock_and_run(queue, weft_early_recvs_progress);
}

/* The channel's queue, locked, or NULL. */
static struct weft_rndv_queue *early_recv_find_queue(struct weft_channel *chan)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(chan);
	struct weft_rndv_queue *queue;

	if (!rchan->peer_number)
		return NULL;
	queue = weft_rndv_queue_find(rchan->session, rchan->number);
	if (!queue || queue->rchan == rchan)
		return queue;
	weft_rndv_queue_unlock(queue);
	return NULL;
}

/* Returns true if @xfer's receive has early CTSs, which then take it over. */
bool weft_early_recv_match(struct weft_xfer *xfer)
{
	struct weft_rndv_queue *queue = early_recv_find_queue(xfer->chan);
	struct early_recv *early;
	bool found = false;

	if (!queue)
		return false;
	list_for_each_entry(early, &queue->early_recvs, recv.node) {
		found = early->desc.recv_id == xfer->id && !early->match;
		if (found) {
			early->match = xfer;
			early->recv.serial = queue->started++;
			weft_rndv_queue_kick(queue);
			break;
		}
	}
	weft_rndv_queue_unlock(queue);
	return found;
}

void weft_early_recv_recall(struct weft_channel *chan, u32 id)
{
	struct weft_rndv_queue *queue = early_recv_find_queue(chan);
	struct early_recv *early;

	if (!queue)
		return;
	list_for_each_entry(early, &queue->early_recvs, recv.node)
		early->recalled |= early->recv.xfer->id == id;
	weft_rndv_queue_unlock_and_run(queue, weft_early_recvs_progress);
}

void weft_early_recv_on_recalled(struct weft_rdma_chan *rchan)
{
	struct weft_rndv_queue *queue = early_recv_find_queue(&rchan->chan);
	struct early_recv *early;

	if (!queue)
		return;
	queue->recalling = false;
	list_for_each_entry(early, &queue->early_recvs, recv.node)
		early->fenced = early->in_recall;
	weft_rndv_queue_kick(queue);
	weft_rndv_queue_unlock(queue);
}

void weft_early_frag_describe(const struct weft_recv_frag *frag,
			      struct weft_frame *cts)
{
	const struct weft_early_desc *desc = &early_recv_of(frag)->desc;

	cts->cts.flags |= WEFT_CTS_EARLY | WEFT_CTS_PLAIN;
	cts->cts.tag = desc->tag;
	cts->cts.ignore = desc->ignore;
	cts->cts.taken = desc->taken;
	cts->cts.space = desc->space;
}

/*
 * The program may have mapped other pages there since it posted the receive,
 * and the message belongs in those.
 */
void weft_early_frag_complete(struct weft_recv_frag *frag)
{
	struct weft_rndv_recv *recv = frag->recv;
	u8 status = frag->answered ? frag->reply.status : WEFT_ST_RESET;

	early_recv_of(frag)->touched |= status != WEFT_ST_UNUSED;
	if (status || !weft_window_is_cached(&frag->seg.win)) {
		recv->again = recv->early_len;
	} else if (frag->reply.write_done.len) {
		frag->seg.len = frag->reply.write_done.len;
		weft_rndv_count_seg(frag->queue, &frag->seg);
	}
}

/*
 * Only a cached pin's mapping will do.  Ending any other may overwrite what the
 * CPU has stored meanwhile, such as an eager message.
 */
static bool early_frag_send(struct weft_recv_frag *frag)
{
	struct weft_conn *path;
	bool sent = false;
	u64 dev_id;

	do {
		dev_id = 0;
		weft_conns_enter();
		path = weft_stripe_choose_early(frag);
		if (path && !weft_dma_seg_suits(&frag->seg, path->rail->dev))
			dev_id = path->rail->dev->id;
		else if (path && frag->seg.map_mode == WEFT_MAP_DIRECT)
			sent = weft_cts_start_early(
				frag, weft_stripe_choose_conn(path));
		weft_conns_leave();
	} while (dev_id && !weft_dma_seg_prepare(&frag->seg, dev_id));
	return sent;
}

static bool early_recv_add_frag(struct weft_rndv_queue *queue,
				struct weft_rndv_recv *recv)
{
	u32 len = weft_rndv_recv_next_len(weft_rndv_session(queue), recv);
	struct weft_recv_frag *frag;

	frag = kzalloc(sizeof(*frag), GFP_KERNEL_ACCOUNT);
	if (!frag || weft_dma_seg_pin_cached(&frag->seg, &recv->xfer->buf,
					     recv->pinned, len, true)) {
		kfree(frag);
		return false;
	}
	INIT_LIST_HEAD(&frag->node);
	frag->queue = queue;
	frag->recv = recv;
	frag->offset = recv->pinned;
	frag->early = true;
	if (!early_frag_send(frag)) {
		weft_dma_seg_release(&frag->seg);
		kfree(frag);
		return false;
	}
	recv->pinned += frag->seg.len;
	recv->place = frag->seg.place;
	recv->nr_frags++;
	return true;
}

static void early_recv_send_ctss(struct weft_rndv_queue *queue,
				 struct weft_rndv_recv *recv)
{
	while (recv->pinned < min_t(u64, recv->end, EARLY_BYTES) &&
	       recv->nr_frags < MAX_FRAGS && !weft_rndv_failed(queue) &&
	       early_recv_add_frag(queue, recv))
		;
	recv->early_len = recv->pinned;
	weft_rndv_count(queue, WEFT_C_RDMA_EARLY_CTS_SENT, !!recv->pinned);
}

/* Go on as an ordinary receive, whose first fragments are under way. */
static void early_recv_take_match(struct weft_rndv_queue *queue,
				  struct early_recv *early)
{
	struct weft_rndv_recv *recv = &early->recv;

	weft_xfer_done(recv->xfer, 0);
	recv->xfer = early->match;
	recv->send_id = recv->xfer->handle;
	recv->end = recv->xfer->buf.len;
	recv->early_len = recv->again ? 0 :
					min_t(u64, recv->early_len, recv->end);
	recv->pinned = recv->early_len;
	recv->again = 0;
	recv->unmatched = false;
	list_add_tail(&recv->node, &queue->recvs);
	weft_rndv_recv_update(queue, recv);
}

static bool early_recv_is_ending(const struct early_recv *early)
{
	return early->recalled || early->recv.again || !early->recv.pinned;
}

static bool early_recv_is_over(struct weft_rndv_queue *queue,
			       const struct early_recv *early)
{
	if (early->recv.nr_frags)
		return false;
	return weft_rndv_failed(queue) || (early_recv_is_ending(early) &&
					   (!early->touched || early->fenced));
}

/* The first that has matched, is new or is over.  With the queue's lock. */
static struct early_recv *early_recv_next_due(struct weft_rndv_queue *queue)
{
	struct early_recv *early;

	list_for_each_entry(early, &queue->early_recvs, recv.node)
		if (early->match || !early->started ||
		    early_recv_is_over(queue, early))
			return early;
	return NULL;
}

/* Takes the queue's lock over, and drops it. */
static void early_recv_step(struct weft_rndv_queue *queue,
			    struct early_recv *early) __releases(&queue->lock)
{
	if (early->match) {
		list_del(&early->recv.node);
		spin_unlock(&queue->lock);
		early_recv_take_match(queue, early);
	} else if (!early->started) {
		early->started = true;
		spin_unlock(&queue->lock);
		early_recv_send_ctss(queue, &early->recv);
	} else {
		list_del(&early->recv.node);
		queue->nr_recvs--;
		spin_unlock(&queue->lock);
		weft_xfer_done(early->recv.xfer, -ECANCELED);
		kfree(early);
	}
}

/*
 * Is a RECALL due?  It covers all the channel's early CTSs, and one at a time
 * is under way, so that a job cannot fill the session with them.
 */
static bool early_recvs_begin_recall(struct weft_rndv_queue *queue,
				     struct weft_frame *recall)
{
	struct early_recv *early;
	bool due = false;

	list_for_each_entry(early, &queue->early_recvs, recv.node)
		due |= early_recv_is_ending(early) && !early->in_recall;
	if (!due || queue->recalling)
		return false;
	queue->recalling = true;
	list_for_each_entry(early, &queue->early_recvs, recv.node) {
		early->in_recall = true;
		recall->recall.taken = early->desc.taken;
	}
	return true;
}

/* Never faults.  Returns true if a receive needs ordinary fragments. */
bool weft_early_recvs_progress(struct weft_rndv_queue *queue)
{
	struct weft_frame recall = { .type = WEFT_FRAME_RECALL };
	struct early_recv *early;
	bool due;

	spin_lock(&queue->lock);
	while ((early = early_recv_next_due(queue))) {
		early_recv_step(queue, early);
		cond_resched();
		spin_lock(&queue->lock);
	}
	due = early_recvs_begin_recall(queue, &recall);
	spin_unlock(&queue->lock);
	if (due)
		weft_rdma_chan_send_frame(queue->rchan, &recall);
	return !list_empty(&queue->recvs);
}
