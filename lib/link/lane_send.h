/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sending on a lane, and the acknowledgements that make room for more. */
#ifndef WEFT_LINK_LANE_SEND_H
#define WEFT_LINK_LANE_SEND_H

#include "lane.h"

bool weft_lane_send(struct weft_chan_lane *lane,
		    const struct weft_envelope *env, const struct iovec *iov);
void weft_lane_acknowledge(struct weft_chan_lane *lane);
void weft_lane_ask_for_ack(struct weft_chan_lane *lane);
void weft_lane_release_to(struct weft_chan_lane *lane, uint32_t tail);

/*
 * May the next message take the lane?  The first that has a number may not,
 * since nothing else tells the peer that all those without one have come.
 */
static inline bool weft_lane_is_usable(const struct weft_chan_lane *lane)
{
	return lane && lane->phase == WEFT_LANE_UP && lane->number != 1;
}

/* The number of the channel's next message, whichever way it takes. */
static inline uint32_t weft_lane_next_number(struct weft_chan_lane *lane)
{
	if (!lane || !lane->number)
		return 0;
	lane->number += 2;
	return lane->number - 2;
}

#endif /* WEFT_LINK_LANE_SEND_H */
