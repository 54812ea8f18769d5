// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where a message meets a receive, whichever came first. */
#include "coll_hook.h"
#include "match.h"
#include "op_copy.h"
#include "prefetch.h"
#include "stream_recv.h"

#define MULTI_ALIGN 8

static inline void match_copy_payload(struct weft_cq *cq, struct weft_op *op,
				      const void *bytes)
{
	if (likely(op->iov == &op->one &&
		   !(op->flags &
		     (WEFT_SILENT | WEFT_MULTI | WEFT_OP_IMPORT |
		      WEFT_OP_PACKED | WEFT_OP_HAS_CTS | WEFT_ORDERED)))) {
		weft_copy(op->one.iov_base, bytes, op->done.len);
		list_append(&cq->done, &op->node);
		return;
	}
	weft_op_finish(cq, op, weft_op_write(cq, op, 0, bytes, op->done.len));
}

/* Fill a receive that has been matched, and complete it. */
void weft_match_store(struct weft_cq *cq, struct weft_op *op, const void *bytes)
{
	match_copy_payload(cq, op, bytes);
}

/*
 * Copy an eager message into @op, or start a rendezvous.  @op is in no queue.
 */
static inline void match_deliver(struct weft_op *op, struct weft_chan *chan,
				 const struct weft_arrival *arrival)
{
	weft_match_describe(op, chan->peer, &arrival->env);
	if (likely(arrival->payload)) {
		match_copy_payload(chan->ep->cq, op, arrival->payload);
		return;
	}
	if (unlikely(weft_stream_is_needed(op, arrival))) {
		weft_stream_recv_start(op, chan, arrival, false);
		return;
	}
	weft_op_hand_over(op, chan->ep);
	chan->link->ops->start(chan, arrival->handle, op);
}

/* The kernel has made this match, and may have started the transfer. */
void weft_match_logged(struct weft_op *op, struct weft_chan *chan,
		       struct weft_arrival *arrival, bool started)
{
	bool announced = weft_stream_apply_announce(chan, arrival);

	chan->heard = true;
	if (!started) {
		match_deliver(op, chan, arrival);
	} else {
		weft_match_describe(op, chan->peer, &arrival->env);
		if (announced)
			weft_stream_recv_start(op, chan, arrival, true);
		else
			weft_op_hand_over(op, chan->ep);
	}
	if (announced)
		weft_stream_drop_announce(chan);
}

/*
 * Give an unexpected message to a receive.  Both have left their queues, and
 * the caller frees the message.
 */
void weft_match_queued(struct weft_cq *cq, struct weft_op *op,
		       const struct weft_unexpected_msg *msg)
{
	if (msg->chan && !weft_is_prefetched(msg)) {
		match_deliver(op, msg->chan, &msg->arrival);
		return;
	}
	weft_match_describe(op, msg->peer, &msg->arrival.env);
	if (weft_is_prefetched(msg))
		weft_prefetch_deliver(cq, msg, op);
	else if (msg->arrival.payload)
		match_copy_payload(cq, op, msg->arrival.payload);
	else
		weft_op_finish(cq, op, msg->error);
}

/* End a posted receive; a multi-receive buffer, once its parts have ended. */
void weft_match_withdraw(struct weft_rx *rx, struct weft_op *op, int error)
{
	weft_posted_remove(rx, op);
	if (op->flags & WEFT_MULTI) {
		op->flags &= ~WEFT_SILENT;
		op->done.flags ^= WEFT_RECV | WEFT_RELEASED;
		op->done.status = error;
		if (--op->parts)
			return;
	}
	weft_op_finish(rx->cq, op, error);
}

void weft_match_fail_peer(struct weft_rx *rx, weft_peer_t peer, int error)
{
	list_for_each(node, &rx->posted.queue)
		if (weft_op_of(node)->done.peer == peer)
			weft_match_withdraw(rx, weft_op_of(node), error);
}

/* A message that does not fit waits for the next buffer, if one could do. */
static bool multi_is_spent(const struct weft_op *multi, size_t len)
{
	return len > multi->one.iov_len && multi->one.iov_len < multi->size;
}

/*
 * Make @part a receive in @multi's free room.  Says if that used the room up.
 */
static bool multi_take_part(struct weft_op *multi, struct weft_op *part,
			    size_t len)
{
	struct iovec *room = &multi->one;
	uintptr_t start = (uintptr_t)room->iov_base;
	size_t used;

	len = min_size(len, room->iov_len);
	part->done = multi->done;
	part->done.buf = room->iov_base;
	part->flags = multi->flags;
	part->one = (struct iovec){ room->iov_base, len };
	part->iov_count = 1;
	part->size = len;
	part->multi = multi;
	multi->parts++;

	used = min_size(len + (-(start + len) % MULTI_ALIGN), room->iov_len);
	room->iov_base = (char *)room->iov_base + used;
	room->iov_len -= used;
	return !room->iov_len || room->iov_len < multi->min_free;
}

/* Give a multi-receive buffer, just posted, the messages that wait for it. */
void weft_match_fill_multi(struct weft_rx *rx, struct weft_op *multi)
{
	struct weft_unexpected_msg *msg;
	struct weft_op *part;
	bool last = false;
	int err = 0;

	while (!last) {
		msg = weft_unexpected_find(&rx->unexpected, weft_op_key(multi),
					   multi->ignore);
		if (!msg)
			return;
		if (multi_is_spent(multi, msg->arrival.env.len))
			break;
		err = weft_op_get(&rx->cq->ops, &part);
		if (err)
			break;
		last = multi_take_part(multi, part, msg->arrival.env.len);
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_match_queued(rx->cq, part, msg);
		weft_unexpected_free(rx, msg);
	}
	weft_match_withdraw(rx, multi, err);
}

static int match_queue_unexpected(struct weft_chan *chan,
				  const struct weft_arrival *arrival)
{
	bool held;
	int err;

	if (unlikely(chan->link->rx->coll_hook) &&
	    weft_coll_hook_drops(chan, arrival))
		return 0;
	held = arrival->may_hold && weft_quota_holds(chan);
	err = held ? -EAGAIN : weft_unexpected_add(chan, arrival);
	/*
	 * A link that cannot leave a message in place stops the sender instead,
	 * so count the channel as stuck while it is held.
	 */
	if (!arrival->may_hold)
		held = chan->pressure == WEFT_PRESSURE_HOLD;
	weft_quota_set_stuck(chan, held);
	return err;
}

static inline int match_message(struct weft_chan *chan,
				const struct weft_arrival *arrival,
				struct weft_op *op)
{
	struct weft_match_key key = weft_match_key_of(chan, &arrival->env);
	struct weft_rx *rx = chan->link->rx;
	struct weft_op *part;
	bool last;

	while (op && op->flags & WEFT_MULTI &&
	       multi_is_spent(op, arrival->env.len)) {
		weft_match_withdraw(rx, op, 0);
		op = weft_posted_find(&rx->posted, key);
	}
	if (!op)
		return match_queue_unexpected(chan, arrival);

	if (arrival->may_hold)
		weft_quota_set_stuck(chan, false);
	if (!(op->flags & WEFT_MULTI)) {
		weft_posted_remove(rx, op);
		match_deliver(op, chan, arrival);
		return 0;
	}
	if (weft_op_get(&rx->cq->ops, &part))
		return -EAGAIN;
	last = multi_take_part(op, part, arrival->env.len);
	match_deliver(part, chan, arrival);
	if (last)
		weft_match_withdraw(rx, op, 0);
	return 0;
}

/*
 * The rest of weft_match_arrive().  @op is the oldest matching receive, if any.
 */
noinline int weft_match_slowly(struct weft_chan *chan,
			       struct weft_arrival arrival, struct weft_op *op)
{
	bool announced;
	int err;

	if (chan->error)
		return 0;
	if ((arrival.env.flags & WEFT_SPACE_MASK) == WEFT_SPACE_STREAM) {
		weft_stream_arrive(chan, &arrival);
		return 0;
	}
	chan->heard = true;
	announced = !arrival.payload &&
		    weft_stream_apply_announce(chan, &arrival);
	err = match_message(chan, &arrival, op);
	if (announced && !err)
		weft_stream_drop_announce(chan);
	return err;
}

int weft_owner_arrive(struct weft_chan *chan,
		      const struct weft_arrival *arrival)
{
	return weft_match_arrive(chan->link->rx, chan, arrival);
}
