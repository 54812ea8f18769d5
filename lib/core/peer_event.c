// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completions that say that a peer has come or gone.  One that finds no free
 * operation waits as a bit in the peer's entry, so none is lost.
 */
#include <weft/service.h>

#include "peer_event.h"

static bool peer_event_post(struct weft_rx *rx, weft_peer_t peer, uint32_t flag,
			    int status)
{
	struct weft_op *op;

	if (weft_op_get(&rx->cq->ops, &op)) {
		weft_rx_defer(rx, WEFT_RX_PEER_EVENTS);
		return false;
	}
	op->done = (struct weft_completion){ .context = rx->watch_context,
					     .peer = peer,
					     .flags = flag,
					     .status = status };
	/* Contexts that share a queue have the same peer numbers. */
	op->stream = rx;
	list_append(&rx->cq->done, &op->node);
	return true;
}

static void peer_events_post(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_peer *entry = &rx->peers.entries[peer];

	if (entry->events & WEFT_PEER_CAME_DUE) {
		if (!peer_event_post(rx, peer, WEFT_PEER_CAME, 0))
			return;
		entry->events &= ~WEFT_PEER_CAME_DUE;
	}
	if (entry->events & WEFT_PEER_GONE_DUE &&
	    peer_event_post(rx, peer, WEFT_PEER_GONE,
			    entry->error ?: -ECANCELED))
		entry->events &= ~WEFT_PEER_GONE_DUE;
}

static void peer_event_add(struct weft_rx *rx, weft_peer_t peer, uint8_t events)
{
	struct weft_peer *entry = &rx->peers.entries[peer];

	weft_peer_keep(entry);
	entry->events |= events;
	peer_events_post(rx, peer);
}

void weft_peer_event_came(struct weft_rx *rx, weft_peer_t peer)
{
	if (!rx->watches_peers)
		return;
	/* A departure that was never reported is out of date now. */
	rx->peers.entries[peer].events = 0;
	peer_event_add(rx, peer, WEFT_PEER_CAME_DUE);
}

void weft_peer_event_gone(struct weft_rx *rx, weft_peer_t peer)
{
	if (rx->watches_peers &&
	    !(rx->peers.entries[peer].events & WEFT_PEER_IS_GONE))
		peer_event_add(rx, peer,
			       WEFT_PEER_GONE_DUE | WEFT_PEER_IS_GONE);
}

void weft_peer_events_retry(struct weft_rx *rx)
{
	weft_peer_t peer;

	/* Keep a full pool from costing each poll a walk of the table. */
	if (!rx->cq->ops.free && weft_op_pool_grow(&rx->cq->ops)) {
		weft_rx_defer(rx, WEFT_RX_PEER_EVENTS);
		return;
	}
	for (peer = 0; peer < rx->peers.count; peer++)
		peer_events_post(rx, peer);
}

/* The peer's number is about to stand for another. */
void weft_peer_events_drop(struct weft_rx *rx, weft_peer_t peer)
{
	if (!rx->watches_peers)
		return;
	list_for_each(node, &rx->cq->done) {
		struct weft_op *op = weft_op_of(node);

		if (op->done.flags & (WEFT_PEER_CAME | WEFT_PEER_GONE) &&
		    op->done.peer == peer && op->stream == rx) {
			list_del(node);
			weft_op_put(&rx->cq->ops, op);
		}
	}
}
