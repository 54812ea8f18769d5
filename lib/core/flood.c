// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The cap on unexpected messages.  A sender past its share is asked for offers
 * in place of data, and one that fills its part of the cap even so is held.
 * A receive whose message can only lie behind held ones would wait for ever,
 * so it fails, once the program has shown that it is not about to make room.
 */
#include <endian.h>

#include "owner.h"

#define GRACE_NS (1000 * NSEC_PER_MSEC)
#define LARGEST (sizeof(struct weft_claim) + WEFT_EAGER_MAX)

static enum weft_pressure pressure_of(size_t held, size_t headers, size_t hold)
{
	if (held >= hold)
		return WEFT_PRESSURE_HOLD;
	return held >= headers ? WEFT_PRESSURE_HEADERS : WEFT_PRESSURE_NONE;
}

static enum weft_pressure total_pressure(const struct weft_flood *flood)
{
	return pressure_of(flood->held, flood->max / 2, flood->max - LARGEST);
}

void weft_flood_set_stuck(struct weft_chan *chan, bool stuck)
{
	struct weft_flood *flood = &chan->link->rx->flood;

	if (chan->stuck == stuck)
		return;
	chan->stuck = stuck;
	flood->nr_stuck += stuck ? 1 : -1;
	if (!stuck) {
		flood->deadline = 0;
		flood->expired = false;
	}
}

static void update(struct weft_flood *flood, struct weft_chan *chan)
{
	enum weft_pressure own, pressure = total_pressure(flood);

	/*
	 * Only a look at its next message shows whether that needs any room, so
	 * a sender is never stopped for what others hold.
	 */
	if (pressure == WEFT_PRESSURE_HOLD && !chan->held)
		pressure = WEFT_PRESSURE_HEADERS;
	own = pressure_of(chan->held, flood->max / 16, flood->max / 4);
	if (own > pressure)
		pressure = own;
	/* Without memory it is tried again at the next message. */
	if (likely(pressure == chan->pressure) || !weft_chan_strain(chan))
		return;

	if (!pressure)
		list_del_init(&chan->strain->pressed);
	else if (!chan->pressure)
		list_append(&flood->pressed, &chan->strain->pressed);
	if (pressure != WEFT_PRESSURE_HOLD)
		weft_flood_set_stuck(chan, false);
	chan->pressure = pressure;
	weft_chan_relax(chan);
	if (chan->link->ops->throttle)
		chan->link->ops->throttle(chan, pressure);
}

static void update_all(struct weft_flood *flood)
{
	list_for_each(node, &flood->pressed)
		update(flood,
		       container_of(node, struct weft_strain, pressed)->chan);
}

/* Is there no room for its next message?  Others may have used it up. */
bool weft_flood_holds(struct weft_chan *chan)
{
	struct weft_flood *flood = &chan->link->rx->flood;

	if (total_pressure(flood) > chan->pressure)
		update(flood, chan);
	return chan->pressure == WEFT_PRESSURE_HOLD ||
	       total_pressure(flood) == WEFT_PRESSURE_HOLD;
}

/* @chan is NULL for a message that has outlived it. */
void weft_flood_charge(struct weft_rx *rx, struct weft_chan *chan, long bytes)
{
	struct weft_flood *flood = &rx->flood;
	enum weft_pressure before = total_pressure(flood);

	flood->held += bytes;
	weft_device_count(&rx->dev, WEFT_C_UNEXPECTED_BYTES, bytes);
	if (bytes < 0) {
		flood->deadline = 0;
		flood->expired = false;
	}
	if (chan) {
		chan->held += bytes;
		update(flood, chan);
	}
	if (total_pressure(flood) < before)
		update_all(flood);
}

void weft_flood_forget(struct weft_chan *chan)
{
	weft_flood_set_stuck(chan, false);
	if (chan->strain)
		list_del_init(&chan->strain->pressed);
}

static bool is_stuck(const struct weft_peer *peer)
{
	const struct weft_chan *chan;

	for (chan = peer->chans; chan; chan = chan->next)
		if (chan->stuck)
			return true;
	return false;
}

static bool is_self(struct weft_rx *rx, const struct weft_peer *peer)
{
	return weft_rx_find_ep(rx, le64toh(peer->addr.id));
}

/* Is every source held that a receive from @peer could match? */
bool weft_flood_blocks(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_peer *entries = rx->peers.entries;

	if (peer != WEFT_ANY_PEER)
		return is_stuck(&entries[peer]);
	for (peer = 0; peer < rx->peers.count; peer++)
		if (entries[peer].state != WEFT_PEER_FREE &&
		    !entries[peer].error && !is_stuck(&entries[peer]) &&
		    !is_self(rx, &entries[peer]))
			return false;
	return true;
}

/* Called as part of progress, while any channel is stuck. */
void weft_flood_check(struct weft_rx *rx)
{
	struct weft_flood *flood = &rx->flood;
	uint64_t now = now_ns();
	bool all;

	if (!flood->deadline)
		flood->deadline = now + GRACE_NS;
	if (now < flood->deadline)
		return;
	flood->deadline = now + GRACE_NS;
	flood->expired = true;

	all = weft_flood_blocks(rx, WEFT_ANY_PEER);
	list_for_each(node, &rx->posted.queue) {
		weft_peer_t peer = weft_op_of(node)->done.peer;

		if (peer == WEFT_ANY_PEER ? all : weft_flood_blocks(rx, peer))
			weft_match_withdraw(rx, weft_op_of(node), -ENOBUFS);
	}
}
