// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Progress over a context's device and links. */
#include <poll.h>

#include "../core/chan_backlog.h"
#include "../core/coll_hook.h"
#include "../core/peer_event.h"
#include "progress.h"
#include "resolver.h"
#include "sys.h"
#include "written.h"

/* Rounds that one progress makes to catch up with a kernel that has more. */
#define MAX_ROUNDS 64

static noinline void rx_do_deferred(struct weft_rx *rx)
{
	uint32_t work = exchange(rx->deferred, 0);

	if (work & WEFT_RX_PEER_EVENTS)
		weft_peer_events_retry(rx);
	if (work & WEFT_RX_RESOLVED)
		weft_resolver_progress(rx);
}

static inline void rx_progress_once(struct weft_rx *rx)
{
	struct weft_device *dev = weft_device_of(rx);
	struct weft_link *link;

	if (unlikely(READ_ONCE(rx->deferred)))
		rx_do_deferred(rx);
	if (unlikely(dev->nr_written))
		weft_written_retry(dev);
	if (unlikely(weft_device_has_events(dev)))
		weft_device_events(dev);
	/* The links may consume what would have woken the progress thread. */
	if (unlikely(rx->coll_hook))
		rx->cq->rearm = true;
	for (link = rx->links; link; link = link->next)
		link->ops->progress(link);
	if (unlikely(!list_empty(&rx->blocked)))
		weft_send_backlogs(rx);
}

static bool device_needs_doorbell(const struct weft_device *dev)
{
	return dev->sq_head != dev->sq_rung || READ_ONCE(dev->shared->overflow);
}

/* Between weft_rx_enter() and weft_rx_leave(). */
void weft_rx_progress(struct weft_rx *rx)
{
	struct weft_device *dev = weft_device_of(rx);
	int rounds = MAX_ROUNDS;

	if (unlikely(dev->error))
		return;
	rx_progress_once(rx);
	while (unlikely(device_needs_doorbell(dev)) && rounds-- &&
	       !dev->error) {
		weft_device_enter(dev, 0);
		rx_progress_once(rx);
	}
	if (unlikely(rx->quota.nr_waiters))
		weft_quota_check(rx);
}

void weft_rx_busy_poll(struct weft_rx *rx)
{
	struct weft_device *dev = weft_device_of(rx);

	dev->busy_polling = true;
	dev->error = weft_sys_enter(dev->fd, WEFT_ENTER_POLL);
}

static void device_end_busy_poll(struct weft_device *dev)
{
	if (dev->busy_polling)
		weft_sys_enter(dev->fd, WEFT_ENTER_END_POLL);
	dev->busy_polling = false;
}

/* Sleep up to a millisecond and make progress, while channels end. */
void weft_rx_wait_briefly(struct weft_rx *rx)
{
	struct pollfd pfd = { .fd = weft_device_of(rx)->fd, .events = POLLIN };

	weft_device_flush(weft_device_of(rx));
	poll(&pfd, 1, 1);
	weft_rx_progress(rx);
}

/* The most milliseconds to sleep, or 0 if there is work now. */
int weft_rx_arm(struct weft_rx *rx)
{
	struct weft_device *dev = weft_device_of(rx);
	uint32_t deferred = READ_ONCE(rx->deferred);
	struct weft_link *link;
	int ms = INT_MAX;

	if (dev->error || weft_device_has_events(dev) ||
	    (rx->streams_due && !list_empty(&rx->blocked)) ||
	    ((dev->nr_written || deferred) && rx->cq->ops.free) ||
	    deferred & WEFT_RX_RESOLVED ||
	    (rx->coll_hook && weft_coll_hook_has_work(rx->coll_hook)))
		return 0;
	if (rx->coll_hook)
		ms = weft_coll_hook_arm(rx->coll_hook);
	if (dev->sq_head != dev->sq_rung)
		ms = min_int(ms, WEFT_RETRY_MS);
	if (rx->quota.nr_waiters)
		ms = min_int(ms, weft_quota_timeout(&rx->quota));
	for (link = rx->links; link && ms; link = link->next)
		ms = min_int(ms, link->ops->arm(link));
	if (ms)
		device_end_busy_poll(dev);
	return ms;
}
