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

/**
 * struct weft_send_frag - pinned bytes of a send, to write for one CTS
 * @node: in the connection's unposted list, and later the queue's written one
 * @req: if set, the entry only marks where this CTS's WRITE_DONE is to be
 *	posted, and has none of the fields below
 * @part_of: the CTS that it serves, while it is unposted
 * @queue: the channel's
 * @send: the send
 * @seg: the memory; mapped from its first write until its last is complete
 * @plain_len: its length before compression, or 0 if it is not compressed
 * @checksum: of the bytes before compression
 * @rkey: of the receiver's memory
 * @iova: where the next write goes
 * @next: the first scatterlist entry not posted in full, or NULL before any is
 * @posted: bytes of that entry that are posted
 * @left: entries that are not posted in full
 */
struct weft_send_frag {
	struct list_head node;
	struct weft_cts_req *req;
	struct weft_cts_req *part_of;
	struct weft_rndv_queue *queue;
	struct weft_rndv_send *send;
	struct weft_dma_seg seg;
	u32 plain_len;
	u32 checksum;
	u32 rkey;
	u64 iova;
	struct scatterlist *next;
	u32 posted;
	unsigned int left;
};

/**
 * struct weft_cts_req - a CTS that has come, until its WRITE_DONE is posted
 * @conn: that brought it
 * @conn_node: in the connection's list
 * @queue: the channel's, until it is answered
 * @node: in the queue's list, until it is answered
 * @send: that it names, until it is answered
 * @frame: the CTS
 * @pinned: bytes of it that are in fragments
 * @unmappable: one of those could not be written, so it fails
 * @reply: its WRITE_DONE
 * @answer: the reply's place in the connection's list, behind its fragments
 */
struct weft_cts_req {
	struct weft_conn *conn;
	struct list_head conn_node;
	struct weft_rndv_queue *queue;
	struct list_head node;
	struct weft_rndv_send *send;
	struct weft_frame frame;
	u32 pinned;
	bool unmappable;
	struct weft_frame reply;
	struct weft_send_frag answer;
};

int weft_rndv_send_expose(struct weft_xfer *xfer, u64 id);
void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame);
void weft_rndv_send_cancel(struct weft_rndv_queue *queue,
			   struct weft_rndv_send *send);
bool weft_rndv_send_progress(struct weft_rndv_queue *queue);

/* For struct weft_session_ops. */
void weft_conn_send_init(struct weft_conn *conn);
int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame);
void weft_rndv_sends_expire(struct weft_session *s);
void weft_conn_send_post(struct weft_conn *conn);
void weft_conn_send_written(struct weft_conn *conn,
			    const struct weft_sq_slot *slot);
void weft_conn_send_refuse(struct weft_conn *conn, u8 status, u64 distances);
void weft_conn_send_release(struct weft_conn *conn);

#endif /* WEFT_RDMA_RNDV_SEND_H */
