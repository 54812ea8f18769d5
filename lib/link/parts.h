/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receives whose bytes come in parts, on a lane or through the inbox. */
#ifndef WEFT_LINK_PARTS_H
#define WEFT_LINK_PARTS_H

#include "lane.h"

void weft_parts_start(struct weft_chan_lane *lane, uint32_t handle,
		      struct weft_op *op);
void weft_parts_take(struct weft_dev_chan *dchan, uint32_t number,
		     uint64_t offset, const void *bytes, uint32_t len);
void weft_parts_fail(struct weft_chan_lane *lane, int error);

#endif /* WEFT_LINK_PARTS_H */
