// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The owner's side of a channel's life. */
#include "owner.h"

int weft_owner_adopt(struct weft_link *link, struct weft_chan *chan,
		     struct weft_ep *ep, uint64_t peer_id)
{
	struct weft_peer *entry;
	weft_peer_t peer;
	int err = weft_peer_intern(&link->rx->peers, peer_id, &peer);

	if (err)
		return err;
	entry = &link->rx->peers.entries[peer];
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
 * See that the peer's end would be noticed.  If it cannot be, fail the
 * receives that name it, once its last messages are in, and say why.
 */
int weft_chan_watch(struct weft_ep *ep, weft_peer_t peer)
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

/* Take nothing more from it, and have the link end it. */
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
	weft_unexpected_orphan(chan, error);
	weft_quota_forget(chan);
	weft_chan_backlog_trim(chan);
	while (*link != chan)
		link = &(*link)->next;
	*link = chan->next;
	chan->ep->users--;

	if (chan->heard && entry->state == WEFT_PEER_UNKNOWN)
		entry->state = WEFT_PEER_HEARD;
	if (entry->chans)
		return;
	/* This side's own doing says nothing about the peer. */
	if (error != -ECANCELED || entry->state == WEFT_PEER_UNKNOWN) {
		entry->error = (int16_t)error;
		weft_match_fail_peer(rx, chan->peer, error);
	}
	if (entry->state == WEFT_PEER_UNKNOWN)
		weft_peer_forget(&rx->peers, chan->peer);
}

struct weft_chan_backlog *weft_chan_backlog_get(struct weft_chan *chan)
{
	struct weft_chan_backlog *backlog = chan->strain;

	if (backlog)
		return backlog;
	backlog = malloc(sizeof(*backlog));
	if (!backlog)
		return NULL;
	backlog->chan = chan;
	list_init(&backlog->queued);
	list_init(&backlog->unconfirmed);
	list_init(&backlog->blocked);
	list_init(&backlog->throttled);
	list_init(&backlog->rmas);
	backlog->nr_rmas = 0;
	chan->strain = backlog;
	return backlog;
}

/* Free the strain if it has nothing left to say. */
void weft_chan_backlog_trim(struct weft_chan *chan)
{
	struct weft_chan_backlog *backlog = chan->strain;

	if (!backlog || backlog->nr_rmas || !list_empty(&backlog->queued) ||
	    !list_empty(&backlog->unconfirmed) ||
	    !list_empty(&backlog->throttled))
		return;
	free(backlog);
	chan->strain = NULL;
}
