// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading the inbox, for the kernel link.  It holds the records of remote
 * senders, and of local ones that use io_uring.
 */
#include "inbox.h"
#include "lane.h"

/* A record of the inbox.  @dchan is NULL if it is one that we refused. */
struct inbox_record {
	struct weft_arrival arrival;
	struct weft_dev_chan *dchan;
	uint32_t number;
	bool local;
};

/* As weft_ring_read(). */
static int inbox_read_record(struct weft_link *link, struct inbox_record *entry)
{
	struct weft_reader reader = weft_inbox_reader(link);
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
		dev->links[WEFT_LINK_LOCAL]->used_inbox(entry->dchan);
	return size;
}

static bool inbox_record_is_new(const struct inbox_record *entry)
{
	return entry->dchan &&
	       (!entry->number ||
		weft_lane_is_new(entry->dchan, entry->number, &entry->arrival));
}

static void inbox_note_taken(struct weft_device *dev,
			     const struct inbox_record *entry)
{
	if (entry->number)
		weft_lane_note_taken(entry->dchan, entry->number);
	weft_device_count_message(dev,
				  entry->local ?
					  WEFT_C_LOCAL_MESSAGES_RECEIVED :
					  WEFT_C_RDMA_MESSAGES_RECEIVED,
				  entry->arrival.env.len);
}

static void inbox_release(struct weft_link *link)
{
	store_release(link->rx->dev.shared->inbox_tail,
		      link->rx->dev.inbox_tail);
}

/* With @all, what cannot be taken ends its channel and holds up no other. */
noinline void weft_inbox_read(struct weft_link *link, bool all)
{
	struct weft_device *dev = &link->rx->dev;
	struct inbox_record entry = {};
	int size;

	/* The tail stays put meanwhile, so this ends within one lap. */
	for (; (size = inbox_read_record(link, &entry)) > 0;
	     dev->inbox_tail += size) {
		if (!inbox_record_is_new(&entry))
			continue;
		if (weft_owner_arrive(&entry.dchan->chan, &entry.arrival)) {
			if (!all)
				break;
			weft_chan_abort(&entry.dchan->chan, -ENOMEM);
		}
		inbox_note_taken(dev, &entry);
	}
	inbox_release(link);
}

void weft_inbox_drain(struct weft_device *dev)
{
	weft_inbox_read(&dev->links[WEFT_LINK_RDMA]->link, true);
}

int weft_inbox_take_record(struct weft_link *link, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival)
{
	struct weft_device *dev = &link->rx->dev;
	struct inbox_record entry = {};
	int size = inbox_read_record(link, &entry);

	if (size <= 0 || dev->inbox_tail != pos) {
		dev->error = -EBADMSG;
		return -EBADMSG;
	}
	dev->inbox_tail += size;
	*dchan = entry.dchan;
	*arrival = entry.arrival;
	if (!entry.dchan) {
		inbox_release(link);
		return -ENOMEM;
	}
	if (!inbox_record_is_new(&entry))
		return WEFT_NOT_A_MESSAGE;
	inbox_note_taken(dev, &entry);
	return 0;
}

void weft_inbox_record_done(struct weft_dev_chan *dchan)
{
	inbox_release(&dchan->chan.link->rx->dev.links[WEFT_LINK_RDMA]->link);
}
