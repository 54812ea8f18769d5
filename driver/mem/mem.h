/* SPDX-License-Identifier: GPL-2.0 */
/* An address space's pins and imports, which all its contexts share. */
#ifndef WEFT_MEM_MEM_H
#define WEFT_MEM_MEM_H

#include <linux/mmu_notifier.h>
#include <linux/xarray.h>

#include "copy.h"
#include "fence.h"
#include "window.h"

/**
 * struct weft_locality - where some memory is
 * @node: its NUMA node, or NUMA_NO_NODE
 * @on_pci: it belongs to a PCI device
 * @domain: that device's PCI domain
 * @bus: its bus
 * @refused: a hint, by weft_refusal_bit(): NICs that cannot reach it, so that
 *	another would have to copy whatever they carry
 */
struct weft_locality {
	int node;
	bool on_pci;
	u32 domain;
	u8 bus;
	unsigned long refused;
};

static inline unsigned int weft_refusal_bit(u64 nic_id)
{
	return nic_id % BITS_PER_LONG;
}

/* Kept for each address space and for the node. */
struct weft_mem_stats {
	atomic_long_t hits;
	atomic_long_t misses;
	atomic_long_t entries;
	atomic_long_t pages;
};

/**
 * struct weft_mem - the pins of one address space
 * @notifier: also counts the contexts that use it
 * @ref: keeps this structure only: the notifier's, and those of its dma-bufs
 * @rcu: frees it
 * @node: in reclaim's list of address spaces
 * @imports: by number, under its own lock
 * @next_import: the next import's number; cyclic, so a stale address fails
 * @limit: RLIMIT_MEMLOCK in pages, as of the last doorbell
 * @lock: the notifier and the shrinker take it, so nothing reclaims under it
 * @tree: cached pins by address
 * @idle: those that no window uses, least recent first
 * @leases: struct weft_pin_lease, by address
 * @leased_pages: in the pins of those
 * @cgroups: reclaim's items for the cgroups whose pages the cache may hold
 * @import_queue: dma-bufs that wait for @import_work
 * @import_work: calls their exporters
 * @waiters: for room under @limit, or for a fence
 * @windows: in use, by enum weft_window_use
 * @invalidating: invalidations under way
 * @sequence: invalidations so far
 * @stats: the cache's counters
 */
struct weft_mem {
	struct mmu_notifier notifier;
	refcount_t ref;
	struct rcu_head rcu;
	struct list_head node;
	struct xarray imports;
	u32 next_import;
	unsigned long limit;
	spinlock_t lock; /* guards the fields below, and the pins */
	struct rb_root_cached tree;
	struct list_head idle;
	struct rb_root_cached leases;
	unsigned long leased_pages;
	struct list_head cgroups;
	struct list_head import_queue;
	struct work_struct import_work;
	struct list_head waiters;
	unsigned int windows[WEFT_NR_WINDOW_USES];
	unsigned int invalidating;
	unsigned long sequence;
	struct weft_mem_stats stats;
};

int weft_mem_init(void);
void weft_mem_exit(void);

struct weft_mem *weft_mem_get(void);
void weft_mem_put(struct weft_mem *mem);
void weft_mem_unref(struct weft_mem *mem);
void weft_mem_update_limit(struct weft_mem *mem);
bool weft_mem_is_current(const struct weft_mem *mem);
int weft_mem_why_revoked(const struct weft_mem *mem);

#endif /* WEFT_MEM_MEM_H */
