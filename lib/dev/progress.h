/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Progress over a context's device and links. */
#ifndef WEFT_DEV_PROGRESS_H
#define WEFT_DEV_PROGRESS_H

#include "../core/coll_hook.h"
#include "submit.h"

void weft_rx_progress(struct weft_rx *rx);
void weft_rx_wait_briefly(struct weft_rx *rx);
int weft_rx_arm(struct weft_rx *rx);
void weft_rx_busy_poll(struct weft_rx *rx);

/*
 * Whatever matches, or looks at posted receives, lies between these two: they
 * take the match lock from the kernel, and give it back.
 */
static inline void weft_rx_enter(struct weft_rx *rx)
{
	if (unlikely(weft_device_of(rx)->ahead.kernel_may_match))
		weft_lookahead_take(rx);
}

static inline void weft_rx_leave(struct weft_rx *rx)
{
	if (unlikely(rx->posted.nr_large))
		weft_lookahead_give(rx);
	weft_device_flush(weft_device_of(rx));
}

static inline void weft_rx_poll(struct weft_rx *rx)
{
	weft_rx_enter(rx);
	weft_rx_progress(rx);
	weft_rx_leave(rx);
}

/* May it be waiting for a transfer that only an RDMA completion moves on? */
static inline bool weft_rx_wants_busy_poll(struct weft_rx *rx)
{
	return READ_ONCE(weft_device_of(rx)->shared->pollable) &&
	       (rx->nr_handed_over || rx->posted.nr_large);
}

/* Would weft_rx_progress() do no more than poll the local link? */
static inline bool weft_rx_is_quiet(struct weft_rx *rx)
{
	const struct weft_device *dev = weft_device_of(rx);

	return !dev->ahead.kernel_may_match &&
	       !(rx->quota.nr_waiters | dev->nr_written |
		 READ_ONCE(rx->deferred)) &&
	       list_empty(&rx->blocked) && weft_device_is_quiet(dev) &&
	       !rx->extended && !weft_rx_wants_busy_poll(rx) &&
	       (!rx->coll_hook || weft_coll_hook_is_idle(rx->coll_hook));
}

#endif /* WEFT_DEV_PROGRESS_H */
