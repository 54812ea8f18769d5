// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that add, watch and remove peers. */
#include <weft/service.h>

#include "../core/chan.h"
#include "../core/coll_hook.h"
#include "../core/match.h"
#include "../core/peer_event.h"
#include "../dev/progress.h"
#include "cq_lock.h"
#include "peer.h"
#include "recv.h"

/* Only a channel reports a peer's end, so see that an added peer has one. */
static void peer_watch(struct weft_ep *ep, weft_peer_t peer)
{
	struct weft_rx *rx = ep->rx;
	int err = weft_recv_watch_peer(ep, peer);

	if (!err)
		return;
	rx->peers.entries[peer].error = (int16_t)err;
	weft_peer_event_gone(rx, peer);
}

void weft_peers_watch_all(struct weft_ep *ep)
{
	struct weft_peers *peers = &ep->rx->peers;
	weft_peer_t peer;

	for (peer = 0; ep->rx->watches_peers && peer < peers->count; peer++)
		if (peers->entries[peer].state == WEFT_PEER_ADDED &&
		    !(peers->entries[peer].events & WEFT_PEER_IS_GONE))
			peer_watch(ep, peer);
}

int weft_watch_peers(struct weft_ep *ep, void *context)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	ep->rx->watches_peers = true;
	ep->rx->watch_context = context;
	weft_rx_enter(ep->rx);
	weft_peers_watch_all(ep);
	weft_rx_leave(ep->rx);
	weft_cq_leave(ep->cq);
	return 0;
}

int weft_peer_add(struct weft_ep *ep, const struct weft_addr *addr,
		  weft_peer_t *peer)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_peer_insert(&ep->rx->peers, addr, peer);
	if (!err && ep->rx->watches_peers) {
		weft_rx_enter(ep->rx);
		peer_watch(ep, *peer);
		weft_rx_leave(ep->rx);
	}
	weft_cq_leave(ep->cq);
	return err;
}

int weft_peer_address(struct weft_ep *ep, weft_peer_t peer,
		      struct weft_addr *addr)
{
	const struct weft_peer *entry;
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	entry = weft_peer_at(ep->rx, peer);
	if (!entry)
		err = -EINVAL;
	else if (entry->state != WEFT_PEER_ADDED)
		err = -EDESTADDRREQ;
	else
		memcpy(addr, &entry->addr, sizeof(*addr));
	weft_cq_leave(ep->cq);
	return err;
}

bool weft_peer_is_local(struct weft_ep *ep, weft_peer_t peer)
{
	const struct weft_peer *entry;
	struct weft_address own;
	bool local;

	if (weft_cq_enter(ep->cq))
		return false;
	memcpy(&own, &ep->addr, sizeof(own));
	entry = weft_peer_at(ep->rx, peer);
	local = entry && entry->state == WEFT_PEER_ADDED &&
		entry->addr.node == own.node;
	weft_cq_leave(ep->cq);
	return local;
}

static void remove_peer(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_chan *chan;

	/* Keep weft_owner_gone() from freeing the entry under this loop. */
	rx->peers.entries[peer].state = WEFT_PEER_HEARD;
	weft_peer_keep(&rx->peers.entries[peer]);
	while (rx->peers.entries[peer].chans && !weft_device_of(rx)->error) {
		for (chan = rx->peers.entries[peer].chans; chan;
		     chan = chan->next)
			weft_chan_abort(chan, -ECANCELED);
		weft_rx_wait_briefly(rx);
	}
	weft_match_fail_peer(rx, peer, -ECANCELED);
	weft_unexpected_drop(rx, peer);
	weft_peer_events_drop(rx, peer);
	if (!rx->peers.entries[peer].chans)
		weft_peer_forget(&rx->peers, peer);
}

int weft_peer_remove(struct weft_ep *ep, weft_peer_t peer)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	if (weft_peer_at(ep->rx, peer)) {
		if (ep->rx->coll_hook) {
			ep->rx->coll_hook->ops->removing(ep->rx->coll_hook,
							 peer);
			weft_coll_hook_run(ep->rx->coll_hook);
		}
		weft_rx_enter(ep->rx);
		remove_peer(ep->rx, peer);
		weft_rx_leave(ep->rx);
	} else {
		err = -EINVAL;
	}
	weft_cq_leave(ep->cq);
	return err;
}
