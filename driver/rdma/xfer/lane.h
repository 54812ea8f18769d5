/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's part in lanes. */
#ifndef WEFT_RDMA_LANE_H
#define WEFT_RDMA_LANE_H

#include "../../core/channel.h"

extern unsigned int weft_max_lanes;

int weft_lane_open(struct weft_channel *chan, struct weft_lane_open *arg);
/* The rail that the channel's lane takes may have failed.  Does not sleep. */
void weft_lane_break(struct weft_channel *chan);
/* The channel's last reference has gone.  Does not sleep. */
void weft_lane_release(struct weft_channel *chan);

/* For struct weft_transport. */
int weft_lane_submit(struct weft_channel *chan, u32 op);
int weft_lane_flush(struct weft_channel *chan);
bool weft_lane_is_stale(struct weft_channel *chan, u32 number);
void *weft_lane_map(struct weft_channel *chan, bool to_send, size_t *size);

#endif /* WEFT_RDMA_LANE_H */
