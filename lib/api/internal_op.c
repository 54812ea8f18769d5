// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The collectives' own sends and receives. */
#include "../dev/progress.h"
#include "internal_op.h"
#include "recv.h"

/* The message has one segment, and carries its data field. */
int weft_internal_send(struct weft_ep *ep, const struct weft_msg *msg,
		       uint32_t flags)
{
	struct weft_chan *chan;
	struct weft_op *op;
	int err;

	err = weft_chan_to(ep, msg->peer, &chan);
	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	op->done = (struct weft_completion){
		.context = msg->context,
		.len = msg->iov->iov_len,
		.msg_len = msg->iov->iov_len,
		.tag = msg->tag,
		.data = msg->data,
		.peer = msg->peer,
		.flags = WEFT_SEND,
	};
	op->flags = flags | WEFT_DATA;
	err = weft_send_op(chan, op, msg->iov, 1);
	if (err || !(flags & WEFT_MORE))
		weft_device_flush(weft_device_of(ep->rx));
	return err;
}

int weft_internal_recv(struct weft_ep *ep, const struct weft_msg *msg)
{
	/*
	 * WEFT_SILENT keeps the inline match from completing it to the program.
	 */
	return weft_recv_post(
		ep, msg, WEFT_SPACE_PRIVATE | WEFT_OP_INTERNAL | WEFT_SILENT);
}

/* Has no effect on a send, or on a receive that has been matched. */
void weft_internal_cancel(struct weft_internal_op *internal)
{
	while (!weft_recv_cancel(internal->hook->rx, internal))
		;
}

/* Show the hook the unexpected messages again, after its state has changed. */
void weft_coll_hook_rescreen(struct weft_coll_hook *hook)
{
	weft_rx_enter(hook->rx);
	weft_coll_hook_screen_queued(hook);
	weft_rx_leave(hook->rx);
}
