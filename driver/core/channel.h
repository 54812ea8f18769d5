/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/workqueue.h>
/* Channels: what joins an endpoint to one peer. */
#include <linux/workqueue.h>
#ifndef WEFT_CORE_CHANNEL_H
#include <linux/workqueue.h>
#define WEFT_CORE_CHANNEL_H
#include <linux/workqueue.h>

#include <linux/workqueue.h>
#include "../../uapi/weft_ring.h"
#include <linux/workqueue.h>
#include "endpoint.h"
#include <linux/workqueue.h>

#include <linux/workqueue.h>
struct weft_tx_queue;
#include <linux/workqueue.h>
struct weft_work;
#include <linux/workqueue.h>

#include <linux/workqueue.h>
/**
#include <linux/workqueue.h>
 * struct weft_channel - one end of a channel
#include <linux/workqueue.h>
 * @node: in the endpoint's tree, until it fails
#include <linux/workqueue.h>
 * @ep: this end
#include <linux/workqueue.h>
 * @peer_id: the other end
#include <linux/workqueue.h>
 * @waiting_xfers: transfers that wait for the peer, by id
#include <linux/workqueue.h>
 * @next_pending: in the context's queue of channels with events to report
#include <linux/workqueue.h>
 * @tx_queue: made when the kernel first sends a record of its own; set once
#include <linux/workqueue.h>
 * @ref: references
#include <linux/workqueue.h>
 * @id: its number in the context
#include <linux/workqueue.h>
 * @tx_credit: bytes of records that it may still send
#include <linux/workqueue.h>
 * @tx_granted: credit that the library has not been told of
#include <linux/workqueue.h>
 * @rx_queued: bytes of records that wait for room in the inbox
#include <linux/workqueue.h>
 * @rx_owed: bytes that reached the inbox and were not credited yet
#include <linux/workqueue.h>
 * @error: why it ended; set once, and may be read with no lock
#include <linux/workqueue.h>
 * @link: enum weft_link_type
#include <linux/workqueue.h>
 * @pending_events: WEFT_PENDING_*, which wait for room in the event ring
#include <linux/workqueue.h>
 * @throttle: enum weft_throttle, as this side's library set it
#include <linux/workqueue.h>
 * @nr_rma_ops: this side's RMA operations under way
#include <linux/workqueue.h>
 * @headers_only: the peer's library asks for an RTS in place of eager data
#include <linux/workqueue.h>
 * @accepted: the peer has answered this side's connect()
#include <linux/workqueue.h>
 * @uncounted: it has sent a message that no struct weft_rts_order counts
#include <linux/workqueue.h>
 * @may_send: this side has connected, and so knows the peer's secret
#include <linux/workqueue.h>
 *
#include <linux/workqueue.h>
 * The context's lock guards it.  A transport embeds it first in a structure of
#include <linux/workqueue.h>
 * its own, which starts zeroed.  Each active peer has one, so keep both small.
#include <linux/workqueue.h>
 */
#include <linux/workqueue.h>
struct weft_channel {
#include <linux/workqueue.h>
	struct rb_node node;
#include <linux/workqueue.h>
	struct weft_endpoint *ep;
#include <linux/workqueue.h>
	u64 peer_id;
#include <linux/workqueue.h>
	struct rb_root waiting_xfers;
#include <linux/workqueue.h>
	struct weft_channel *next_pending;
#include <linux/workqueue.h>
	struct weft_tx_queue *tx_queue;
#include <linux/workqueue.h>
	refcount_t ref;
#include <linux/workqueue.h>
	u32 id;
#include <linux/workqueue.h>
	u32 tx_credit;
#include <linux/workqueue.h>
	u32 tx_granted;
#include <linux/workqueue.h>
	u32 rx_queued;
#include <linux/workqueue.h>
	u32 rx_owed;
#include <linux/workqueue.h>
	s16 error;
#include <linux/workqueue.h>
	u8 link;
#include <linux/workqueue.h>
	u8 pending_events;
#include <linux/workqueue.h>
	u8 throttle;
#include <linux/workqueue.h>
	u8 nr_rma_ops;
#include <linux/workqueue.h>
	bool headers_only : 1;
#include <linux/workqueue.h>
	bool accepted : 1;
#include <linux/workqueue.h>
	bool uncounted : 1;
#include <linux/workqueue.h>
	bool may_send;
#include <linux/workqueue.h>
};
#include <linux/workqueue.h>

#include <linux/workqueue.h>
struct weft_channel *weft_chan_find(struct weft_endpoint *ep, u64 peer_id);
#include <linux/workqueue.h>
void weft_chan_put(struct weft_channel *chan);
#include <linux/workqueue.h>
void weft_chan_queue_work(struct weft_channel *chan, struct weft_work *work);
#include <linux/workqueue.h>
void weft_chan_queue_delayed_work(struct weft_channel *chan,
#include <linux/workqueue.h>
				  struct workqueue_struct *wq,
#include <linux/workqueue.h>
				  struct delayed_work *work,
#include <linux/workqueue.h>
				  unsigned long delay);
#include <linux/workqueue.h>
int weft_chan_caches_create(void);
#include <linux/workqueue.h>
void weft_chan_caches_destroy(void);
#include <linux/workqueue.h>
int weft_chan_connect(struct weft_ctx *ctx, struct weft_connect *arg);
#include <linux/workqueue.h>
struct weft_channel *weft_chan_lookup(struct weft_ctx *ctx, u32 id);
#include <linux/workqueue.h>
int weft_chan_send(struct weft_channel *chan, const struct weft_record *rec,
#include <linux/workqueue.h>
		   const void *payload);
#include <linux/workqueue.h>
void weft_chan_close(struct weft_channel *chan);
#include <linux/workqueue.h>
int weft_chan_free_id(struct weft_channel *chan);
#include <linux/workqueue.h>
void weft_chan_free_ids(struct weft_ctx *ctx);
#include <linux/workqueue.h>

#include <linux/workqueue.h>
static inline struct weft_channel *weft_chan_get(struct weft_channel *chan)
#include <linux/workqueue.h>
{
#include <linux/workqueue.h>
	refcount_inc(&chan->ref);
#include <linux/workqueue.h>
	return chan;
#include <linux/workqueue.h>
}
#include <linux/workqueue.h>

#include <linux/workqueue.h>
static inline int weft_chan_error(const struct weft_channel *chan)
#include <linux/workqueue.h>
{
#include <linux/workqueue.h>
	return READ_ONCE(chan->error);
#include <linux/workqueue.h>
}
#include <linux/workqueue.h>

#include <linux/workqueue.h>
/*
#include <linux/workqueue.h>
 * Find the live channel from @ep to a peer, or make it.  Returns a reference;
#include <linux/workqueue.h>
 * -ECONNRESET if @ep has closed; -EINVAL if another transport has that channel.
#include <linux/workqueue.h>
 */
#include <linux/workqueue.h>
struct weft_channel *weft_chan_open(struct weft_endpoint *ep, u64 peer_id,
#include <linux/workqueue.h>
				    enum weft_link_type link);
#include <linux/workqueue.h>

#include <linux/workqueue.h>
/* End a channel and its waiting transfers.  Later calls do nothing. */
#include <linux/workqueue.h>
void weft_chan_fail(struct weft_channel *chan, int error);
#include <linux/workqueue.h>

#include <linux/workqueue.h>
/* Report WEFT_EVENT_READY.  Does not sleep. */
#include <linux/workqueue.h>
void weft_chan_ready(struct weft_channel *chan);
#include <linux/workqueue.h>

#include <linux/workqueue.h>
/*
#include <linux/workqueue.h>
 * The peer returned credit.  A transport also calls this, with 0 bytes, when
#include <linux/workqueue.h>
 * the peer has accepted connect().  Returns -EBADMSG for more than was spent.
#include <linux/workqueue.h>
 */
#include <linux/workqueue.h>
int weft_chan_credit(struct weft_channel *chan, u32 bytes, bool headers_only);
#include <linux/workqueue.h>

#include <linux/workqueue.h>
#endif /* WEFT_CORE_CHANNEL_H */
#include <linux/workqueue.h>
