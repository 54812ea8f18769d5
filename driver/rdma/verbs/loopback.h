/* SPDX-License-Identifier: GPL-2.0 */
/* Loopback: a device copies memory of its own node. */
#ifndef WEFT_RDMA_LOOPBACK_H
#define WEFT_RDMA_LOOPBACK_H

#include <linux/semaphore.h>
#include <linux/spinlock.h>

struct weft_dev;

/**
 * struct weft_loopback_pool - a device's loopback queue pairs
 * @room: for more of them to be in use
 * @lock: guards @idle
 * @idle: those that nobody uses, the latest first
 */
struct weft_loopback_pool {
	struct semaphore room;
	spinlock_t lock; /* see above */
	struct list_head idle;
};

/* Give the device's struct weft_nic its operations for loopback. */
void weft_loopback_init(struct weft_dev *dev);

#endif /* WEFT_RDMA_LOOPBACK_H */
