// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A record stays in the pool until the peer's library has taken it.  A medium
 * message is several records.  Each pair is posted as soon as it is copied, so
 * that the two copies and the wire overlap.
 */
#include "../core/op_copy.h"
#include "lane_life.h"
#include "lane_send.h"

/* With its header, a part fills whole packets. */
#define PART_SIZE ((uint32_t)(WEFT_EAGER_MAX - sizeof(struct weft_lane_record)))
/*
 * An eager message that takes the kernel's way has it announce a whole window,
 * which costs about as much as this wait for an acknowledgement.
 */
#define ROOM_WAIT_NS 50000

/*
 * The count to acknowledge.  It stands still under pressure, so the sender's
 * lane fills and it falls back to the kernel's flow control.
 */
static uint32_t lane_ack_count(struct weft_chan_lane *lane)
{
	if (likely(!lane->dchan->chan.pressure)) {
		lane->acked = lane->taken;
		lane->ack_due = false;
	}
	return lane->acked;
}

static void lane_send_ack(struct weft_chan_lane *lane, uint8_t flags)
{
	struct weft_lane_record ack = {
		.flags = flags,
		.data = weft_verbs_window(lane->qp),
		.taken = lane_ack_count(lane),
	};

	if (weft_verbs_send_ack(lane->qp, ack))
		weft_lane_set_failed(lane);
}

/* With no room in the send queue, a later progress tries again. */
void weft_lane_acknowledge(struct weft_chan_lane *lane)
{
	if (weft_verbs_may_send(lane->qp, 1)) {
		lane_send_ack(lane, 0);
		return;
	}
	lane->ack_due = true;
	weft_lane_set_ready(lane);
}

/* One request at a time, which bounds the buffers that the answers take. */
static uint8_t lane_note_asking(struct weft_chan_lane *lane)
{
	lane->ack_asked = true;
	lane->asked_head = lane->head;
	return WEFT_LANE_ACK_NOW;
}

void weft_lane_ask_for_ack(struct weft_chan_lane *lane)
{
	if (!lane->ack_asked && lane->head != lane->tail &&
	    weft_verbs_may_send(lane->qp, 1))
		lane_send_ack(lane, lane_note_asking(lane));
}

/* The peer, or the kernel, has all records before @tail. */
void weft_lane_release_to(struct weft_chan_lane *lane, uint32_t tail)
{
	struct weft_lane_pool *pool = weft_lane_owner(lane)->pool;

	/*
	 * The kernel must see this before it sees any of those blocks change.
	 * On arm64 no atomic store alone keeps later plain stores behind it.
	 */
	__atomic_store_n(&lane->map->tail, tail, __ATOMIC_RELEASE);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	while (lane->tail != tail) {
		uint32_t at = lane->map->slots[lane->tail++ % WEFT_LANE_SLOTS];
		const struct weft_lane_record *rec = (void *)&pool->bytes[at];

		lane->bytes -= WEFT_RECORD_SIZE(rec->len);
		weft_lane_pool_put(pool, at);
		if (lane->tail == lane->asked_head)
			lane->ack_asked = false;
	}
	lane->waited = false;
}

/* The payload of each of a message's records but the last. */
static uint32_t lane_part_size(uint32_t msg_len)
{
	return msg_len <= WEFT_EAGER_MAX ? msg_len : PART_SIZE;
}

static bool lane_has_room(struct weft_chan_lane *lane, uint32_t msg_len)
{
	uint32_t len = lane_part_size(msg_len);
	uint32_t count = len == msg_len ? 1 : (msg_len - 1) / PART_SIZE + 1;

	return lane->head - lane->tail + count <= lane->window &&
	       lane->bytes + count * WEFT_RECORD_SIZE(len) <= WEFT_LANE_BYTES &&
	       weft_lane_pool_has(weft_lane_owner(lane)->pool, len, count) &&
	       weft_verbs_may_send(lane->qp, count);
}

/*
 * A program that only sends never polls, so look for acknowledgements here.  A
 * medium message does not wait for one, since a rendezvous serves it well.
 */
static noinline bool lane_find_room(struct weft_chan_lane *lane,
				    uint32_t msg_len)
{
	bool waits = !lane->waited && msg_len <= WEFT_EAGER_MAX;
	uint64_t end = waits ? now_ns() + ROOM_WAIT_NS : 0;

	do {
		weft_lanes_poll_for_send(weft_lane_owner(lane));
		if (lane_has_room(lane, msg_len))
			return true;
		weft_lane_ask_for_ack(lane);
	} while (waits && now_ns() < end);
	lane->waited |= waits;
	return false;
}

/*
 * The kernel may announce a record at any time.  So it must have read the
 * channel's older submissions first, or the announcement could overtake them.
 */
static bool lane_kernel_is_ahead(struct weft_chan_lane *lane)
{
	struct weft_device *dev = weft_lane_device(lane);

	return dev->sq_head - lane->sq_mark >=
	       dev->sq_head - load_acquire(dev->shared->sq_tail);
}

static bool lane_follows_kernel(struct weft_chan_lane *lane)
{
	if (likely(lane_kernel_is_ahead(lane)))
		return true;
	weft_device_flush(weft_lane_device(lane));
	return lane_kernel_is_ahead(lane);
}

static bool lane_needs_ack(struct weft_chan_lane *lane, uint32_t len)
{
	return !lane->ack_asked &&
	       (lane->head - lane->tail >= lane->window / 2 ||
		lane->bytes >= WEFT_LANE_BYTES / 2 ||
		weft_lane_pool_is_low(weft_lane_owner(lane)->pool, len));
}

/* Make a record of @header, and its length of @iov from @offset. */
static struct weft_lane_record *lane_add_record(
	struct weft_chan_lane *lane, const struct weft_lane_record *header,
	const struct iovec *iov, uint32_t offset)
{
	struct weft_lane_pool *pool = weft_lane_owner(lane)->pool;
	uint32_t len = header->len, at = weft_lane_pool_take(pool, len);
	struct weft_lane_record *rec = (void *)&pool->bytes[at];

	*rec = *header;
	if (likely(len && offset + len <= iov->iov_len))
		weft_copy(rec + 1, (char *)iov->iov_base + offset, len);
	else
		weft_iov_read(iov, offset, rec + 1, len);
	lane->map->slots[lane->head++ % WEFT_LANE_SLOTS] = at;
	lane->bytes += WEFT_RECORD_SIZE(len);
	if (offset + len == header->msg_len && lane_needs_ack(lane, len))
		rec->flags |= lane_note_asking(lane);
	return rec;
}

/* Even after an error the pool has all records, for the kernel to repeat. */
static int lane_post_message(struct weft_chan_lane *lane,
			     struct weft_lane_record header,
			     const struct iovec *iov)
{
	struct weft_lane_record *chain[WEFT_VERBS_CHAIN];
	uint32_t at = 0, count = 0;
	int err = 0;

	for (;;) {
		chain[count++] = lane_add_record(lane, &header, iov, at);
		at += header.len;
		if (at == header.msg_len)
			return err ?: weft_verbs_send(lane->qp, chain, count);
		if (count == WEFT_VERBS_CHAIN) {
			err = err ?: weft_verbs_send(lane->qp, chain, count);
			count = 0;
		}
		header.type = WEFT_RECORD_PART;
		header.tag = at;
		header.len = min_size(header.msg_len - at, PART_SIZE);
	}
}

/* Returns false if the lane has no room, and has then sent nothing. */
bool weft_lane_send(struct weft_chan_lane *lane,
		    const struct weft_envelope *env, const struct iovec *iov)
{
	struct weft_device *dev = weft_lane_device(lane);
	struct weft_lane_record header;
	int err;

	if (!lane_follows_kernel(lane) ||
	    !(likely(lane_has_room(lane, env->len)) ||
	      lane_find_room(lane, env->len)))
		return false;
	header = (struct weft_lane_record){
		.msg_len = env->len,
		.type = WEFT_RECORD_EAGER,
		.flags = env->flags,
		.len = lane_part_size(env->len),
		.tag = env->tag,
		.data = env->data,
		.taken = lane_ack_count(lane),
		.number = weft_lane_next_number(lane),
	};
	err = lane_post_message(lane, header, iov);
	__atomic_store_n(&lane->map->head, lane->head, __ATOMIC_SEQ_CST);
	if (unlikely(err || lane->failed ||
		     __atomic_load_n(&lane->map->broken, __ATOMIC_SEQ_CST)))
		weft_lane_close(lane);
	else
		weft_lane_note_use(lane);
	weft_device_count(dev, WEFT_C_LANE_MESSAGES_SENT, 1);
	weft_device_count(dev, WEFT_C_LANE_MEDIUM_SENT,
			  env->len > WEFT_EAGER_MAX);
	weft_device_count_message(dev, WEFT_C_RDMA_MESSAGES_SENT, env->len);
	return true;
}
