/* SPDX-License-Identifier: GPL-2.0 */
/* The sending side of early CTSs. */
#ifndef WEFT_RDMA_EARLY_SEND_H
#define WEFT_RDMA_EARLY_SEND_H

#include "write.h"

extern u32 weft_early_cts_ms;

void weft_early_send_on_rts(struct weft_rdma_chan *rchan,
			    const struct weft_rts *rts);
void weft_early_send_on_recall(struct weft_rdma_chan *rchan,
			       const struct weft_frame *recall);

/* With the queue's lock. */
void weft_early_send_on_cts(struct weft_rndv_queue *queue,
			    struct weft_cts_req *req);
void weft_early_sends_cancel(struct weft_rndv_queue *queue,
			     const struct weft_conn *conn);
void weft_early_sends_expire(struct weft_rndv_queue *queue);

#endif /* WEFT_RDMA_EARLY_SEND_H */
