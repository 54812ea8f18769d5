/* SPDX-License-Identifier: GPL-2.0 */
/* The sending side of a rendezvous. */
#ifndef WEFT_RDMA_RNDV_SEND_H
#define WEFT_RDMA_RNDV_SEND_H

#include "rndv_conn.h"
#include "rndv_queue.h"

/**
 * struct weft_rndv_send - a buffer that the peer may send CTSs for
 * @xfer: the transfer, which has the buffer
 * @id: its name in CTS and FIN
 * @status: enum weft_status, as FIN reported it
 * @by_id: in the queue's tree, until it is finished
 * @node: in the queue's list of ended sends
 * @users: its CTSs and fragments, and one until it is finished
 * @skip: fragments not to compress, since one did not shrink
 */
struct weft_rndv_send {
	struct weft_xfer *xfer;
	u64 id;
	u8 status;
	struct rb_node by_id;
	struct list_head node;
	unsigned int users;
	u8 skip;
};

int weft_rndv_send_expose(struct weft_xfer *xfer, u64 id);
void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame);
bool weft_rndv_send_progress(struct weft_rndv_queue *queue);
bool weft_rndv_send_early(struct weft_rndv_queue *queue);
u8 weft_cts_req_enqueue(struct weft_rndv_queue *queue,
			struct weft_cts_req *req);
void weft_rndv_sends_cancel(struct weft_rdma_chan *rchan);
void weft_rndv_sends_forget_conn(struct weft_conn *conn);

/* For struct weft_session_ops. */
int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame, bool may_sleep);
void weft_rndv_sends_expire(struct weft_session *s);

#endif /* WEFT_RDMA_RNDV_SEND_H */
