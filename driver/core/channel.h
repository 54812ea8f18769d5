/* SPDX-License-Identifier: GPL-2.0 */
/* Channels: what joins an endpoint to one peer. */
#ifndef WEFT_CORE_CHANNEL_H
#define WEFT_CORE_CHANNEL_H

#include <linux/workqueue.h>

#include "../../uapi/weft_ring.h"
#include "endpoint.h"

struct weft_tx_queue;
struct weft_work;

/**
 * struct weft_channel - one end of a channel
 * @node: in the endpoint's tree, until it fails
 * @ep: this end
 * @peer_id: the other end
 * @waiting_xfers: transfers that wait for the peer, by id
 * @next_pending: in the context's queue of channels with events to report
 * @tx_queue: made when the kernel first sends a record of its own; set once
 * @ref: references
 * @id: its number in the context
 * @tx_credit: bytes of records that it may still send
 * @tx_granted: credit that the library has not been told of
 * @rx_queued: bytes of records that wait for room in the inbox
 * @rx_owed: bytes that reached the inbox and were not credited yet
 * @error: why it ended; set once, and may be read with no lock
 * @link: enum weft_link_type
 * @pending_events: WEFT_PENDING_*, which wait for room in the event ring
 * @throttle: enum weft_throttle, as this side's library set it
 * @nr_rma_ops: this side's RMA operations under way
 * @headers_only: the peer's library asks for an RTS in place of eager data
 * @accepted: the peer has answered this side's connect()
 * @uncounted: it has sent a message that no struct weft_rts_order counts
 * @may_send: this side has connected, and so knows the peer's secret
 *
 * The context's lock guards it.  A transport embeds it first in a structure of
 * its own, which starts zeroed.  Each active peer has one, so keep both small.
 */
struct weft_channel {
	struct rb_node node;
	struct weft_endpoint *ep;
	u64 peer_id;
	struct rb_root waiting_xfers;
	struct weft_channel *next_pending;
	struct weft_tx_queue *tx_queue;
	refcount_t ref;
	u32 id;
	u32 tx_credit;
	u32 tx_granted;
	u32 rx_queued;
	u32 rx_owed;
	s16 error;
	u8 link;
	u8 pending_events;
	u8 throttle;
	u8 nr_rma_ops;
	bool headers_only : 1;
	bool accepted : 1;
	bool uncounted : 1;
	bool may_send;
};

struct weft_channel *weft_chan_find(struct weft_endpoint *ep, u64 peer_id);
void weft_chan_put(struct weft_channel *chan);
void weft_chan_queue_work(struct weft_channel *chan, struct weft_work *work);
void weft_chan_queue_delayed_work(struct weft_channel *chan,
				  struct workqueue_struct *wq,
				  struct delayed_work *work,
				  unsigned long delay);
int weft_chan_caches_create(void);
void weft_chan_caches_destroy(void);
int weft_chan_connect(struct weft_ctx *ctx, struct weft_connect *arg);
struct weft_channel *weft_chan_lookup(struct weft_ctx *ctx, u32 id);
int weft_chan_send(struct weft_channel *chan, const struct weft_record *rec,
		   const void *payload);
void weft_chan_close(struct weft_channel *chan);
int weft_chan_free_id(struct weft_channel *chan);
void weft_chan_free_ids(struct weft_ctx *ctx);

static inline struct weft_channel *weft_chan_get(struct weft_channel *chan)
{
	refcount_inc(&chan->ref);
	return chan;
}

static inline int weft_chan_error(const struct weft_channel *chan)
{
	return READ_ONCE(chan->error);
}

/*
 * Find the live channel from @ep to a peer, or make it.  Returns a reference;
 * -ECONNRESET if @ep has closed; -EINVAL if another transport has that channel.
 */
struct weft_channel *weft_chan_open(struct weft_endpoint *ep, u64 peer_id,
				    enum weft_link_type link);

/* End a channel and its waiting transfers.  Later calls do nothing. */
void weft_chan_fail(struct weft_channel *chan, int error);

/* Report WEFT_EVENT_READY.  Does not sleep. */
void weft_chan_ready(struct weft_channel *chan);

/*
 * The peer returned credit.  A transport also calls this, with 0 bytes, when
 * the peer has accepted connect().  Returns -EBADMSG for more than was spent.
 */
int weft_chan_credit(struct weft_channel *chan, u32 bytes, bool headers_only);

#endif /* WEFT_CORE_CHANNEL_H */
