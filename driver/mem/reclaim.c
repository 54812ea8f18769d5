// SPDX-License-Identifier: GPL-2.0
/*
 * Idle pins give way to reclaim and to memory offlining.  The MMU notifier is
 * not enough: reclaim skips a pinned page before it unmaps it, and so does the
 * split of a huge page that cannot be migrated whole.
 *
 * Node-wide reclaim takes from every address space in turn.  A cgroup's reclaim
 * calls a shrinker only if a list_lru has an item charged to that cgroup.  So
 * an address space has one such item for each cgroup whose pages it has cached,
 * and the cache's hits and misses take no node-wide lock.
 */
#include <linux/list_lru.h>
#include <linux/memcontrol.h>
#include <linux/memory.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/swap.h>

#include "../compat.h"
#include "pin_lease.h"
#include "reclaim.h"

/* A process that moves to another cgroup leaves its pages in the old one. */
#define MAX_CGROUPS 16

/**
 * struct cgroup_item - an address space may have cached pages of a cgroup
 * @lru: in cgroup_lru, which files it under the cgroup that it is charged to
 * @node: in the address space's list
 * @mem: the address space
 * @serial: the cgroup's, which is never used again
 */
struct cgroup_item {
	struct list_head lru;
	struct list_head node;
	struct weft_mem *mem;
	u64 serial;
};

static struct shrinker *shrinker;
static struct kmem_cache *item_cache;
static struct list_lru cgroup_lru;

static DEFINE_SPINLOCK(mems_lock);
static LIST_HEAD(mems);
static unsigned long nr_mems;

static bool offlining;

void weft_reclaim_add(struct weft_mem *mem)
{
	INIT_LIST_HEAD(&mem->cgroups);
	spin_lock(&mems_lock);
	list_add_tail(&mem->node, &mems);
	WRITE_ONCE(nr_mems, nr_mems + 1);
	spin_unlock(&mems_lock);
}

static void free_cgroup_items(struct weft_mem *mem)
{
	struct cgroup_item *item, *next;

	list_for_each_entry_safe(item, next, &mem->cgroups, node) {
		list_lru_del_obj(&cgroup_lru, &item->lru);
		kmem_cache_free(item_cache, item);
	}
	INIT_LIST_HEAD(&mem->cgroups);
}

void weft_reclaim_remove(struct weft_mem *mem)
{
	free_cgroup_items(mem);
	spin_lock(&mems_lock);
	list_del(&mem->node);
	WRITE_ONCE(nr_mems, nr_mems - 1);
	spin_unlock(&mems_lock);
}

static bool is_node_wide(struct mem_cgroup *memcg)
{
	return !memcg || !parent_mem_cgroup(memcg);
}

#ifdef CONFIG_MEMCG
/* The caller may be a peer's thread, so the allocation never reclaims. */
static bool track_cgroup(struct weft_mem *mem, struct mem_cgroup *memcg)
{
	struct cgroup_item *item;
	struct mem_cgroup *old;
	unsigned int count = 0;

	/* With cgroup.memory=nokmem, a cgroup's reclaim calls no shrinker. */
	if (!cgroup_lru.memcg_aware)
		return false;
	list_for_each_entry(item, &mem->cgroups, node) {
		if (item->serial == memcg->css.serial_nr)
			return true;
		count++;
	}
	if (count == MAX_CGROUPS) {
		weft_cache_forget(mem, 0, ULONG_MAX);
		free_cgroup_items(mem);
		return false;
	}
	old = set_active_memcg(memcg);
	item = kmem_cache_alloc_lru(item_cache, &cgroup_lru,
				    GFP_ATOMIC | __GFP_NOWARN);
	set_active_memcg(old);
	if (!item)
		return false;
	item->mem = mem;
	item->serial = memcg->css.serial_nr;
	list_add(&item->node, &mem->cgroups);
	INIT_LIST_HEAD(&item->lru);
	list_lru_add_obj(&cgroup_lru, &item->lru);
	return true;
}
#else
static bool track_cgroup(struct weft_mem *mem, struct mem_cgroup *memcg)
{
	return true;
}
#endif

bool weft_reclaim_track(struct weft_pin *pin)
{
	struct mem_cgroup *memcg, *last = NULL;
	bool tracked = !READ_ONCE(offlining);
	unsigned int i;

	rcu_read_lock();
	for (i = 0; tracked && i < pin->nr_pages; i++) {
		memcg = folio_memcg(page_folio(pin->pages[i]));
		if (memcg != last && !is_node_wide(memcg))
			tracked = track_cgroup(pin->mem, memcg);
		last = memcg;
	}
	rcu_read_unlock();
	return tracked;
}

static WEFT_LRU_WALKER(add_item_pages, lru, total)
{
	struct cgroup_item *item = container_of(lru, struct cgroup_item, lru);

	*(unsigned long *)total += weft_mem_pinned_pages(item->mem);
	return LRU_SKIP;
}

/*
 * Reclaim asks for a small share of a shrinker's count at first.  Meanwhile it
 * would move the pinned pages to the active list and swap out those in use, and
 * could end in a kill.  So direct reclaim takes all idle pins at once.
 */
static unsigned long reclaim_weigh_pages(unsigned long nr_pages)
{
	return current_is_kswapd() ? nr_pages : nr_pages << DEF_PRIORITY;
}

static unsigned long count_pins(struct shrinker *self,
				struct shrink_control *sc)
{
	unsigned long total = 0, all = ULONG_MAX;

	if (is_node_wide(sc->memcg))
		return reclaim_weigh_pages(weft_mem_pinned_pages(NULL));
	/* With no address space, cgroup_lru may not have been set up yet. */
	if (!READ_ONCE(nr_mems) || !list_lru_shrink_count(&cgroup_lru, sc))
		return SHRINK_EMPTY;
	list_lru_walk_one(&cgroup_lru, sc->nid, sc->memcg, add_item_pages,
			  &total, &all);
	return reclaim_weigh_pages(total);
}

static WEFT_LRU_WALKER(rotate_item, lru, mem)
{
	*(struct weft_mem **)mem =
		container_of(lru, struct cgroup_item, lru)->mem;
	return LRU_ROTATE;
}

/* The address space whose turn it is, or NULL.  Under rcu_read_lock(). */
static struct weft_mem *next_to_shrink(struct shrink_control *sc)
{
	struct weft_mem *mem = NULL;
	unsigned long one = 1;

	if (!is_node_wide(sc->memcg)) {
		list_lru_walk_one(&cgroup_lru, sc->nid, sc->memcg, rotate_item,
				  &mem, &one);
		return mem;
	}
	spin_lock(&mems_lock);
	mem = list_first_entry_or_null(&mems, struct weft_mem, node);
	list_rotate_left(&mems);
	spin_unlock(&mems_lock);
	return mem;
}

static unsigned long recall_leases(struct weft_mem *mem, unsigned long nr_pages)
{
	spin_lock(&mem->lock);
	nr_pages = weft_pin_leases_shrink(mem, reclaim_weigh_pages(nr_pages));
	spin_unlock(&mem->lock);
	return nr_pages;
}

static unsigned long shrink_in_turn(struct shrink_control *sc,
				    unsigned long (*shrink)(struct weft_mem *,
							    unsigned long))
{
	unsigned long turns, freed = 0;
	struct weft_mem *mem;

	turns = is_node_wide(sc->memcg) ?
			READ_ONCE(nr_mems) :
			list_lru_shrink_count(&cgroup_lru, sc);
	while (turns-- && freed < sc->nr_to_scan) {
		rcu_read_lock();
		mem = next_to_shrink(sc);
		if (mem)
			freed += shrink(mem, sc->nr_to_scan - freed);
		rcu_read_unlock();
	}
	return freed;
}

/* This only unpins pages.  Reclaim can free them on its next pass. */
static unsigned long scan_pins(struct shrinker *self, struct shrink_control *sc)
{
	unsigned long freed = shrink_in_turn(sc, weft_cache_shrink);

	/* A job's reclaim could end in a kill before the leases are back. */
	if (!freed && shrink_in_turn(sc, recall_leases) && current->mm) {
		weft_pin_leases_settle();
		freed = shrink_in_turn(sc, weft_cache_shrink);
	}
	sc->nr_scanned = freed;
	return freed ?: SHRINK_STOP;
}

/* Returns false if no address space has a cached pin. */
static bool empty_one_cache(void)
{
	struct weft_mem *mem, *found = NULL;

	rcu_read_lock();
	spin_lock(&mems_lock);
	list_for_each_entry(mem, &mems, node) {
		if (atomic_long_read(&mem->stats.entries)) {
			found = mem;
			break;
		}
	}
	spin_unlock(&mems_lock);
	if (found) {
		spin_lock(&found->lock);
		weft_cache_forget(found, 0, ULONG_MAX);
		spin_unlock(&found->lock);
	}
	rcu_read_unlock();
	return found;
}

/* Offlining is rare, so nothing at all is cached while it lasts. */
static int memory_event(struct notifier_block *block, unsigned long event,
			void *arg)
{
	if (event == MEM_GOING_OFFLINE) {
		WRITE_ONCE(offlining, true);
		/* Wait for those who missed the flag, under their spinlocks. */
		synchronize_rcu();
		while (empty_one_cache())
			cond_resched();
	} else if (event == MEM_OFFLINE || event == MEM_CANCEL_OFFLINE) {
		WRITE_ONCE(offlining, false);
	}
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = {
	.notifier_call = memory_event,
};

int weft_reclaim_init(void)
{
	int err = -ENOMEM;

	item_cache = kmem_cache_create("weft_cgroup_item",
				       sizeof(struct cgroup_item), 0,
				       SLAB_ACCOUNT, NULL);
	if (!item_cache)
		return err;
	shrinker = weft_shrinker_create("weft-pins", count_pins, scan_pins);
	if (!shrinker)
		goto out_cache;
	err = list_lru_init_memcg(&cgroup_lru, shrinker);
	if (err)
		goto out_shrinker;
	err = register_memory_notifier(&memory_notifier);
	if (!err)
		return 0;

	list_lru_destroy(&cgroup_lru);
out_shrinker:
	shrinker_free(shrinker);
out_cache:
	kmem_cache_destroy(item_cache);
	return err;
}

void weft_reclaim_exit(void)
{
	unregister_memory_notifier(&memory_notifier);
	shrinker_free(shrinker);
	list_lru_destroy(&cgroup_lru);
	kmem_cache_destroy(item_cache);
}
