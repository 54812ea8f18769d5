/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's part in lanes. */
#ifndef WEFT_RDMA_LANE_H
#define WEFT_RDMA_LANE_H

#include "../../core/channel.h"

void *weft_lane_pool_get(struct weft_ctx *ctx);
int weft_lane_open(struct weft_channel *chan, struct weft_lane_open *arg);
int weft_lane_close(struct weft_channel *chan, u32 flags);
/* The lane's rail may have failed, or its other end has.  Does not sleep. */
void weft_lane_break(struct weft_channel *chan);
/* The channel's last reference has gone.  Does not sleep. */
void weft_lane_release(struct weft_channel *chan);

/* For struct weft_transport. */
void weft_lane_pool_free(struct weft_ctx *ctx);
int weft_lane_watch(struct weft_channel *chan);
int weft_lane_flush(struct weft_channel *chan, bool whole);
bool weft_lane_is_stale(struct weft_channel *chan, u32 number);
void *weft_lane_map(struct weft_channel *chan, bool to_send, size_t *size);

#endif /* WEFT_RDMA_LANE_H */
