// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The quota for unexpected messages.  A sender past its share is asked for
 * offers in place of data, and one that fills its part even so is held.
 *
 * The default quota only slows senders down.  None is held while a receive or
 * a peek could match behind its messages, and the quota doubles whenever the
 * program seems to be waiting for a sender that waits for room.
 *
 * An explicit quota is a hard cap.  A receive whose message can only lie behind
 * held ones would wait for ever, so it fails, once the program has shown that
 * it is not about to make room.
 */
#include <endian.h>

#include "owner.h"

#define QUOTA_DEFAULT (64UL << 20)
#define GROW_AFTER_MS 500
#define FAIL_AFTER_MS 1000
#define LARGEST (sizeof(struct weft_claim) + WEFT_EAGER_MAX)
/* A channel counts in these, so that its 32 bits reach 64 GiB. */
#define CHAN_UNIT 16

_Static_assert(sizeof(struct weft_claim) % CHAN_UNIT == 0,
	       "a header and its data round up alike, apart or together");

void weft_flood_init(struct weft_flood *flood, size_t hard_cap)
{
	list_init(&flood->pressed);
	flood->hard = hard_cap;
	flood->max = hard_cap ?: QUOTA_DEFAULT;
}

static size_t bytes_of(const struct weft_chan *chan)
{
	return (size_t)chan->held * CHAN_UNIT;
}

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

static void restart_timer(struct weft_flood *flood)
{
	flood->deadline = 0;
	flood->expired = false;
	flood->was_refused = false;
}

/* Count something that waits for the quota, or that has stopped waiting. */
void weft_flood_count_waiter(struct weft_flood *flood, bool waits)
{
	if (waits && !flood->nr_waiters)
		restart_timer(flood);
	flood->nr_waiters += waits ? 1 : -1;
}

void weft_flood_set_stuck(struct weft_chan *chan, bool stuck)
{
	struct weft_flood *flood = &chan->link->rx->flood;

	if (chan->stuck == stuck)
		return;
	chan->stuck = stuck;
	flood->nr_stuck += stuck ? 1 : -1;
	weft_flood_count_waiter(flood, stuck);
	if (flood->hard)
		restart_timer(flood);
}

/* Must its headers be taken, however many there are? */
static bool is_expected(struct weft_chan *chan)
{
	struct weft_rx *rx = chan->link->rx;
	struct weft_flood *flood = &rx->flood;

	if (flood->hard)
		return false;
	if (flood->peeking &&
	    (flood->peeked == WEFT_ANY_PEER || flood->peeked == chan->peer))
		return true;
	return weft_posted_expects(&rx->posted, chan->peer);
}

static void set_pressure(struct weft_flood *flood, struct weft_chan *chan,
			 enum weft_pressure pressure)
{
	bool was_held = chan->pressure == WEFT_PRESSURE_HOLD;
	bool hold = pressure == WEFT_PRESSURE_HOLD;

	if (!pressure)
		list_del_init(&chan->strain->pressed);
	else if (!chan->pressure)
		list_append(&flood->pressed, &chan->strain->pressed);
	if (hold != was_held) {
		flood->nr_held += hold ? 1 : -1;
		weft_flood_count_waiter(flood, hold);
	}
	if (!hold)
		weft_flood_set_stuck(chan, false);
	chan->pressure = pressure;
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
	own = pressure_of(bytes_of(chan), flood->max / 16, flood->max / 4);
	if (own > pressure)
		pressure = own;
	if (pressure == WEFT_PRESSURE_HOLD && is_expected(chan))
		pressure = WEFT_PRESSURE_HEADERS;
	/* Without memory it is tried again at the next message. */
	if (likely(pressure == chan->pressure) || !weft_chan_strain(chan))
		return;

	set_pressure(flood, chan, pressure);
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

/* A receive or a peek has found no message from @peer.  Let more come. */
void weft_flood_expect(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_chan *chan;

	if (rx->flood.hard)
		return;
	if (peer == WEFT_ANY_PEER)
		update_all(&rx->flood);
	for (chan = weft_peer_chans(rx, peer); chan; chan = chan->next)
		update(&rx->flood, chan);
}

/* Is there no room for its next message?  Others may have used it up. */
bool weft_flood_holds(struct weft_chan *chan)
{
	struct weft_flood *flood = &chan->link->rx->flood;

	if (total_pressure(flood) > chan->pressure)
		update(flood, chan);
	if (chan->pressure == WEFT_PRESSURE_HOLD)
		return true;
	return total_pressure(flood) == WEFT_PRESSURE_HOLD &&
	       !is_expected(chan);
}

/* May its data be kept, and not only its headers? */
bool weft_flood_has_room(const struct weft_chan *chan)
{
	return !chan->pressure && !total_pressure(&chan->link->rx->flood) &&
	       weft_flood_can_charge(chan);
}

/* Would the channel's count survive one more message? */
bool weft_flood_can_charge(const struct weft_chan *chan)
{
	return chan->held < UINT32_MAX - LARGEST;
}

/* @chan is NULL for a message that has outlived it. */
void weft_flood_charge(struct weft_rx *rx, struct weft_chan *chan, long bytes)
{
	struct weft_flood *flood = &rx->flood;
	enum weft_pressure before = total_pressure(flood);
	long units = (labs(bytes) + CHAN_UNIT - 1) / CHAN_UNIT;

	flood->held += bytes;
	weft_device_count(&rx->dev, WEFT_C_UNEXPECTED_BYTES, bytes);
	/* A trickle from another peer must not keep the quota from growing. */
	if (flood->hard ? bytes < 0 : chan && bytes_of(chan) > 2 * LARGEST)
		restart_timer(flood);
	if (chan) {
		chan->held += bytes < 0 ? -units : units;
		update(flood, chan);
	}
	if (total_pressure(flood) < before) {
		restart_timer(flood);
		update_all(flood);
	}
}

void weft_flood_forget(struct weft_chan *chan)
{
	weft_flood_set_stuck(chan, false);
	if (chan->pressure)
		set_pressure(&chan->link->rx->flood, chan, WEFT_PRESSURE_NONE);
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

/* Does a hard cap hold every source that a receive from @peer could match? */
bool weft_flood_blocks(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_peer *entries = rx->peers.entries;

	if (!rx->flood.hard || !rx->flood.expired || !rx->flood.nr_stuck)
		return false;
	if (peer != WEFT_ANY_PEER)
		return is_stuck(&entries[peer]);
	for (peer = 0; peer < rx->peers.count; peer++)
		if (entries[peer].state != WEFT_PEER_FREE &&
		    !entries[peer].error && !is_stuck(&entries[peer]) &&
		    !is_self(rx, &entries[peer]))
			return false;
	return true;
}

static void fail_blocked_receives(struct weft_rx *rx)
{
	bool all = weft_flood_blocks(rx, WEFT_ANY_PEER);

	list_for_each(node, &rx->posted.queue) {
		weft_peer_t peer = weft_op_of(node)->done.peer;

		if (peer == WEFT_ANY_PEER ? all : weft_flood_blocks(rx, peer))
			weft_match_withdraw(rx, weft_op_of(node), -ENOBUFS);
	}
}

/* Is there anything on this queue that the program could be waiting for? */
static bool has_pending_work(struct weft_cq *cq)
{
	list_for_each(node, &cq->contexts) {
		struct weft_rx *rx = weft_rx_of(node);

		if (!list_empty(&rx->posted.queue) || rx->nr_handed_over ||
		    !list_empty(&rx->blocked) ||
		    READ_ONCE(rx->flood.waits_unseen))
			return true;
	}
	return false;
}

static bool grow_quota(struct weft_rx *rx)
{
	struct weft_flood *flood = &rx->flood;

	if (flood->hard ||
	    (list_empty(&flood->pressed) && !total_pressure(flood)))
		return false;
	if (!flood->was_refused && !has_pending_work(rx->cq))
		return false;
	flood->max *= 2;
	update_all(flood);
	return true;
}

/* Called as part of progress, while anything waits for the quota. */
void weft_flood_check(struct weft_rx *rx)
{
	struct weft_flood *flood = &rx->flood;
	uint64_t period = flood->hard ? FAIL_AFTER_MS : GROW_AFTER_MS;
	uint64_t now = now_ns();
	bool more_room;

	if (!flood->deadline)
		flood->deadline = now + period * NSEC_PER_MSEC;
	if (now < flood->deadline)
		return;
	more_room = grow_quota(rx) || !flood->expired;
	flood->deadline = now + period * NSEC_PER_MSEC;
	flood->expired = true;
	flood->was_refused = false;

	if (flood->hard && flood->nr_stuck)
		fail_blocked_receives(rx);
	/* Without memory, look at the queue again the next time. */
	if (more_room && weft_prefetch_all(rx))
		flood->expired = false;
}

/* The most milliseconds to sleep, while anything waits for the quota. */
int weft_flood_timeout(const struct weft_flood *flood)
{
	if (flood->nr_stuck || !flood->deadline)
		return WEFT_RETRY_MS;
	return ms_until(flood->deadline, now_ns());
}
