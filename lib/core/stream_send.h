/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The sending side of streams, and the other ways of a packed send. */
#ifndef WEFT_CORE_STREAM_SEND_H
#define WEFT_CORE_STREAM_SEND_H

#include "op.h"

int weft_stream_prepare(struct weft_chan *chan, struct weft_op *op);
void weft_stream_send_start(struct weft_ep *ep, struct weft_op *op);
void weft_stream_send_complete(struct weft_op *fragment, int status);
int weft_stream_send_progress(struct weft_chan *chan);
void weft_stream_send_fail(struct weft_chan *chan, int error);

/* Is this end of a send's transfer the receiver's request for a stream? */
static inline bool weft_stream_is_due(const struct weft_op *op, int status)
{
	if (!(op->done.flags & WEFT_SEND) ||
	    op->flags & (WEFT_OP_STREAM | WEFT_OP_FLUSH))
		return false;
	if (op->flags & WEFT_OP_ANNOUNCED)
		return !status;
	return status == -EINPROGRESS && op->size > WEFT_EAGER_MAX;
}

#endif /* WEFT_CORE_STREAM_SEND_H */
