/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A channel's backlog: the operations that it cannot finish at once. */
#ifndef WEFT_CORE_CHAN_BACKLOG_H
#define WEFT_CORE_CHAN_BACKLOG_H

#include "chan.h"

struct weft_stream_queue;

/**
 * struct weft_chan_backlog - allocated only while a channel needs it
 * @chan: its channel
 * @queued: sends that wait for room
 * @unconfirmed: sends that wait for the peer to accept the channel
 * @streams: sends whose receivers wait for their fragments
 * @blocked: in its context's list while @queued or @streams is not empty
 * @throttled: in the quota's list while the channel's sender is under pressure
 * @rmas: one-sided operations under way
 * @nr_rmas: entries of @rmas
 * @nr_extents: on the longer side of each list among them
 * @stream_queue: while the peer streams to this side
 */
struct weft_chan_backlog {
	struct weft_chan *chan;
	struct list queued;
	struct list unconfirmed;
	struct list streams;
	struct list blocked;
	struct list throttled;
	struct list rmas;
	unsigned int nr_rmas;
	uint32_t nr_extents;
	struct weft_stream_queue *stream_queue;
};

struct weft_chan_backlog *weft_chan_backlog_get(struct weft_chan *chan);
void weft_chan_backlog_trim(struct weft_chan *chan);
void weft_chan_backlog_block(struct weft_chan_backlog *backlog);
int weft_send_op(struct weft_chan *chan, struct weft_op *op,
		 const struct iovec *iov, uint32_t iov_count);
void weft_send_backlogs(struct weft_rx *rx);
void weft_send_fail(struct weft_chan *chan, int error);

/* NULL while the channel is idle.  The field's name is public, and so fixed. */
static inline struct weft_chan_backlog *
weft_backlog_of(const struct weft_chan *chan)
{
	return chan->strain;
}

static inline bool weft_chan_is_streaming(const struct weft_chan *chan)
{
	return weft_backlog_of(chan) &&
	       !list_empty(&weft_backlog_of(chan)->streams);
}

static inline bool weft_send_is_eager(size_t size, uint32_t flags)
{
	return size <= WEFT_EAGER_MAX && !(flags & WEFT_DELIVERY);
}

#endif /* WEFT_CORE_CHAN_BACKLOG_H */
