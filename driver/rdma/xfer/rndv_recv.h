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
 * @node: in one of the queue's lists, while it needs more fragments
 * @serial: how many receives its queue had started before it
 * @pinned: bytes that are or have been in a fragment
 * @end: where @pinned stops
 * @unmatched: it has only early CTSs so far, and @xfer is theirs
 * @early_len: the first bytes, which it counts on early CTSs to bring
 * @again: @early_len once one of those has failed, for a second pass
 * @nr_frags: fragments that have not ended
 * @place: of its last fragment, or a guess at that of its first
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
	u64 end;
	bool unmatched;
	u32 early_len;
	u32 again;
	unsigned int nr_frags;
	struct weft_locality place;
	bool placed;
	u64 distances;
};

/**
 * struct weft_recv_frag - the part of a receive that one connection fills
 * @node: in one of the lists of the queue's work
 * @queue: the channel's
 * @recv: the receive
 * @offset: in the receive's buffer
 * @seg: the memory; mapped while it has @mr
 * @early: its one CTS is an early one, and it is in none of the work's lists
 * @path: the control connection of the rail that it was given to; only compared
 * @returned: in the queue's list of that name
 * @user: its owner on the connection that is to fill it.  This and the next six
 *	are that connection's, until it returns the fragment
 * @unsent: in one of that user's lists, while it needs a CTS
 * @mr: the region that its CTS names, or NULL
 * @filled: bytes that earlier CTSs have brought
 * @asked: bytes that its last CTS asked for
 * @keyless: its CTS only asks when the sender is ready
 * @placed: the rail was chosen knowing where the send's buffer is
 * @answered: it came back with @reply, and not from a broken connection
 * @reply: the sender's WRITE_DONE
 */
struct weft_recv_frag {
	struct list_head node;
	struct weft_rndv_queue *queue;
	struct weft_rndv_recv *recv;
	u64 offset;
	struct weft_dma_seg seg;
	bool early;
	const struct weft_conn *path;
	struct llist_node returned;
	struct weft_conn_user *user;
	struct list_head unsent;
	struct weft_mr *mr;
	u32 filled;
	u32 asked;
	bool keyless;
	bool placed;
	bool answered;
	struct weft_frame reply;
};

void weft_rndv_recv_matched(struct weft_xfer *xfer);
void weft_rndv_recv_start(struct weft_xfer *xfer, u64 send_id);
void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status);

/* In the queue's work. */
bool weft_rndv_recv_progress(struct weft_rndv_queue *queue);
void weft_rndv_recv_update(struct weft_rndv_queue *queue,
			   struct weft_rndv_recv *recv);
u32 weft_rndv_recv_next_len(struct weft_session *s,
			    const struct weft_rndv_recv *recv);

#endif /* WEFT_RDMA_RNDV_RECV_H */
