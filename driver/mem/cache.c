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
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "cache.h"
#include "import.h"
#include "reclaim.h"

static unsigned int cache_max_mb = 256;
module_param(cache_max_mb, uint, 0644);
MODULE_PARM_DESC(cache_max_mb, "MiB that one process keeps pinned for reuse");

static unsigned int cache_max_entries = 16384;
module_param(cache_max_entries, uint, 0644);
MODULE_PARM_DESC(cache_max_entries, "Pins that one process keeps for reuse");

static struct weft_mem_stats node_stats;

#define count(mem, field, n)                               \
	do {                                               \
		long __n = (n);                            \
		atomic_long_add(__n, &(mem)->stats.field); \
		atomic_long_add(__n, &node_stats.field);   \
	} while (0)

#define to_mem(mn) container_of(mn, struct weft_mem, notifier)
#define to_pin(it) container_of(it, struct weft_pin, range)

void weft_mem_charge(struct weft_mem *mem, long nr_pages)
{
	atomic64_add(nr_pages, &mem->notifier.mm->pinned_vm);
	count(mem, pages, nr_pages);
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
static void free_pin(struct weft_pin *pin)
{
	unpin_user_pages(pin->pages, pin->nr_pages);
	weft_mem_charge(pin->mem, -(long)pin->nr_pages);
	if (pin->file)
		fput(pin->file);
	kfree(pin);
}

static void uncache(struct weft_pin *pin)
{
	interval_tree_remove(&pin->range, &pin->mem->tree);
	count(pin->mem, entries, -1);
	WRITE_ONCE(pin->cached, false);
	if (pin->users)
		return;
	list_del(&pin->idle);
	free_pin(pin);
}

unsigned int weft_cache_evict(struct weft_mem *mem)
{
	struct weft_pin *pin;
	unsigned int nr_pages;

	if (list_empty(&mem->idle))
		return 0;
	pin = list_first_entry(&mem->idle, struct weft_pin, idle);
	nr_pages = pin->nr_pages;
	uncache(pin);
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

static void trim(struct weft_mem *mem)
{
	long max_pages = (long)READ_ONCE(cache_max_mb) << (20 - PAGE_SHIFT);
	long max_entries = READ_ONCE(cache_max_entries);

	while ((atomic_long_read(&mem->stats.pages) > max_pages ||
		atomic_long_read(&mem->stats.entries) > max_entries) &&
	       weft_cache_evict(mem))
		;
}

/*
 * A pin that ends early will do if it is no shorter than what is wanted.  That
 * costs one more window, where a new pin would hold the same pages twice.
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
		count(mem, misses, 1);
		return NULL;
	}
	if (!best->users++)
		list_del(&best->idle);
	count(mem, hits, 1);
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
			uncache(to_pin(it));
	}
	interval_tree_insert(&pin->range, &mem->tree);
	pin->cached = true;
	count(mem, entries, 1);
	trim(mem);
}

void weft_cache_put(struct weft_pin *pin)
{
	struct weft_mem *mem = pin->mem;

	if (--pin->users)
		return;
	if (!pin->cached) {
		free_pin(pin);
		return;
	}
	list_add_tail(&pin->idle, &mem->idle);
	trim(mem);
}

void weft_cache_forget(struct weft_mem *mem, unsigned long start,
		       unsigned long last)
{
	struct interval_tree_node *it;

	while ((it = interval_tree_iter_first(&mem->tree, start, last)))
		uncache(to_pin(it));
}

static int invalidate_start(struct mmu_notifier *mn,
			    const struct mmu_notifier_range *range)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	mem->invalidating++;
	mem->sequence++;
	weft_cache_forget(mem, range->start, range->end - 1);
	spin_unlock(&mem->lock);
	return 0;
}

static void invalidate_end(struct mmu_notifier *mn,
			   const struct mmu_notifier_range *range)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	mem->invalidating--;
	spin_unlock(&mem->lock);
}

static void release(struct mmu_notifier *mn, struct mm_struct *mm)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	weft_cache_forget(mem, 0, ULONG_MAX);
	spin_unlock(&mem->lock);
}

static struct mmu_notifier *alloc_mem(struct mm_struct *mm)
{
	struct weft_mem *mem = kzalloc(sizeof(*mem), GFP_KERNEL_ACCOUNT);

	if (!mem)
		return ERR_PTR(-ENOMEM);
	refcount_set(&mem->ref, 1);
	xa_init_flags(&mem->imports, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&mem->lock);
	mem->tree = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&mem->idle);
	INIT_LIST_HEAD(&mem->import_queue);
	INIT_WORK(&mem->import_work, weft_imports_work);
	INIT_LIST_HEAD(&mem->waiters);
	weft_reclaim_add(mem);
	return &mem->notifier;
}

void weft_mem_unref(struct weft_mem *mem)
{
	if (refcount_dec_and_test(&mem->ref))
		kfree_rcu(mem, rcu);
}

static void free_mem(struct mmu_notifier *mn)
{
	xa_destroy(&to_mem(mn)->imports);
	weft_reclaim_remove(to_mem(mn));
	weft_mem_unref(to_mem(mn));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = invalidate_start,
	.invalidate_range_end = invalidate_end,
	.release = release,
	.alloc_notifier = alloc_mem,
	.free_notifier = free_mem,
};

/* Of the caller's address space. */
struct weft_mem *weft_mem_get(void)
{
	struct mmu_notifier *mn = mmu_notifier_get(&notifier_ops, current->mm);

	if (IS_ERR(mn))
		return ERR_CAST(mn);
	weft_mem_update_limit(to_mem(mn));
	return to_mem(mn);
}

/* The last user has returned its windows and dropped the idle pins. */
void weft_mem_put(struct weft_mem *mem)
{
	mmu_notifier_put(&mem->notifier);
}

void weft_mem_drop_idle(struct weft_mem *mem)
{
	spin_lock(&mem->lock);
	while (weft_cache_evict(mem))
		cond_resched_lock(&mem->lock);
	spin_unlock(&mem->lock);
}

bool weft_mem_is_current(const struct weft_mem *mem)
{
	return mem->notifier.mm == current->mm;
}

/* An exit unmaps every region before the channels hear of it. */
int weft_mem_why_revoked(const struct weft_mem *mem)
{
	return atomic_read(&mem->notifier.mm->mm_users) ? -EKEYREVOKED : -ESRCH;
}

/* CAP_IPC_LOCK does not lift it: pins here are a cache, and never needed. */
void weft_mem_update_limit(struct weft_mem *mem)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;

	if (READ_ONCE(mem->limit) != limit)
		WRITE_ONCE(mem->limit, limit);
}

/* The node's, if @mem is NULL. */
void weft_mem_counters(struct weft_mem *mem, u64 *value)
{
	struct weft_mem_stats *stats = mem ? &mem->stats : &node_stats;

	value[WEFT_C_CACHE_HITS] = atomic_long_read(&stats->hits);
	value[WEFT_C_CACHE_MISSES] = atomic_long_read(&stats->misses);
	value[WEFT_C_CACHE_ENTRIES] = atomic_long_read(&stats->entries);
	value[WEFT_C_PINNED_BYTES] = weft_mem_pinned_pages(mem) * PAGE_SIZE;
}

void weft_mem_limits(struct weft_node_info *info)
{
	info->cache_max_bytes = (u64)READ_ONCE(cache_max_mb) << 20;
	info->cache_max_entries = READ_ONCE(cache_max_entries);
}
