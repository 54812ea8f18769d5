/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When a channel gets a lane, how the two sides set it up, and its end. */
#ifndef WEFT_LINK_LANE_LIFE_H
#define WEFT_LINK_LANE_LIFE_H

#include "lane.h"

struct weft_chan_lane *weft_lane_get(struct weft_dev_chan *dchan);
void weft_lane_note_miss(struct weft_dev_chan *dchan);
void weft_lane_take_request(struct weft_dev_chan *dchan,
			    const struct weft_arrival *arrival);
void weft_lane_come_up(struct weft_chan_lane *lane, uint32_t window);
void weft_lane_close(struct weft_chan_lane *lane);
void weft_lane_free(struct weft_dev_chan *dchan, int error);

void weft_lanes_init(struct weft_lanes *lanes);
void weft_lanes_poll_for_send(struct weft_lanes *lanes);
void weft_lanes_tick(struct weft_lanes *lanes, uint64_t now);
void weft_lanes_cleanup(struct weft_lanes *lanes);

#endif /* WEFT_LINK_LANE_LIFE_H */
