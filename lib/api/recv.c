// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that post, look for and withdraw receives. */
#include "../core/chan.h"
#include "../core/match.h"
#include "../dev/early_cts.h"
#include "../dev/progress.h"
#include "../dev/resolver.h"
#include "cq_lock.h"
#include "recv.h"

#define RECV_FLAGS (WEFT_UNTAGGED | WEFT_SILENT | WEFT_MULTI | WEFT_ORDERED)

static inline struct weft_match_key recv_key(const struct weft_msg *msg,
					     uint32_t flags)
{
	return (struct weft_match_key){ flags & WEFT_UNTAGGED ? 0 : msg->tag,
					msg->peer, flags & WEFT_SPACE_MASK };
}

static inline uint64_t recv_ignore(const struct weft_msg *msg, uint32_t flags)
{
	return flags & WEFT_UNTAGGED ? 0 : msg->ignore;
}

static __always_inline void recv_fill_op(struct weft_op *op,
					 const struct weft_msg *msg,
					 uint32_t flags)
{
	op->done = (struct weft_completion){
		.context = msg->context,
		.buf = op->one.iov_base,
		.tag = recv_key(msg, flags).tag,
		.peer = msg->peer,
		.label = msg->label,
		.flags = WEFT_RECV | (flags & (WEFT_UNTAGGED | WEFT_MULTI)),
	};
	op->ignore = recv_ignore(msg, flags);
	op->flags = flags;
}

static __always_inline int recv_make_op(struct weft_cq *cq,
					const struct weft_msg *msg, size_t size,
					struct weft_packer *packer,
					uint32_t flags, struct weft_op **opp)
{
	struct weft_op *op;
	int err = weft_op_get(&cq->ops, &op);

	if (unlikely(err))
		return err;
	err = weft_op_set_buffer(op, msg->iov, msg->iov_count, size);
	if (unlikely(err)) {
		weft_op_put(&cq->ops, op);
		return err;
	}
	recv_fill_op(op, msg, flags);
	if (weft_iov_is_imported(msg->iov, msg->iov_count))
		op->flags |= WEFT_OP_IMPORT;
	if (packer) {
		op->flags |= WEFT_OP_PACKED;
		op->packer = packer;
	}
	*opp = op;
	return 0;
}

/*
 * Make sure of a channel to @peer, whose end would report the peer's death.  If
 * there can be none, fail the receives that name the peer, once its last
 * messages are in, and return the error.
 */
int weft_recv_watch_peer(struct weft_ep *ep, weft_peer_t peer)
{
	struct weft_rx *rx = ep->rx;
	struct weft_chan *chan;
	int err;

	if (rx->peers.entries[peer].chans)
		return 0;
	err = weft_chan_connect(ep, peer, &chan);
	if (!err)
		return 0;
	weft_rx_progress(rx);
	if (rx->peers.entries[peer].chans)
		return 0;
	weft_match_fail_peer(rx, peer, err);
	return err;
}

/*
 * Do the extra work for a large or multi-receive buffer, a sender that the
 * quota holds, or a source that has no channel yet.
 */
static noinline void recv_after_post(struct weft_ep *ep, struct weft_op *op)
{
	bool large = op->size > WEFT_EAGER_MAX &&
		     !(op->flags & (WEFT_MULTI | WEFT_OP_PACKED));
	weft_peer_t peer = op->done.peer;
	struct weft_rx *rx = ep->rx;

	if (op->flags & WEFT_MULTI) {
		op->parts = 1;
		weft_match_fill_multi(rx, op);
	}
	if (rx->quota.nr_held)
		weft_quota_expect(rx, peer);
	if (large) {
		op->marks |= WEFT_OP_LARGE;
		rx->posted.nr_large++;
		weft_early_cts_note_posted(rx, op);
		/* Start the transfer of an RTS that is here already. */
		weft_rx_progress(rx);
	}
	if (peer != WEFT_ANY_PEER)
		weft_recv_watch_peer(ep, peer);
}

static __always_inline int recv_post(struct weft_ep *ep,
				     const struct weft_msg *msg, size_t size,
				     struct weft_packer *packer, uint32_t flags)
{
	struct weft_rx *rx = ep->rx;
	struct weft_unexpected_msg *early;
	bool watched = true;
	struct weft_op *op;
	int err;

	if (msg->peer != WEFT_ANY_PEER) {
		struct weft_peer *peer = weft_peer_at(rx, msg->peer);

		if (unlikely(!peer))
			return -EINVAL;
		watched = peer->chans;
	}
	err = recv_make_op(ep->cq, msg, size, packer, flags, &op);
	if (unlikely(err))
		return err;

	weft_rx_enter(rx);
	early = flags & WEFT_MULTI ?
			NULL :
			weft_unexpected_find(&rx->unexpected, weft_op_key(op),
					     op->ignore);
	if (early) {
		weft_unexpected_remove(&rx->unexpected, early);
		weft_match_queued(ep->cq, op, early);
		weft_unexpected_free(rx, early);
	} else {
		list_append(&rx->posted.queue, &op->node);
		if (flags & WEFT_MULTI)
			op->min_free = msg->min_free;
		if (unlikely(size > WEFT_EAGER_MAX || flags & WEFT_MULTI ||
			     !watched || rx->quota.nr_held))
			recv_after_post(ep, op);
	}
	weft_rx_leave(rx);
	return 0;
}

/* For internal ops: the queue is locked, and the one segment is valid. */
int weft_recv_post(struct weft_ep *ep, const struct weft_msg *msg,
		   uint32_t flags)
{
	return recv_post(ep, msg, msg->iov->iov_len, NULL, flags);
}

static noinline int recv_post_slowly(struct weft_ep *ep,
				     const struct weft_msg *msg, uint32_t flags)
{
	size_t size;
	int err = weft_iov_check(msg->iov, msg->iov_count, &size);

	if (unlikely(err))
		return err;
	if (unlikely(flags & ~RECV_FLAGS ||
		     (flags & WEFT_MULTI && (msg->iov_count != 1 || !size))))
		return -EINVAL;
	err = weft_cq_enter(ep->cq);
	if (unlikely(err))
		return err;
	err = recv_post(ep, msg, size, NULL, flags);
	weft_cq_leave(ep->cq);
	return err;
}

/*
 * Most receives only have to join the queue: they are small and in one piece,
 * no message is unexpected, and the library holds the match lock.  That takes
 * no function call.
 */
static __always_inline bool recv_post_at_once(struct weft_ep *ep,
					      const struct weft_msg *msg,
					      uint32_t flags)
{
	struct weft_rx *rx = ep->rx;
	struct weft_cq *cq = ep->cq;
	struct weft_op *op;

	if (unlikely(flags & ~WEFT_UNTAGGED || !weft_cq_is_ready(cq) ||
		     !weft_msg_fits(msg, WEFT_EAGER_MAX) ||
		     rx->unexpected.count || rx->posted.nr_large))
		return false;
	if (msg->peer != WEFT_ANY_PEER &&
	    unlikely(!weft_peer_chans(rx, msg->peer)))
		return false;
	op = weft_op_take(&cq->ops);
	weft_op_set_buffer(op, msg->iov, 1, msg->iov->iov_len);
	recv_fill_op(op, msg, flags);
	list_append(&rx->posted.queue, &op->node);
	return true;
}

/* Out of line, so that weft_recv() needs no stack frame. */
static noinline int recv_slowly(struct weft_ep *ep, weft_peer_t peer, void *buf,
				size_t len, uint64_t tag, void *context)
{
	return recv_post_slowly(ep,
				WEFT_PLAIN_MSG(peer, buf, len, tag, context),
				0);
}

int weft_recv(struct weft_ep *ep, weft_peer_t peer, void *buf, size_t len,
	      uint64_t tag, void *context)
{
	if (recv_post_at_once(ep, WEFT_PLAIN_MSG(peer, buf, len, tag, context),
			      0))
		return 0;
	return recv_slowly(ep, peer, buf, len, tag, context);
}

int weft_recvmsg(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags)
{
	return recv_post_at_once(ep, msg, flags) ?
		       0 :
		       recv_post_slowly(ep, msg, flags);
}

/* Make progress, holding no sender that the message could come from. */
static void progress_for_peek(struct weft_rx *rx, const struct weft_msg *msg,
			      uint32_t flags)
{
	struct weft_unexpected_quota *quota = &rx->quota;

	/* A program that finds its messages needs no more of them. */
	if (unlikely(quota->nr_waiters) &&
	    !weft_unexpected_find(&rx->unexpected, recv_key(msg, flags),
				  recv_ignore(msg, flags))) {
		quota->was_refused = true;
		quota->peeking = true;
		quota->peeked = msg->peer;
		if (quota->nr_held)
			weft_quota_expect(rx, msg->peer);
	}
	weft_rx_progress(rx);
	quota->peeking = false;
}

static int peek_unexpected(struct weft_ep *ep, const struct weft_msg *msg,
			   uint32_t flags, struct weft_completion *info,
			   struct weft_claim **claim)
{
	struct weft_rx *rx = ep->rx;
	const struct weft_envelope *env;
	struct weft_unexpected_msg *found;
	int err = 0;

	progress_for_peek(rx, msg, flags);
	if (msg->peer != WEFT_ANY_PEER)
		err = weft_recv_watch_peer(ep, msg->peer);
	found = weft_unexpected_find(&rx->unexpected, recv_key(msg, flags),
				     recv_ignore(msg, flags));
	if (!found && weft_quota_blocks(rx, msg->peer))
		return -ENOBUFS;
	if (!found)
		return err ?: -ENOMSG;

	env = &found->arrival.env;
	*info = (struct weft_completion){
		.context = msg->context,
		.len = env->len,
		.msg_len = env->len,
		.tag = env->tag,
		.data = env->data,
		.peer = found->peer,
		.label = msg->label,
		.flags = WEFT_RECV | (env->flags & WEFT_ENVELOPE_FLAGS),
	};
	if (claim) {
		weft_unexpected_remove(&rx->unexpected, found);
		list_append(&rx->unexpected.claimed, &found->node);
		*claim = (struct weft_claim *)found;
	}
	return 0;
}

int weft_peek(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags,
	      struct weft_completion *info, struct weft_claim **claim)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	if (flags & ~WEFT_UNTAGGED ||
	    (msg->peer != WEFT_ANY_PEER && !weft_peer_at(ep->rx, msg->peer))) {
		err = -EINVAL;
	} else {
		weft_rx_enter(ep->rx);
		err = peek_unexpected(ep, msg, flags, info, claim);
		weft_rx_leave(ep->rx);
	}
	weft_cq_leave(ep->cq);
	return err;
}

static int claim_receive(struct weft_ep *ep, struct weft_claim *claim,
			 const struct weft_msg *msg, struct weft_packer *packer,
			 uint32_t flags)
{
	struct weft_unexpected_msg *claimed = (void *)claim;
	struct weft_op *op;
	size_t size;
	int err;

	if (!claimed)
		return -EINVAL;
	err = weft_iov_check(msg->iov, msg->iov_count, &size);
	err = err ?: weft_cq_enter(ep->cq);
	if (err)
		return err;
	if (packer)
		size = packer->len;
	flags |= claimed->arrival.env.flags & WEFT_SPACE_MASK;
	err = recv_make_op(ep->cq, msg, size, packer, flags, &op);
	if (!err) {
		list_del(&claimed->node);
		weft_match_queued(ep->cq, op, claimed);
		weft_unexpected_free(ep->rx, claimed);
		weft_device_flush(weft_device_of(ep->rx));
	}
	weft_cq_leave(ep->cq);
	return err;
}

int weft_recv_claim(struct weft_ep *ep, struct weft_claim *claim,
		    const struct weft_msg *msg, uint32_t flags)
{
	if (flags & ~WEFT_SILENT)
		return -EINVAL;
	return claim_receive(ep, claim, msg, NULL, flags);
}

int weft_recv_packed(struct weft_ep *ep, struct weft_claim *claim,
		     const struct weft_msg *msg, struct weft_packer *packer,
		     uint32_t flags)
{
	struct weft_msg bare = *msg;
	int err;

	if (!packer || !packer->unpack || packer->len > SSIZE_MAX ||
	    flags & ~(WEFT_SILENT | (claim ? 0 : WEFT_UNTAGGED)))
		return -EINVAL;
	bare.iov_count = 0;
	if (claim)
		return claim_receive(ep, claim, &bare, packer, flags);
	err = weft_cq_enter(ep->cq);
	if (err)
		return err;
	err = recv_post(ep, &bare, packer->len, packer, flags);
	weft_cq_leave(ep->cq);
	return err;
}

int weft_discard(struct weft_ep *ep, struct weft_claim *claim)
{
	static const struct weft_msg nothing;

	return claim_receive(ep, claim, &nothing, NULL,
			     WEFT_SILENT | WEFT_OP_DISCARD);
}

/*
 * Search from both ends, since programs cancel in the order of posting or
 * against it.
 */
static struct weft_op *find_by_context(struct list *queue, void *context)
{
	struct list *front = queue->next, *back = queue->prev;

	for (; front != queue; front = front->next, back = back->prev) {
		if (weft_op_of(front)->done.context == context)
			return weft_op_of(front);
		if (weft_op_of(back)->done.context == context)
			return weft_op_of(back);
	}
	return NULL;
}

int weft_recv_cancel(struct weft_rx *rx, void *context)
{
	struct weft_op *op;

	weft_rx_enter(rx);
	/* Only the sender's node knows whether it has used an early CTS. */
	while ((op = find_by_context(&rx->posted.queue, context)) &&
	       op->flags & WEFT_OP_HAS_CTS && !weft_device_of(rx)->error) {
		weft_early_cts_recall(op);
		weft_rx_wait_briefly(rx);
		/* If it has, the RTS may have reached the inbox only now. */
		weft_rx_progress(rx);
	}
	if (op)
		weft_match_withdraw(rx, op, -ECANCELED);
	weft_rx_leave(rx);
	return op ? 0 : -ENOENT;
}

int weft_cancel(struct weft_ep *ep, void *context)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_recv_cancel(ep->rx, context);
	if (err)
		err = weft_resolver_cancel(ep->rx, context);
	weft_cq_leave(ep->cq);
	return err;
}
