/* SPDX-License-Identifier: GPL-2.0 */
/* Pins, and the cache that keeps them for reuse. */
#ifndef WEFT_CACHE_H
#define WEFT_CACHE_H

#include <linux/interval_tree.h>
#include <linux/llist.h>

#include "mem.h"

/**
 * struct weft_pin - pinned pages; freed when neither cached nor used
 * @range: their addresses
 * @idle: in the idle list
 * @mem: their address space
 * @file: the DAX device that has the pages, whose lock must last as long
 * @maps: its DMA mappings; see pin_map.c
 * @users: windows and leases that use it
 * @leases: the leases among those
 * @nr_pages: in @pages, all charged
 * @write: pinned for writing
 * @cached: in the tree
 * @dirty: all of @pages were marked dirty while it was cached
 * @pages: the pages
 */
struct weft_pin {
	struct interval_tree_node range;
	struct list_head idle;
	struct weft_mem *mem;
	struct file *file;
	struct llist_head maps;
	unsigned int users;
	unsigned int leases;
	unsigned int nr_pages;
	bool write;
	bool cached;
	bool dirty;
	struct page *pages[];
};

void weft_cache_drop_idle(struct weft_mem *mem);
void weft_cache_counters(struct weft_mem *mem, u64 *value);
unsigned long weft_cache_max_pages(void);
void weft_cache_limits(struct weft_node_info *info);
/* The node's, if @mem is NULL. */
unsigned long weft_mem_pinned_pages(struct weft_mem *mem);
/* Evict idle pins of @nr_pages or a little more.  Returns their pages. */
unsigned long weft_cache_shrink(struct weft_mem *mem, unsigned long nr_pages);
struct weft_pin *weft_pin_alloc(struct weft_mem *mem, unsigned int nr_pages);

/* The rest need the address space's lock. */
struct weft_pin *weft_cache_get(struct weft_mem *mem, unsigned long start,
				unsigned int nr_pages, bool write);
void weft_cache_add(struct weft_pin *pin);
void weft_cache_put(struct weft_pin *pin);
/* Returns the pages of the idle pin that it evicted, or 0 if there is none. */
unsigned int weft_cache_evict(struct weft_mem *mem);
void weft_cache_forget(struct weft_mem *mem, unsigned long start,
		       unsigned long last);
void weft_mem_charge(struct weft_mem *mem, long nr_pages);

#endif /* WEFT_CACHE_H */
