// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel link, to peers on other nodes: records leave through the
 * submission ring, within each channel's credit, and arrive in the inbox.
 */
#include "ring.h"

_Static_assert((int)WEFT_PRESSURE_HEADERS == WEFT_THROTTLE_HEADERS &&
		       (int)WEFT_PRESSURE_HOLD == WEFT_THROTTLE_HOLD,
	       "pressure goes to the kernel as it is");

static struct weft_reader reader_of(struct weft_link *link)
{
	return (struct weft_reader){ link->rx->dev.shared->inbox,
				     link->rx->dev.inbox_tail };
}

static bool spend(struct weft_chan *chan, const struct weft_envelope *env,
		  uint32_t payload)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);

	if (dchan->credit < WEFT_RECORD_SIZE(payload))
		return false;
	dchan->credit -= WEFT_RECORD_SIZE(payload);
	weft_device_count_message(&chan->link->rx->dev,
				  WEFT_C_RDMA_MESSAGES_SENT, env->len);
	return true;
}

static int kernel_send(struct weft_chan *chan, const struct weft_envelope *env,
		       const struct iovec *iov, uint32_t iov_count, bool insist)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);
	struct weft_sqe *sqe;

	if (dchan->headers_only && env->len > WEFT_TINY && !insist)
		return WEFT_WANT_OFFER;
	if (!spend(chan, env, env->len))
		return -EAGAIN;
	sqe = weft_device_sqe(&chan->link->rx->dev, WEFT_OP_SEND, dchan->id,
			      env->len);
	sqe->flags = env->flags;
	sqe->tag = env->tag;
	sqe->data = env->data;
	weft_gather(sqe + 1, iov, iov_count);
	return 0;
}

static int kernel_offer(struct weft_chan *chan, const struct weft_envelope *env,
			struct weft_op *op)
{
	if (!spend(chan, env, sizeof(struct weft_offer)))
		return -EAGAIN;
	weft_device_offer(chan, env, op,
			  op->flags & WEFT_COMPRESS ? WEFT_OFFER_COMPRESS : 0);
	return 0;
}

static void kernel_throttle(struct weft_chan *chan, enum weft_pressure pressure)
{
	weft_device_sqe(&chan->link->rx->dev, WEFT_OP_THROTTLE,
			weft_dev_chan_of(chan)->id, 0)
		->arg = pressure;
}

/* As weft_ring_read().  The channel is NULL if it is one that we refused. */
static int read_record(struct weft_link *link, struct weft_dev_chan **dchan,
		       struct weft_arrival *arrival)
{
	struct weft_reader reader = reader_of(link);
	int size = weft_ring_read(&reader, WEFT_INBOX_SIZE, arrival);
	struct weft_device *dev = &link->rx->dev;

	dev->inbox_tail = reader.pos;
	if (size < 0)
		dev->error = size;
	if (size <= 0)
		return size;
	*dchan = weft_device_chan(
		dev,
		READ_ONCE(weft_ring_record(&reader, WEFT_INBOX_SIZE)->channel));
	if (*dchan && (*dchan)->chan.link != link)
		*dchan = NULL;
	return size;
}

static void pass(struct weft_link *link, const struct weft_arrival *arrival,
		 int size)
{
	link->rx->dev.inbox_tail += size;
	weft_device_count_message(&link->rx->dev, WEFT_C_RDMA_MESSAGES_RECEIVED,
				  arrival->env.len);
}

static void release(struct weft_link *link)
{
	store_release(link->rx->dev.shared->inbox_tail,
		      link->rx->dev.inbox_tail);
}

/* With @all, what cannot be taken ends its channel and holds up no other. */
static noinline void drain(struct weft_link *link, bool all)
{
	struct weft_arrival arrival = {};
	struct weft_dev_chan *dchan;
	int size;

	/* The tail stays put meanwhile, so this ends within one lap. */
	while ((size = read_record(link, &dchan, &arrival)) > 0) {
		if (dchan && weft_owner_arrive(&dchan->chan, &arrival)) {
			if (!all)
				break;
			weft_chan_abort(&dchan->chan, -ENOMEM);
		}
		pass(link, &arrival, size);
	}
	release(link);
}

static void kernel_progress(struct weft_link *link)
{
	struct weft_reader reader = reader_of(link);

	if (unlikely(weft_ring_ready(&reader, WEFT_INBOX_SIZE)))
		drain(link, false);
}

/* The file polls readable by itself. */
static int kernel_arm(struct weft_link *link)
{
	struct weft_reader reader = reader_of(link);

	return weft_ring_ready(&reader, WEFT_INBOX_SIZE) ? 0 : INT_MAX;
}

static void kernel_close(struct weft_link *link)
{
	free(container_of(link, struct weft_dev_link, link));
}

static int kernel_attach(struct weft_dev_chan *dchan)
{
	dchan->credit = WEFT_CREDIT_WINDOW;
	return 0;
}

static void kernel_event(struct weft_dev_chan *dchan,
			 const struct weft_event *event)
{
	if (event->type == WEFT_EVENT_GONE) {
		drain(dchan->chan.link, true);
	} else if (event->type == WEFT_EVENT_CREDIT) {
		dchan->credit += event->value;
		dchan->headers_only = !!event->status;
		weft_owner_confirm(&dchan->chan);
	}
}

static int kernel_take_record(struct weft_link *link, uint32_t pos,
			      struct weft_dev_chan **dchan,
			      struct weft_arrival *arrival)
{
	int size = read_record(link, dchan, arrival);

	if (size <= 0 || link->rx->dev.inbox_tail != pos) {
		link->rx->dev.error = -EBADMSG;
		return -EBADMSG;
	}
	pass(link, arrival, size);
	if (*dchan)
		return 0;
	release(link);
	return -ENOMEM;
}

static void kernel_record_done(struct weft_dev_chan *dchan)
{
	release(dchan->chan.link);
}

static const struct weft_link_ops kernel_ops = {
	.connect = weft_device_connect,
	.send = kernel_send,
	.offer = kernel_offer,
	.start = weft_device_start,
	.throttle = kernel_throttle,
	.shut = weft_device_shut,
	.progress = kernel_progress,
	.arm = kernel_arm,
	.close = kernel_close,
};

struct weft_dev_link *weft_kernel_link_create(void)
{
	struct weft_dev_link *dlink = malloc(sizeof(*dlink));

	if (!dlink)
		return NULL;
	*dlink = (struct weft_dev_link){
		.link.ops = &kernel_ops,
		.attach = kernel_attach,
		.event = kernel_event,
		.take_record = kernel_take_record,
		.record_done = kernel_record_done,
	};
	return dlink;
}
