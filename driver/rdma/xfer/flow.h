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
 * struct weft_rchan - a channel to another node
 * @chan: the core's part
 * @session: set once and held
 * @flow: while it has transfers under way
 * @errands: the peer's small accesses that wait for the owner's worker
 * @nr_errands: how many
 * @number: this side's name for it in the session; set once, and not 0
 * @offers: that came and were not pulled; needs no lock
 * @peer_number: the other side's, or 0 until it has said
 * @opened: this side has sent OPEN
 * @unanswered: and that has had no answer yet
 * @peer_opened: the peer's OPEN was accepted, so it may send records
 * @shut: this side has sent GONE
 *
 * Under the session's lock.
 */
struct weft_rchan {
	struct weft_channel chan;
	struct weft_session *session;
	struct weft_flow *flow;
	struct hlist_head errands;
	u32 nr_errands;
	u32 number;
	atomic_t offers;
	u32 peer_number : WEFT_WIRE_CHANNEL_BITS;
	u32 opened : 1;
	u32 unanswered : 1;
	u32 peer_opened : 1;
	u32 shut : 1;
};

static inline struct weft_rchan *to_rchan(struct weft_channel *chan)
{
	return container_of(chan, struct weft_rchan, chan);
}

/* Not NULL once the channel has a number. */
static inline struct weft_user *weft_channel_user(struct weft_rchan *rchan)
{
	return weft_user_find(rchan->session, weft_ep_uid(rchan->chan.ep));
}

/**
 * struct weft_sink - a buffer to fill from one of the peer's sources
 * @buf: all of it is filled
 * @source: the peer's name for the source
 * @done: called by the flow's work, with no lock, once nothing touches @buf
 * @status: enum weft_status; the first failure counts
 * @node: private, like all below
 * @serial: how many sinks its flow had started before it
 * @pinned: bytes that have been given a landing
 * @landings: how many it has
 * @placed: @distances is known
 * @distances: from the source to the peer's rails
 */
struct weft_sink {
	const struct weft_buf *buf;
	u64 source;
	void (*done)(struct weft_sink *sink);
	u8 status;
	struct list_head node;
	u64 serial;
	u64 pinned;
	unsigned int landings;
	bool placed;
	u64 distances;
};

/**
 * struct weft_source - a buffer that the peer may ask for
 * @buf: the bytes
 * @name: what the peer calls it
 * @compress: try to make its windows smaller
 * @done: called by the flow's work, with no lock, once nothing touches @buf
 * @status: enum weft_status, as the peer reported it
 * @by_name: private, like all below; in the flow's tree until it is finished
 * @node: in the flow's list of ended sources
 * @users: requests and pieces, and one until it is finished
 * @skip: windows to send as they are, since one did not shrink
 */
struct weft_source {
	const struct weft_buf *buf;
	u64 name;
	bool compress;
	void (*done)(struct weft_source *source);
	u8 status;
	struct rb_node by_name;
	struct list_head node;
	unsigned int users;
	u8 skip;
};

/* How a device reaches a part of an import. */
enum weft_way {
	WEFT_WAY_UNDECIDED,
	WEFT_WAY_DIRECT, /* it is attached to the dma-buf */
	WEFT_WAY_MAPPED, /* through the import's own pages */
	WEFT_WAY_STAGED, /* through a copy */
};

/**
 * struct weft_span - memory that a device reads or writes
 * @win: pinned pages of a user's buffer
 * @staging: or else the kernel's own
 * @import: the buffer, in place of @win, if that is in an import; held open
 * @offset: in @import
 * @dev_id: of the device that @way was chosen for
 * @way: enum weft_way
 * @write: the device writes @import
 * @len: bytes
 * @place: where it starts
 * @table: the same, for the device
 */
struct weft_span {
	struct weft_window win;
	void *staging;
	const struct weft_buf *import;
	u64 offset;
	u64 dev_id;
	u8 way;
	bool write;
	u32 len;
	struct weft_locality place;
	struct sg_table table;
};

/**
 * struct weft_flow - the transfers of one channel
 * @rchan: the channel, which it holds
 * @node: in the session's list
 * @ref: one while the channel points to it, and one while @work is queued
 * @work: does all that can be done, and ends the flow when nothing is left
 * @mem: the address space that @waiter waits for; private to @work
 * @waiter: private to @work
 * @sinks: those with bytes that have no landing yet
 * @nr_sinks: all that are not done
 * @started: sinks, in all
 * @stalled: so many had been started when the path last failed a window
 * @waiting: landings with no connection; private to @work
 * @flying: landings that a connection has
 * @landed: landings that it has given back
 * @sources: those that the peer may ask for, by name
 * @ended: finished sources that nothing uses any more
 * @nr_sources: all that are not done
 * @requests: windows that have not been pinned in full
 * @serving: the one that @work is pinning, unless it has been taken away
 * @written: pieces that the device has finished with
 *
 * Under the session's lock.
 */
struct weft_flow {
	struct weft_rchan *rchan;
	struct list_head node;
	refcount_t ref;
	struct weft_work work;
	struct weft_mem *mem;
	struct weft_window_waiter waiter;

	struct list_head sinks;
	unsigned int nr_sinks;
	u64 started;
	u64 stalled;
	struct list_head waiting;
	struct list_head flying;
	struct list_head landed;

	struct rb_root sources;
	struct list_head ended;
	unsigned int nr_sources;
	struct list_head requests;
	struct weft_request *serving;
	struct list_head written;
};

static inline struct weft_session *weft_flow_session(struct weft_flow *flow)
{
	return flow->rchan->session;
}

static inline void weft_flow_count(struct weft_flow *flow,
				   enum weft_counter_id id, s64 n)
{
	weft_count(flow->rchan->chan.ep->ctx, id, n);
}

static inline bool weft_flow_failed(struct weft_flow *flow)
{
	return weft_chan_error(&flow->rchan->chan);
}

/* channel.c */
struct weft_channel *weft_channel_connect(struct weft_endpoint *ep,
					  const struct weft_address *addr);
int weft_channel_wait_for_room(struct weft_channel *chan);
bool weft_channel_has_room(struct weft_channel *chan);
void weft_channels_resume(struct weft_session *s);
int weft_channel_send(struct weft_channel *chan, const struct weft_record *rec,
		      const void *payload);
void weft_channel_queue(struct weft_rchan *rchan, struct weft_queued *queued);
void weft_channel_credit(struct weft_channel *chan, u32 bytes,
			 bool headers_only);
int weft_channel_lane_rail(struct weft_channel *chan, u8 *ip);
void weft_channel_shut(struct weft_channel *chan);
void weft_channel_release(struct weft_channel *chan);
void weft_channel_deliver(struct weft_session *s,
			  const struct weft_frame *frame);
void weft_channels_break_lanes(struct weft_session *s);
void weft_channels_fail(struct weft_session *s);

/* closed.c; with the session's lock, but for the first and the last */
struct weft_closed *weft_closed_alloc(void);
void weft_closed_add(struct weft_closed *closed, struct weft_rchan *rchan);
bool weft_closed_cross(struct weft_session *s, const struct weft_frame *open);
void weft_closed_answered(struct weft_session *s, u32 number);
void weft_closed_fail(struct weft_session *s);

/* access.c */
void weft_access_request(struct weft_xfer *xfer,
			 const struct weft_rma_desc *access);
int weft_access_on_request(struct weft_rchan *rchan,
			   const struct weft_frame *frame);
int weft_access_on_result(struct weft_rchan *rchan,
			  const struct weft_frame *frame);
void weft_access_cancel(struct weft_rchan *rchan);

/* offer.c */
void weft_offer_end(struct weft_xfer *xfer, u8 status, u8 own_fault);
void weft_offer_report(struct weft_xfer *xfer, struct weft_frame *frame);
void weft_offer_end_receive(struct weft_xfer *xfer, u64 source, u8 status);
void weft_offer_fill(struct weft_xfer *xfer, u64 source);
int weft_offer_expose(struct weft_xfer *xfer, u64 name);
void weft_offer_pull(struct weft_xfer *xfer);
struct weft_source *weft_offer_source(struct weft_rchan *rchan, u64 name);
void weft_offer_finish(struct weft_rchan *rchan,
		       const struct weft_frame *frame);

/* flow.c; all with the session's lock */
struct weft_flow *weft_flow_get(struct weft_rchan *rchan);
void weft_flow_kick(struct weft_flow *flow);
void weft_flows_kick(struct weft_session *s);

/* status.c */
u8 weft_status_of(int error, enum weft_status fault);
int weft_status_error(u8 status, u8 own_fault);

/* span.c */
int weft_span_take(struct weft_span *span, struct weft_flow *flow,
		   const struct weft_buf *buf, u64 offset, u32 len, bool write);
void weft_span_count(const struct weft_span *span, struct weft_flow *flow);
int weft_span_describe_staging(struct weft_span *span, u32 len);
void weft_span_release(struct weft_span *span);
int weft_span_map(struct weft_span *span, struct weft_conn *conn,
		  enum dma_data_direction dir);
void weft_span_unmap(struct weft_span *span, struct weft_conn *conn,
		     enum dma_data_direction dir);

/* import.c */
int weft_span_import(struct weft_span *span, const struct weft_buf *buf,
		     u64 offset, u32 len, bool write);
bool weft_span_suits(const struct weft_span *span,
		     const struct weft_conn *conn);
int weft_span_route(struct weft_span *span, u64 dev_id);
int weft_span_store(const struct weft_span *span);
void weft_span_unimport(struct weft_span *span);

/* sink.c */
int weft_sink_start(struct weft_rchan *rchan, struct weft_sink *sink);
bool weft_sinks_work(struct weft_flow *flow);

/* landing.c */
void weft_sinks_init(struct weft_conn *conn);
void weft_sinks_pump(struct weft_conn *conn);
int weft_sink_filled(struct weft_conn *conn, const struct weft_frame *frame,
		     struct ib_wc *wc);
void weft_sinks_release(struct weft_conn *conn);

/* source.c */
struct weft_source *weft_source_find(struct weft_flow *flow, u64 name);
void weft_source_add(struct weft_flow *flow, struct weft_source *source);
void weft_source_put(struct weft_flow *flow, struct weft_source *source);
void weft_source_finish(struct weft_flow *flow, struct weft_source *source,
			u8 status);
int weft_source_request(struct weft_conn *conn, const struct weft_frame *frame);
void weft_sources_cancel(struct weft_flow *flow, struct weft_source *source);
bool weft_sources_work(struct weft_flow *flow);

/* write.c */
void weft_sources_pump(struct weft_conn *conn);
void weft_write_done(struct weft_conn *conn, u32 len, unsigned long posted_at);
void weft_piece_written(struct weft_conn *conn, struct weft_piece *piece);
void weft_sources_release(struct weft_conn *conn);

#endif /* WEFT_FLOW_H */
