// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one file of this test that looks into the library. */
#include "../model/model.h"
#include "history.h"
#include "lib/core/chan_backlog.h"
#include "lib/core/stream_recv.h"
#include "lib/link/shm.h"

static struct weft_shm *shm_of(struct weft_ep *ep, weft_peer_t peer)
{
	struct weft_chan *chan = ep->rx->peers.entries[peer].chans;

	return chan ? weft_dev_chan_of(chan)->shm : NULL;
}

/* Move a position to the same place in the last lap before 2^32. */
static uint32_t warp(uint32_t *pos, uint32_t size)
{
	uint32_t shift = *pos % size - size - *pos;

	*pos += shift;
	return shift;
}

/* Every ring is empty, and the peers are warped too before anything moves. */
void inside_warp(struct weft_ep *ep)
{
	struct weft_device *dev = weft_device_of(ep->rx);
	struct weft_shared *shared = dev->shared;

	warp(&dev->event_tail, WEFT_NR_EVENTS);
	shared->event_head = dev->event_tail;
	shared->event_tail = dev->event_tail;

	warp(&dev->sq_head, WEFT_SQ_SIZE);
	dev->sq_rung = dev->sq_head;
	shared->sq_head = dev->sq_head;
	shared->sq_tail = dev->sq_head;

	model_shift_inbox(&ep->addr, warp(&dev->inbox_tail, WEFT_INBOX_SIZE));
	shared->inbox_tail = dev->inbox_tail;

	for (weft_peer_t peer = 0; peer < ep->rx->peers.count; peer++) {
		struct weft_shm *shm = shm_of(ep, peer);

		if (shm && shm->out)
			shm->limit += warp(&shm->head, WEFT_RING_SIZE);
		if (shm && shm->in)
			shm->in->tail += warp(&shm->reader.pos, WEFT_RING_SIZE);
	}
}

/* Have the inbox and every local ring passed 2^32 since the warp? */
bool inside_wrapped(struct weft_ep *ep)
{
	for (weft_peer_t peer = 0; peer < ep->rx->peers.count; peer++)
		if (shm_of(ep, peer) &&
		    (int32_t)shm_of(ep, peer)->reader.pos < 0)
			return false;
	return (int32_t)weft_device_of(ep->rx)->inbox_tail >= 0;
}

/* How many of a sender's newest messages have not left its library. */
int inside_queued_sends(struct weft_ep *ep)
{
	struct weft_chan *chan = weft_peer_chans(ep->rx, 0);
	int count = 0;

	if (!chan || !weft_backlog_of(chan))
		return 0;
	list_for_each(node, &weft_backlog_of(chan)->queued)
		count++;
	return count;
}

static bool has_message_in_bulk(struct weft_rx *rx)
{
	struct weft_unexpected_msg *newest = container_of(
		rx->unexpected.queue.prev, struct weft_unexpected_msg, node);

	return rx->unexpected.count &&
	       newest->arrival.env.flags & WEFT_ARRIVAL_BULK;
}

void inside_observe(struct weft_ep *ep, struct coverage *coverage)
{
	struct weft_rx *rx = ep->rx;

	coverage->full_tables += weft_device_of(rx)->ahead.nr_slots ==
				 WEFT_NR_SLOTS;
	coverage->holds += !!rx->quota.nr_stuck;
	coverage->in_bulk += has_message_in_bulk(rx);
	for (weft_peer_t peer = 0; peer < rx->peers.count; peer++) {
		struct weft_chan *chan = rx->peers.entries[peer].chans;

		if (chan && chan->pressure == WEFT_PRESSURE_HEADERS)
			coverage->headers_only++;
		coverage->streams += chan && weft_stream_is_awaited(chan);
	}
}
