/* SPDX-License-Identifier: GPL-2.0 */
/* A window on its way, as each side sees it.  Under the session's lock. */
#ifndef WEFT_WINDOW_H
#define WEFT_WINDOW_H

#include "flow.h"

/**
 * struct weft_recv_frag - a pinned window of a sink
 * @node: in one of the flow's lists
 * @queue: the flow
 * @recv: the sink
 * @offset: in the sink
 * @seg: the memory; mapped while it has a connection
 * @conn: that is to fill it, or NULL
 * @key: its registration there, once WINDOW is posted
 * @unsent: in the connection's list, until WINDOW is posted
 * @placed: that choice took the source's place into account
 * @answered: it came back with @write_done, and not with a broken connection
 * @write_done: the answer
 */
struct weft_recv_frag {
	struct list_head node;
	struct weft_rndv_queue *queue;
	struct weft_rndv_recv *recv;
	u64 offset;
	struct weft_dma_seg seg;
	struct weft_conn *conn;
	struct weft_mr *key;
	struct list_head unsent;
	bool placed;
	bool answered;
	struct weft_frame write_done;
};

/**
 * struct weft_send_frag - an entry of a connection's outbox
 * @node: in the outbox, and afterwards in the flow's list of written pieces
 * @req: if set, the entry is its answer, and has none of the fields below
 * @part_of: the request that it serves, while it is in the outbox
 * @queue: the flow
 * @send: the source
 * @seg: the memory; mapped until it is written
 * @plain_len: the length of the window that it is the packed form of, or 0
 * @checksum: of that window
 * @rkey: where it goes
 * @iova: where the next write goes
 * @next: the first segment that is not posted in full, or NULL before any is
 * @posted: bytes of that segment that are
 * @left: segments that are not posted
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
 * struct weft_cts_req - a window that the peer has asked for
 * @conn: that brought it
 * @conn_node: in the connection's list
 * @queue: until it is answered
 * @node: in the flow's list, until then
 * @send: until then
 * @cts: the frame
 * @pinned: bytes of it that have pieces
 * @write_done: the answer
 * @answer: its place in the outbox, behind its pieces
 */
struct weft_cts_req {
	struct weft_conn *conn;
	struct list_head conn_node;
	struct weft_rndv_queue *queue;
	struct list_head node;
	struct weft_rndv_send *send;
	struct weft_frame cts;
	u32 pinned;
	struct weft_frame write_done;
	struct weft_send_frag answer;
};

/* landing.c */
int recv_frag_assign(struct weft_recv_frag *frag, struct weft_conn *conn);

/* pack.c */
extern atomic_t weft_frags_to_damage;
bool weft_compress_frag(struct weft_send_frag *frag, u64 offset, u32 len);
int weft_decompress_frag(const struct weft_recv_frag *frag);

/* write.c */
int send_frag_queue(struct weft_cts_req *req, struct weft_send_frag *frag);
void cts_req_answer(struct weft_cts_req *req, u8 status);
void weft_conn_send_refuse(struct weft_conn *conn, u8 status, u64 distances);

/* stripe.c */
u64 weft_stripe_farthest(const struct weft_rail *rail);
u32 weft_stripe_size(struct weft_session *s, u64 left);
struct weft_conn *weft_stripe_choose(struct weft_recv_frag *frag);
void weft_stripe_started(struct weft_conn *conn, u32 len);
void weft_stripe_ended(struct weft_conn *conn, u32 len, bool write_done);
bool weft_stripe_nearer(struct weft_conn *conn, const struct weft_dma_seg *seg,
			u64 *distances);

#endif /* WEFT_WINDOW_H */
