// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The inbox holds the records of remote senders, and of local ones that use
 * io_uring.
 */
#include "early_cts.h"
#include "inbox.h"

/*
 * A record of the inbox.  @dchan is NULL if its channel could not be adopted.
 */
struct inbox_record {
	struct weft_arrival arrival;
	struct weft_dev_chan *dchan;
	struct weft_dev_link *link;
	uint32_t number;
	bool is_part;
};

/* Read a record of a message in parts, which weft_ring_read() has refused. */
static int inbox_read_in_parts(const struct weft_reader *reader,
			       struct inbox_record *entry)
{
	const struct weft_record *rec = weft_ring_record(reader,
							 WEFT_INBOX_SIZE);
	const struct weft_rts *rts = (const void *)(rec + 1);
	uint32_t type = READ_ONCE(rec->type), len = READ_ONCE(rec->len);
	struct weft_arrival *arrival = &entry->arrival;

	if (WEFT_RECORD_SIZE(len) >
	    WEFT_INBOX_SIZE - reader->pos % WEFT_INBOX_SIZE)
		return -EBADMSG;
	entry->is_part = type == WEFT_RECORD_PART;
	if (entry->is_part) {
		arrival->env.len = len;
		arrival->payload = rec + 1;
	} else if (type == WEFT_RECORD_ENVELOPE) {
		weft_arrival_in_parts(arrival, READ_ONCE(rts->handle),
				      READ_ONCE(rts->len));
	} else {
		return -EBADMSG;
	}
	return (int)WEFT_RECORD_SIZE(len);
}

/* As weft_ring_read(). */
static int inbox_read_record(struct weft_device *dev,
			     struct inbox_record *entry)
{
	struct weft_reader reader = { dev->shared->inbox, dev->inbox_tail };
	int size = weft_ring_read(&reader, WEFT_INBOX_SIZE, &entry->arrival);
	const struct weft_record *rec = weft_ring_record(&reader,
							 WEFT_INBOX_SIZE);

	dev->inbox_tail = reader.pos;
	entry->is_part = false;
	if (size < 0)
		size = inbox_read_in_parts(&reader, entry);
	if (size < 0)
		dev->error = size;
	if (size <= 0)
		return size;
	entry->dchan = weft_device_chan(dev, READ_ONCE(rec->channel));
	if (!entry->dchan)
		return size;
	entry->link = weft_dev_link_of(entry->dchan);
	entry->number = entry->link->number_is_new ? READ_ONCE(rec->number) : 0;
	if (entry->link->used_inbox)
		entry->link->used_inbox(entry->dchan);
	return size;
}

/* Says whether the record is a new message.  The link deals with any other. */
static bool inbox_filter_record(const struct inbox_record *entry)
{
	const struct weft_arrival *arrival = &entry->arrival;

	if (!entry->dchan)
		return false;
	if (!entry->is_part)
		return !entry->number ||
		       entry->link->number_is_new(entry->dchan, entry->number,
						  arrival);
	if (entry->link->take_part)
		entry->link->take_part(entry->dchan, entry->number,
				       arrival->env.tag, arrival->payload,
				       arrival->env.len);
	return false;
}

static void inbox_note_taken(struct weft_device *dev,
			     const struct inbox_record *entry)
{
	if (entry->number)
		entry->link->number_taken(entry->dchan, entry->number);
	if (entry->link == dev->links[WEFT_LINK_RDMA])
		weft_early_cts_note_taken(entry->dchan, &entry->arrival);
	weft_device_count_message(dev,
				  entry->link == dev->links[WEFT_LINK_LOCAL] ?
					  WEFT_C_LOCAL_MESSAGES_RECEIVED :
					  WEFT_C_RDMA_MESSAGES_RECEIVED,
				  entry->arrival.env.len);
}

/*
 * With @all, a message that cannot be taken ends its channel, so that it holds
 * up no other.
 */
noinline void weft_inbox_read(struct weft_device *dev, bool all)
{
	struct inbox_record entry = {};
	int size;

	/*
	 * The shared tail moves only afterwards, so this ends within one lap.
	 */
	for (; (size = inbox_read_record(dev, &entry)) > 0;
	     dev->inbox_tail += size) {
		if (!inbox_filter_record(&entry))
			continue;
		if (weft_owner_arrive(&entry.dchan->chan, &entry.arrival)) {
			if (!all)
				break;
			weft_chan_abort(&entry.dchan->chan, -ENOMEM);
		}
		inbox_note_taken(dev, &entry);
	}
	weft_inbox_release(dev);
}

int weft_inbox_take_record(struct weft_device *dev, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival)
{
	struct inbox_record entry = {};
	int size = inbox_read_record(dev, &entry);

	if (size <= 0 || dev->inbox_tail != pos) {
		dev->error = -EBADMSG;
		return -EBADMSG;
	}
	dev->inbox_tail += size;
	*dchan = entry.dchan;
	*arrival = entry.arrival;
	if (!entry.dchan)
		return -ENOMEM;
	if (!inbox_filter_record(&entry))
		return WEFT_NOT_A_MESSAGE;
	inbox_note_taken(dev, &entry);
	return 0;
}
