// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that send. */
#include "../core/chan_backlog.h"
#include "../link/shm_send.h"
#include "cq_lock.h"
#include "send.h"

#define SEND_FLAGS                                                            \
	(WEFT_UNTAGGED | WEFT_DATA | WEFT_INJECT | WEFT_DELIVERY |            \
	 WEFT_NOWAIT | WEFT_MORE | WEFT_SILENT | WEFT_FENCE | WEFT_COMPRESS | \
	 WEFT_PRIVATE | WEFT_TRANSMIT | WEFT_BUFFERED)
#define INJECT_FLAGS (WEFT_INJECT | WEFT_NOWAIT | WEFT_SILENT)
#define PACKED_FLAGS (SEND_FLAGS & ~(WEFT_INJECT | WEFT_NOWAIT | WEFT_PRIVATE))
#define AT_ONCE_FLAGS \
	(INJECT_FLAGS | WEFT_UNTAGGED | WEFT_DATA | WEFT_MORE | WEFT_BUFFERED)

_Static_assert(WEFT_INJECT_MAX == WEFT_EAGER_MAX, "an inject is one record");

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
	       !weft_backlog_of(chan) && !chan->unconfirmed &&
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
		/* Only the kernel can read an import, so use a rendezvous. */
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

/* Returns NULL unless the message can take the fast path. */
static __always_inline struct weft_chan *
send_fast_chan(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags)
{
	if (unlikely(flags & ~AT_ONCE_FLAGS || !weft_cq_is_ready(ep->cq) ||
		     !weft_msg_fits(msg, WEFT_TINY)))
		return NULL;
	return weft_send_fast_chan(ep, msg->peer);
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
	return weft_shm_doorbell_if_asked(chan);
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

static int send_post_packed(struct weft_ep *ep, const struct weft_msg *msg,
			    struct weft_packer *packer, uint32_t flags)
{
	struct weft_envelope env = envelope_of(msg, packer->len, flags);
	struct weft_chan *chan;
	struct weft_op *op;
	int err;

	err = weft_chan_to(ep, msg->peer, &chan);
	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	send_describe(op, msg, &env);
	op->flags = flags | WEFT_OP_PACKED;
	op->packer = packer;
	return weft_send_op(chan, op, NULL, 0);
}

int weft_send_packed(struct weft_ep *ep, const struct weft_msg *msg,
		     struct weft_packer *packer, uint32_t flags)
{
	int err;

	if (!packer || !packer->pack || packer->len > SSIZE_MAX ||
	    flags & ~PACKED_FLAGS)
		return -EINVAL;
	err = weft_cq_enter(ep->cq);
	if (err)
		return err;
	err = send_post_packed(ep, msg, packer, flags);
	weft_send_doorbell(ep, flags, err);
	weft_cq_leave(ep->cq);
	return err;
}

/* These two are out of line, so that their callers need no stack frame. */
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
