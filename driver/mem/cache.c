// SPDX-License-Identifier: GPL-2.0
/*
 * The registration cache: pins that are kept after their window is returned.
 * An MMU notifier drops them before the address space changes, so a cached pin
 * always holds the pages that the process sees.
 */
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "cache.h"
#include "pin_lease.h"
#include "pin_map.h"
#include "reclaim.h"

static unsigned int cache_max_mb = 256;
module_param(cache_max_mb, uint, 0644);
MODULE_PARM_DESC(cache_max_mb, "MiB that one process keeps pinned for reuse");

static unsigned int cache_max_entries = 16384;
module_param(cache_max_entries, uint, 0644);
MODULE_PARM_DESC(cache_max_entries, "Pins that one process keeps for reuse");

static struct weft_mem_stats node_stats;

#define stats_add(mem, field, n)                           \
	do {                                               \
		long __n = (n);                            \
		atomic_long_add(__n, &(mem)->stats.field); \
		atomic_long_add(__n, &node_stats.field);   \
	} while (0)

#define to_pin(it) container_of(it, struct weft_pin, range)

void weft_mem_charge(struct weft_mem *mem, long nr_pages)
{
	atomic64_add(nr_pages, &mem->notifier.mm->pinned_vm);
	stats_add(mem, pages, nr_pages);
}

unsigned long weft_mem_pinned_pages(struct weft_mem *mem)
{
	return atomic_long_read(mem ? &mem->stats.pages : &node_stats.pages);
}

/*
 * A pin is charged to the job whose pages it holds, since that job's reclaim is
 * what frees it.  But a peer's thread does not wait for room there.
 */
struct weft_pin *weft_pin_alloc(struct weft_mem *mem, unsigned int nr_pages)
{
	struct mem_cgroup *memcg, *old;
	struct weft_pin *pin = NULL;
	size_t size = struct_size(pin, pages, nr_pages);

	if (!weft_mem_is_current(mem)) {
		memcg = get_mem_cgroup_from_mm(mem->notifier.mm);
		old = set_active_memcg(memcg);
		pin = kmalloc(size, GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
		set_active_memcg(old);
		mem_cgroup_put(memcg);
	}
	return pin ?: kmalloc(size, GFP_KERNEL_ACCOUNT);
}

/* Written pages were marked dirty as each window was returned. */
static void pin_free(struct weft_pin *pin)
{
	weft_pin_maps_destroy(pin);
	unpin_user_pages(pin->pages, pin->nr_pages);
	weft_mem_charge(pin->mem, -(long)pin->nr_pages);
	if (pin->file)
		fput(pin->file);
	kfree(pin);
}

static void cache_remove(struct weft_pin *pin)
{
	interval_tree_remove(&pin->range, &pin->mem->tree);
	stats_add(pin->mem, entries, -1);
	WRITE_ONCE(pin->cached, false);
	if (pin->users)
		return;
	list_del(&pin->idle);
	pin_free(pin);
}

/*
 * Pinning marks a page as referenced, so reclaim would activate it at first
 * sight.  If that leaves a cgroup no inactive page, Linux 6.12 kills the job.
 */
static void pin_clear_referenced(struct weft_pin *pin)
{
	unsigned int i;

	for (i = 0; i < pin->nr_pages; i++)
		if (folio_test_referenced(page_folio(pin->pages[i])))
			folio_clear_referenced(page_folio(pin->pages[i]));
}

unsigned int weft_cache_evict(struct weft_mem *mem)
{
	struct weft_pin *pin;
	unsigned int nr_pages;

	if (list_empty(&mem->idle))
		return 0;
	pin = list_first_entry(&mem->idle, struct weft_pin, idle);
	nr_pages = pin->nr_pages;
	pin_clear_referenced(pin);
	cache_remove(pin);
	return nr_pages;
}

unsigned long weft_cache_shrink(struct weft_mem *mem, unsigned long nr_pages)
{
	unsigned long freed = 0;

	spin_lock(&mem->lock);
	while (freed < nr_pages && !list_empty(&mem->idle))
		freed += weft_cache_evict(mem);
	spin_unlock(&mem->lock);
	return freed;
}

unsigned long weft_cache_max_pages(void)
{
	return (unsigned long)READ_ONCE(cache_max_mb) << (20 - PAGE_SHIFT);
}

static void cache_trim(struct weft_mem *mem)
{
	long max_pages = weft_cache_max_pages();
	long max_entries = READ_ONCE(cache_max_entries);

	while ((atomic_long_read(&mem->stats.pages) > max_pages ||
		atomic_long_read(&mem->stats.entries) > max_entries) &&
	       weft_cache_evict(mem))
		;
}

/*
 * A pin that ends early will do if it is no shorter than what is wanted.  That
 * costs one more window, where a new pin would hold the same pages twice.  With
 * 0 pages any will do, and finding none is no miss, since none will be made.
 */
struct weft_pin *weft_cache_get(struct weft_mem *mem, unsigned long start,
				unsigned int nr_pages, bool write)
{
	struct interval_tree_node *it;
	struct weft_pin *best = NULL;

	for (it = interval_tree_iter_first(&mem->tree, start, start); it;
	     it = interval_tree_iter_next(it, start, start)) {
		struct weft_pin *pin = to_pin(it);

		if (pin->nr_pages >= nr_pages && (pin->write || !write) &&
		    (!best || it->last > best->range.last))
			best = pin;
	}
	if (!best) {
		stats_add(mem, misses, !!nr_pages);
		return NULL;
	}
	if (!best->users++)
		list_del(&best->idle);
	stats_add(mem, hits, 1);
	return best;
}

/* The new pin replaces those that it makes useless. */
void weft_cache_add(struct weft_pin *pin)
{
	unsigned long start = pin->range.start, last = pin->range.last;
	struct weft_mem *mem = pin->mem;
	struct interval_tree_node *it, *next;

	if (!weft_reclaim_track(pin))
		return;
	for (it = interval_tree_iter_first(&mem->tree, start, last); it;
	     it = next) {
		next = interval_tree_iter_next(it, start, last);
		if (it->start >= start && it->last <= last &&
		    (pin->write || !to_pin(it)->write))
			cache_remove(to_pin(it));
	}
	interval_tree_insert(&pin->range, &mem->tree);
	pin->cached = true;
	stats_add(mem, entries, 1);
	cache_trim(mem);
}

void weft_cache_put(struct weft_pin *pin)
{
	struct weft_mem *mem = pin->mem;

	if (--pin->users)
		return;
	if (!pin->cached) {
		pin_free(pin);
		return;
	}
	list_add_tail(&pin->idle, &mem->idle);
	cache_trim(mem);
}

void weft_cache_forget(struct weft_mem *mem, unsigned long start,
		       unsigned long last)
{
	struct interval_tree_node *it;

	while ((it = interval_tree_iter_first(&mem->tree, start, last)))
		cache_remove(to_pin(it));
	weft_pin_leases_recall(mem, start, last);
}

void weft_cache_drop_idle(struct weft_mem *mem)
{
	spin_lock(&mem->lock);
	while (weft_cache_evict(mem))
		cond_resched_lock(&mem->lock);
	spin_unlock(&mem->lock);
}

/* The node's, if @mem is NULL. */
void weft_cache_counters(struct weft_mem *mem, u64 *value)
{
	struct weft_mem_stats *stats = mem ? &mem->stats : &node_stats;

	value[WEFT_C_CACHE_HITS] = atomic_long_read(&stats->hits);
	value[WEFT_C_CACHE_MISSES] = atomic_long_read(&stats->misses);
	value[WEFT_C_CACHE_ENTRIES] = atomic_long_read(&stats->entries);
	value[WEFT_C_PINNED_BYTES] = weft_mem_pinned_pages(mem) * PAGE_SIZE;
}

void weft_cache_limits(struct weft_node_info *info)
{
	info->cache_max_bytes = (u64)READ_ONCE(cache_max_mb) << 20;
	info->cache_max_entries = READ_ONCE(cache_max_entries);
}
