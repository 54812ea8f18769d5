/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fetching the data of a small unexpected message that its sender kept. */
#ifndef WEFT_PREFETCH_H
#define WEFT_PREFETCH_H

#include "unexpected.h"

/* Is this an RTS whose send may complete before a receive matches it? */
static inline bool weft_is_deferred(const struct weft_unexpected_msg *msg)
{
	return msg->chan && !msg->arrival.payload &&
	       msg->arrival.env.flags & WEFT_RECORD_DEFERRED &&
	       msg->arrival.env.len <= WEFT_EAGER_MAX;
}

/* Has a prefetch begun?  Then the payload may not be there yet. */
static inline bool weft_is_prefetched(const struct weft_unexpected_msg *msg)
{
	return msg->arrival.payload && msg->arrival.payload != msg->bytes;
}

int weft_prefetch_fetch(struct weft_rx *rx, struct weft_unexpected_msg *msg);
int weft_prefetch_start(struct weft_rx *rx, struct weft_unexpected_msg *msg);
int weft_prefetch_all(struct weft_rx *rx);
void weft_prefetch_bulk(struct weft_chan *chan);
void weft_prefetch_finish(struct weft_cq *cq, struct weft_op *op);
void weft_prefetch_deliver(struct weft_cq *cq,
			   const struct weft_unexpected_msg *msg,
			   struct weft_op *recv);
void weft_prefetch_release(const struct weft_unexpected_msg *msg);

#endif /* WEFT_PREFETCH_H */
