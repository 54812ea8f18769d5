/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving side of a rendezvous. */
#ifndef WEFT_RDMA_RNDV_RECV_H
#define WEFT_RDMA_RNDV_RECV_H

#include "rndv_conn.h"
#include "rndv_queue.h"

/**
 * struct weft_rndv_recv - a buffer to fill from one of the peer's sends
 * @xfer: the transfer, all of whose buffer is filled
 * @send_id: the peer's name for the send
 * @status: enum weft_status; the first failure counts
 * @node: in the queue's list, while it needs more fragments
 * @serial: how many receives its queue had started before it
 * @pinned: bytes that are or have been in a fragment
 * @nr_frags: fragments that have not ended
 * @placed: @distances is known
 * @distances: from the send's buffer to each of the peer's rails
 */
struct weft_rndv_recv {
	struct weft_xfer *xfer;
	u64 send_id;
	u8 status;
	struct list_head node;
	u64 serial;
	u64 pinned;
	unsigned int nr_frags;
	bool placed;
	u64 distances;
};

/**
 * struct weft_recv_frag - the part of a receive that one CTS asks for
 * @node: in one of the queue's lists
 * @queue: the channel's
 * @recv: the receive
 * @offset: in the receive's buffer
 * @seg: the memory; mapped while it has a connection
 * @conn: that is to fill it, or NULL
 * @unsent: in the connection's list, until the CTS is posted
 * @placed: @conn was chosen knowing where the send's buffer is
 * @answered: it came back with @reply, and not from a broken connection
 * @reply: the sender's WRITE_DONE
 */
struct weft_recv_frag {
	struct list_head node;
	struct weft_rndv_queue *queue;
	struct weft_rndv_recv *recv;
	u64 offset;
	struct weft_dma_seg seg;
	struct weft_conn *conn;
	struct list_head unsent;
	bool placed;
	bool answered;
	struct weft_frame reply;
};

void weft_rndv_recv_matched(struct weft_xfer *xfer);
void weft_rndv_recv_start(struct weft_xfer *xfer, u64 send_id);
void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status);
bool weft_rndv_recv_progress(struct weft_rndv_queue *queue);

/* For struct weft_session_ops. */
void weft_conn_recv_init(struct weft_conn *conn);
void weft_conn_recv_post(struct weft_conn *conn);
int weft_rndv_recv_on_write_done(struct weft_conn *conn,
				 const struct weft_frame *frame,
				 struct ib_wc *wc);
void weft_conn_recv_release(struct weft_conn *conn);

#endif /* WEFT_RDMA_RNDV_RECV_H */
