// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Any call may poll the device, but only a progress may match.  So a record's
 * acknowledgement takes effect as it arrives, and its message waits in its
 * buffer for a progress, and for older ones that come through the inbox.
 */
#include "../dev/early_cts.h"
#include "lane_life.h"
#include "lane_recv.h"
#include "lane_send.h"
#include "parts.h"

#define lane_of(n) container_of(n, struct weft_chan_lane, ready)
#define buf_of(n) container_of(n, struct weft_verbs_buf, node)

/* How far a number is ahead of the one that is due. */
static int32_t lane_number_lead(const struct weft_chan_lane *lane,
				uint32_t number)
{
	return (int32_t)(number - READ_ONCE(lane->map->expected));
}

/* Is a numbered record of the inbox a message that has not been taken yet? */
bool weft_lane_is_new(struct weft_dev_chan *dchan, uint32_t number,
		      const struct weft_arrival *arrival)
{
	if (number == WEFT_NUMBER_LANE_SETUP) {
		weft_lane_take_request(dchan, arrival);
		return false;
	}
	return !dchan->lane || !dchan->lane->map ||
	       lane_number_lead(dchan->lane, number) >= 0;
}

void weft_lane_note_taken(struct weft_dev_chan *dchan, uint32_t number)
{
	if (dchan->lane && dchan->lane->map)
		WRITE_ONCE(dchan->lane->map->expected, number + 2);
}

static bool lane_record_is_valid(const struct weft_chan_lane *lane,
				 const struct weft_verbs_buf *buf)
{
	const struct weft_lane_record *rec = &buf->record;

	if (buf->len != sizeof(*rec) + rec->len ||
	    rec->flags & ~(WEFT_ENVELOPE_FLAGS | WEFT_LANE_ACK_NOW) ||
	    lane->base + rec->taken - lane->tail > lane->head - lane->tail)
		return false;
	if (!rec->type)
		return rec->data && rec->data <= WEFT_LANE_SLOTS;
	/* Number 1 comes by the kernel, which checks the right to send. */
	return rec->number != 1 &&
	       (rec->type == WEFT_RECORD_EAGER ||
		rec->type == WEFT_RECORD_PART) &&
	       rec->len <= rec->msg_len && rec->msg_len <= WEFT_PARTS_MAX &&
	       lane->phase == WEFT_LANE_UP &&
	       lane->received - lane->acked < WEFT_LANE_SLOTS;
}

static void lane_take_ack(struct weft_chan_lane *lane,
			  const struct weft_lane_record *rec)
{
	if (lane->phase != WEFT_LANE_UP)
		weft_lane_come_up(lane, rec->data);
	if (!(rec->flags & WEFT_LANE_ACK_NOW))
		return;
	/* The answer must cover the records that came before the request. */
	if (list_empty(&lane->arrivals))
		lane->ack_due = true;
	else
		buf_of(lane->arrivals.prev)->record.flags |= WEFT_LANE_ACK_NOW;
	weft_lane_set_ready(lane);
}

/* For struct weft_verbs_ops. */
void weft_lane_on_record(void *owner, struct weft_verbs_buf *buf)
{
	const struct weft_lane_record *rec = &buf->record;
	struct weft_chan_lane *lane = owner;

	if (unlikely(lane->failed || !lane_record_is_valid(lane, buf))) {
		weft_lane_set_failed(lane);
		weft_verbs_release(lane->qp, buf);
		return;
	}
	if (lane->base + rec->taken != lane->tail)
		weft_lane_release_to(lane, lane->base + rec->taken);
	if (!rec->type) {
		lane_take_ack(lane, rec);
		weft_verbs_release(lane->qp, buf);
		return;
	}
	lane->received++;
	list_append(&lane->arrivals, &buf->node);
	weft_lane_set_ready(lane);
}

/* Returns false if the owner has no memory for it. */
static bool lane_take_message(struct weft_chan_lane *lane,
			      const struct weft_verbs_buf *buf)
{
	const struct weft_lane_record *rec = &buf->record;
	struct weft_device *dev = weft_lane_device(lane);
	struct weft_arrival arrival = {
		.env = { rec->tag, rec->data, rec->len,
			 rec->flags & WEFT_ENVELOPE_FLAGS },
		.payload = buf->payload,
	};

	if (rec->len < rec->msg_len)
		weft_arrival_in_parts(&arrival, rec->number, rec->msg_len);
	if (weft_owner_arrive(&lane->dchan->chan, &arrival))
		return false;
	weft_lane_note_taken(lane->dchan, rec->number);
	weft_early_cts_note_taken(lane->dchan, &arrival);
	weft_lane_note_use(lane);
	weft_device_count(dev, WEFT_C_LANE_MESSAGES_RECEIVED, 1);
	weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_RECEIVED,
				  rec->msg_len);
	return true;
}

/* Returns false if it must wait, for an older message or for memory. */
static bool lane_take_record(struct weft_chan_lane *lane,
			     const struct weft_verbs_buf *buf)
{
	const struct weft_lane_record *rec = &buf->record;
	int32_t lead = lane_number_lead(lane, rec->number);
	bool is_part = rec->type == WEFT_RECORD_PART;

	if (lead > 0 || (!lead && !is_part && !lane_take_message(lane, buf)))
		return false;
	if (lane->nr_receives)
		weft_parts_take(lane->dchan, rec->number,
				is_part ? rec->tag : 0, buf->payload, rec->len);
	lane->ack_due |= !!(rec->flags & WEFT_LANE_ACK_NOW);
	lane->taken++;
	return true;
}

static void lane_deliver(struct weft_chan_lane *lane)
{
	while (!list_empty(&lane->arrivals) &&
	       lane_take_record(lane, buf_of(lane->arrivals.next)))
		weft_verbs_release(lane->qp, buf_of(list_pop(&lane->arrivals)));
	if (lane->ack_due && !lane->dchan->chan.pressure)
		weft_lane_acknowledge(lane);
	if (unlikely(lane->failed))
		weft_lane_close(lane);
	else if (list_empty(&lane->arrivals) && !lane->ack_due)
		list_del_init(&lane->ready);
}

void weft_lanes_deliver(struct weft_lanes *lanes)
{
	list_for_each(node, &lanes->ready)
		lane_deliver(lane_of(node));
}

/* A record that waits for an older one needs no wake-up of its own. */
static bool lane_can_deliver(struct weft_chan_lane *lane)
{
	struct list *first = lane->arrivals.next;

	return lane->failed || (lane->ack_due && !lane->dchan->chan.pressure) ||
	       (first != &lane->arrivals &&
		lane_number_lead(lane, buf_of(first)->record.number) <= 0);
}

bool weft_lanes_can_deliver(struct weft_lanes *lanes)
{
	list_for_each(node, &lanes->ready)
		if (lane_can_deliver(lane_of(node)))
			return true;
	return false;
}
