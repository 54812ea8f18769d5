// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Progress over a context's lanes, and sleeping on them. */
#include <sys/epoll.h>

#include "lane_life.h"
#include "lane_recv.h"

/* While a lane is being set up, rdma_cm's descriptor is read this rarely. */
#define POLLS_PER_EVENTS 32

static bool lanes_are_changing(const struct weft_lanes *lanes)
{
	return lanes->nr_open != lanes->nr_up;
}

static noinline void lanes_read_events(struct weft_lanes *lanes)
{
	if (lanes->has_events)
		weft_device_count(weft_device_of(lanes->dlink.link.rx),
				  WEFT_C_LANE_INTERRUPTS,
				  weft_verbs_read_interrupts(lanes->verbs));
	lanes->has_events = false;
	weft_verbs_read_events(lanes->verbs);
}

/* The lanes come before the inbox, which may have their messages' envelopes. */
void weft_lanes_progress(struct weft_lanes *lanes)
{
	struct weft_device *dev = weft_device_of(lanes->dlink.link.rx);
	uint64_t now = coarse_ns();
	bool ticks = now >= lanes->next_tick;

	if (likely(lanes->verbs)) {
		if (unlikely(lanes->has_events ||
			     (lanes_are_changing(lanes) &&
			      (++lanes->polls % POLLS_PER_EVENTS == 0 ||
			       ticks || weft_inbox_ready(dev)))))
			lanes_read_events(lanes);
		weft_verbs_poll(lanes->verbs);
		weft_lanes_deliver(lanes);
	}
	if (unlikely(weft_inbox_ready(dev))) {
		weft_inbox_read(dev, false);
		weft_lanes_deliver(lanes);
	}
	if (unlikely(ticks))
		weft_lanes_tick(lanes, now);
}

int weft_lanes_arm(struct weft_lanes *lanes)
{
	struct epoll_event event;

	if (lanes->verbs) {
		lanes->has_events = epoll_wait(lanes->dlink.link.fd, &event, 1,
					       0) > 0;
		if (lanes->has_events)
			return 0;
		weft_verbs_arm(lanes->verbs);
		weft_verbs_poll(lanes->verbs);
		if (weft_lanes_can_deliver(lanes))
			return 0;
	}
	if (lanes_are_changing(lanes) || lanes->lingering ||
	    !list_empty(&lanes->waiting))
		return ms_until(lanes->next_tick, coarse_ns());
	return INT_MAX;
}
