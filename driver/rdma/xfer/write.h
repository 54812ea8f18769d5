/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's part in sending: it writes fragments, and answers CTSs. */
#ifndef WEFT_RDMA_WRITE_H
#define WEFT_RDMA_WRITE_H

#include "rndv_send.h"

/**
 * struct weft_unposted - a place in a connection's order of posts
 * @node: in a user's list, or among the refusals
 * @req: the CTS that it serves
 * @is_answer: it is that one's WRITE_DONE, and not in a fragment
 */
struct weft_unposted {
	struct list_head node;
	struct weft_cts_req *req;
	bool is_answer;
};

/**
 * struct weft_send_frag - pinned bytes of a send, to write for one CTS
 * @unposted: until its last write is posted
 * @written: in the connection's list of that name, and then in the queue's
 * @queue: the channel's
 * @send: the send
 * @seg: the memory; mapped until its last write is complete
 * @plain_len: its length before compression, or 0 if it is not compressed
 * @checksum: of the bytes before compression
 * @mapping: the connection's map_work is to map it
 * @iova: where the next write goes
 * @next: the first scatterlist entry not posted in full, or NULL before any is
 * @posted: bytes of that entry that are posted
 * @left: entries that are not posted in full
 */
struct weft_send_frag {
	struct weft_unposted unposted;
	struct llist_node written;
	struct weft_rndv_queue *queue;
	struct weft_rndv_send *send;
	struct weft_dma_seg seg;
	u32 plain_len;
	u32 checksum;
	bool mapping;
	u64 iova;
	struct scatterlist *next;
	u32 posted;
	unsigned int left;
};

/**
 * struct weft_cts_req - a CTS that has come, until its WRITE_DONE is posted
 * @conn: that brought it
 * @frame: the CTS
 * @held_at: when it came, if it is an early one; in jiffies
 * @node: in one of its queue's lists.  This and the next four are under that
 *	one's lock, until it is answered
 * @send: that it names
 * @user: whose turn its writes wait for, once it has any
 * @pinned: bytes of it that are in fragments
 * @reply: its WRITE_DONE
 * @answer: the reply's place, behind its fragments
 * @failure: replaces the reply's status, since a fragment could not be written.
 *	This and the next are under the connection's lock
 * @distances: go with @failure
 */
struct weft_cts_req {
	struct weft_conn *conn;
	struct weft_frame frame;
	unsigned long held_at;
	struct list_head node;
	struct weft_rndv_send *send;
	struct weft_conn_user *user;
	u32 pinned;
	struct weft_frame reply;
	struct weft_unposted answer;
	u8 failure;
	u64 distances;
};

static inline bool weft_cts_has_key(const struct weft_frame *cts)
{
	return !(cts->cts.flags & WEFT_CTS_KEYLESS);
}

/* With no lock of the connection's. */
void weft_write_submit(struct weft_cts_req *req, struct weft_send_frag *frag,
		       bool answer);
void weft_write_answer(struct weft_cts_req *req, u8 status);
void weft_write_map_waiting(struct weft_conn_user *user);
void weft_writes_release(struct weft_conn *conn);

/* With that lock. */
bool weft_writes_post(struct weft_conn *conn);

/* For struct weft_session_ops. */
void weft_write_completed(struct weft_conn *conn,
			  const struct weft_sq_slot *slot);
void weft_writes_reap(struct weft_conn *conn);
void weft_writes_refuse(struct weft_conn *conn, u8 status, u64 distances);

#endif /* WEFT_RDMA_WRITE_H */
