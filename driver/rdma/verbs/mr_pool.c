// SPDX-License-Identifier: GPL-2.0
/*
 * A device has a limited number of memory regions, which other drivers and
 * programs need too, and making one is a command to its firmware.  So they are
 * kept in a bounded pool, which a work fills ahead of demand and empties when
 * they lie idle.
 *
 * No account may hold more than its fair share.  One that is within its share
 * and finds no region waits in line, and is handed the next.
 */
#include <linux/slab.h>

#include "device.h"

#define MAX_MRS 4096
/*
 * A region's memory is mapped while the region is in use.  On a device with
 * bounce buffers, this keeps receives from taking those that sends need.
 */
#define MAX_BOUNCED SZ_8M
/* The pool is filled before fewer than these are free, and keeps as many. */
#define RESERVE 8
#define RETRY_DELAY (HZ / 10)

/* The most regions in use on a device, whatever it allows. */
u32 weft_max_mrs = U32_MAX;
/* Regions that have not been needed for this long are destroyed. */
u32 weft_mr_idle_ms = 30000;

static struct weft_dev *pool_dev(struct weft_mr_pool *pool)
{
	return container_of(pool, struct weft_dev, mrs);
}

static unsigned int pool_limit(const struct weft_mr_pool *pool)
{
	return min(READ_ONCE(weft_max_mrs) ?: 1, pool->limit);
}

static bool pool_wants_more(const struct weft_mr_pool *pool)
{
	return pool->nr_free < RESERVE && pool->count < pool_limit(pool);
}

static void account_add_held(struct weft_mr_account *account, int change)
{
	if (account->spare)
		return;
	account->pool->holders -= !!account->held;
	account->held += change;
	account->pool->holders += !!account->held;
}

static void account_leave_line(struct weft_mr_account *account)
{
	account->pool->nr_waiters -= !list_empty(&account->node);
	list_del_init(&account->node);
}

static bool account_is_within_share(const struct weft_mr_account *account)
{
	const struct weft_mr_pool *pool = account->pool;

	if (account->spare)
		return pool->count - pool->nr_free < pool_limit(pool) / 4;
	return !account->held ||
	       account->held < weft_fair_share(pool_limit(pool), pool->holders,
					       account->held);
}

static bool pool_can_grant(const struct weft_mr_pool *pool)
{
	return pool->nr_free && pool->count - pool->nr_free < pool_limit(pool);
}

static struct weft_mr *account_take_free(struct weft_mr_account *account)
{
	struct weft_mr *mr = list_first_entry(&account->pool->free,
					      struct weft_mr, node);

	list_del(&mr->node);
	account->pool->nr_free--;
	account_add_held(account, 1);
	return mr;
}

/* Hand the free regions to the waiters.  @caller needs no wake-up. */
static void pool_serve(struct weft_mr_pool *pool,
		       const struct weft_mr_account *caller)
{
	struct weft_mr_account *account;

	while (pool->nr_waiters && pool_can_grant(pool)) {
		account = list_first_entry(&pool->waiters,
					   struct weft_mr_account, node);
		account_leave_line(account);
		account->granted = account_take_free(account);
		if (account != caller)
			account->wake(account);
	}
	pool->least_free = min(pool->least_free, pool->nr_free);
	if (pool_wants_more(pool))
		queue_delayed_work(weft_conn_wq, &pool->fill_work, 0);
}

static void pool_add_free(struct weft_mr_pool *pool, struct weft_mr *mr)
{
	list_add(&mr->node, &pool->free);
	pool->nr_free++;
	pool_serve(pool, NULL);
}

void weft_mr_account_init(struct weft_mr_account *account, struct weft_dev *dev,
			  void (*wake)(struct weft_mr_account *account))
{
	*account = (struct weft_mr_account){ .pool = &dev->mrs, .wake = wake };
	INIT_LIST_HEAD(&account->node);
}

/* Returns NULL where weft_mr_get() would have to wait. */
struct weft_mr *weft_mr_try_get(struct weft_mr_account *account)
{
	struct weft_mr_pool *pool = account->pool;
	struct weft_mr *mr = NULL;

	spin_lock(&pool->lock);
	if (pool_can_grant(pool) && account_is_within_share(account) &&
	    !pool->nr_waiters) {
		mr = account_take_free(account);
		pool_serve(pool, NULL);
	}
	spin_unlock(&pool->lock);
	return mr;
}

/*
 * After NULL, call again when the account is woken or has put a region back, or
 * else call weft_mr_cancel_wait().
 */
struct weft_mr *weft_mr_get(struct weft_mr_account *account)
{
	struct weft_mr_pool *pool = account->pool;
	struct weft_mr *mr;

	spin_lock(&pool->lock);
	if (!account->granted && list_empty(&account->node) &&
	    account_is_within_share(account)) {
		list_add_tail(&account->node, &pool->waiters);
		pool->nr_waiters++;
		pool_serve(pool, account);
	}
	mr = account->granted;
	account->granted = NULL;
	spin_unlock(&pool->lock);
	return mr;
}

/* An account that keeps its regions must leave half of the pool to others. */
bool weft_mr_account_is_overdrawn(struct weft_mr_account *account)
{
	bool overdrawn;

	spin_lock(&account->pool->lock);
	overdrawn = account->held > pool_limit(account->pool) / 2;
	spin_unlock(&account->pool->lock);
	return overdrawn;
}

/* On return the account is not being woken. */
void weft_mr_cancel_wait(struct weft_mr_account *account)
{
	struct weft_mr *mr;

	spin_lock(&account->pool->lock);
	account_leave_line(account);
	mr = account->granted;
	account->granted = NULL;
	spin_unlock(&account->pool->lock);
	if (mr)
		weft_mr_put(account, mr);
}

/* For a region whose key is not valid. */
void weft_mr_put(struct weft_mr_account *account, struct weft_mr *mr)
{
	spin_lock(&account->pool->lock);
	account_add_held(account, -1);
	pool_add_free(account->pool, mr);
	spin_unlock(&account->pool->lock);
}

static struct weft_mr *mr_create(struct weft_dev *dev)
{
	struct weft_mr *mr = kmalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return NULL;
	mr->ib = ib_alloc_mr(dev->pd, IB_MR_TYPE_MEM_REG, dev->mr_pages);
	if (!IS_ERR(mr->ib))
		return mr;
	kfree(mr);
	return NULL;
}

static void mr_destroy(struct weft_dev *dev, struct weft_mr *mr)
{
	int err;

	while ((err = ib_dereg_mr(mr->ib)))
		weft_dev_destroy_failed(dev, "memory region", err);
	kfree(mr);
}

/* For a region whose key may be valid.  On return it is not. */
void weft_mr_discard(struct weft_mr_account *account, struct weft_mr *mr)
{
	struct weft_mr_pool *pool = account->pool;

	mr_destroy(pool_dev(pool), mr);
	spin_lock(&pool->lock);
	account_add_held(account, -1);
	pool->count--;
	pool_serve(pool, NULL);
	spin_unlock(&pool->lock);
}

static void pool_shrink_later(struct weft_mr_pool *pool)
{
	if (pool->count > RESERVE || pool->limit < pool->max)
		queue_delayed_work(weft_conn_wq, &pool->shrink_work,
				   round_jiffies_relative(HZ));
}

/* The pool makes do with what it has, until the shrink work runs. */
static void pool_fill_failed(struct weft_mr_pool *pool)
{
	if (pool->count) {
		pool->limit = min(pool->count, pool->max);
	} else if (pool->nr_waiters) {
		pr_warn_ratelimited(
			"%s has no memory region left, so large messages wait\n",
			dev_name(&pool_dev(pool)->ib->dev));
		mod_delayed_work(weft_conn_wq, &pool->fill_work, RETRY_DELAY);
	}
}

/* Makes one region.  pool_serve() queues it again if that is not enough. */
static void pool_fill_work(struct work_struct *work)
{
	struct weft_mr_pool *pool = container_of(work, struct weft_mr_pool,
						 fill_work.work);
	struct weft_mr *mr;
	bool wanted;

	spin_lock(&pool->lock);
	wanted = pool_wants_more(pool);
	spin_unlock(&pool->lock);
	if (!wanted)
		return;
	mr = mr_create(pool_dev(pool));

	spin_lock(&pool->lock);
	if (mr) {
		pool->count++;
		pool_add_free(pool, mr);
	} else {
		pool_fill_failed(pool);
	}
	pool_shrink_later(pool);
	spin_unlock(&pool->lock);
}

/* Takes the region that has been free longest, if it has not been needed. */
static struct weft_mr *pool_take_idle(struct weft_mr_pool *pool)
{
	struct weft_mr *mr = NULL;

	spin_lock(&pool->lock);
	if (pool->least_free > RESERVE) {
		mr = list_last_entry(&pool->free, struct weft_mr, node);
		list_del(&mr->node);
		pool->least_free--;
		pool->nr_free--;
		pool->count--;
	}
	spin_unlock(&pool->lock);
	return mr;
}

static void pool_shrink_work(struct work_struct *work)
{
	struct weft_mr_pool *pool = container_of(work, struct weft_mr_pool,
						 shrink_work.work);
	struct weft_mr *mr;
	bool due = jiffies - pool->shrunk_at >=
		   msecs_to_jiffies(READ_ONCE(weft_mr_idle_ms));

	while (due && (mr = pool_take_idle(pool)))
		mr_destroy(pool_dev(pool), mr);

	spin_lock(&pool->lock);
	if (due) {
		pool->shrunk_at = jiffies;
		pool->least_free = pool->nr_free;
	}
	pool->limit = pool->max;
	pool_serve(pool, NULL);
	pool_shrink_later(pool);
	spin_unlock(&pool->lock);
}

void weft_mr_pool_init(struct weft_dev *dev)
{
	struct weft_mr_pool *pool = &dev->mrs;

	spin_lock_init(&pool->lock);
	/* Most of the device's regions are left to its other users. */
	pool->max = clamp(dev->ib->attrs.max_mr / 4, 1, MAX_MRS);
	if (dev->bounces)
		pool->max = min_t(u32, pool->max,
				  MAX_BOUNCED / PAGE_SIZE / dev->mr_pages);
	pool->limit = pool->max;
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->waiters);
	weft_mr_account_init(&dev->lease_mrs, dev, NULL);
	INIT_DELAYED_WORK(&pool->fill_work, pool_fill_work);
	INIT_DELAYED_WORK(&pool->shrink_work, pool_shrink_work);
	queue_delayed_work(weft_conn_wq, &pool->fill_work, 0);
}

/* No account is left. */
void weft_mr_pool_destroy(struct weft_dev *dev)
{
	struct weft_mr_pool *pool = &dev->mrs;
	struct weft_mr *mr, *next;

	/* After this, nothing queues the fill work. */
	spin_lock(&pool->lock);
	pool->max = 0;
	pool->limit = 0;
	spin_unlock(&pool->lock);
	cancel_delayed_work_sync(&pool->fill_work);
	cancel_delayed_work_sync(&pool->shrink_work);
	list_for_each_entry_safe(mr, next, &pool->free, node)
		mr_destroy(dev, mr);
}
