/* SPDX-License-Identifier: GPL-2.0 */
/* Records that the kernel sends itself, without the library. */
#ifndef WEFT_CORE_TX_QUEUE_H
#define WEFT_CORE_TX_QUEUE_H

#include "channel.h"
#include "worker.h"

/**
 * struct weft_tx_queue - a channel's records that the kernel sends itself
 * @chan: the channel, which frees it
 * @tx_inflight: bytes of such records that the peer has not credited
 * @nr_rma_ops: io_uring's puts and gets under way
 * @transport_data: for the transport, which frees it; set once
 * @waiting: io_uring's commands, in order; under the context's submit_lock
 * @start_waiting: set by whoever adds to @waiting; called with that lock
 * @work: calls @start_waiting; holds the channel while it is queued
 *
 * The counts are under the context's lock.  The library knows nothing of this
 * traffic, so it has a share of the peer's inbox beside the library's credit.
 */
struct weft_tx_queue {
	struct weft_channel *chan;
	u32 tx_inflight;
	u32 nr_rma_ops;
	void *transport_data;
	struct list_head waiting;
	void (*start_waiting)(struct weft_tx_queue *tx_queue);
	struct weft_work work;
};

/* Commands wait at WEFT_CHANNEL_CREDIT, so that a lane's records need not. */
#define WEFT_TX_INFLIGHT_MAX (2 * WEFT_LANE_BYTES + WEFT_CHANNEL_CREDIT)

struct weft_tx_queue *weft_tx_queue_get(struct weft_channel *chan);
void weft_tx_queue_kick(struct weft_channel *chan);
u32 weft_tx_queue_credit(struct weft_channel *chan, u32 bytes);
int weft_tx_queue_send(struct weft_tx_queue *tx_queue,
		       const struct weft_record *rec, const void *payload,
		       u32 inflight_max);

/* A transport's has_room() may now be true.  Does not sleep. */
void weft_tx_queue_resume(struct weft_channel *chan);

#endif /* WEFT_CORE_TX_QUEUE_H */
