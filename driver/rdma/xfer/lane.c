// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's part in lanes.  It limits their number, and sends again through
 * the session whatever a lane may have lost.  struct weft_lane says when.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../../core/counters.h"
#include "../../core/endpoint.h"
#include "../../core/node.h"
#include "../../core/tx_queue.h"
#include "chan.h"
#include "lane.h"

#define CHECK_INTERVAL (2 * HZ)

unsigned int weft_max_lanes = 256;
module_param_named(max_lanes, weft_max_lanes, uint, 0644);
MODULE_PARM_DESC(max_lanes, "Direct lanes that the node may have open");

/* Guards lane_users, nr_lanes, and each lane's @user. */
static DEFINE_SPINLOCK(lane_quota_lock);
static LIST_HEAD(lane_users);
static unsigned int nr_lanes;

/**
 * struct lane_user - the lanes that one user has; freed with the last
 * @node: in lane_users
 * @uid: the user
 * @lanes: oldest first
 * @count: how many
 */
struct lane_user {
	struct list_head node;
	kuid_t uid;
	struct list_head lanes;
	unsigned int count;
};

/**
 * struct weft_lane_state - a channel's lanes, one after another
 * @tx_queue: the channel's
 * @map: the mapped area; trust nothing in it
 * @work: checks for records to repeat; holds the channel while it is queued
 * @free_work: frees it, since vfree() sleeps
 * @urgent: @work is not to wait for records to age
 * @lock: guards the rest; taken inside the context's submit_lock
 * @repeated: records before this one need no more care
 * @seen: the head, when @work last ran
 * @user: while it counts against max_lanes; under lane_quota_lock
 * @user_node: in that user's list
 */
struct weft_lane_state {
	struct weft_tx_queue *tx_queue;
	struct weft_lane *map;
	struct delayed_work work;
	struct work_struct free_work;
	bool urgent;
	struct mutex lock;
	u32 repeated;
	u32 seen;
	struct lane_user *user;
	struct list_head user_node;
};

static struct weft_lane_state *lane_of(struct weft_channel *chan)
{
	/* Pairs with the release in weft_tx_queue_get(). */
	struct weft_tx_queue *tx_queue = smp_load_acquire(&chan->tx_queue);

	/* Pairs with the release in lane_create(). */
	return tx_queue ? smp_load_acquire(&tx_queue->transport_data) : NULL;
}

static bool lane_is_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* The library may reuse a slot as soon as its tail has passed it. */
static bool lane_copy_slot(struct weft_lane *map, u32 pos,
			   struct weft_lane_slot *slot)
{
	memcpy(slot, &map->slots[pos % WEFT_LANE_SLOTS], sizeof(*slot));
	/* Pairs with the library's fence, between its tail and the slot. */
	smp_rmb();
	return !lane_is_before(pos, READ_ONCE(map->tail));
}

static int lane_repeat_one(struct weft_lane_state *lane, u32 inflight_max)
{
	struct weft_lane_slot slot;
	int err;

	if (!lane_copy_slot(lane->map, lane->repeated, &slot))
		return 0;
	if (slot.record.len > WEFT_LANE_PAYLOAD)
		return -EBADMSG;
	slot.record.type = WEFT_RECORD_EAGER;
	err = weft_tx_queue_send(lane->tx_queue, &slot.record, slot.payload,
				 inflight_max);
	if (!err)
		weft_count(lane->tx_queue->chan->ep->ctx, WEFT_C_LANE_REPEATS,
			   1);
	return err;
}

/* Send again the records before @end that the peer has not acknowledged. */
static int lane_repeat_untaken(struct weft_lane_state *lane, u32 end,
			       u32 inflight_max)
{
	int err = 0;

	lockdep_assert_held(&lane->lock);
	if (lane_is_before(lane->repeated, end - WEFT_LANE_SLOTS))
		lane->repeated = end - WEFT_LANE_SLOTS;
	while (!err && end - lane->repeated - 1 < WEFT_LANE_SLOTS) {
		err = lane_repeat_one(lane, inflight_max);
		lane->repeated += !err;
	}
	return err;
}

static u32 lane_head(struct weft_lane_state *lane)
{
	/* Pairs with the library's store, after it has written the slot. */
	return smp_load_acquire(&lane->map->head);
}

/* Returns -ENOMEM to have it tried again.  Other errors end the channel. */
int weft_lane_flush(struct weft_channel *chan)
{
	struct weft_lane_state *lane = lane_of(chan);
	int err;

	if (!lane)
		return 0;
	mutex_lock(&lane->lock);
	err = lane_repeat_untaken(lane, lane_head(lane), WEFT_TX_INFLIGHT_MAX);
	mutex_unlock(&lane->lock);
	if (err == -ENOMEM)
		return err;
	if (err)
		weft_chan_fail(chan, -EBADMSG);
	return 0;
}

static void lane_uncharge_locked(struct weft_lane_state *lane)
{
	struct lane_user *user = lane->user;

	lockdep_assert_held(&lane_quota_lock);
	if (!user)
		return;
	lane->user = NULL;
	list_del(&lane->user_node);
	nr_lanes--;
	weft_count(lane->tx_queue->chan->ep->ctx, WEFT_C_LANES_OPEN, -1);
	if (--user->count)
		return;
	list_del(&user->node);
	kfree(user);
}

static void lane_uncharge(struct weft_lane_state *lane)
{
	spin_lock(&lane_quota_lock);
	lane_uncharge_locked(lane);
	spin_unlock(&lane_quota_lock);
}

/* Run lane_check_work() after @delay.  The caller holds the channel. */
static void lane_schedule_check(struct weft_lane_state *lane,
				unsigned long delay)
{
	struct weft_channel *chan = weft_chan_get(lane->tx_queue->chan);

	if (delay ? !queue_delayed_work(weft_wq, &lane->work, delay) :
		    mod_delayed_work(weft_wq, &lane->work, 0))
		weft_chan_put(chan);
}

/*
 * Repeat the records that were already there at the last check.  Returns true
 * if no further check is needed until the library asks for one.
 */
static bool lane_check(struct weft_lane_state *lane)
{
	u32 head = lane_head(lane), end = lane->seen;

	if (xchg(&lane->urgent, false))
		end = head;
	lane->seen = head;
	/*
	 * Stay short of the limit, which is for flushes, since they cannot
	 * wait.
	 */
	if (lane_repeat_untaken(lane, end, WEFT_TX_INFLIGHT_MAX * 5 / 8) ||
	    end != head)
		return false;
	WRITE_ONCE(lane->map->watched, 0);
	/* Pairs with the library's barrier, between its head and that flag. */
	smp_mb();
	return lane_head(lane) == head;
}

static void lane_check_work(struct work_struct *work)
{
	struct weft_lane_state *lane =
		container_of(work, struct weft_lane_state, work.work);
	struct weft_channel *chan = lane->tx_queue->chan;

	mutex_lock(&lane->lock);
	if (weft_chan_error(chan))
		lane_uncharge(lane);
	else if (!lane_check(lane))
		lane_schedule_check(lane,
				    round_jiffies_relative(CHECK_INTERVAL));
	mutex_unlock(&lane->lock);
	weft_chan_put(chan);
}

void weft_lane_break(struct weft_channel *chan)
{
	struct weft_lane_state *lane = lane_of(chan);

	if (!lane)
		return;
	WRITE_ONCE(lane->map->broken, 1);
	/* The library sees that flag, or the work sees its last record. */
	smp_store_mb(lane->urgent, true);
	lane_schedule_check(lane, 0);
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
	lane->tx_queue = tx_queue;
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

static struct lane_user *lane_user_find(kuid_t uid)
{
	struct lane_user *user;

	list_for_each_entry(user, &lane_users, node)
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

/*
 * Users share max_lanes evenly once it is reached: the user with the most lanes
 * gives up its oldest to one with at least two fewer.  Returns that lane, NULL
 * if the limit is not reached, or -ENOSPC.
 */
static struct weft_lane_state *lane_to_evict(kuid_t uid)
{
	struct lane_user *own = lane_user_find(uid), *user, *most = NULL;
	unsigned int max = READ_ONCE(weft_max_lanes);

	if (nr_lanes < max)
		return NULL;
	list_for_each_entry(user, &lane_users, node)
		if (!most || user->count > most->count)
			most = user;
	if (nr_lanes > max || !most || most->count < (own ? own->count : 0) + 2)
		return ERR_PTR(-ENOSPC);
	return list_first_entry(&most->lanes, struct weft_lane_state,
				user_node);
}

/* *@spare becomes the user's entry if there is none yet. */
static void lane_charge_locked(struct weft_lane_state *lane,
			       struct lane_user **spare)
{
	struct weft_channel *chan = lane->tx_queue->chan;
	struct lane_user *user = lane_user_find(weft_ep_uid(chan->ep));

	if (!user) {
		swap(user, *spare);
		user->uid = weft_ep_uid(chan->ep);
		INIT_LIST_HEAD(&user->lanes);
		list_add(&user->node, &lane_users);
	}
	lane->user = user;
	list_add_tail(&lane->user_node, &user->lanes);
	user->count++;
	nr_lanes++;
	weft_count(chan->ep->ctx, WEFT_C_LANES_OPEN, 1);
}

static int lane_charge(struct weft_lane_state *lane)
{
	struct lane_user *spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	struct weft_channel *chan = lane->tx_queue->chan, *evicted = NULL;
	struct weft_lane_state *victim;
	int err;

	if (!spare)
		return -ENOMEM;
	/* Either this sees the error, or weft_lane_break() sees the lane. */
	smp_mb();
	spin_lock(&lane_quota_lock);
	err = weft_chan_error(chan);
	if (!err && !lane->user) {
		victim = lane_to_evict(weft_ep_uid(chan->ep));
		err = PTR_ERR_OR_ZERO(victim);
		if (!err && victim) {
			evicted = weft_chan_get(victim->tx_queue->chan);
			lane_uncharge_locked(victim);
		}
		if (!err)
			lane_charge_locked(lane, &spare);
	}
	spin_unlock(&lane_quota_lock);
	kfree(spare);
	if (evicted) {
		weft_lane_break(evicted);
		weft_chan_put(evicted);
	}
	return err;
}

int weft_lane_open(struct weft_channel *chan, struct weft_lane_open *arg)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_lane_state *lane;
	int err;

	if (chan->link != WEFT_LINK_RDMA)
		return -EINVAL;
	/* Check the limit first, so that a refusal allocates nothing. */
	spin_lock(&lane_quota_lock);
	err = PTR_ERR_OR_ZERO(lane_to_evict(ctx->uid));
	spin_unlock(&lane_quota_lock);
	if (err)
		return err;
	if (mutex_lock_killable(&ctx->submit_lock))
		return -EINTR;
	lane = lane_create(chan);
	mutex_unlock(&ctx->submit_lock);
	if (!lane)
		return -ENOMEM;

	WRITE_ONCE(lane->map->broken, 0);
	err = weft_rdma_chan_lane_rail(chan, arg);
	return err ?: lane_charge(lane);
}

int weft_lane_submit(struct weft_channel *chan, u32 op)
{
	struct weft_lane_state *lane = lane_of(chan);
	int err;

	if (!lane || op > WEFT_LANE_CLOSE)
		return -EINVAL;
	if (op == WEFT_LANE_WATCH) {
		WRITE_ONCE(lane->map->watched, 1);
		lane_schedule_check(lane,
				    round_jiffies_relative(CHECK_INTERVAL));
		return 0;
	}
	err = weft_lane_flush(chan);
	lane_uncharge(lane);
	return err;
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
