/* SPDX-License-Identifier: GPL-2.0 */
/* Puts, gets and atomics between nodes. */
#ifndef WEFT_RDMA_RMA_H
#define WEFT_RDMA_RMA_H

#include "../../core/xfer.h"
#include "chan.h"

void weft_rdma_rma_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc);
void weft_rdma_rma_request(struct weft_xfer *xfer,
			   const struct weft_rma_desc *desc);
int weft_rdma_rma_on_request(struct weft_rdma_chan *rchan,
			     const struct weft_frame *frame);
int weft_rdma_rma_on_result(struct weft_rdma_chan *rchan,
			    const struct weft_frame *frame);
void weft_rdma_rma_cancel(struct weft_rdma_chan *rchan);

#endif /* WEFT_RDMA_RMA_H */
