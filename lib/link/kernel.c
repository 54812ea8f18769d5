// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel link, to peers on other nodes: records leave through the
 * submission ring, within each channel's credit, and arrive in the inbox.  A
 * busy channel's small messages take a direct lane instead.
 */
#include "lane.h"
#include "shm.h"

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
	if (dchan->direct && weft_lane_send(dchan, env, iov, iov_count))
		return 0;
	if (!spend(chan, env, env->len))
		return -EAGAIN;
	sqe = weft_device_sqe(&chan->link->rx->dev, WEFT_OP_SEND, dchan->id,
			      env->len);
	sqe->flags = env->flags;
	sqe->tag = env->tag;
	sqe->data = env->data;
	sqe->number = weft_lane_bypass(dchan, env->len <= WEFT_LANE_PAYLOAD);
	weft_gather(sqe + 1, iov, iov_count);
	return 0;
}

static int kernel_offer(struct weft_chan *chan, const struct weft_envelope *env,
			struct weft_op *op)
{
	struct weft_sqe *sqe;

	if (!spend(chan, env, sizeof(struct weft_offer)))
		return -EAGAIN;
	sqe = weft_device_offer(chan, env, op,
				op->flags & WEFT_COMPRESS ?
					WEFT_OFFER_COMPRESS :
					0);
	sqe->number = weft_lane_bypass(weft_dev_chan_of(chan), false);
	return 0;
}

/* A record of the inbox.  @dchan is NULL if it is one that we refused. */
struct entry {
	struct weft_arrival arrival;
	struct weft_dev_chan *dchan;
	uint32_t number;
	bool local;
};

/* As weft_ring_read(). */
static int read_record(struct weft_link *link, struct entry *entry)
{
	struct weft_reader reader = reader_of(link);
	int size = weft_ring_read(&reader, WEFT_INBOX_SIZE, &entry->arrival);
	const struct weft_record *rec = weft_ring_record(&reader,
							 WEFT_INBOX_SIZE);
	struct weft_device *dev = &link->rx->dev;

	dev->inbox_tail = reader.pos;
	if (size < 0)
		dev->error = size;
	if (size <= 0)
		return size;
	entry->dchan = weft_device_chan(dev, READ_ONCE(rec->channel));
	entry->local = entry->dchan && entry->dchan->chan.link != link;
	entry->number = entry->local ? 0 : READ_ONCE(rec->number);
	if (entry->local)
		weft_shm_note_inbox(entry->dchan);
	return size;
}

static bool is_news(const struct entry *entry)
{
	return entry->dchan &&
	       (!entry->number || weft_lane_is_news(entry->dchan, entry->number,
						    &entry->arrival));
}

static void note_taken(struct weft_device *dev, const struct entry *entry)
{
	if (entry->number)
		weft_lane_note_taken(entry->dchan, entry->number);
	weft_device_count_message(dev,
				  entry->local ?
					  WEFT_C_LOCAL_MESSAGES_RECEIVED :
					  WEFT_C_RDMA_MESSAGES_RECEIVED,
				  entry->arrival.env.len);
}

static void release(struct weft_link *link)
{
	store_release(link->rx->dev.shared->inbox_tail,
		      link->rx->dev.inbox_tail);
}

/* With @all, what cannot be taken ends its channel and holds up no other. */
static noinline void drain(struct weft_link *link, bool all)
{
	struct weft_device *dev = &link->rx->dev;
	struct entry entry = {};
	int size;

	/* The tail stays put meanwhile, so this ends within one lap. */
	for (; (size = read_record(link, &entry)) > 0;
	     dev->inbox_tail += size) {
		if (!is_news(&entry))
			continue;
		if (weft_owner_arrive(&entry.dchan->chan, &entry.arrival)) {
			if (!all)
				break;
			weft_chan_abort(&entry.dchan->chan, -ENOMEM);
		}
		note_taken(dev, &entry);
	}
	release(link);
}

void weft_inbox_drain(struct weft_device *dev)
{
	drain(&dev->links[WEFT_LINK_RDMA]->link, true);
}

static void kernel_progress(struct weft_link *link)
{
	struct weft_reader reader = reader_of(link);

	if (unlikely(weft_ring_ready(&reader, WEFT_INBOX_SIZE)))
		drain(link, false);
	if (link->rx->dev.nr_lanes)
		weft_lanes_progress(weft_lanes_of(link));
}

/* The file polls readable by itself. */
static int kernel_arm(struct weft_link *link)
{
	struct weft_reader reader = reader_of(link);

	if (weft_ring_ready(&reader, WEFT_INBOX_SIZE))
		return 0;
	return link->rx->dev.nr_lanes ? weft_lanes_arm(weft_lanes_of(link)) :
					INT_MAX;
}

static void kernel_close(struct weft_link *link)
{
	weft_lanes_close(weft_lanes_of(link));
	free(weft_lanes_of(link));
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
		weft_lane_free(dchan);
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
	struct weft_device *dev = &link->rx->dev;
	struct entry entry = {};
	int size = read_record(link, &entry);

	if (size <= 0 || dev->inbox_tail != pos) {
		dev->error = -EBADMSG;
		return -EBADMSG;
	}
	dev->inbox_tail += size;
	*dchan = entry.dchan;
	*arrival = entry.arrival;
	if (!entry.dchan) {
		release(link);
		return -ENOMEM;
	}
	if (!is_news(&entry))
		return WEFT_NO_NEWS;
	note_taken(dev, &entry);
	return 0;
}

static void kernel_record_done(struct weft_dev_chan *dchan)
{
	release(&dchan->chan.link->rx->dev.links[WEFT_LINK_RDMA]->link);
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
		.attach = kernel_attach,
		.event = kernel_event,
		.take_record = kernel_take_record,
		.record_done = kernel_record_done,
	};
	return &lanes->dlink;
}
