// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends that found no room, or wait for the peer to accept the channel. */
#include "chan_backlog.h"
#include "rma.h"
#include "stream_send.h"

struct weft_chan_backlog *weft_chan_backlog_get(struct weft_chan *chan)
{
	struct weft_chan_backlog *backlog = weft_backlog_of(chan);

	if (backlog)
		return backlog;
	backlog = malloc(sizeof(*backlog));
	if (!backlog)
		return NULL;
	backlog->chan = chan;
	list_init(&backlog->queued);
	list_init(&backlog->unconfirmed);
	list_init(&backlog->streams);
	list_init(&backlog->blocked);
	list_init(&backlog->throttled);
	list_init(&backlog->rmas);
	backlog->nr_rmas = 0;
	backlog->nr_extents = 0;
	backlog->stream_queue = NULL;
	chan->strain = backlog;
	return backlog;
}

/* Free the backlog once it has no operation and the sender is not throttled. */
void weft_chan_backlog_trim(struct weft_chan *chan)
{
	struct weft_chan_backlog *backlog = weft_backlog_of(chan);

	if (!backlog || backlog->nr_rmas || backlog->stream_queue ||
	    !list_empty(&backlog->blocked) ||
	    !list_empty(&backlog->unconfirmed) ||
	    !list_empty(&backlog->throttled))
		return;
	free(backlog);
	chan->strain = NULL;
}

/* Have each progress try the backlog's sends, until there are none. */
void weft_chan_backlog_block(struct weft_chan_backlog *backlog)
{
	if (list_empty(&backlog->blocked))
		list_append(&backlog->chan->link->rx->blocked,
			    &backlog->blocked);
}

static bool chan_has_queued(const struct weft_chan *chan)
{
	return weft_backlog_of(chan) &&
	       !list_empty(&weft_backlog_of(chan)->queued);
}

/* A message to a local peer has reached its node once it is in the ring. */
static bool send_needs_flush(const struct weft_chan *chan,
			     const struct weft_op *op)
{
	return op->flags & WEFT_TRANSMIT && chan->caps & WEFT_CAP_FLUSH;
}

/*
 * Wait until the peer has accepted the channel, so that a flush can tell a peer
 * that closes afterwards from one that never was there.
 */
static int send_for_flush(struct weft_chan *chan, struct weft_envelope env,
			  struct weft_op *op)
{
	int err = chan->unconfirmed ? -EAGAIN : weft_rma_reserve(chan);

	env.flags |= WEFT_TRANSMIT;
	return err   ?:
		       chan->link->ops->send(chan, &env, op->iov, op->iov_count,
					     op->flags & WEFT_INJECT);
}

/* Says whether @op has ended, by a copy into shared memory or an error. */
static bool send_by_bulk(struct weft_chan *chan,
			 const struct weft_envelope *env, struct weft_op *op)
{
	int status;

	if (!(chan->caps & WEFT_CAP_BULK) ||
	    !(op->flags & (WEFT_BUFFERED | WEFT_OP_PACKED)) ||
	    op->flags & (WEFT_DELIVERY | WEFT_OP_ANNOUNCED))
		return false;
	status = chan->link->rx->bulk_ops->send(chan, env, op);
	if (status == WEFT_WANT_OFFER)
		return false;
	weft_op_finish(chan->ep->cq, op, status);
	return true;
}

static bool send_suits_parts(const struct weft_chan *chan,
			     const struct weft_op *op)
{
	const uint32_t needs_rts = WEFT_DELIVERY | WEFT_COMPRESS |
				   WEFT_OP_ANNOUNCED;

	return chan->caps & WEFT_CAP_PARTS && op->size <= WEFT_PARTS_MAX &&
	       (op->flags & (WEFT_BUFFERED | needs_rts)) == WEFT_BUFFERED;
}

static int send_rts(struct weft_chan *chan, struct weft_envelope env,
		    struct weft_op *op)
{
	int err;

	if (weft_send_is_eager(op->size, op->flags))
		env.flags |= WEFT_RECORD_DEFERRED;
	else if (op->flags & WEFT_OP_ANNOUNCED ||
		 (op->size > WEFT_EAGER_MAX &&
		  chan->caps & WEFT_CAP_ASK_STREAM))
		env.flags |= WEFT_RECORD_STREAMABLE;
	env.len = op->done.len;
	err = chan->link->ops->offer(chan, &env, op);
	if (!err)
		weft_op_hand_over(op, chan->ep);
	return err;
}

/* Returns 0 once @op has completed, or a link or another list holds it. */
static int send_try_op(struct weft_chan *chan, struct weft_op *op)
{
	struct weft_envelope env = { op->done.tag, op->done.data, op->size,
				     op->flags & WEFT_ENVELOPE_FLAGS };
	int err;

	if (op->flags & WEFT_FENCE && weft_backlog_of(chan) &&
	    weft_backlog_of(chan)->nr_rmas)
		return -EAGAIN;
	if (op->flags & WEFT_RMA_KINDS)
		return weft_rma_start(chan, op);
	if (send_by_bulk(chan, &env, op))
		return 0;
	err = op->flags & WEFT_OP_PACKED ? weft_stream_prepare(chan, op) : 0;
	if (err)
		return err;
	if (!weft_send_is_eager(op->size, op->flags) &&
	    !send_suits_parts(chan, op))
		return send_rts(chan, env, op);

	if (send_needs_flush(chan, op))
		err = send_for_flush(chan, env, op);
	else
		err = chan->link->ops->send(chan, &env, op->iov, op->iov_count,
					    op->flags & WEFT_INJECT);
	if (err)
		return err == WEFT_WANT_OFFER ? send_rts(chan, env, op) : err;
	if (send_needs_flush(chan, op))
		weft_rma_flush(chan, op);
	else if (chan->unconfirmed)
		list_append(&weft_backlog_of(chan)->unconfirmed, &op->node);
	else
		weft_op_finish(chan->ep->cq, op, 0);
	return 0;
}

static void send_backlog(struct weft_chan *chan)
{
	struct list *queued = &weft_backlog_of(chan)->queued;

	while (!list_empty(queued)) {
		struct list *node = queued->next;
		int err;

		list_del(node);
		err = send_try_op(chan, weft_op_of(node));
		if (err == -EAGAIN) {
			/* Put it back at the front, to keep the order. */
			list_append(queued->next, node);
			return;
		}
		if (err)
			weft_op_finish(chan->ep->cq, weft_op_of(node), err);
	}
	if (!weft_chan_is_streaming(chan))
		list_del_init(&weft_backlog_of(chan)->blocked);
}

void weft_send_backlogs(struct weft_rx *rx)
{
	rx->streams_due = false;
	list_for_each(node, &rx->blocked) {
		struct weft_chan *chan =
			container_of(node, struct weft_chan_backlog, blocked)
				->chan;
		/* Streams go first, since their receives have been matched. */
		int err = weft_stream_send_progress(chan);

		if (err)
			weft_chan_abort(chan, err);
		else
			send_backlog(chan);
		weft_chan_backlog_trim(chan);
	}
}

static void send_finish_all(struct weft_cq *cq, struct list *ops, int status)
{
	list_for_each(node, ops)
		weft_op_finish(cq, weft_op_of(node), status);
	list_init(ops);
}

void weft_owner_confirm(struct weft_chan *chan)
{
	chan->unconfirmed = false;
	if (!weft_backlog_of(chan))
		return;
	send_finish_all(chan->ep->cq, &weft_backlog_of(chan)->unconfirmed, 0);
	weft_chan_backlog_trim(chan);
}

void weft_send_fail(struct weft_chan *chan, int error)
{
	struct weft_chan_backlog *backlog = weft_backlog_of(chan);

	if (!backlog)
		return;
	send_finish_all(chan->ep->cq, &backlog->unconfirmed, error);
	send_finish_all(chan->ep->cq, &backlog->queued, error);
	weft_stream_send_fail(chan, error);
	list_del_init(&backlog->blocked);
}

/* Send @op, or queue it behind the sends that wait already. */
static int send_or_queue(struct weft_chan *chan, struct weft_op *op)
{
	struct weft_rx *rx = chan->link->rx;
	struct weft_chan_backlog *backlog;
	int err;

	if (chan->unconfirmed && !weft_chan_backlog_get(chan))
		return -ENOMEM;
	if (chan_has_queued(chan))
		send_backlog(chan);
	err = chan_has_queued(chan) ? -EAGAIN : send_try_op(chan, op);
	if (err != -EAGAIN)
		return err;

	weft_rx_count(rx, WEFT_C_SEND_STALLS, 1);
	if (op->flags & WEFT_NOWAIT) {
		rx->quota.was_refused = true;
		return -EAGAIN;
	}
	backlog = weft_chan_backlog_get(chan);
	if (!backlog)
		return -ENOMEM;
	weft_chan_backlog_block(backlog);
	list_append(&backlog->queued, &op->node);
	return 0;
}

/*
 * The slow path of sends and one-sided operations.  On an error it frees @op.
 */
noinline int weft_send_op(struct weft_chan *chan, struct weft_op *op,
			  const struct iovec *iov, uint32_t iov_count)
{
	int err = chan->error;

	op->size = op->done.len;
	if (!err && op->flags & WEFT_INJECT)
		err = weft_op_keep_bytes(op, iov, iov_count);
	else if (!err)
		err = weft_op_set_buffer(op, iov, iov_count, op->size);
	err = err ?: send_or_queue(chan, op);
	if (err) {
		weft_op_drop_buffer(op);
		weft_op_put(&chan->ep->cq->ops, op);
	}
	weft_chan_backlog_trim(chan);
	return err;
}
