// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's part in lanes.  It sends again through the session whatever a
 * lane may have lost.  struct weft_lane says when.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../core/channel.h"
#include "../../core/counters.h"
#include "../../core/endpoint.h"
#include "../../core/node.h"
#include "../../core/tx_queue.h"
#include "../../mem/cache.h"
#include "chan.h"
#include "context.h"
#include "lane.h"
#include "lane_quota.h"

#define CHECK_INTERVAL (2 * HZ)
/*
 * A repeat cannot wait for credit.  So a channel that has more than this
 * uncredited has no lane, which leaves room for all that a lane can hold.
 */
#define INFLIGHT_MAX (2 * WEFT_CHANNEL_CREDIT)

/* The library may add one more message before it sees that the lane broke. */
static_assert(INFLIGHT_MAX + WEFT_LANE_BYTES + WEFT_PARTS_MAX +
		      4 * WEFT_LANE_SLOTS * WEFT_LINE <=
	      WEFT_TX_INFLIGHT_MAX);

/**
 * struct weft_lane_state - a channel's lanes, one after another
 * @tx_queue: the channel's
 * @map: the mapped area; trust nothing in it
 * @charge: in the node's budget
 * @work: checks for records that wait; holds the channel while it is queued
 * @free_work: frees it, since vfree() sleeps
 * @broken: @work is to repeat all records
 * @lock: guards the rest; taken inside the context's submit_lock
 * @announced: records before this one need no envelope sent
 * @repeated: records before this one need no more care
 * @seen_head: as in @map, when @work last ran
 * @seen_expected: likewise
 */
struct weft_lane_state {
	struct weft_tx_queue *tx_queue;
	struct weft_lane *map;
	struct weft_lane_charge charge;
	struct delayed_work work;
	struct work_struct free_work;
	bool broken;
	struct mutex lock;
	u32 announced;
	u32 repeated;
	u32 seen_head;
	u32 seen_expected;
};

static struct weft_lane_state *lane_of(struct weft_channel *chan)
{
	/* Pairs with the release in weft_tx_queue_get(). */
	struct weft_tx_queue *tx_queue = smp_load_acquire(&chan->tx_queue);

	/* Pairs with the release in lane_create(). */
	return tx_queue ? smp_load_acquire(&tx_queue->transport_data) : NULL;
}

/* Makes the pool on first use.  Returns NULL without memory. */
void *weft_lane_pool_get(struct weft_ctx *ctx)
{
	u8 **pool = &weft_rdma_ctx(ctx)->lane_pool, *new;

	if (!READ_ONCE(*pool)) {
		new = weft_shared_alloc(WEFT_LANE_POOL_SIZE);
		if (cmpxchg(pool, NULL, new))
			vfree(new);
	}
	return READ_ONCE(*pool);
}

void weft_lane_pool_free(struct weft_ctx *ctx)
{
	vfree(weft_rdma_ctx(ctx)->lane_pool);
}

static bool lane_is_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static bool lane_pool_read(const u8 *pool, u32 offset, void *to, u32 len)
{
	if (!pool || offset > WEFT_LANE_POOL_SIZE - len)
		return false;
	memcpy(to, pool + offset, len);
	/* User space can rewrite the pool, so read only the copy. */
	barrier();
	return true;
}

/*
 * Copy the record at @pos, with its payload if that is no longer than @room.
 * Returns 1, or 0 if the peer has taken it, or -EBADMSG.
 */
static int lane_copy_record(struct weft_lane_state *lane, u32 pos,
			    struct weft_lane_record *rec, void *payload,
			    u32 room)
{
	struct weft_ctx *ctx = lane->tx_queue->chan->ep->ctx;
	u32 offset = READ_ONCE(lane->map->slots[pos % WEFT_LANE_SLOTS]);
	const u8 *pool = READ_ONCE(weft_rdma_ctx(ctx)->lane_pool);
	bool valid;

	valid = lane_pool_read(pool, offset, rec, sizeof(*rec)) &&
		rec->len <= WEFT_EAGER_MAX &&
		(rec->len > room || lane_pool_read(pool, offset + sizeof(*rec),
						   payload, rec->len));
	/*
	 * The library reuses a record's memory, maybe for another peer, once
	 * its tail has passed it.  Pairs with its fence between the two.
	 */
	smp_rmb();
	if (lane_is_before(pos, READ_ONCE(lane->map->tail)))
		return 0;
	return valid ? 1 : -EBADMSG;
}

static bool lane_record_is_short(const struct weft_lane_record *rec)
{
	return rec->type != WEFT_RECORD_PART && rec->len == rec->msg_len &&
	       rec->len <= WEFT_LANE_SHORT;
}

/* Send the envelope of a message that starts at @pos, or a short one whole. */
static int lane_announce_one(struct weft_lane_state *lane, u32 pos)
{
	struct weft_lane_record from;
	struct weft_record rec;
	union {
		struct weft_rts rts;
		u8 bytes[WEFT_LANE_SHORT];
	} payload;
	int ret = lane_copy_record(lane, pos, &from, &payload, sizeof(payload));

	if (ret <= 0 || from.type == WEFT_RECORD_PART)
		return min(ret, 0);
	rec = (struct weft_record){
		.type = WEFT_RECORD_EAGER,
		.flags = from.flags & WEFT_RECORD_FLAGS,
		.len = from.len,
		.tag = from.tag,
		.data = from.data,
		.number = from.number,
	};
	if (!lane_record_is_short(&from)) {
		rec.type = WEFT_RECORD_ENVELOPE;
		rec.len = sizeof(payload.rts);
		payload.rts = (struct weft_rts){ .len = from.msg_len,
						 .handle = from.number };
	}
	ret = weft_tx_queue_send(lane->tx_queue, &rec, &payload,
				 WEFT_TX_INFLIGHT_MAX);
	weft_count(lane->tx_queue->chan->ep->ctx, WEFT_C_LANE_REPEATS,
		   !ret && rec.type == WEFT_RECORD_EAGER);
	return ret;
}

/* Send the bytes of the record at @pos, whose message has been announced. */
static int lane_repeat_one(struct weft_lane_state *lane, u32 pos)
{
	void *payload = kmalloc(WEFT_EAGER_MAX, GFP_KERNEL);
	struct weft_lane_record from;
	struct weft_record rec;
	int ret;

	if (!payload)
		return -ENOMEM;
	ret = lane_copy_record(lane, pos, &from, payload, WEFT_EAGER_MAX);
	if (ret > 0 && !lane_record_is_short(&from)) {
		rec = (struct weft_record){
			.type = WEFT_RECORD_PART,
			.flags = WEFT_SPACE_STREAM,
			.len = from.len,
			.tag = from.type == WEFT_RECORD_PART ? from.tag : 0,
			.number = from.number,
		};
		ret = weft_tx_queue_send(lane->tx_queue, &rec, payload,
					 WEFT_TX_INFLIGHT_MAX);
		weft_count(lane->tx_queue->chan->ep->ctx, WEFT_C_LANE_REPEATS,
			   !ret && from.type != WEFT_RECORD_PART);
	}
	kfree(payload);
	return min(ret, 0);
}

/* Move *@pos up to @end, with a call of @send for each untaken record. */
static int lane_send_untaken(struct weft_lane_state *lane, u32 *pos, u32 end,
			     int (*send)(struct weft_lane_state *lane, u32 pos))
{
	int err = 0;

	lockdep_assert_held(&lane->lock);
	while (!err && end - *pos - 1 < WEFT_LANE_SLOTS) {
		err = send(lane, *pos);
		*pos += !err;
	}
	return err;
}

static u32 lane_head(struct weft_lane_state *lane)
{
	/* Pairs with the library's store, after it has written the record. */
	return smp_load_acquire(&lane->map->head);
}

static void lane_tell_peer(struct weft_channel *chan)
{
	struct weft_frame frame = { .type = WEFT_FRAME_LANE_CLOSED };
	struct weft_rdma_chan *rchan = to_rdma_chan(chan);

	/* A job could queue these without end.  A peer can do without, too. */
	if (rchan->number && weft_rdma_chan_has_room(chan))
		weft_rdma_chan_send_frame(rchan, &frame);
}

/* Break both ends, since this side's program may be away. */
static void lane_revoke(struct weft_channel *chan)
{
	weft_lane_break(chan);
	lane_tell_peer(chan);
}

static bool lane_lacks_credit(struct weft_lane_state *lane)
{
	return READ_ONCE(lane->tx_queue->tx_inflight) > INFLIGHT_MAX;
}

/* Returns -ENOMEM to have it tried again.  Other errors end the channel. */
static int lane_flush_to(struct weft_lane_state *lane, u32 end, bool whole)
{
	struct weft_channel *chan = lane->tx_queue->chan;
	u32 tail = READ_ONCE(lane->map->tail);
	int err;

	if (lane->announced - tail > WEFT_LANE_SLOTS)
		lane->announced = tail;
	if (lane->repeated - tail > WEFT_LANE_SLOTS)
		lane->repeated = tail;
	err = lane_send_untaken(lane, &lane->announced, end, lane_announce_one);
	if (!err && whole)
		err = lane_send_untaken(lane, &lane->repeated, end,
					lane_repeat_one);
	if (err == -ENOMEM)
		return err;
	if (err)
		weft_chan_fail(chan, -EBADMSG);
	else if (lane_lacks_credit(lane) && !READ_ONCE(lane->map->broken))
		lane_revoke(chan);
	return 0;
}

int weft_lane_flush(struct weft_channel *chan, bool whole)
{
	struct weft_lane_state *lane = lane_of(chan);
	int err;

	if (!lane)
		return 0;
	mutex_lock(&lane->lock);
	err = lane_flush_to(lane, lane_head(lane), whole);
	mutex_unlock(&lane->lock);
	return err;
}

/* Run lane_check_work() soon, or @now.  The caller holds the channel. */
static void lane_schedule_check(struct weft_lane_state *lane, bool now)
{
	unsigned long delay = now ? 0 : round_jiffies_relative(CHECK_INTERVAL);

	weft_chan_queue_delayed_work(lane->tx_queue->chan, weft_wq, &lane->work,
				     delay);
}

/*
 * Announce the messages that were already there at the last check, so that a
 * peer learns of any that the lane has lost.  Returns true if the lane is idle.
 */
static bool lane_check(struct weft_lane_state *lane)
{
	bool broken = xchg(&lane->broken, false);
	u32 expected = READ_ONCE(lane->map->expected), head = lane_head(lane);
	bool moved = head != lane->seen_head || expected != lane->seen_expected;

	if (lane_flush_to(lane, broken ? head : lane->seen_head, broken)) {
		if (broken)
			WRITE_ONCE(lane->broken, true);
		return false;
	}
	lane->seen_head = head;
	lane->seen_expected = expected;
	if (moved)
		return false;
	weft_lane_set_idle(&lane->charge, true);
	WRITE_ONCE(lane->map->watched, 0);
	/* Pairs with the library's barrier, between its head and that flag. */
	smp_mb();
	if (lane_head(lane) == head)
		return true;
	weft_lane_set_idle(&lane->charge, false);
	return false;
}

static void lane_check_work(struct work_struct *work)
{
	struct weft_lane_state *lane =
		container_of(work, struct weft_lane_state, work.work);
	struct weft_channel *chan = lane->tx_queue->chan;
	struct mem_cgroup *old = set_active_memcg(chan->ep->ctx->memcg);

	mutex_lock(&lane->lock);
	if (weft_chan_error(chan))
		weft_lane_uncharge(&lane->charge);
	else if (!lane_check(lane))
		lane_schedule_check(lane, false);
	mutex_unlock(&lane->lock);
	set_active_memcg(old);
	weft_chan_put(chan);
}

int weft_lane_watch(struct weft_channel *chan)
{
	struct weft_lane_state *lane = lane_of(chan);

	if (!lane)
		return -EINVAL;
	weft_lane_set_idle(&lane->charge, false);
	WRITE_ONCE(lane->map->watched, 1);
	lane_schedule_check(lane, false);
	return 0;
}

void weft_lane_break(struct weft_channel *chan)
{
	struct weft_lane_state *lane = lane_of(chan);

	if (!lane)
		return;
	WRITE_ONCE(lane->map->broken, 1);
	/* The library sees that flag, or the work sees its last record. */
	smp_store_mb(lane->broken, true);
	lane_schedule_check(lane, true);
	weft_chan_ready(chan);
}

static struct weft_lane_state *lane_create(struct weft_channel *chan)
{
	struct weft_tx_queue *tx_queue = weft_tx_queue_get(chan);
	struct weft_lane_state *lane;

	if (!tx_queue || tx_queue->transport_data)
		return tx_queue ? tx_queue->transport_data : NULL;
	lane = kzalloc(sizeof(*lane), GFP_KERNEL_ACCOUNT);
	if (!lane)
		return NULL;
	lane->map = weft_shared_alloc(sizeof(*lane->map));
	if (!lane->map) {
		kfree(lane);
		return NULL;
	}
	lane->map->expected = 1;
	lane->seen_expected = 1;
	lane->tx_queue = tx_queue;
	weft_lane_charge_init(&lane->charge, chan);
	INIT_DELAYED_WORK(&lane->work, lane_check_work);
	mutex_init(&lane->lock);
	/* Pairs with the acquire in lane_of(). */
	smp_store_release(&tx_queue->transport_data, lane);
	return lane;
}

static void lane_free_work(struct work_struct *work)
{
	struct weft_lane_state *lane =
		container_of(work, struct weft_lane_state, free_work);

	vfree(lane->map);
	kfree(lane);
}

void weft_lane_release(struct weft_channel *chan)
{
	struct weft_lane_state *lane = lane_of(chan);

	if (!lane)
		return;
	INIT_WORK(&lane->free_work, lane_free_work);
	queue_work(weft_wq, &lane->free_work);
}

/* rdma-core cannot evict idle pins, so make room for what a lane may pin. */
static void lane_make_room_for_pins(struct weft_mem *mem)
{
	s64 over = atomic64_read(&current->mm->pinned_vm) +
		   2 * WEFT_LANE_POOL_SIZE / PAGE_SIZE - READ_ONCE(mem->limit);

	if (over > 0)
		weft_cache_shrink(mem, over);
}

int weft_lane_open(struct weft_channel *chan, struct weft_lane_open *arg)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_lane_state *lane;
	struct weft_channel *evicted;
	int err;

	if (chan->link != WEFT_LINK_RDMA)
		return -EINVAL;
	/* Check the budget first, so that a refusal allocates nothing. */
	err = weft_lane_may_charge(ctx->uid);
	if (err)
		return err;
	if (mutex_lock_killable(&ctx->submit_lock))
		return -EINTR;
	lane = lane_create(chan);
	mutex_unlock(&ctx->submit_lock);
	if (!lane)
		return -ENOMEM;
	if (lane_lacks_credit(lane) || !weft_rdma_chan_has_room(chan))
		return -EBUSY;

	WRITE_ONCE(lane->map->broken, 0);
	err = weft_rdma_chan_lane_rail(chan, arg);
	if (err)
		return err;
	evicted = weft_lane_charge(&lane->charge);
	if (IS_ERR(evicted))
		return PTR_ERR(evicted);
	if (evicted) {
		lane_revoke(evicted);
		weft_chan_put(evicted);
	}
	lane_make_room_for_pins(ctx->mem);
	return weft_lane_watch(chan);
}

int weft_lane_close(struct weft_channel *chan, u32 flags)
{
	struct weft_lane_state *lane;

	if (chan->link != WEFT_LINK_RDMA || flags & ~WEFT_LANE_TELL_PEER)
		return -EINVAL;
	lane = lane_of(chan);
	if (lane) {
		WRITE_ONCE(lane->map->broken, 1);
		weft_lane_uncharge(&lane->charge);
	}
	if (flags & WEFT_LANE_TELL_PEER)
		lane_tell_peer(chan);
	return weft_lane_flush(chan, true);
}

/* For look-ahead, which holds the match lock. */
bool weft_lane_is_stale(struct weft_channel *chan, u32 number)
{
	struct weft_lane_state *lane = lane_of(chan);

	if (number == WEFT_NUMBER_LANE_SETUP)
		return true;
	return lane && lane_is_before(number, READ_ONCE(lane->map->expected));
}

void *weft_lane_map(struct weft_channel *chan, bool to_send, size_t *size)
{
	struct weft_lane_state *lane = lane_of(chan);

	*size = sizeof(*lane->map);
	return lane && !to_send ? lane->map : NULL;
}
