/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving side of early CTSs. */
#ifndef WEFT_RDMA_EARLY_RECV_H
#define WEFT_RDMA_EARLY_RECV_H

#include "rndv_recv.h"

bool weft_early_recv_match(struct weft_xfer *xfer);
void weft_early_recv_on_recalled(struct weft_rdma_chan *rchan);
void weft_early_frag_describe(const struct weft_recv_frag *frag,
			      struct weft_frame *cts);

/* In the queue's work. */
void weft_early_frag_complete(struct weft_recv_frag *frag);
bool weft_early_recvs_progress(struct weft_rndv_queue *queue);

/* For struct weft_transport. */
void weft_early_recv_start(struct weft_xfer *xfer,
			   const struct weft_early_desc *desc);
void weft_early_recv_recall(struct weft_channel *chan, u32 id);

#endif /* WEFT_RDMA_EARLY_RECV_H */
