// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages on a lane, and their numbers on the kernel's way. */
#include <sys/epoll.h>

#include "lane.h"

/* Going back and forth would send most messages twice. */
#define DETOUR_AFTER_LARGE 8
#define DETOUR_AFTER_FULL 1024
/* While a lane is being set up, its descriptors are read this rarely. */
#define POLLS_PER_EVENTS 64

#define direct_of(n) container_of(n, struct weft_direct, node)

static bool may_send(struct weft_direct *direct, size_t len)
{
	if (direct->phase != WEFT_LANE_UP || direct->detour ||
	    len > WEFT_LANE_PAYLOAD)
		return false;
	if (direct->head - direct->tail == WEFT_LANE_SLOTS) {
		direct->detour = DETOUR_AFTER_FULL;
		return false;
	}
	/*
	 * The kernel must never find here what is younger than an entry there.
	 */
	return weft_device_is_drained(weft_direct_device(direct));
}

static uint32_t next_number(struct weft_direct *direct)
{
	direct->number += 2;
	return direct->number - 2;
}

/*
 * A sender under pressure is told of no room, and so meets the kernel's limits.
 */
static uint32_t tell_taken(struct weft_direct *direct)
{
	if (!direct->dchan->chan.pressure)
		direct->told = direct->taken;
	return direct->told;
}

/* Returns false if the message is to go the kernel's way. */
bool weft_lane_send(struct weft_dev_chan *dchan,
		    const struct weft_envelope *env, const struct iovec *iov,
		    uint32_t iov_count)
{
	struct weft_direct *direct = dchan->direct;
	struct weft_device *dev = weft_direct_device(direct);
	struct weft_lane *map = direct->map;
	struct weft_lane_slot *slot;
	int err;

	if (!may_send(direct, env->len))
		return false;
	slot = &map->slots[direct->head % WEFT_LANE_SLOTS];
	slot->record = (struct weft_record){
		.type = WEFT_RECORD_EAGER,
		.flags = env->flags,
		.len = env->len,
		.tag = env->tag,
		.data = env->data,
		.channel = tell_taken(direct),
		.number = next_number(direct),
	};
	weft_gather(slot->payload, iov, iov_count);
	err = weft_verbs_send(direct->verbs, slot,
			      sizeof(slot->record) + env->len);

	__atomic_store_n(&map->head, ++direct->head, __ATOMIC_SEQ_CST);
	if (unlikely(err || __atomic_load_n(&map->broken, __ATOMIC_SEQ_CST)))
		weft_lane_close(direct);
	else if (unlikely(!__atomic_load_n(&map->watched, __ATOMIC_SEQ_CST)))
		weft_device_sqe(dev, WEFT_OP_LANE, dchan->id, 0)->arg =
			WEFT_LANE_WATCH;
	weft_device_count(dev, WEFT_C_LANE_MESSAGES_SENT, 1);
	weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_SENT, env->len);
	return true;
}

/* A message goes the kernel's way.  Returns its number. */
uint32_t weft_lane_bypass(struct weft_dev_chan *dchan, bool small)
{
	struct weft_direct *direct = dchan->direct;

	dchan->streak = small ? dchan->streak + 1 : 1;
	if (!dchan->streak)
		weft_lane_consider(dchan);
	if (!direct || !direct->number)
		return 0;
	if (small)
		direct->detour -= !!direct->detour;
	else if (direct->detour < DETOUR_AFTER_LARGE)
		direct->detour = DETOUR_AFTER_LARGE;
	return next_number(direct);
}

int weft_lane_acknowledge(struct weft_direct *direct)
{
	struct weft_record record = { .channel = tell_taken(direct) };

	return weft_verbs_send(direct->verbs, &record, sizeof(record));
}

/* How far a number is ahead of the one that is due. */
static int32_t lead(const struct weft_direct *direct, uint32_t number)
{
	return (int32_t)(number - READ_ONCE(direct->map->expected));
}

/* Is a numbered record of the inbox a message that has not been taken yet? */
bool weft_lane_is_news(struct weft_dev_chan *dchan, uint32_t number,
		       const struct weft_arrival *arrival)
{
	if (number == WEFT_NUMBER_INVITATION) {
		weft_lane_invited(dchan, arrival);
		return false;
	}
	return !dchan->direct || !dchan->direct->map ||
	       lead(dchan->direct, number) >= 0;
}

void weft_lane_note_taken(struct weft_dev_chan *dchan, uint32_t number)
{
	if (dchan->direct && dchan->direct->map)
		WRITE_ONCE(dchan->direct->map->expected, number + 2);
}

static int take_acknowledgement(struct weft_direct *direct, uint32_t taken)
{
	uint32_t tail = direct->base + taken;

	if (tail == direct->tail)
		return 0;
	if (tail - direct->tail > direct->head - direct->tail)
		return -EBADMSG;
	direct->tail = tail;
	/* The kernel sees this before it sees any of those slots change. */
	exchange(direct->map->tail, tail);
	return 0;
}

/* Returns 1 if it must wait, for the inbox or for memory. */
static int take(struct weft_direct *direct, const struct weft_lane_slot *slot,
		uint32_t len)
{
	const struct weft_record *rec = &slot->record;
	struct weft_arrival arrival = {
		.env = { rec->tag, rec->data, rec->len, rec->flags },
		.payload = slot->payload,
	};
	struct weft_device *dev = weft_direct_device(direct);

	if (take_acknowledgement(direct, rec->channel) ||
	    rec->flags & ~WEFT_RECORD_FLAGS || len != sizeof(*rec) + rec->len)
		return -EBADMSG;
	if (!rec->type)
		return 0;
	if (direct->taken - direct->told >= WEFT_LANE_SLOTS)
		return -EBADMSG;
	if (lead(direct, rec->number) > 0)
		return 1;
	if (!lead(direct, rec->number)) {
		if (weft_owner_arrive(&direct->dchan->chan, &arrival))
			return 1;
		weft_lane_note_taken(direct->dchan, rec->number);
		weft_device_count(dev, WEFT_C_LANE_MESSAGES_RECEIVED, 1);
		weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_RECEIVED,
					  rec->len);
	}
	direct->taken++;
	return 0;
}

static int receive(struct weft_direct *direct)
{
	const struct weft_lane_slot *slot;
	int ret = 0;

	for (int left = WEFT_LANE_SLOTS; left && !ret; left--) {
		ret = weft_verbs_peek(direct->verbs, &slot);
		if (ret <= 0)
			break;
		direct->phase = WEFT_LANE_UP;
		ret = take(direct, slot, ret);
		if (!ret)
			ret = weft_verbs_release(direct->verbs);
	}
	if (ret >= 0 && direct->taken - direct->told >= WEFT_LANE_SLOTS / 2 &&
	    !direct->dchan->chan.pressure)
		ret = weft_lane_acknowledge(direct);
	return ret;
}

void weft_lanes_progress(struct weft_lanes *lanes)
{
	bool due = ++lanes->polls % POLLS_PER_EVENTS == 0;
	bool stirred = lanes->stirred;

	lanes->stirred = false;
	list_for_each(node, &lanes->active) {
		struct weft_direct *direct = direct_of(node);

		if (stirred || (due && direct->phase < WEFT_LANE_UP))
			weft_lane_set_up(direct);
		if (direct->phase >= WEFT_LANE_MUTE &&
		    (receive(direct) < 0 || READ_ONCE(direct->map->broken)))
			weft_lane_close(direct);
	}
}

static int arm_one(struct weft_direct *direct)
{
	const struct weft_lane_slot *slot;
	int ret;

	if (direct->phase < WEFT_LANE_MUTE) {
		weft_lanes_of(direct->dchan->chan.link)->stirred = true;
		return direct->verbs ? ms_until(direct->deadline, now_ns()) :
				       WEFT_RETRY_MS;
	}
	ret = weft_verbs_arm(direct->verbs) ?
		      -EIO :
		      weft_verbs_peek(direct->verbs, &slot);
	if (ret < 0) {
		/* Progress closes it. */
		WRITE_ONCE(direct->map->broken, 1);
		return 0;
	}
	/* What waits for the inbox is woken by that. */
	if (!ret ||
	    (slot->record.type && lead(direct, slot->record.number) > 0))
		return INT_MAX;
	return 0;
}

int weft_lanes_arm(struct weft_lanes *lanes)
{
	int fd = lanes->dlink.link.fd, ms = INT_MAX;
	struct epoll_event event;

	if (fd >= 0 && epoll_wait(fd, &event, 1, 0) > 0) {
		lanes->stirred = true;
		return 0;
	}
	list_for_each(node, &lanes->active)
		ms = min_int(ms, arm_one(direct_of(node)));
	return ms;
}
