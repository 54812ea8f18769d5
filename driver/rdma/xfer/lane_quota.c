// SPDX-License-Identifier: GPL-2.0
/*
 * The node's budget of lanes.  Once it is used up, a new lane replaces the one
 * that has been idle longest.  If none is idle, users share evenly: the user
 * with the most lanes gives up its oldest to one with at least two fewer.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/counters.h"
#include "../verbs/device.h"
#include "lane_quota.h"

/* Enough for 256 ranks, each with all the lanes that a library opens. */
#define BUDGET_MAX 16384U

static int max_lanes = -1;
module_param(max_lanes, int, 0644);
MODULE_PARM_DESC(
	max_lanes,
	"Direct lanes that the node may have open; -1 follows the devices");

static DEFINE_SPINLOCK(lane_quota_lock);
static LIST_HEAD(lane_users);
static LIST_HEAD(idle_lanes);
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

/* All lanes may be on one device, which sessions and other programs need. */
static void lane_budget_fit(struct weft_dev *dev, void *arg)
{
	unsigned int *budget = arg;

	*budget = min_t(unsigned int, *budget, dev->ib->attrs.max_qp / 4);
}

/* May sleep. */
unsigned int weft_lane_budget(void)
{
	unsigned int budget = BUDGET_MAX;
	int given = READ_ONCE(max_lanes);

	if (given >= 0)
		return given;
	weft_devs_each(lane_budget_fit, &budget);
	return budget;
}

static struct lane_user *lane_user_find(kuid_t uid)
{
	struct lane_user *user;

	list_for_each_entry(user, &lane_users, node)
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

/* The lane that a new one of @uid replaces, NULL for none, or -ENOSPC. */
static struct weft_lane_charge *lane_to_evict(kuid_t uid, unsigned int budget)
{
	struct lane_user *own = lane_user_find(uid), *user, *most = NULL;

	if (nr_lanes != budget)
		return nr_lanes < budget ? NULL : ERR_PTR(-ENOSPC);
	if (!list_empty(&idle_lanes))
		return list_first_entry(&idle_lanes, struct weft_lane_charge,
					idle_node);
	list_for_each_entry(user, &lane_users, node)
		if (!most || user->count > most->count)
			most = user;
	if (!most || most->count < (own ? own->count : 0) + 2)
		return ERR_PTR(-ENOSPC);
	return list_first_entry(&most->lanes, struct weft_lane_charge,
				user_node);
}

/* Returns -ENOSPC if weft_lane_charge() would now. */
int weft_lane_may_charge(kuid_t uid)
{
	unsigned int budget = weft_lane_budget();
	int err;

	spin_lock(&lane_quota_lock);
	err = PTR_ERR_OR_ZERO(lane_to_evict(uid, budget));
	spin_unlock(&lane_quota_lock);
	return err;
}

void weft_lane_charge_init(struct weft_lane_charge *charge,
			   struct weft_channel *chan)
{
	charge->chan = chan;
	INIT_LIST_HEAD(&charge->idle_node);
}

static void lane_uncharge_locked(struct weft_lane_charge *charge)
{
	struct lane_user *user = charge->user;

	lockdep_assert_held(&lane_quota_lock);
	if (!user)
		return;
	charge->user = NULL;
	list_del(&charge->user_node);
	list_del_init(&charge->idle_node);
	nr_lanes--;
	weft_count(charge->chan->ep->ctx, WEFT_C_LANES_OPEN, -1);
	if (--user->count)
		return;
	list_del(&user->node);
	kfree(user);
}

void weft_lane_uncharge(struct weft_lane_charge *charge)
{
	spin_lock(&lane_quota_lock);
	lane_uncharge_locked(charge);
	spin_unlock(&lane_quota_lock);
}

/* *@spare becomes the user's entry if there is none yet. */
static void lane_charge_locked(struct weft_lane_charge *charge,
			       struct lane_user **spare)
{
	struct weft_channel *chan = charge->chan;
	struct lane_user *user = lane_user_find(weft_ep_uid(chan->ep));

	if (!user) {
		swap(user, *spare);
		user->uid = weft_ep_uid(chan->ep);
		INIT_LIST_HEAD(&user->lanes);
		list_add(&user->node, &lane_users);
	}
	charge->user = user;
	list_add_tail(&charge->user_node, &user->lanes);
	user->count++;
	nr_lanes++;
	weft_count(chan->ep->ctx, WEFT_C_LANES_OPEN, 1);
}

/*
 * Count a lane, unless it is counted already.  Returns NULL, an error, or a
 * reference to the channel whose lane it has replaced, for the caller to break.
 */
struct weft_channel *weft_lane_charge(struct weft_lane_charge *charge)
{
	struct lane_user *spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	struct weft_channel *chan = charge->chan, *evicted = NULL;
	unsigned int budget = weft_lane_budget();
	struct weft_lane_charge *victim;
	int err;

	if (!spare)
		return ERR_PTR(-ENOMEM);
	/* Either this sees the error, or weft_lane_break() sees the lane. */
	smp_mb();
	spin_lock(&lane_quota_lock);
	err = weft_chan_error(chan);
	if (!err && !charge->user) {
		victim = lane_to_evict(weft_ep_uid(chan->ep), budget);
		err = PTR_ERR_OR_ZERO(victim);
		if (!err && victim) {
			evicted = weft_chan_get(victim->chan);
			lane_uncharge_locked(victim);
		}
		if (!err)
			lane_charge_locked(charge, &spare);
	}
	spin_unlock(&lane_quota_lock);
	kfree(spare);
	return err ? ERR_PTR(err) : evicted;
}

void weft_lane_set_idle(struct weft_lane_charge *charge, bool idle)
{
	spin_lock(&lane_quota_lock);
	list_del_init(&charge->idle_node);
	if (idle && charge->user)
		list_add_tail(&charge->idle_node, &idle_lanes);
	spin_unlock(&lane_quota_lock);
}
