/* SPDX-License-Identifier: GPL-2.0 */
/* Each device's pool of memory regions for fast registration. */
#ifndef WEFT_RDMA_MR_POOL_H
#define WEFT_RDMA_MR_POOL_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

struct weft_dev;

/**
 * struct weft_mr - a memory region of a pool
 * @node: in the pool's list, while it is free
 * @ib: the RDMA core's
 */
struct weft_mr {
	struct list_head node;
	struct ib_mr *ib;
};

/**
 * struct weft_mr_pool - a device's memory regions
 * @lock: guards the fields below, and those of the accounts
 * @max: the most regions that it makes
 * @limit: @max, or fewer since the device has refused one
 * @count: of its regions
 * @free: those that no account holds
 * @nr_free: how many
 * @least_free: the lowest @nr_free since @shrunk_at
 * @shrunk_at: when idle regions were last destroyed, in jiffies
 * @holders: accounts that hold any
 * @waiters: accounts that are within their share and wait, oldest first
 * @nr_waiters: how many
 * @fill_work: makes regions
 * @shrink_work: destroys those that have not been needed
 */
struct weft_mr_pool {
	spinlock_t lock; /* guards the fields below */
	unsigned int max;
	unsigned int limit;
	unsigned int count;
	struct list_head free;
	unsigned int nr_free;
	unsigned int least_free;
	unsigned long shrunk_at;
	unsigned int holders;
	struct list_head waiters;
	unsigned int nr_waiters;
	struct delayed_work fill_work;
	struct delayed_work shrink_work;
};

/**
 * struct weft_mr_account - one of those that a pool is shared among
 * @pool: that pool
 * @wake: @granted has been set; called with the pool's lock
 * @node: in the pool's waiters, or empty
 * @granted: a region that weft_mr_get() will return
 * @held: its regions, @granted among them
 * @spare: it has no share, and gets a region only while most are unused
 */
struct weft_mr_account {
	struct weft_mr_pool *pool;
	void (*wake)(struct weft_mr_account *account);
	struct list_head node;
	struct weft_mr *granted;
	unsigned int held;
	bool spare;
};

extern u32 weft_max_mrs;
extern u32 weft_mr_idle_ms;

void weft_mr_pool_init(struct weft_dev *dev);
void weft_mr_pool_destroy(struct weft_dev *dev);

/* Only weft_mr_discard() sleeps. */
void weft_mr_account_init(struct weft_mr_account *account, struct weft_dev *dev,
			  void (*wake)(struct weft_mr_account *account));
struct weft_mr *weft_mr_try_get(struct weft_mr_account *account);
struct weft_mr *weft_mr_get(struct weft_mr_account *account);
bool weft_mr_account_is_overdrawn(struct weft_mr_account *account);
void weft_mr_cancel_wait(struct weft_mr_account *account);
void weft_mr_put(struct weft_mr_account *account, struct weft_mr *mr);
void weft_mr_discard(struct weft_mr_account *account, struct weft_mr *mr);

#endif /* WEFT_RDMA_MR_POOL_H */
