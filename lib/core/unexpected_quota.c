// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The quota for unexpected messages.  A sender past its share is asked for an
 * RTS in place of each eager message, and one that fills its part even so is
 * held.
 *
 * The default quota only slows senders down.  None is held while a receive or a
 * peek could match behind its messages, and the quota doubles whenever the
 * program seems to be waiting for a sender that waits for room.
 *
 * An explicit quota is a hard cap.  A receive whose message can only lie behind
 * held ones would wait for ever, so it fails, once the program has shown that
 * it is not about to make room.  A sender that waits for a deferred send would
 * never get as far as being held, so its data is first fetched until it is.
 */
#include <endian.h>

#include "chan_backlog.h"
#include "coll_hook.h"
#include "match.h"
#include "prefetch.h"
#include "stream_recv.h"

#define QUOTA_DEFAULT (64UL << 20)
#define GROW_AFTER_MS 500
#define FAIL_AFTER_MS 1000
#define LARGEST (sizeof(struct weft_unexpected_msg) + WEFT_EAGER_MAX)
/* A channel counts in these, so that its 32 bits reach 64 GiB. */
#define CHAN_UNIT 16

_Static_assert(sizeof(struct weft_unexpected_msg) % CHAN_UNIT == 0,
	       "a header and its data round up alike, apart or together");

void weft_quota_init(struct weft_unexpected_quota *quota, size_t hard_cap)
{
	list_init(&quota->throttled);
	quota->hard = hard_cap;
	quota->max = hard_cap ?: QUOTA_DEFAULT;
}

static size_t chan_bytes_held(const struct weft_chan *chan)
{
	return (size_t)chan->held * CHAN_UNIT;
}

static enum weft_pressure pressure_of(size_t held, size_t headers, size_t hold)
{
	if (held >= hold)
		return WEFT_PRESSURE_HOLD;
	return held >= headers ? WEFT_PRESSURE_HEADERS : WEFT_PRESSURE_NONE;
}

static enum weft_pressure
total_pressure(const struct weft_unexpected_quota *quota)
{
	return pressure_of(quota->held, quota->max / 2, quota->max - LARGEST);
}

static void quota_restart_timer(struct weft_unexpected_quota *quota)
{
	quota->deadline = 0;
	quota->expired = false;
	quota->was_refused = false;
}

/* Count something that waits for the quota, or that has stopped waiting. */
void weft_quota_count_waiter(struct weft_unexpected_quota *quota, bool waits)
{
	if (waits && !quota->nr_waiters)
		quota_restart_timer(quota);
	quota->nr_waiters += waits ? 1 : -1;
}

void weft_quota_set_stuck(struct weft_chan *chan, bool stuck)
{
	struct weft_unexpected_quota *quota = &chan->link->rx->quota;

	if (chan->stuck == stuck)
		return;
	chan->stuck = stuck;
	quota->nr_stuck += stuck ? 1 : -1;
	weft_quota_count_waiter(quota, stuck);
	if (quota->hard)
		quota_restart_timer(quota);
}

/*
 * Could a receive or peek match behind this channel's unexpected messages?
 * Then its headers must be taken, however many there are.  A stream's receive
 * has been matched, so its sender may fill all of a hard cap.
 */
static bool chan_is_expected(struct weft_chan *chan)
{
	struct weft_rx *rx = chan->link->rx;
	struct weft_unexpected_quota *quota = &rx->quota;

	if (weft_stream_is_awaited(chan))
		return !quota->hard ||
		       total_pressure(quota) != WEFT_PRESSURE_HOLD;
	if (quota->hard)
		return false;
	if (quota->peeking &&
	    (quota->peeked == WEFT_ANY_PEER || quota->peeked == chan->peer))
		return true;
	return weft_posted_expects(&rx->posted, chan->peer);
}

static void set_pressure(struct weft_unexpected_quota *quota,
			 struct weft_chan *chan, enum weft_pressure pressure)
{
	bool was_held = chan->pressure == WEFT_PRESSURE_HOLD;
	bool hold = pressure == WEFT_PRESSURE_HOLD;

	if (!pressure)
		list_del_init(&weft_backlog_of(chan)->throttled);
	else if (!chan->pressure)
		list_append(&quota->throttled,
			    &weft_backlog_of(chan)->throttled);
	if (hold != was_held) {
		quota->nr_held += hold ? 1 : -1;
		weft_quota_count_waiter(quota, hold);
	}
	if (!hold)
		weft_quota_set_stuck(chan, false);
	chan->pressure = pressure;
}

static void quota_update_chan(struct weft_unexpected_quota *quota,
			      struct weft_chan *chan)
{
	enum weft_pressure own, pressure = total_pressure(quota);

	/*
	 * Only a look at its next message shows whether that needs any room, so
	 * a sender is never stopped for what others hold.
	 */
	if (pressure == WEFT_PRESSURE_HOLD && !chan->held)
		pressure = WEFT_PRESSURE_HEADERS;
	own = pressure_of(chan_bytes_held(chan), quota->max / 16,
			  quota->max / 4);
	if (own > pressure)
		pressure = own;
	if (pressure == WEFT_PRESSURE_HOLD && chan_is_expected(chan))
		pressure = WEFT_PRESSURE_HEADERS;
	/* Without memory for a backlog, try again at the next message. */
	if (likely(pressure == chan->pressure) || !weft_chan_backlog_get(chan))
		return;

	set_pressure(quota, chan, pressure);
	weft_chan_backlog_trim(chan);
	if (chan->link->ops->throttle)
		chan->link->ops->throttle(chan, pressure);
}

static void quota_update_all(struct weft_unexpected_quota *quota)
{
	list_for_each(node, &quota->throttled)
		quota_update_chan(quota,
				  container_of(node, struct weft_chan_backlog,
					       throttled)
					  ->chan);
}

/* A receive or a peek has found no message from @peer.  Let more come. */
void weft_quota_expect(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_chan *chan;

	if (rx->quota.hard)
		return;
	if (peer == WEFT_ANY_PEER)
		quota_update_all(&rx->quota);
	for (chan = weft_peer_chans(rx, peer); chan; chan = chan->next)
		quota_update_chan(&rx->quota, chan);
}

/*
 * Must the channel's next message wait?  Other senders may have filled the
 * quota.
 */
bool weft_quota_holds(struct weft_chan *chan)
{
	struct weft_unexpected_quota *quota = &chan->link->rx->quota;

	if (total_pressure(quota) > chan->pressure)
		quota_update_chan(quota, chan);
	if (chan->pressure == WEFT_PRESSURE_HOLD)
		return true;
	return total_pressure(quota) == WEFT_PRESSURE_HOLD &&
	       !chan_is_expected(chan);
}

/* May the channel's payloads be kept, and not only its headers? */
bool weft_quota_has_room(const struct weft_chan *chan)
{
	const struct weft_unexpected_quota *quota = &chan->link->rx->quota;
	enum weft_pressure most = quota->fills_cap ? WEFT_PRESSURE_HEADERS :
						     WEFT_PRESSURE_NONE;

	return chan->pressure <= most && total_pressure(quota) <= most &&
	       weft_quota_can_charge(chan);
}

/* Would the channel's count survive one more message? */
bool weft_quota_can_charge(const struct weft_chan *chan)
{
	return chan->held < UINT32_MAX - LARGEST;
}

/* @chan is NULL for a message that has outlived it. */
void weft_quota_charge(struct weft_rx *rx, struct weft_chan *chan, long bytes)
{
	struct weft_unexpected_quota *quota = &rx->quota;
	enum weft_pressure before = total_pressure(quota);
	long units = (labs(bytes) + CHAN_UNIT - 1) / CHAN_UNIT;

	quota->held += bytes;
	weft_rx_count(rx, WEFT_C_UNEXPECTED_BYTES, bytes);
	if (quota->hard && bytes < 0) {
		quota->fills_cap = false;
		quota_restart_timer(quota);
	}
	/* A trickle from another peer must not keep the quota from growing. */
	if (chan && chan_bytes_held(chan) > 2 * LARGEST)
		quota_restart_timer(quota);
	if (chan) {
		chan->held += bytes < 0 ? -units : units;
		quota_update_chan(quota, chan);
	}
	if (total_pressure(quota) < before) {
		quota_restart_timer(quota);
		quota_update_all(quota);
	}
}

void weft_quota_forget(struct weft_chan *chan)
{
	weft_quota_set_stuck(chan, false);
	if (chan->pressure)
		set_pressure(&chan->link->rx->quota, chan, WEFT_PRESSURE_NONE);
}

static bool peer_is_stuck(const struct weft_peer *peer)
{
	const struct weft_chan *chan;

	for (chan = peer->chans; chan; chan = chan->next)
		if (chan->stuck)
			return true;
	return false;
}

static bool peer_is_self(struct weft_rx *rx, const struct weft_peer *peer)
{
	return weft_rx_find_ep(rx, le64toh(peer->addr.id));
}

/* Does a hard cap hold every source that a receive from @peer could match? */
bool weft_quota_blocks(struct weft_rx *rx, weft_peer_t peer)
{
	struct weft_peer *entries = rx->peers.entries;

	if (!rx->quota.hard || !rx->quota.expired || !rx->quota.nr_stuck)
		return false;
	if (peer != WEFT_ANY_PEER)
		return peer_is_stuck(&entries[peer]);
	for (peer = 0; peer < rx->peers.count; peer++)
		if (entries[peer].state != WEFT_PEER_FREE &&
		    !entries[peer].error && !peer_is_stuck(&entries[peer]) &&
		    !peer_is_self(rx, &entries[peer]))
			return false;
	return true;
}

static void fail_blocked_receives(struct weft_rx *rx)
{
	bool all = weft_quota_blocks(rx, WEFT_ANY_PEER);

	list_for_each(node, &rx->posted.queue) {
		weft_peer_t peer = weft_op_of(node)->done.peer;

		if (peer == WEFT_ANY_PEER ? all : weft_quota_blocks(rx, peer))
			weft_match_withdraw(rx, weft_op_of(node), -ENOBUFS);
	}
}

/* Half of a message cannot be received again, so its channel ends. */
static void fail_blocked_streams(struct weft_unexpected_quota *quota)
{
	quota_update_all(quota);
	list_for_each(node, &quota->throttled) {
		struct weft_chan *chan =
			container_of(node, struct weft_chan_backlog, throttled)
				->chan;

		if (chan->stuck && weft_stream_is_awaited(chan))
			weft_chan_abort(chan, -ENOBUFS);
	}
}

/* A held sender that waits for a deferred send has no next message to show. */
static void mark_deferred_senders_stuck(struct weft_rx *rx)
{
	list_for_each(node, &rx->unexpected.queue) {
		struct weft_unexpected_msg *msg =
			container_of(node, struct weft_unexpected_msg, node);

		if (!weft_is_deferred(msg))
			continue;
		quota_update_chan(&rx->quota, msg->chan);
		if (msg->chan->pressure == WEFT_PRESSURE_HOLD &&
		    !weft_stream_is_awaited(msg->chan))
			weft_quota_set_stuck(msg->chan, true);
	}
}

/* Is there anything on this queue that the program could be waiting for? */
static bool cq_has_pending_work(struct weft_cq *cq)
{
	list_for_each(node, &cq->contexts) {
		struct weft_rx *rx = weft_rx_of(node);

		if (!list_empty(&rx->posted.queue) || rx->nr_handed_over ||
		    !list_empty(&rx->blocked) ||
		    (rx->coll_hook && !list_empty(&rx->coll_hook->stalled)) ||
		    READ_ONCE(rx->quota.waits_unseen))
			return true;
	}
	return false;
}

/* Says whether there may be room for more deferred data now. */
static bool relax_quota(struct weft_rx *rx)
{
	struct weft_unexpected_quota *quota = &rx->quota;

	if (list_empty(&quota->throttled) && !total_pressure(quota))
		return false;
	if (!quota->was_refused && !cq_has_pending_work(rx->cq))
		return false;
	if (quota->hard)
		quota->fills_cap = true;
	else
		quota->max *= 2;
	quota_update_all(quota);
	return true;
}

/* Called as part of progress, while anything waits for the quota. */
void weft_quota_check(struct weft_rx *rx)
{
	struct weft_unexpected_quota *quota = &rx->quota;
	uint64_t period = quota->hard ? FAIL_AFTER_MS : GROW_AFTER_MS;
	uint64_t now = now_ns();
	bool more_room;

	if (!quota->deadline)
		quota->deadline = now + period * NSEC_PER_MSEC;
	if (now < quota->deadline)
		return;
	more_room = relax_quota(rx) || !quota->expired;
	quota->deadline = now + period * NSEC_PER_MSEC;
	quota->expired = true;
	quota->was_refused = false;

	if (quota->hard && quota->nr_stuck) {
		fail_blocked_receives(rx);
		fail_blocked_streams(quota);
	}
	/* Without memory, look at the queue again the next time. */
	if (more_room && weft_prefetch_all(rx))
		quota->expired = false;
	if (quota->hard)
		mark_deferred_senders_stuck(rx);
}

/* The most milliseconds to sleep, while anything waits for the quota. */
int weft_quota_timeout(const struct weft_unexpected_quota *quota)
{
	if (quota->nr_stuck || !quota->deadline)
		return WEFT_RETRY_MS;
	return ms_until(quota->deadline, now_ns());
}
