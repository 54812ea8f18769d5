/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remote channels, and the bulk data that flows over them.
 *
 * Data moves from a source to a sink, a window at a time.  The sink's side pins
 * and registers a window, and names it in WINDOW.  The source's side pins the
 * same range in one piece or several, writes them, and answers with FILLED,
 * which also invalidates the window.  All that happens on one connection.  If
 * that breaks, the sink's side asks again on another.
 *
 * Whatever may fault or wait for a page is done by the flow's work, in the
 * owner's context.  Pollers only hand things to it.
 */
#ifndef WEFT_FLOW_H
#define WEFT_FLOW_H

#include <linux/scatterlist.h>

#include "../../core/counters.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "../session/session.h"

/**
 * struct weft_rdma_chan - a channel to another node
 * @chan: the core's part
 * @session: set once and held
 * @queue: while it has transfers under way
 * @internal_ops: the peer's small accesses that wait for the owner's worker
 * @nr_internal_ops: how many
 * @number: this side's name for it in the session; set once, and not 0
 * @nr_rts: that came and were not pulled; needs no lock
 * @peer_number: the other side's, or 0 until it has said
 * @opened: this side has sent OPEN
 * @unanswered: and that has had no answer yet
 * @peer_opened: the peer's OPEN was accepted, so it may send records
 * @shut: this side has sent GONE
 *
 * Under the session's lock.
 */
struct weft_rdma_chan {
	struct weft_channel chan;
	struct weft_session *session;
	struct weft_rndv_queue *rndv;
	struct hlist_head internal_ops;
	u32 nr_internal_ops;
	u32 number;
	atomic_t nr_rts;
	u32 peer_number : WEFT_WIRE_CHANNEL_BITS;
	u32 opened : 1;
	u32 unanswered : 1;
	u32 peer_opened : 1;
	u32 shut : 1;
};

static inline struct weft_rdma_chan *to_rdma_chan(struct weft_channel *chan)
{
	return container_of(chan, struct weft_rdma_chan, chan);
}

/* Not NULL once the channel has a number. */
static inline struct weft_user *
weft_rdma_chan_user(struct weft_rdma_chan *rchan)
{
	return weft_user_find(rchan->session, weft_ep_uid(rchan->chan.ep));
}

/**
 * struct weft_rndv_recv - a buffer to fill from one of the peer's sources
 * @buf: all of it is filled
 * @send: the peer's name for the source
 * @done: called by the flow's work, with no lock, once nothing touches @buf
 * @status: enum weft_status; the first failure counts
 * @node: private, like all below
 * @serial: how many sinks its flow had started before it
 * @pinned: bytes that have been given a landing
 * @nr_frags: how many it has
 * @placed: @distances is known
 * @distances: from the source to the peer's rails
 */
struct weft_rndv_recv {
	const struct weft_buf *buf;
	u64 send_id;
	void (*done)(struct weft_rndv_recv *recv);
	u8 status;
	struct list_head node;
	u64 serial;
	u64 pinned;
	unsigned int nr_frags;
	bool placed;
	u64 distances;
};

/**
 * struct weft_rndv_send - a buffer that the peer may ask for
 * @buf: the bytes
 * @name: what the peer calls it
 * @compress: try to make its windows smaller
 * @done: called by the flow's work, with no lock, once nothing touches @buf
 * @status: enum weft_status, as the peer reported it
 * @by_id: private, like all below; in the flow's tree until it is finished
 * @node: in the flow's list of ended sources
 * @users: requests and pieces, and one until it is finished
 * @skip: windows to send as they are, since one did not shrink
 */
struct weft_rndv_send {
	const struct weft_buf *buf;
	u64 id;
	bool compress;
	void (*done)(struct weft_rndv_send *send);
	u8 status;
	struct rb_node by_id;
	struct list_head node;
	unsigned int users;
	u8 skip;
};

/* How a device reaches a part of an import. */
enum weft_map_mode {
	WEFT_MAP_UNDECIDED,
	WEFT_MAP_DIRECT, /* it is attached to the dma-buf */
	WEFT_MAP_PAGES, /* through the import's own pages */
	WEFT_MAP_STAGED, /* through a copy */
};

/**
 * struct weft_dma_seg - memory that a device reads or writes
 * @win: pinned pages of a user's buffer
 * @staging: or else the kernel's own
 * @import: the buffer, in place of @win, if that is in an import; held open
 * @offset: in @import
 * @dev_id: of the device that @map_mode was chosen for
 * @map_mode: enum weft_map_mode
 * @write: the device writes @import
 * @len: bytes
 * @place: where it starts
 * @table: the same, for the device
 */
struct weft_dma_seg {
	struct weft_window win;
	void *staging;
	const struct weft_buf *import;
	u64 offset;
	u64 dev_id;
	u8 map_mode;
	bool write;
	u32 len;
	struct weft_locality place;
	struct sg_table table;
};

/**
 * struct weft_rndv_queue - the transfers of one channel
 * @rchan: the channel, which it holds
 * @node: in the session's list
 * @ref: one while the channel points to it, and one while @work is queued
 * @work: does all that can be done, and ends the flow when nothing is left
 * @mem: the address space that @waiter waits for; private to @work
 * @waiter: private to @work
 * @recvs: those with bytes that have no landing yet
 * @nr_recvs: all that are not done
 * @started: sinks, in all
 * @stalled: so many had been started when the path last failed a window
 * @waiting: landings with no connection; private to @work
 * @in_flight: landings that a connection has
 * @returned: landings that it has given back
 * @sends: those that the peer may ask for, by name
 * @ended: finished sources that nothing uses any more
 * @nr_sends: all that are not done
 * @reqs: windows that have not been pinned in full
 * @serving: the one that @work is pinning, unless it has been taken away
 * @written: pieces that the device has finished with
 *
 * Under the session's lock.
 */
struct weft_rndv_queue {
	struct weft_rdma_chan *rchan;
	struct list_head node;
	refcount_t ref;
	struct weft_work work;
	struct weft_mem *mem;
	struct weft_window_waiter waiter;

	struct list_head recvs;
	unsigned int nr_recvs;
	u64 started;
	u64 stalled;
	struct list_head waiting;
	struct list_head in_flight;
	struct list_head returned;

	struct rb_root sends;
	struct list_head ended;
	unsigned int nr_sends;
	struct list_head reqs;
	struct weft_cts_req *serving;
	struct list_head written;
};

static inline struct weft_session *
weft_rndv_session(struct weft_rndv_queue *queue)
{
	return queue->rchan->session;
}

static inline void weft_rndv_count(struct weft_rndv_queue *queue,
				   enum weft_counter_id id, s64 n)
{
	weft_count(queue->rchan->chan.ep->ctx, id, n);
}

static inline bool weft_rndv_failed(struct weft_rndv_queue *queue)
{
	return weft_chan_error(&queue->rchan->chan);
}

/* channel.c */
struct weft_channel *weft_rdma_chan_connect(struct weft_endpoint *ep,
					    const struct weft_address *addr);
int weft_rdma_chan_wait_for_room(struct weft_channel *chan);
bool weft_rdma_chan_has_room(struct weft_channel *chan);
void weft_rdma_chans_resume(struct weft_session *s);
int weft_rdma_chan_send(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload);
void weft_rdma_chan_queue(struct weft_rdma_chan *rchan,
			  struct weft_tx_frame *queued);
void weft_rdma_chan_credit(struct weft_channel *chan, u32 bytes,
			   bool headers_only);
int weft_rdma_chan_lane_rail(struct weft_channel *chan, u8 *ip);
void weft_rdma_chan_shut(struct weft_channel *chan);
void weft_rdma_chan_release(struct weft_channel *chan);
void weft_rdma_chan_on_frame(struct weft_session *s,
			     const struct weft_frame *frame);
void weft_rdma_chans_break_lanes(struct weft_session *s);
void weft_rdma_chans_fail(struct weft_session *s);

/* closed.c; with the session's lock, but for the first and the last */
struct weft_closed_chan *weft_closed_alloc(void);
void weft_closed_add(struct weft_closed_chan *closed,
		     struct weft_rdma_chan *rchan);
bool weft_closed_cross(struct weft_session *s, const struct weft_frame *open);
void weft_closed_answered(struct weft_session *s, u32 number);
void weft_closed_fail(struct weft_session *s);

/* access.c */
void weft_rdma_rma_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *access);
int weft_rdma_rma_on_request(struct weft_rdma_chan *rchan,
			     const struct weft_frame *frame);
int weft_rdma_rma_on_result(struct weft_rdma_chan *rchan,
			    const struct weft_frame *frame);
void weft_rdma_rma_cancel(struct weft_rdma_chan *rchan);

/* offer.c */
void weft_status_complete(struct weft_xfer *xfer, u8 status, u8 own_fault);
void weft_status_report(struct weft_xfer *xfer, struct weft_frame *frame);
void weft_rndv_recv_finish(struct weft_xfer *xfer, u64 send_id, u8 status);
void weft_rndv_recv_start(struct weft_xfer *xfer, u64 send_id);
int weft_rndv_send_expose(struct weft_xfer *xfer, u64 name);
void weft_rndv_recv_matched(struct weft_xfer *xfer);
struct weft_rndv_send *rndv_send_for_rts(struct weft_rdma_chan *rchan,
					 u64 name);
void weft_rndv_send_on_fin(struct weft_rdma_chan *rchan,
			   const struct weft_frame *frame);

/* flow.c; all with the session's lock */
struct weft_rndv_queue *weft_rndv_queue_get(struct weft_rdma_chan *rchan);
void weft_rndv_queue_kick(struct weft_rndv_queue *queue);
void weft_rndv_queues_kick(struct weft_session *s);

/* status.c */
u8 weft_status_of(int error, enum weft_status fault);
int weft_status_error(u8 status, u8 own_fault);

/* span.c */
int weft_dma_seg_pin(struct weft_dma_seg *seg, struct weft_rndv_queue *queue,
		     const struct weft_buf *buf, u64 offset, u32 len,
		     bool write);
void weft_rndv_count_seg(const struct weft_dma_seg *seg,
			 struct weft_rndv_queue *queue);
int weft_dma_seg_use_staging(struct weft_dma_seg *seg, u32 len);
void weft_dma_seg_release(struct weft_dma_seg *seg);
int weft_dma_seg_map(struct weft_dma_seg *seg, struct weft_conn *conn,
		     enum dma_data_direction dir);
void weft_dma_seg_unmap(struct weft_dma_seg *seg, struct weft_conn *conn,
			enum dma_data_direction dir);

/* import.c */
int dma_seg_hold_import(struct weft_dma_seg *seg, const struct weft_buf *buf,
			u64 offset, u32 len, bool write);
bool weft_dma_seg_suits(const struct weft_dma_seg *seg,
			const struct weft_conn *conn);
int weft_dma_seg_prepare(struct weft_dma_seg *seg, u64 dev_id);
int weft_dma_seg_copy_back(const struct weft_dma_seg *seg);
void dma_seg_unhold_import(struct weft_dma_seg *seg);

/* sink.c */
int rndv_recv_enqueue(struct weft_rdma_chan *rchan,
		      struct weft_rndv_recv *recv);
bool weft_rndv_recv_progress(struct weft_rndv_queue *queue);

/* landing.c */
void weft_conn_recv_init(struct weft_conn *conn);
void weft_conn_recv_post(struct weft_conn *conn);
int weft_rndv_recv_on_write_done(struct weft_conn *conn,
				 const struct weft_frame *frame,
				 struct ib_wc *wc);
void weft_conn_recv_release(struct weft_conn *conn);

/* source.c */
struct weft_rndv_send *rndv_send_find(struct weft_rndv_queue *queue, u64 name);
void rndv_send_add(struct weft_rndv_queue *queue, struct weft_rndv_send *send);
void rndv_send_put(struct weft_rndv_queue *queue, struct weft_rndv_send *send);
void rndv_send_finish(struct weft_rndv_queue *queue,
		      struct weft_rndv_send *send, u8 status);
int weft_rndv_send_on_cts(struct weft_conn *conn,
			  const struct weft_frame *frame);
void weft_rndv_send_cancel(struct weft_rndv_queue *queue,
			   struct weft_rndv_send *send);
bool weft_rndv_send_progress(struct weft_rndv_queue *queue);

/* write.c */
void weft_conn_send_post(struct weft_conn *conn);
void conn_send_adapt_budget(struct weft_conn *conn, u32 len,
			    unsigned long posted_at);
void send_frag_written(struct weft_conn *conn, struct weft_send_frag *frag);
void weft_conn_send_release(struct weft_conn *conn);

#endif /* WEFT_FLOW_H */
