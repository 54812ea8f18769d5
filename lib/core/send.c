// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that send, and the backlog of sends that found no room. */
#include "../link/shm_send.h"
#include "owner.h"

#define SEND_FLAGS                                                            \
	(WEFT_UNTAGGED | WEFT_DATA | WEFT_INJECT | WEFT_DELIVERY |            \
	 WEFT_NOWAIT | WEFT_MORE | WEFT_SILENT | WEFT_FENCE | WEFT_COMPRESS | \
	 WEFT_PRIVATE | WEFT_TRANSMIT)
#define INJECT_FLAGS (WEFT_INJECT | WEFT_NOWAIT | WEFT_SILENT)
#define AT_ONCE_FLAGS (INJECT_FLAGS | WEFT_UNTAGGED | WEFT_DATA | WEFT_MORE)

_Static_assert(WEFT_INJECT_MAX == WEFT_EAGER_MAX, "an inject is one record");

static bool chan_has_queued(const struct weft_chan *chan)
{
	return chan->strain && !list_empty(&chan->strain->queued);
}

static bool weft_send_is_eager(size_t size, uint32_t flags)
{
	return size <= WEFT_EAGER_MAX && !(flags & WEFT_DELIVERY);
}

/* A message to a local peer has reached its node once it is in the ring. */
static bool send_needs_flush(const struct weft_chan *chan,
			     const struct weft_op *op)
{
	return op->flags & WEFT_TRANSMIT &&
	       chan->link == &chan->link->rx->dev.links[WEFT_LINK_RDMA]->link;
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

/* Returns 0 once the operation is out of the caller's hands. */
static int send_try_op(struct weft_chan *chan, struct weft_op *op)
{
	const struct weft_link_ops *link = chan->link->ops;
	struct weft_envelope env = { op->done.tag, op->done.data, op->size,
				     op->flags & WEFT_ENVELOPE_FLAGS };
	int err = WEFT_WANT_OFFER;

	if (op->flags & WEFT_FENCE && chan->strain && chan->strain->nr_rmas)
		return -EAGAIN;
	if (op->flags & WEFT_RMA_KINDS)
		return weft_rma_start(chan, op);
	if (weft_send_is_eager(op->size, op->flags) &&
	    send_needs_flush(chan, op))
		err = send_for_flush(chan, env, op);
	else if (weft_send_is_eager(op->size, op->flags))
		err = link->send(chan, &env, op->iov, op->iov_count,
				 op->flags & WEFT_INJECT);
	if (err == WEFT_WANT_OFFER) {
		if (weft_send_is_eager(op->size, op->flags))
			env.flags |= WEFT_RECORD_DEFERRED;
		err = link->offer(chan, &env, op);
		if (!err)
			weft_op_hand_over(op, chan->ep);
	} else if (!err && send_needs_flush(chan, op)) {
		weft_rma_flush(chan, op);
	} else if (!err && chan->unconfirmed) {
		list_append(&chan->strain->unconfirmed, &op->node);
	} else if (!err) {
		weft_op_finish(chan->ep->cq, op, 0);
	}
	return err;
}

static void send_backlog(struct weft_chan *chan)
{
	struct list *queued = &chan->strain->queued;

	while (!list_empty(queued)) {
		struct list *node = queued->next;
		int err;

		list_del(node);
		err = send_try_op(chan, weft_op_of(node));
		if (err == -EAGAIN) {
			/* Back to the front. */
			list_append(queued->next, node);
			return;
		}
		if (err)
			weft_op_finish(chan->ep->cq, weft_op_of(node), err);
	}
	list_del_init(&chan->strain->blocked);
}

void weft_send_backlogs(struct weft_rx *rx)
{
	list_for_each(node, &rx->blocked) {
		struct weft_chan *chan =
			container_of(node, struct weft_chan_backlog, blocked)
				->chan;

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
	if (!chan->strain)
		return;
	send_finish_all(chan->ep->cq, &chan->strain->unconfirmed, 0);
	weft_chan_backlog_trim(chan);
}

void weft_send_fail(struct weft_chan *chan, int error)
{
	struct weft_chan_backlog *backlog = chan->strain;

	if (!backlog)
		return;
	send_finish_all(chan->ep->cq, &backlog->unconfirmed, error);
	send_finish_all(chan->ep->cq, &backlog->queued, error);
	list_del_init(&backlog->blocked);
}

/* Send it, or queue it behind what waits already. */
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

	weft_device_count(&rx->dev, WEFT_C_SEND_STALLS, 1);
	if (op->flags & WEFT_NOWAIT) {
		rx->quota.was_refused = true;
		return -EAGAIN;
	}
	backlog = weft_chan_backlog_get(chan);
	if (!backlog)
		return -ENOMEM;
	if (list_empty(&backlog->queued))
		list_append(&rx->blocked, &backlog->blocked);
	list_append(&backlog->queued, &op->node);
	return 0;
}

/* The way for all that cannot go at once.  On an error it frees @op. */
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

static inline struct weft_envelope envelope_of(const struct weft_msg *msg,
					       size_t size, uint32_t flags)
{
	return (struct weft_envelope){
		.tag = flags & WEFT_UNTAGGED ? 0 : msg->tag,
		.data = flags & WEFT_DATA ? msg->data : 0,
		.len = size,
		.flags = flags & WEFT_ENVELOPE_FLAGS,
	};
}

static inline void send_describe(struct weft_op *op, const struct weft_msg *msg,
				 const struct weft_envelope *env)
{
	op->done = (struct weft_completion){
		.context = msg->context,
		.len = env->len,
		.msg_len = env->len,
		.tag = env->tag,
		.data = env->data,
		.peer = msg->peer,
		.label = msg->label,
		.flags = WEFT_SEND | (env->flags & WEFT_UNTAGGED),
	};
}

static __always_inline int send_post(struct weft_ep *ep,
				     const struct weft_msg *msg, size_t size,
				     uint32_t flags)
{
	struct weft_envelope env = envelope_of(msg, size, flags);
	struct weft_cq *cq = ep->cq;
	struct weft_chan *chan;
	struct weft_op *op;
	bool sent;
	int err;

	err = weft_chan_to(ep, msg->peer, &chan);
	err = err ?: weft_op_get(&cq->ops, &op);
	if (unlikely(err))
		return err;

	sent = weft_send_is_eager(size, flags) && !(flags & WEFT_TRANSMIT) &&
	       !chan->strain && !chan->unconfirmed &&
	       !chan->link->ops->send(chan, &env, msg->iov, msg->iov_count,
				      flags & WEFT_INJECT);
	if (sent && flags & WEFT_SILENT) {
		weft_op_put(&cq->ops, op);
		return 0;
	}
	send_describe(op, msg, &env);
	if (likely(sent)) {
		list_append(&cq->done, &op->node);
		return 0;
	}
	op->flags = flags;
	return weft_send_op(chan, op, msg->iov, msg->iov_count);
}

static __always_inline int send_locked(struct weft_ep *ep,
				       const struct weft_msg *msg,
				       uint32_t flags)
{
	size_t size;
	int err = weft_iov_check(msg->iov, msg->iov_count, &size);

	if (unlikely(!err && flags & WEFT_INJECT && size > WEFT_INJECT_MAX))
		return -EMSGSIZE;
	if (!err && weft_iov_is_imported(msg->iov, msg->iov_count)) {
		/* Only the kernel can read it, so it goes as an offer. */
		if (flags & WEFT_INJECT)
			return -EINVAL;
		flags |= WEFT_DELIVERY;
	}
	err = err ?: weft_cq_enter(ep->cq);
	if (unlikely(err))
		return err;
	err = send_post(ep, msg, size, flags);
	weft_send_doorbell(ep, flags, err);
	weft_cq_leave(ep->cq);
	return err;
}

/*
 * A message of one line to a local peer, whose ring has room, can go with no
 * call at all.  Returns the channel if this is one.
 */
static __always_inline struct weft_chan *
send_fast_chan(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags)
{
	struct weft_chan *chan;

	if (unlikely(flags & ~AT_ONCE_FLAGS || !weft_cq_is_ready(ep->cq) ||
		     !weft_msg_fits(msg, WEFT_TINY) || ep->cq->doorbell_due))
		return NULL;
	chan = weft_peer_chans(ep->rx, msg->peer);
	if (unlikely(!chan || chan->ep != ep || !chan->may_send ||
		     chan->strain || !weft_shm_has_line(chan)))
		return NULL;
	return chan;
}

static __always_inline int send_at_once(struct weft_chan *chan,
					const struct weft_msg *msg,
					uint32_t flags)
{
	struct weft_envelope env = envelope_of(msg, msg->iov->iov_len, flags);
	struct weft_cq *cq = chan->ep->cq;

	weft_shm_put_line(chan, &env, msg->iov->iov_base);
	if (!(flags & WEFT_SILENT)) {
		struct weft_op *op = weft_op_take(&cq->ops);

		send_describe(op, msg, &env);
		list_append(&cq->done, &op->node);
	}
	return weft_shm_ring_if_asked(chan);
}

static noinline int sendmsg_slowly(struct weft_ep *ep,
				   const struct weft_msg *msg, uint32_t flags)
{
	if (unlikely(flags & ~SEND_FLAGS ||
		     (flags & WEFT_SPACE_MASK) > WEFT_SPACE_PRIVATE))
		return -EINVAL;
	return send_locked(ep, msg, flags);
}

int weft_sendmsg(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags)
{
	struct weft_chan *chan = send_fast_chan(ep, msg, flags);

	return chan ? send_at_once(chan, msg, flags) :
		      sendmsg_slowly(ep, msg, flags);
}

/* These two stand apart, so that their callers need no stack frame. */
static noinline int send_plainly(struct weft_ep *ep, weft_peer_t peer,
				 const void *buf, size_t len, uint64_t tag,
				 void *context)
{
	return send_locked(ep, WEFT_PLAIN_MSG(peer, buf, len, tag, context), 0);
}

static noinline int inject_plainly(struct weft_ep *ep, weft_peer_t peer,
				   const void *buf, size_t len, uint64_t tag)
{
	return send_locked(ep, WEFT_PLAIN_MSG(peer, buf, len, tag, NULL),
			   INJECT_FLAGS | WEFT_OP_DISCARD);
}

int weft_send(struct weft_ep *ep, weft_peer_t peer, const void *buf, size_t len,
	      uint64_t tag, void *context)
{
	struct weft_msg *msg = WEFT_PLAIN_MSG(peer, buf, len, tag, context);
	struct weft_chan *chan = send_fast_chan(ep, msg, 0);

	return chan ? send_at_once(chan, msg, 0) :
		      send_plainly(ep, peer, buf, len, tag, context);
}

int weft_inject(struct weft_ep *ep, weft_peer_t peer, const void *buf,
		size_t len, uint64_t tag)
{
	struct weft_msg *msg = WEFT_PLAIN_MSG(peer, buf, len, tag, NULL);
	struct weft_chan *chan = send_fast_chan(ep, msg, INJECT_FLAGS);

	return chan ? send_at_once(chan, msg, INJECT_FLAGS) :
		      inject_plainly(ep, peer, buf, len, tag);
}
