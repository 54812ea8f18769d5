/* SPDX-License-Identifier: GPL-2.0 */
/* Inline copies: short rendezvous messages, sent ahead of their RTS. */
#ifndef WEFT_RDMA_RNDV_INLINE_H
#define WEFT_RDMA_RNDV_INLINE_H

#include "../../core/xfer.h"
#include "chan.h"

/**
 * struct weft_rndv_inline_list - a context's copies; under the context's lock
 * @head: those that wait for their receives
 * @count: how many; may be read with no lock
 */
struct weft_rndv_inline_list {
	struct hlist_head head;
	unsigned int count;
};

void weft_rndv_inline_encode(struct weft_rdma_chan *rchan,
			     const struct weft_rts *rts,
			     struct list_head *frames);
int weft_rndv_inline_on_part(struct weft_rdma_chan *rchan,
			     const struct weft_frame *frame);
bool weft_rndv_inline_deliver(struct weft_xfer *xfer);
/* The channel has failed. */
void weft_rndv_inline_drop(struct weft_channel *chan);

#endif /* WEFT_RDMA_RNDV_INLINE_H */
