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
