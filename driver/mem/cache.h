/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of mem/ share. */
#ifndef WEFT_CACHE_H
#define WEFT_CACHE_H

#include <linux/interval_tree.h>
#include <linux/mmu_notifier.h>
#include <linux/xarray.h>

#include "mem.h"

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
 * @node: in the list of all; see reclaim.c
 * @imports: by number, under its own lock
 * @next_import: numbers are not used again soon
 * @limit: RLIMIT_MEMLOCK in pages, as of the last doorbell
 * @lock: guards the rest, and its pins; taken by the notifier, so nothing
 *	reclaims under it
 * @tree: cached pins by address
 * @idle: those that no window uses, least recent first
 * @cgroups: whose pages the cache may hold; see reclaim.c
 * @import_queue: dma-bufs that wait for @import_work
 * @import_work: calls their exporters
 * @waiters: for room under @limit, or for a fence
 * @windows: in use
 * @invalidating: invalidations under way
 * @sequence: invalidations so far
 * @stats: see there
 */
struct weft_mem {
	struct mmu_notifier notifier;
	refcount_t ref;
	struct rcu_head rcu;
	struct list_head node;
	struct xarray imports;
	u32 next_import;
	unsigned long limit;
	spinlock_t lock; /* see above */
	struct rb_root_cached tree;
	struct list_head idle;
	struct list_head cgroups;
	struct list_head import_queue;
	struct work_struct import_work;
	struct list_head waiters;
	unsigned int windows[WEFT_NR_WINDOW_USES];
	unsigned int invalidating;
	unsigned long sequence;
	struct weft_mem_stats stats;
};

/**
 * struct weft_pin - pinned pages; freed when neither cached nor used
 * @range: their addresses
 * @idle: in the idle list
 * @mem: their address space
 * @file: the DAX device that has the pages, whose claim must last as long
 * @users: windows
 * @nr_pages: in @pages, all charged
 * @write: pinned for writing
 * @cached: in the tree
 * @dirty: all of @pages were marked so while it was cached
 * @pages: the pages
 */
struct weft_pin {
	struct interval_tree_node range;
	struct list_head idle;
	struct weft_mem *mem;
	struct file *file;
	unsigned int users;
	unsigned int nr_pages;
	bool write;
	bool cached;
	bool dirty;
	struct page *pages[];
};

void weft_mem_unref(struct weft_mem *mem);
/* The node's, if @mem is NULL. */
unsigned long weft_mem_pinned_pages(struct weft_mem *mem);
/* Evict idle pins of @nr_pages or a little more.  Returns their pages. */
unsigned long weft_cache_shrink(struct weft_mem *mem, unsigned long nr_pages);
struct weft_pin *weft_pin_alloc(struct weft_mem *mem, unsigned int nr_pages);

/* All under the lock. */
struct weft_pin *weft_cache_get(struct weft_mem *mem, unsigned long start,
				unsigned int nr_pages, bool write);
void weft_cache_add(struct weft_pin *pin);
void weft_cache_put(struct weft_pin *pin);
/* Returns the pages of the idle pin that it evicted, or 0 if there is none. */
unsigned int weft_cache_evict(struct weft_mem *mem);
void weft_cache_forget(struct weft_mem *mem, unsigned long start,
		       unsigned long last);
void weft_mem_charge(struct weft_mem *mem, long nr_pages);
void weft_mem_wake(struct weft_mem *mem);

#endif /* WEFT_CACHE_H */
