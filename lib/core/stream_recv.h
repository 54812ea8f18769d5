/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiving side of streams, and the transfers of packed receives. */
#ifndef WEFT_CORE_STREAM_RECV_H
#define WEFT_CORE_STREAM_RECV_H

#include "chan.h"

void weft_stream_arrive(struct weft_chan *chan,
			const struct weft_arrival *arrival);
bool weft_stream_apply_announce(struct weft_chan *chan,
				struct weft_arrival *arrival);
void weft_stream_drop_announce(struct weft_chan *chan);
void weft_stream_recv_start(struct weft_op *op, struct weft_chan *chan,
			    const struct weft_arrival *arrival, bool started);
void weft_stream_recv_complete(struct weft_op *op, int status);
void weft_stream_recv_orphan(struct weft_chan *chan, int error);
bool weft_stream_is_awaited(const struct weft_chan *chan);

/* Is the link's start() not enough to give this offer to the receive? */
static inline bool weft_stream_is_needed(const struct weft_op *op,
					 const struct weft_arrival *arrival)
{
	return arrival->env.flags & WEFT_ARRIVAL_ANNOUNCED ||
	       (op->flags & WEFT_OP_PACKED && op->done.len &&
		!(arrival->env.flags & WEFT_ARRIVAL_BULK));
}

#endif /* WEFT_CORE_STREAM_RECV_H */
