/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Matching.  The usual arrival is inline, for the built-in links' loops. */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "rx.h"

void weft_match_logged(struct weft_op *op, struct weft_chan *chan,
		       struct weft_arrival *arrival, bool started);
void weft_match_queued(struct weft_cq *cq, struct weft_op *op,
		       const struct weft_unexpected_msg *msg);
void weft_match_store(struct weft_cq *cq, struct weft_op *op,
		      const void *bytes);
void weft_match_fill_multi(struct weft_rx *rx, struct weft_op *multi);
void weft_match_withdraw(struct weft_rx *rx, struct weft_op *op, int error);
void weft_match_fail_peer(struct weft_rx *rx, weft_peer_t peer, int error);
int weft_match_slowly(struct weft_chan *chan, struct weft_arrival arrival,
		      struct weft_op *op);

static inline void weft_match_describe(struct weft_op *op, weft_peer_t peer,
				       const struct weft_envelope *env)
{
	op->done.len = min_size(env->len, op->size);
	op->done.msg_len = env->len;
	op->done.tag = env->tag;
	op->done.data = env->data;
	op->done.peer = peer;
	op->done.flags |= env->flags & WEFT_DATA;
	if (unlikely(env->len > op->size))
		op->done.status = -EMSGSIZE;
}

static inline struct weft_match_key
weft_match_key_of(const struct weft_chan *chan, const struct weft_envelope *env)
{
	return (struct weft_match_key){ env->tag, chan->peer,
					env->flags & WEFT_SPACE_MASK };
}

/* weft_owner_arrive(), for a channel of @rx. */
static __always_inline int weft_match_arrive(struct weft_rx *rx,
					     struct weft_chan *chan,
					     const struct weft_arrival *arrival)
{
	const struct weft_envelope *env = &arrival->env;
	struct weft_op *op = weft_posted_find(&rx->posted,
					      weft_match_key_of(chan, env));

	if (unlikely(!op || !arrival->payload || chan->error || chan->stuck ||
		     op->marks || op->flags & ~WEFT_SPACE_MASK ||
		     op->iov != &op->one || env->len > op->size))
		return weft_match_slowly(chan, *arrival, op);
	chan->heard = true;
	list_del(&op->node);
	list_append(&rx->cq->done, &op->node);
	weft_match_describe(op, chan->peer, env);
	weft_copy(op->one.iov_base, arrival->payload, env->len);
	return 0;
}

#endif /* WEFT_MATCH_H */
