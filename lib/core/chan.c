// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel's life: connecting, adopting, aborting and ending it. */
#include "chan_backlog.h"
#include "match.h"
#include "peer_event.h"
#include "rma.h"
#include "stream_recv.h"

int weft_owner_adopt(struct weft_link *link, struct weft_chan *chan,
		     struct weft_ep *ep, uint64_t peer_id)
{
	struct weft_peer *entry;
	weft_peer_t peer;
	int err = weft_peer_intern(&link->rx->peers, peer_id, &peer);

	if (err)
		return err;
	entry = &link->rx->peers.entries[peer];
	/* This side connects to no such peer, so the peer has. */
	if (!entry->chans && (entry->state != WEFT_PEER_ADDED || entry->error))
		weft_peer_event_came(link->rx, peer);
	*chan = (struct weft_chan){
		.link = link, .ep = ep, .next = entry->chans, .peer = peer
	};
	entry->chans = chan;
	entry->error = 0;
	ep->users++;
	return 0;
}

/* Ask each link in turn for a channel to send on. */
int weft_chan_connect(struct weft_ep *ep, weft_peer_t peer,
		      struct weft_chan **chan)
{
	struct weft_peer *entry = weft_peer_at(ep->rx, peer);
	struct weft_link *link;
	struct weft_addr addr;
	int err = -ENXIO;

	if (!entry)
		return -EINVAL;
	if (entry->error)
		return entry->error;
	if (entry->state != WEFT_PEER_ADDED)
		return -EDESTADDRREQ;
	memcpy(&addr, &entry->addr, sizeof(addr));
	for (link = ep->rx->links; link && err == -ENXIO; link = link->next)
		err = link->ops->connect(link, ep, &addr, chan);
	if (!err && (*chan)->error)
		return (*chan)->error;
	if (!err)
		(*chan)->may_send = true;
	return err;
}

/*
 * Fail the channel's sends, drop its further messages, and have the link end
 * it.
 */
void weft_chan_abort(struct weft_chan *chan, int error)
{
	if (chan->error)
		return;
	chan->error = (int16_t)error;
	chan->may_send = false;
	weft_send_fail(chan, error);
	weft_chan_backlog_trim(chan);
	chan->link->ops->shut(chan);
}

void weft_owner_gone(struct weft_chan *chan, int error)
{
	struct weft_rx *rx = chan->link->rx;
	struct weft_peer *entry = &rx->peers.entries[chan->peer];
	struct weft_chan **link = &entry->chans;

	error = chan->error ?: error;
	weft_send_fail(chan, error);
	weft_rma_orphan(chan);
	weft_stream_recv_orphan(chan, error);
	weft_unexpected_orphan(chan, error);
	weft_quota_forget(chan);
	weft_chan_backlog_trim(chan);
	while (*link != chan)
		link = &(*link)->next;
	*link = chan->next;
	chan->ep->users--;

	if (chan->heard)
		weft_peer_keep(entry);
	if (entry->chans)
		return;
	if (entry->events & WEFT_PEER_UNSEEN)
		entry->state = WEFT_PEER_UNKNOWN;
	/*
	 * A channel that this side cancelled does not mean that the peer is
	 * gone.
	 */
	if (error != -ECANCELED || entry->state == WEFT_PEER_UNKNOWN) {
		entry->error = (int16_t)error;
		weft_match_fail_peer(rx, chan->peer, error);
	}
	/* But with no address for it, this side cannot connect again. */
	if (error != -ECANCELED || entry->state != WEFT_PEER_ADDED)
		weft_peer_event_gone(rx, chan->peer);
	if (entry->state == WEFT_PEER_UNKNOWN)
		weft_peer_forget(&rx->peers, chan->peer);
}
