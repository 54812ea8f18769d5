// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel link, to peers on other nodes: records leave through the
 * submission ring, within each channel's credit, and arrive in the inbox.  A
 * busy channel's small messages take a direct lane instead.
 */
#include "../dev/inbox.h"
#include "kernel.h"
#include "lane.h"

static bool kernel_spend_credit(struct weft_chan *chan,
				const struct weft_envelope *env,
				uint32_t payload)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);

	if (dchan->credit < WEFT_RECORD_SIZE(payload))
		return false;
	dchan->credit -= WEFT_RECORD_SIZE(payload);
	weft_device_count_message(weft_chan_device(chan),
				  WEFT_C_RDMA_MESSAGES_SENT, env->len);
	return true;
}

/* The flush that follows a WEFT_TRANSMIT message could overtake the lane. */
static bool suits_lane(const struct weft_envelope *env)
{
	return !(env->flags & WEFT_TRANSMIT);
}

static int kernel_send(struct weft_chan *chan, const struct weft_envelope *env,
		       const struct iovec *iov, uint32_t iov_count, bool insist)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);
	struct weft_sqe *sqe;

	if (dchan->headers_only && env->len > WEFT_TINY && !insist)
		return WEFT_WANT_OFFER;
	if (dchan->lane && suits_lane(env) &&
	    weft_lane_send(dchan, env, iov, iov_count))
		return 0;
	if (!kernel_spend_credit(chan, env, env->len))
		return -EAGAIN;
	sqe = weft_device_sqe(weft_chan_device(chan), WEFT_OP_SEND, dchan->id,
			      env->len);
	sqe->flags = env->flags & WEFT_RECORD_FLAGS;
	sqe->tag = env->tag;
	sqe->data = env->data;
	sqe->number = weft_lane_bypass(
		dchan, suits_lane(env) && env->len <= WEFT_LANE_PAYLOAD);
	weft_gather(sqe + 1, iov, iov_count);
	return 0;
}

static int kernel_offer(struct weft_chan *chan, const struct weft_envelope *env,
			struct weft_op *op)
{
	struct weft_sqe *sqe;

	if (!kernel_spend_credit(chan, env, sizeof(struct weft_rts)))
		return -EAGAIN;
	sqe = weft_device_submit_rts(chan, env, op,
				     op->flags & WEFT_COMPRESS ?
					     WEFT_RTS_COMPRESS :
					     0);
	sqe->number = weft_lane_bypass(weft_dev_chan_of(chan), false);
	return 0;
}

static void kernel_progress(struct weft_link *link)
{
	struct weft_device *dev = weft_device_of(link->rx);

	if (unlikely(weft_inbox_ready(dev)))
		weft_inbox_read(dev, false);
	if (dev->nr_lanes)
		weft_lanes_progress(weft_lanes_of(link));
}

/* /dev/weft turns readable for the inbox, which so needs no arming. */
static int kernel_arm(struct weft_link *link)
{
	struct weft_device *dev = weft_device_of(link->rx);

	if (weft_inbox_ready(dev))
		return 0;
	return dev->nr_lanes ? weft_lanes_arm(weft_lanes_of(link)) : INT_MAX;
}

static void kernel_close(struct weft_link *link)
{
	weft_lanes_close(weft_lanes_of(link));
	free(weft_lanes_of(link));
}

static int kernel_attach(struct weft_dev_chan *dchan)
{
	dchan->credit = WEFT_CHANNEL_CREDIT;
	return 0;
}

static void kernel_event(struct weft_dev_chan *dchan,
			 const struct weft_event *event)
{
	if (event->type == WEFT_EVENT_GONE) {
		weft_lane_free(dchan);
	} else if (event->type == WEFT_EVENT_CREDIT) {
		dchan->credit += event->value;
		dchan->headers_only = !!event->status;
		weft_owner_confirm(&dchan->chan);
	}
}

static const struct weft_link_ops kernel_ops = {
	.connect = weft_device_connect,
	.send = kernel_send,
	.offer = kernel_offer,
	.start = weft_device_start,
	.throttle = weft_device_throttle,
	.shut = weft_device_shut,
	.progress = kernel_progress,
	.arm = kernel_arm,
	.close = kernel_close,
};

struct weft_dev_link *weft_kernel_link_create(void)
{
	struct weft_lanes *lanes = calloc(1, sizeof(*lanes));

	if (!lanes)
		return NULL;
	list_init(&lanes->active);
	lanes->dlink = (struct weft_dev_link){
		.link.ops = &kernel_ops,
		.caps = WEFT_CAP_RMA | WEFT_CAP_URING | WEFT_CAP_FLUSH |
			WEFT_CAP_ASK_STREAM,
		.attach = kernel_attach,
		.event = kernel_event,
		.number_is_new = weft_lane_is_new,
		.number_taken = weft_lane_note_taken,
	};
	return &lanes->dlink;
}
