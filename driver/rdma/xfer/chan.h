/* SPDX-License-Identifier: GPL-2.0 */
/* Channels to other nodes. */
#ifndef WEFT_RDMA_CHAN_H
#define WEFT_RDMA_CHAN_H

#include "../../core/channel.h"
#include "../../core/endpoint.h"
#include "../session/user.h"

/**
 * struct weft_rdma_chan - a channel to another node; under the session's lock
 * @chan: the core's part
 * @session: set once and held
 * @lessee: its leases of the peer's regions, or NULL; set once, with no lock
 * @lessor: the same of those that it has granted
 * @internal_ops: the peer's small RMA operations that wait for the worker
 * @nr_internal_ops: how many
 * @nr_extents: in the peer's lists that this side holds; needs no lock
 * @number: this side's name for it in the session; set once, and not 0
 * @nr_rts: RTSs that have come and not been matched; needs no lock
 * @recalled: early CTSs up to this count of messages are void
 * @peer_number: the other side's name for it, or 0 until that has come
 * @opened: this side has sent OPEN
 * @unanswered: that OPEN has had no answer yet
 * @peer_opened: the peer's OPEN was accepted, so it may send records
 * @shut: this side has sent GONE
 */
struct weft_rdma_chan {
	struct weft_channel chan;
	struct weft_session *session;
	struct weft_lessee *lessee;
	struct weft_lessor *lessor;
	struct hlist_head internal_ops;
	u32 nr_internal_ops;
	atomic_t nr_extents;
	u32 number;
	atomic_t nr_rts;
	u32 recalled;
	u32 peer_number : WEFT_WIRE_CHANNEL_BITS;
	u32 opened : 1;
	u32 unanswered : 1;
	u32 peer_opened : 1;
	u32 shut : 1;
};

/**
 * struct weft_chan_table - this layer's state in a session; under its lock
 * @chans: by this side's number.  Holds a reference to each live channel.  A
 *	tagged entry is a struct weft_closed_chan
 * @next_chan: keeps numbers from being used again soon
 * @peer_chans: live channels that the peer has named, by its number
 * @crossable: closed channels that the peer has not named, by endpoint ids
 * @rndv_queues: of the channels with transfers under way, by this side's
 *	number; may be read under RCU
 */
struct weft_chan_table {
	struct xarray chans;
	u32 next_chan;
	struct xarray peer_chans;
	struct rb_root crossable;
	struct xarray rndv_queues;
};

static inline struct weft_chan_table *weft_chan_table(struct weft_session *s)
{
	return (struct weft_chan_table *)s->priv;
}

/* The live channel with @number in one of the table's arrays, or NULL. */
static inline struct weft_rdma_chan *weft_rdma_chan_at(struct xarray *chans,
						       u32 number)
{
	void *entry = xa_load(chans, number);

	return xa_pointer_tag(entry) ? NULL : entry;
}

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

struct weft_rdma_chan *weft_rdma_chan_lookup(struct weft_session *s,
					     struct xarray *chans, u32 number);
void weft_rdma_chan_queue(struct weft_rdma_chan *rchan,
			  struct weft_tx_frame *queued);
void weft_rdma_chan_send_frame(struct weft_rdma_chan *rchan,
			       struct weft_frame *frame);
int weft_rdma_chan_lane_rail(struct weft_channel *chan,
			     struct weft_lane_open *arg);

/* For struct weft_transport. */
struct weft_channel *weft_rdma_chan_connect(struct weft_endpoint *ep,
					    const struct weft_address *addr);
int weft_rdma_chan_wait_for_room(struct weft_channel *chan);
bool weft_rdma_chan_has_room(struct weft_channel *chan);
int weft_rdma_chan_send(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload);
void weft_rdma_chan_credit(struct weft_channel *chan, u32 bytes,
			   bool headers_only);
void weft_rdma_chan_shut(struct weft_channel *chan);
void weft_rdma_chan_release(struct weft_channel *chan);

/* For struct weft_session_ops. */
void weft_rdma_chans_init(struct weft_session *s);
bool weft_rdma_chans_exist(struct weft_session *s);
void weft_rdma_chan_on_frame(struct weft_conn *conn,
			     const struct weft_frame *frame);
bool weft_rdma_chan_try_frame(struct weft_conn *conn,
			      const struct weft_frame *frame);
void weft_rdma_chans_resume(struct weft_session *s);
void weft_rdma_chans_break_lanes(struct weft_session *s,
				 const struct weft_rail *chosen);
void weft_rdma_chans_fail(struct weft_session *s);

#endif /* WEFT_RDMA_CHAN_H */
