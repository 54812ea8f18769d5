// SPDX-License-Identifier: GPL-2.0
/* How a transfer ends: with an errno here, and with a status on the wire. */
#include <linux/slab.h>

#include "chan.h"
#include "status.h"

/* The statuses that mean the same on both sides. */
static const int errors[WEFT_NR_STATUSES] = {
	[WEFT_ST_RESET] = -ESRCH,	[WEFT_ST_PROTOCOL] = -EBADMSG,
	[WEFT_ST_NO_MEMORY] = -ENOMEM,	[WEFT_ST_NO_REGION] = -EKEYREVOKED,
	[WEFT_ST_RANGE] = -ERANGE,	[WEFT_ST_NO_RIGHT] = -EOPNOTSUPP,
	[WEFT_ST_MISALIGNED] = -EINVAL, [WEFT_ST_FULL] = -ENOSPC,
	[WEFT_ST_DAMAGED] = -EILSEQ,	[WEFT_ST_NO_MAPPING] = -ENOMEDIUM,
	[WEFT_ST_STALLED] = -ETIMEDOUT, [WEFT_ST_STREAM] = -EINPROGRESS,
};

/* Any other error is blamed on the buffer, with @fault. */
u8 weft_status_of(int error, enum weft_status fault)
{
	u8 status;

	for (status = WEFT_ST_OK; status < WEFT_NR_STATUSES; status++)
		if (errors[status] == error)
			return status;
	return fault;
}

/* @own_fault is the status that blames this side's buffer. */
static int status_error(u8 status, u8 own_fault)
{
	if (status == WEFT_ST_OK)
		return 0;
	if (status == WEFT_ST_SEND_FAULT || status == WEFT_ST_RECV_FAULT)
		return status == own_fault ? -EFAULT : -EREMOTEIO;
	return errors[status] ?: -EBADMSG;
}

void weft_status_complete(struct weft_xfer *xfer, u8 status, u8 own_fault)
{
	weft_xfer_done(xfer, status_error(status, own_fault));
}

/*
 * End a transfer here, and at the peer with @frame.  Under the lock, so that
 * this side's program cannot close the channel before the frame is queued, nor
 * the peer's learn of the end before this side has its completion.
 */
void weft_status_report(struct weft_xfer *xfer, struct weft_frame *frame)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(weft_chan_get(xfer->chan));
	struct weft_session *s = rchan->session;
	struct weft_tx_frame *queued = NULL;

	frame->mine = rchan->number;
	if (frame->payload_len) {
		queued = weft_tx_frame_alloc(frame, GFP_KERNEL_ACCOUNT);
		if (!queued) {
			frame->status = WEFT_ST_NO_MEMORY;
			frame->payload_len = 0;
		}
	}
	queued = queued ?: weft_tx_frame_alloc_nofail(frame);

	spin_lock(&s->lock);
	weft_status_complete(xfer, frame->status, WEFT_ST_RECV_FAULT);
	if (rchan->shut)
		kfree(queued);
	else
		weft_user_queue(weft_rdma_chan_user(rchan), queued);
	weft_replay_push(s);
	spin_unlock(&s->lock);
	weft_chan_put(&rchan->chan);
}
