// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Early CTSs.  A large receive that names a remote source has the kernel send
 * its CTS ahead, so that the bytes can leave with the send.  The library makes
 * sure that the receive takes the channel's next message that matches it: no
 * older receive could, and no other channel leads from that source.
 *
 * The CTS is an operation of its own, whose context is the receive.  The peer's
 * node can write the buffer until that has ended, so the receive does not
 * complete before.
 */
#include "early_cts.h"
#include "progress.h"

/* Only so many of the oldest receives get one, which bounds each search. */
#define REACH 64
/* A recall costs a round trip, so the next CTS waits for so many messages. */
#define BACKOFF 16

/* A collective cancels its receives within a poll, which must not wait. */
#define UNSUITED \
	(WEFT_MULTI | WEFT_OP_PACKED | WEFT_OP_IMPORT | WEFT_OP_INTERNAL)

/* The channel for a posted receive's early CTS, if it is worth one. */
static struct weft_dev_chan *early_cts_chan(struct weft_rx *rx,
					    const struct weft_op *op)
{
	struct weft_chan *chan = weft_peer_chans(rx, op->done.peer);
	struct weft_dev_chan *dchan;

	if (!chan || chan->next || chan->error ||
	    chan->link != &weft_device_of(rx)->links[WEFT_LINK_RDMA]->link)
		return NULL;
	if (op->size <= WEFT_EAGER_MAX || op->iov_count != 1 ||
	    op->flags & UNSUITED || op->marks & WEFT_OP_CTS_TRIED)
		return NULL;
	dchan = weft_dev_chan_of(chan);
	/* A short receive may well get a medium message, which has no RTS. */
	if (dchan->early.streak < WEFT_EARLY_STREAK ||
	    (op->size <= WEFT_PARTS_MAX && !dchan->early.short_rts))
		return NULL;
	return dchan;
}

void weft_early_cts_note_posted(struct weft_rx *rx, const struct weft_op *op)
{
	if (early_cts_chan(rx, op))
		weft_device_of(rx)->early_cts_due = true;
}

/* Could an older receive take a message that matches @op? */
static bool early_cts_has_rival(struct weft_rx *rx, const struct weft_op *op)
{
	struct list *node;

	for (node = rx->posted.queue.next; node != &op->node;
	     node = node->next) {
		const struct weft_op *older = weft_op_of(node);

		if (weft_key_matches(weft_op_key(op), weft_op_key(older),
				     op->ignore | older->ignore))
			return true;
	}
	return false;
}

static void early_cts_submit(struct weft_dev_chan *dchan, struct weft_op *op)
{
	struct weft_ep *ep = dchan->chan.ep;
	struct weft_sqe *sqe;
	struct weft_op *cts;

	op->marks |= WEFT_OP_CTS_TRIED;
	if (weft_op_get(&ep->cq->ops, &cts))
		return;
	cts->done = (struct weft_completion){ .context = op };
	cts->flags = WEFT_OP_EARLY_CTS | WEFT_OP_DISCARD;
	cts->cts_chan = &dchan->chan;
	weft_op_hand_over(cts, ep);
	op->flags |= WEFT_OP_HAS_CTS;
	op->cts = cts;

	sqe = weft_device_sqe(weft_device_of(ep->rx), WEFT_OP_CTS, dchan->id,
			      0);
	sqe->flags = op->flags & WEFT_SPACE_MASK;
	sqe->id = cts->id;
	sqe->arg = op->id;
	sqe->tag = op->done.tag;
	sqe->data = op->ignore;
	sqe->buffer = weft_device_buffer(op, op->size);
	sqe->number = dchan->early.taken;
}

/* With the match lock, so that the kernel has each CTS before any match. */
void weft_early_cts_send_due(struct weft_rx *rx)
{
	struct list *queue = &rx->posted.queue, *node = queue->next;
	struct weft_dev_chan *dchan;
	int left = REACH;

	weft_device_of(rx)->early_cts_due = false;
	if (rx->extended || rx->eps.next != rx->eps.prev)
		return;
	for (; node != queue && left--; node = node->next) {
		dchan = early_cts_chan(rx, weft_op_of(node));
		if (dchan && !early_cts_has_rival(rx, weft_op_of(node)))
			early_cts_submit(dchan, weft_op_of(node));
	}
	weft_device_flush(weft_device_of(rx));
}

/* Have the early CTS of the receive @op end soon.  Later calls do nothing. */
void weft_early_cts_recall(struct weft_op *op)
{
	struct weft_device *dev = weft_device_of(op->cts->ep->rx);
	struct weft_chan *chan = op->cts->cts_chan;
	struct weft_dev_chan *dchan;

	op->cts->cts_chan = NULL;
	/* If the channel has ended, its number may be free or another's. */
	if (!chan || chan->link != &dev->links[WEFT_LINK_RDMA]->link)
		return;
	dchan = weft_dev_chan_of(chan);
	dchan->early.streak = WEFT_EARLY_STREAK - BACKOFF;
	weft_device_sqe(dev, WEFT_OP_RECALL, dchan->id, 0)->id = op->cts->id;
}

/* The peer's node can no longer reach the buffer through @cts. */
void weft_early_cts_end(struct weft_op *cts)
{
	struct weft_op *op = cts->done.context;

	op->flags &= ~WEFT_OP_HAS_CTS;
	if (op->flags & WEFT_OP_AWAITS_CTS)
		weft_op_finish(cts->ep->cq, op, 0);
}

static bool early_cts_recall_posted(struct weft_rx *rx)
{
	bool any = false;

	list_for_each(node, &rx->posted.queue) {
		if (!(weft_op_of(node)->flags & WEFT_OP_HAS_CTS))
			continue;
		weft_early_cts_recall(weft_op_of(node));
		any = true;
	}
	return any;
}

/* Wait for all to end, as a new endpoint or link gives peers a second way. */
void weft_early_cts_recall_all(struct weft_rx *rx)
{
	weft_rx_enter(rx);
	while (!weft_device_of(rx)->error && early_cts_recall_posted(rx))
		weft_rx_wait_briefly(rx);
	weft_rx_leave(rx);
}

/* Of the channel's next message. */
struct weft_rts_order weft_early_cts_order(const struct weft_dev_chan *dchan,
					   const struct weft_envelope *env)
{
	struct weft_rts_order order = { .sequence = dchan->early.sent + 1 };
	uint32_t tags = dchan->early.tags;

	for (; order.other_tags < sizeof(tags); order.other_tags++, tags >>= 8)
		if ((uint8_t)tags == weft_early_cts_hash(env))
			break;
	return order;
}
