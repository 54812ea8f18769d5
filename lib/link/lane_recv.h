/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receiving on a lane, and the numbers that order it with the inbox. */
#ifndef WEFT_LINK_LANE_RECV_H
#define WEFT_LINK_LANE_RECV_H

#include "lane.h"

void weft_lane_on_record(void *owner, struct weft_verbs_buf *buf);
void weft_lanes_deliver(struct weft_lanes *lanes);
bool weft_lanes_can_deliver(struct weft_lanes *lanes);
bool weft_lane_is_new(struct weft_dev_chan *dchan, uint32_t number,
		      const struct weft_arrival *arrival);
void weft_lane_note_taken(struct weft_dev_chan *dchan, uint32_t number);

#endif /* WEFT_LINK_LANE_RECV_H */
