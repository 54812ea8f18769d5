// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages on a lane, and the numbers that order them with the kernel's. */
#include <sys/epoll.h>

#include "lane.h"

/*
 * Messages to send through the kernel after one that could not take the lane.
 * Going back and forth would send most messages twice.
 */
#define BYPASS_AFTER_LARGE 8
#define BYPASS_AFTER_FULL 1024
/* While a lane is being set up, its descriptors are read this rarely. */
#define POLLS_PER_EVENTS 64

#define lane_of(n) container_of(n, struct weft_chan_lane, node)

static bool lane_may_send(struct weft_chan_lane *lane, size_t len)
{
	if (lane->phase != WEFT_LANE_UP || lane->bypass_left ||
	    len > WEFT_LANE_PAYLOAD)
		return false;
	if (lane->head - lane->tail == WEFT_LANE_SLOTS) {
		lane->bypass_left = BYPASS_AFTER_FULL;
		return false;
	}
	/*
	 * The kernel repeats a lane's untaken records, so it must have read all
	 * older submissions first, or a repeat could overtake them.
	 */
	return weft_device_is_drained(weft_lane_device(lane));
}

static uint32_t lane_next_number(struct weft_chan_lane *lane)
{
	lane->number += 2;
	return lane->number - 2;
}

/*
 * The count to acknowledge.  It stands still under pressure, so the sender's
 * lane fills and it falls back to the kernel's flow control.
 */
static uint32_t lane_ack_count(struct weft_chan_lane *lane)
{
	if (!lane->dchan->chan.pressure)
		lane->acked = lane->taken;
	return lane->acked;
}

/* Returns false if the message must go through the kernel. */
bool weft_lane_send(struct weft_dev_chan *dchan,
		    const struct weft_envelope *env, const struct iovec *iov,
		    uint32_t iov_count)
{
	struct weft_chan_lane *lane = dchan->lane;
	struct weft_device *dev = weft_lane_device(lane);
	struct weft_lane *map = lane->map;
	struct weft_lane_slot *slot;
	int err;

	if (!lane_may_send(lane, env->len))
		return false;
	slot = &map->slots[lane->head % WEFT_LANE_SLOTS];
	slot->record = (struct weft_record){
		.type = WEFT_RECORD_EAGER,
		.flags = env->flags,
		.len = env->len,
		.tag = env->tag,
		.data = env->data,
		.channel = lane_ack_count(lane),
		.number = lane_next_number(lane),
	};
	weft_gather(slot->payload, iov, iov_count);
	err = weft_verbs_send(lane->verbs, slot,
			      sizeof(slot->record) + env->len);

	__atomic_store_n(&map->head, ++lane->head, __ATOMIC_SEQ_CST);
	if (unlikely(err || __atomic_load_n(&map->broken, __ATOMIC_SEQ_CST)))
		weft_lane_close(lane);
	else if (unlikely(!__atomic_load_n(&map->watched, __ATOMIC_SEQ_CST)))
		weft_device_sqe(dev, WEFT_OP_LANE, dchan->id, 0)->arg =
			WEFT_LANE_WATCH;
	weft_device_count(dev, WEFT_C_LANE_MESSAGES_SENT, 1);
	weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_SENT, env->len);
	return true;
}

/* Account for a message that goes through the kernel, and return its number. */
uint32_t weft_lane_bypass(struct weft_dev_chan *dchan, bool small)
{
	struct weft_chan_lane *lane = dchan->lane;

	dchan->nr_small = small ? dchan->nr_small + 1 : 1;
	if (!dchan->nr_small)
		weft_lane_consider(dchan);
	if (!lane || !lane->number)
		return 0;
	if (small)
		lane->bypass_left -= !!lane->bypass_left;
	else if (lane->bypass_left < BYPASS_AFTER_LARGE)
		lane->bypass_left = BYPASS_AFTER_LARGE;
	return lane_next_number(lane);
}

int weft_lane_acknowledge(struct weft_chan_lane *lane)
{
	return weft_verbs_send_ack(lane->verbs, lane_ack_count(lane));
}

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

static int lane_take_ack(struct weft_chan_lane *lane, uint32_t taken)
{
	uint32_t tail = lane->base + taken;

	if (tail == lane->tail)
		return 0;
	if (tail - lane->tail > lane->head - lane->tail)
		return -EBADMSG;
	lane->tail = tail;
	/*
	 * The kernel must see this before it sees any of those slots change.
	 * On arm64 no atomic store alone keeps later plain stores behind it.
	 */
	__atomic_store_n(&lane->map->tail, tail, __ATOMIC_RELEASE);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return 0;
}

/*
 * Returns 1 if the record must wait, for an older one in the inbox or for
 * memory.
 */
static int lane_take_record(struct weft_chan_lane *lane,
			    const struct weft_lane_slot *slot, uint32_t len)
{
	const struct weft_record *rec = &slot->record;
	struct weft_arrival arrival = {
		.env = { rec->tag, rec->data, rec->len, rec->flags },
		.payload = slot->payload,
	};
	struct weft_device *dev = weft_lane_device(lane);

	if (lane_take_ack(lane, rec->channel) ||
	    rec->flags & ~WEFT_RECORD_FLAGS || len != sizeof(*rec) + rec->len)
		return -EBADMSG;
	if (!rec->type)
		return 0;
	if (lane->taken - lane->acked >= WEFT_LANE_SLOTS)
		return -EBADMSG;
	if (lane_number_lead(lane, rec->number) > 0)
		return 1;
	if (!lane_number_lead(lane, rec->number)) {
		if (weft_owner_arrive(&lane->dchan->chan, &arrival))
			return 1;
		weft_lane_note_taken(lane->dchan, rec->number);
		weft_device_count(dev, WEFT_C_LANE_MESSAGES_RECEIVED, 1);
		weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_RECEIVED,
					  rec->len);
	}
	lane->taken++;
	return 0;
}

static int lane_receive(struct weft_chan_lane *lane)
{
	const struct weft_lane_slot *slot;
	int ret = 0;

	for (int left = WEFT_LANE_SLOTS; left && !ret; left--) {
		ret = weft_verbs_peek(lane->verbs, &slot);
		if (ret <= 0)
			break;
		lane->phase = WEFT_LANE_UP;
		ret = lane_take_record(lane, slot, ret);
		if (!ret)
			ret = weft_verbs_release(lane->verbs);
	}
	if (ret >= 0 && lane->taken - lane->acked >= WEFT_LANE_SLOTS / 2 &&
	    !lane->dchan->chan.pressure)
		ret = weft_lane_acknowledge(lane);
	return ret;
}

void weft_lanes_progress(struct weft_lanes *lanes)
{
	bool due = ++lanes->polls % POLLS_PER_EVENTS == 0;
	bool has_events = lanes->has_events;

	lanes->has_events = false;
	list_for_each(node, &lanes->active) {
		struct weft_chan_lane *lane = lane_of(node);

		if (has_events || (due && lane->phase < WEFT_LANE_UP))
			weft_lane_set_up(lane);
		if (lane->phase >= WEFT_LANE_RECV_ONLY &&
		    (lane_receive(lane) < 0 || READ_ONCE(lane->map->broken)))
			weft_lane_close(lane);
	}
}

static int lane_arm(struct weft_chan_lane *lane)
{
	const struct weft_lane_slot *slot;
	int ret;

	if (lane->phase < WEFT_LANE_RECV_ONLY) {
		weft_lanes_of(lane->dchan->chan.link)->has_events = true;
		return lane->verbs ? ms_until(lane->deadline, now_ns()) :
				     WEFT_RETRY_MS;
	}
	ret = weft_verbs_arm(lane->verbs) ? -EIO :
					    weft_verbs_peek(lane->verbs, &slot);
	if (ret < 0) {
		/* Progress closes it. */
		WRITE_ONCE(lane->map->broken, 1);
		return 0;
	}
	/* A record that waits for an older one needs no wake-up of its own. */
	if (!ret || (slot->record.type &&
		     lane_number_lead(lane, slot->record.number) > 0))
		return INT_MAX;
	return 0;
}

int weft_lanes_arm(struct weft_lanes *lanes)
{
	int fd = lanes->dlink.link.fd, ms = INT_MAX;
	struct epoll_event event;

	if (fd >= 0 && epoll_wait(fd, &event, 1, 0) > 0) {
		lanes->has_events = true;
		return 0;
	}
	list_for_each(node, &lanes->active)
		ms = min_int(ms, lane_arm(lane_of(node)));
	return ms;
}
