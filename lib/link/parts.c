// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A message comes in parts if it is medium, or if its envelope has overtaken
 * it.  The owner starts it at once, into a receive or into memory of its quota,
 * so a part is copied as it arrives.  Parts come in order on each of the two
 * ways, and may come on both.
 */
#include "../core/op_copy.h"
#include "parts.h"

/* Far more than the messages that a lane has under way. */
#define RECEIVES_MAX (4 * WEFT_LANE_SLOTS)

static void parts_end_receive(struct weft_chan_lane *lane, struct weft_op *op,
			      int status)
{
	list_del(&op->node);
	lane->nr_receives--;
	weft_owner_complete(op, status);
}

void weft_parts_start(struct weft_chan_lane *lane, uint32_t handle,
		      struct weft_op *op)
{
	op->part.handle = handle;
	op->part.filled = 0;
	list_append(&lane->receives, &op->node);
	if (++lane->nr_receives > RECEIVES_MAX)
		weft_chan_abort(&lane->dchan->chan, -EBADMSG);
	if (!op->done.len)
		parts_end_receive(lane, op, 0);
	else if (lane->map && list_empty(&lane->waiting))
		list_append(&weft_lane_owner(lane)->waiting, &lane->waiting);
	weft_lane_device(lane)->polls_lanes |= !list_empty(&lane->waiting);
}

static struct weft_op *parts_find_receive(struct weft_chan_lane *lane,
					  uint32_t number)
{
	list_for_each(node, &lane->receives)
		if (weft_op_of(node)->part.handle == WEFT_PARTS_HANDLE(number))
			return weft_op_of(node);
	return NULL;
}

/* A part that no receive waits for is a duplicate, or beyond its buffer. */
void weft_parts_take(struct weft_dev_chan *dchan, uint32_t number,
		     uint64_t offset, const void *bytes, uint32_t len)
{
	struct weft_chan_lane *lane = dchan->lane;
	struct weft_op *op = lane ? parts_find_receive(lane, number) : NULL;
	int err;

	if (!op || offset < op->part.filled)
		return;
	if (offset > op->part.filled) {
		weft_chan_abort(&dchan->chan, -EBADMSG);
		return;
	}
	if (&op->node == lane->receives.next)
		lane->parts_deadline = 0;
	len = min_size(len, op->done.len - offset);
	err = weft_op_write(op->ep->cq, op, offset, bytes, len);
	op->part.filled += len;
	if (err || op->part.filled == op->done.len)
		parts_end_receive(lane, op, err);
}

/* The channel has ended. */
void weft_parts_fail(struct weft_chan_lane *lane, int error)
{
	while (!list_empty(&lane->receives))
		parts_end_receive(lane, weft_op_of(lane->receives.next), error);
}
