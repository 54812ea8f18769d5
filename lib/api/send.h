/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the kinds of send, and one-sided operations, share. */
#ifndef WEFT_API_SEND_H
#define WEFT_API_SEND_H

#include "../core/chan_backlog.h"
#include "../dev/submit.h"
#include "../link/shm_send.h"

/*
 * The fast path: a message of one cache line to a local peer whose ring has
 * room needs no function call.  Returns the channel, or NULL for any other
 * peer.  The queue must need no lock.
 */
static __always_inline struct weft_chan *weft_send_fast_chan(struct weft_ep *ep,
							     weft_peer_t peer)
{
	struct weft_chan *chan;

	if (unlikely(ep->cq->doorbell_due))
		return NULL;
	chan = weft_peer_chans(ep->rx, peer);
	if (unlikely(!chan || chan->ep != ep || !chan->may_send ||
		     weft_backlog_of(chan) || !weft_shm_has_line(chan)))
		return NULL;
	return chan;
}

/* Ring the doorbell for what was just posted, unless more is to come. */
static inline void weft_send_doorbell(struct weft_ep *ep, uint32_t flags,
				      int err)
{
	if (flags & WEFT_MORE && !err)
		ep->cq->doorbell_due = true;
	else
		weft_device_flush(weft_device_of(ep->rx));
}

#endif /* WEFT_API_SEND_H */
