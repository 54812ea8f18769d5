/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A channel's life. */
#ifndef WEFT_CORE_CHAN_H
#define WEFT_CORE_CHAN_H

#include "rx.h"

/* What a link can do beyond struct weft_link_ops, in its channels' caps. */
#define WEFT_CAP_RMA (1U << 0)
#define WEFT_CAP_URING (1U << 1)
/* Only a flush shows that an eager message has reached the peer's node. */
#define WEFT_CAP_FLUSH (1U << 2)
/* start() heeds WEFT_OP_WANTS_STREAM. */
#define WEFT_CAP_ASK_STREAM (1U << 3)
/* It shares a bulk area with the peer; see struct weft_bulk_ops. */
#define WEFT_CAP_BULK (1U << 4)
/* send() takes a medium message too, or gives WEFT_WANT_OFFER. */
#define WEFT_CAP_PARTS (1U << 5)

/*
 * Beside the flags of its envelope, an arrival with no payload may have these.
 * Its bytes are in the bulk area, and start() copies them in the library.  With
 * WEFT_CAP_PARTS they follow in parts, which are lost unless it starts at once.
 */
#define WEFT_ARRIVAL_BULK (1U << 4)
/* It was announced.  The sender's number for the stream is in the high bits. */
#define WEFT_ARRIVAL_ANNOUNCED (1U << 5)
#define WEFT_ARRIVAL_ID_SHIFT 6

int weft_chan_connect(struct weft_ep *ep, weft_peer_t peer,
		      struct weft_chan **chan);
void weft_chan_abort(struct weft_chan *chan, int error);

/* The channel to send on, made if need be. */
static inline int weft_chan_to(struct weft_ep *ep, weft_peer_t peer,
			       struct weft_chan **chan)
{
	struct weft_peers *peers = &ep->rx->peers;

	if (unlikely(peer >= peers->count))
		return -EINVAL;
	for (*chan = peers->entries[peer].chans; *chan; *chan = (*chan)->next)
		if (likely((*chan)->ep == ep && (*chan)->may_send))
			return 0;
	return weft_chan_connect(ep, peer, chan);
}

#endif /* WEFT_CORE_CHAN_H */
