// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel link, to peers on other nodes: records leave through the
 * submission ring, within each channel's credit, and arrive in the inbox.  A
 * channel that has a direct lane sends its eager and medium messages there.
 */
#include "../core/op_copy.h"
#include "../dev/early_cts.h"
#include "kernel.h"
#include "lane_life.h"
#include "lane_recv.h"
#include "lane_send.h"
#include "parts.h"

/* A medium message leaves this much credit to the RTSs behind it. */
#define CREDIT_RESERVE 4096
/* The kernel's copies pay for an exchange, and not for a one-way stream. */
#define PARTS_KIB_MAX 64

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

/* The channel's latest record is in the submission ring. */
static void kernel_mark_submitted(struct weft_dev_chan *dchan)
{
	if (dchan->lane)
		dchan->lane->sq_mark = weft_chan_device(&dchan->chan)->sq_head;
}

/* An entry for a record of @env's message.  The caller adds the payload. */
static struct weft_sqe *kernel_sqe(struct weft_dev_chan *dchan,
				   const struct weft_envelope *env,
				   uint32_t number, uint32_t len)
{
	struct weft_sqe *sqe = weft_device_sqe(weft_chan_device(&dchan->chan),
					       WEFT_OP_SEND, dchan->id, len);

	sqe->flags = env->flags & WEFT_RECORD_FLAGS;
	sqe->tag = env->tag;
	sqe->data = env->data;
	sqe->number = number;
	kernel_mark_submitted(dchan);
	return sqe;
}

static int kernel_send_eager(struct weft_dev_chan *dchan,
			     const struct weft_envelope *env,
			     const struct iovec *iov, uint32_t iov_count)
{
	uint32_t number;

	if (!kernel_spend_credit(&dchan->chan, env, env->len))
		return -EAGAIN;
	number = weft_lane_next_number(dchan->lane);
	weft_gather(kernel_sqe(dchan, env, number, env->len) + 1, iov,
		    iov_count);
	weft_device_count(weft_chan_device(&dchan->chan), WEFT_C_LANE_MISSES,
			  1);
	return 0;
}

static int kernel_send_medium(struct weft_dev_chan *dchan,
			      const struct weft_envelope *env,
			      const struct iovec *iov)
{
	uint32_t kib = dchan->parts_kib + (env->len + 1023) / 1024, number, len;
	uint32_t headers = (env->len / WEFT_EAGER_MAX + 3) * WEFT_LINE;
	struct weft_envelope part = { .flags = WEFT_SPACE_STREAM };
	struct weft_rts rts = { .len = env->len };
	struct weft_sqe *sqe;

	if (kib > PARTS_KIB_MAX ||
	    dchan->credit < env->len + headers + CREDIT_RESERVE)
		return WEFT_WANT_OFFER;
	dchan->parts_kib = kib;
	number = weft_lane_next_number(dchan->lane);
	/* Numbers are odd, so a message without one takes an even handle. */
	rts.handle =
		number ?: 2 * weft_lanes_of(dchan->chan.link)->nr_unnumbered++;
	kernel_spend_credit(&dchan->chan, env, sizeof(rts));
	sqe = kernel_sqe(dchan, env, number, sizeof(rts));
	sqe->arg = WEFT_RECORD_ENVELOPE;
	memcpy(sqe + 1, &rts, sizeof(rts));
	for (; part.tag < env->len; part.tag += len) {
		len = min_size(env->len - part.tag, WEFT_EAGER_MAX);
		dchan->credit -= WEFT_RECORD_SIZE(len);
		sqe = kernel_sqe(dchan, &part, rts.handle, len);
		sqe->arg = WEFT_RECORD_PART;
		weft_iov_read(iov, part.tag, sqe + 1, len);
	}
	return 0;
}

/*
 * The flush that follows a WEFT_TRANSMIT message could overtake the lane.  And
 * only a message can wait for its bytes, when its envelope has come first.
 */
static bool kernel_suits_lane(const struct weft_envelope *env)
{
	return !(env->flags & WEFT_TRANSMIT) &&
	       ((env->flags & WEFT_SPACE_MASK) != WEFT_SPACE_STREAM ||
		env->len <= WEFT_LANE_SHORT);
}

static int kernel_send(struct weft_chan *chan, const struct weft_envelope *env,
		       const struct iovec *iov, uint32_t iov_count, bool insist)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);
	bool by_lane = kernel_suits_lane(env) &&
		       weft_lane_is_usable(dchan->lane);
	int ret = WEFT_WANT_OFFER;

	if (dchan->headers_only && env->len > WEFT_TINY && !insist)
		return WEFT_WANT_OFFER;
	if (by_lane && weft_lane_send(dchan->lane, env, iov)) {
		weft_early_cts_note_sent(dchan, env);
		return 0;
	}
	if (env->len <= WEFT_EAGER_MAX)
		ret = kernel_send_eager(dchan, env, iov, iov_count);
	else if (!by_lane)
		ret = kernel_send_medium(dchan, env, iov);
	if (!ret)
		weft_early_cts_note_sent(dchan, env);
	if (ret >= 0 && kernel_suits_lane(env))
		weft_lane_note_miss(dchan);
	return ret;
}

static int kernel_offer(struct weft_chan *chan, const struct weft_envelope *env,
			struct weft_op *op)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);
	struct weft_rts_order order = weft_early_cts_order(dchan, env);
	uint32_t arg = op->flags & WEFT_COMPRESS ? WEFT_RTS_COMPRESS : 0;
	struct weft_sqe *sqe;

	if (!kernel_spend_credit(chan, env, sizeof(struct weft_rts)))
		return -EAGAIN;
	sqe = weft_device_submit_rts(chan, env, op, arg, sizeof(order));
	memcpy(sqe + 1, &order, sizeof(order));
	weft_early_cts_note_sent(dchan, env);
	sqe->number = weft_lane_next_number(dchan->lane);
	kernel_mark_submitted(dchan);
	return 0;
}

static void kernel_start(struct weft_chan *chan, uint32_t handle,
			 struct weft_op *op)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);

	if (handle != WEFT_PARTS_HANDLE(handle)) {
		weft_device_start(chan, handle, op);
	} else if (weft_lane_get(dchan)) {
		weft_parts_start(dchan->lane, handle, op);
	} else {
		weft_chan_abort(chan, -ENOMEM);
		weft_owner_complete(op, -ENOMEM);
	}
}

static void kernel_progress(struct weft_link *link)
{
	struct weft_device *dev = weft_device_of(link->rx);

	if (dev->polls_lanes)
		weft_lanes_progress(weft_lanes_of(link));
	else if (unlikely(weft_inbox_ready(dev)))
		weft_inbox_read(dev, false);
}

/* /dev/weft turns readable for the inbox, which so needs no arming. */
static int kernel_arm(struct weft_link *link)
{
	struct weft_device *dev = weft_device_of(link->rx);

	if (weft_inbox_ready(dev))
		return 0;
	return dev->polls_lanes ? weft_lanes_arm(weft_lanes_of(link)) : INT_MAX;
}

static void kernel_close(struct weft_link *link)
{
	weft_lanes_cleanup(weft_lanes_of(link));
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
		weft_lane_free(dchan, event->status);
	} else if (event->type == WEFT_EVENT_CREDIT) {
		dchan->credit += event->value;
		dchan->headers_only = !!event->status;
		weft_owner_confirm(&dchan->chan);
	} else if (dchan->lane && dchan->lane->qp &&
		   READ_ONCE(dchan->lane->map->broken)) {
		weft_lane_close(dchan->lane);
	}
}

static void kernel_used_inbox(struct weft_dev_chan *dchan)
{
	dchan->parts_kib = 0;
}

static const struct weft_link_ops kernel_ops = {
	.connect = weft_device_connect,
	.send = kernel_send,
	.offer = kernel_offer,
	.start = kernel_start,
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
	weft_lanes_init(lanes);
	lanes->dlink = (struct weft_dev_link){
		.link.ops = &kernel_ops,
		.caps = WEFT_CAP_RMA | WEFT_CAP_URING | WEFT_CAP_FLUSH |
			WEFT_CAP_ASK_STREAM | WEFT_CAP_PARTS,
		.attach = kernel_attach,
		.event = kernel_event,
		.used_inbox = kernel_used_inbox,
		.number_is_new = weft_lane_is_new,
		.number_taken = weft_lane_note_taken,
		.take_part = weft_parts_take,
	};
	return &lanes->dlink;
}
