// SPDX-License-Identifier: GPL-2.0
/*
 * Leased pins.  Only a cached pin is leased, and the lease is recalled wherever
 * an idle pin would be dropped.  Its owner then destroys the peer's key, which
 * sleeps.  A thread that is about to change the mapping waits for that.
 */
#include <linux/sched.h>
#include <linux/wait.h>

#include "pin_lease.h"
#include "pin_map.h"

#define SETTLE_MAX (HZ / 2)

static DECLARE_WAIT_QUEUE_HEAD(lease_ended);
static atomic_t nr_recalled;

static struct weft_pin_lease *to_pin_lease(struct interval_tree_node *it)
{
	return it ? container_of(it, struct weft_pin_lease, range) : NULL;
}

#define for_each_pin_lease(lease, mem, start, last)                          \
	for (lease = to_pin_lease(                                           \
		     interval_tree_iter_first(&(mem)->leases, start, last)); \
	     lease;                                                          \
	     lease = to_pin_lease(                                           \
		     interval_tree_iter_next(&lease->range, start, last)))

/* Half of the memlock limit and of the cache is left to other transfers. */
static bool pin_leases_have_room(struct weft_mem *mem, unsigned long nr_pages)
{
	return READ_ONCE(mem->leased_pages) + nr_pages <=
	       min(READ_ONCE(mem->limit), weft_cache_max_pages()) / 2;
}

static int pin_lease_add(struct weft_pin_lease *lease, struct weft_pin *pin)
{
	unsigned int nr_pages;
	struct weft_mem *mem = pin->mem;
	int err = -ENOSPC;

	spin_lock(&mem->lock);
	nr_pages = pin->leases ? 0 : pin->nr_pages;
	if (pin->cached && !READ_ONCE(*lease->revoked) &&
	    pin_leases_have_room(mem, nr_pages)) {
		lease->pin = pin;
		lease->range.start = pin->range.start;
		lease->range.last = pin->range.last;
		interval_tree_insert(&lease->range, &mem->leases);
		WRITE_ONCE(mem->leased_pages, mem->leased_pages + nr_pages);
		pin->leases++;
		pin->users++;
		err = 0;
	}
	spin_unlock(&mem->lock);
	return err;
}

static void pin_lease_ignore_wake(struct weft_window_waiter *waiter)
{
}

/* A lease does not wait for room. */
static int pin_lease_get_window(struct weft_window *win,
				const struct weft_buf *buf, bool write)
{
	struct weft_window_waiter waiter = { .wake = pin_lease_ignore_wake };
	int err;

	INIT_LIST_HEAD(&waiter.node);
	err = weft_window_get(win, buf, 0, buf->len,
			      write ? WEFT_WINDOW_DMA_WRITE :
				      WEFT_WINDOW_DMA_READ,
			      &waiter);
	weft_window_cancel_wait(buf->mem, &waiter);
	return err;
}

int weft_pin_lease_get(struct weft_pin_lease *lease, const struct weft_buf *buf,
		       bool write, u64 nic_id, unsigned int max_segment,
		       struct sg_table *table)
{
	struct weft_window win;
	int err;

	if (!pin_leases_have_room(buf->mem, PFN_UP(buf->len)))
		return -ENOSPC;
	err = pin_lease_get_window(&win, buf, write);
	/* A pin whose own faults have replaced a page is not cached. */
	if (!err && !READ_ONCE(win.pin->cached)) {
		weft_window_put(&win);
		err = pin_lease_get_window(&win, buf, write);
	}
	if (err)
		return err;
	lease->revoked = buf->revoked;
	err = weft_window_addresses(&win, nic_id, max_segment, table);
	err = err ?: pin_lease_add(lease, win.pin);
	/* This dirties the pages.  Whatever cleans one recalls the lease. */
	weft_window_put(&win);
	return err;
}

bool weft_pin_lease_expose(struct weft_pin_lease *lease)
{
	struct weft_mem *mem = lease->pin->mem;

	spin_lock(&mem->lock);
	lease->exposed = !lease->recalled;
	spin_unlock(&mem->lock);
	return lease->exposed;
}

void weft_pin_lease_put(struct weft_pin_lease *lease)
{
	struct weft_pin *pin = lease->pin;
	struct weft_mem *mem = pin->mem;

	spin_lock(&mem->lock);
	interval_tree_remove(&lease->range, &mem->leases);
	if (!--pin->leases)
		WRITE_ONCE(mem->leased_pages,
			   mem->leased_pages - pin->nr_pages);
	if (lease->recalled)
		atomic_dec(&nr_recalled);
	weft_cache_put(pin);
	weft_mem_wake(mem);
	spin_unlock(&mem->lock);
	wake_up_all(&lease_ended);
}

static void pin_lease_recall(struct weft_pin_lease *lease)
{
	if (lease->recalled)
		return;
	WRITE_ONCE(lease->recalled, true);
	atomic_inc(&nr_recalled);
	lease->recall(lease);
}

void weft_pin_leases_recall(struct weft_mem *mem, unsigned long start,
			    unsigned long last)
{
	struct weft_pin_lease *lease;

	for_each_pin_lease(lease, mem, start, last)
		pin_lease_recall(lease);
}

/* All the leases of a pin are neighbours in the tree, and go together. */
unsigned long weft_pin_leases_shrink(struct weft_mem *mem,
				     unsigned long nr_pages)
{
	unsigned long coming = 0, recalled = 0;
	struct weft_pin_lease *lease;
	struct weft_pin *pin = NULL;

	for_each_pin_lease(lease, mem, 0, ULONG_MAX) {
		if (lease->pin != pin) {
			if (coming >= nr_pages)
				break;
			pin = lease->pin;
			coming += pin->nr_pages;
			recalled += lease->recalled ? 0 : pin->nr_pages;
		}
		pin_lease_recall(lease);
	}
	return recalled;
}

void weft_pin_leases_revoke(struct weft_mem *mem, const bool *revoked)
{
	struct weft_pin_lease *lease;

	spin_lock(&mem->lock);
	for_each_pin_lease(lease, mem, 0, ULONG_MAX)
		if (lease->revoked == revoked)
			pin_lease_recall(lease);
	spin_unlock(&mem->lock);
}

static bool pin_leases_are_revoked(struct weft_mem *mem, unsigned long start,
				   unsigned long last)
{
	struct weft_pin_lease *lease;

	spin_lock(&mem->lock);
	for_each_pin_lease(lease, mem, start, last)
		if (lease->recalled && lease->exposed)
			break;
	spin_unlock(&mem->lock);
	return !lease;
}

/* A process that is killed sees nothing more, and the pages stay pinned. */
void weft_pin_leases_wait(struct weft_mem *mem, unsigned long start,
			  unsigned long last)
{
	if (atomic_read(&nr_recalled))
		wait_event_killable(lease_ended,
				    pin_leases_are_revoked(mem, start, last));
}

/*
 * Reclaim, compaction and the kernel's own threads never replace a pinned page.
 * Nor could they wait, since destroying a key may need memory.
 */
bool weft_pin_leases_must_wait(const struct mmu_notifier_range *range)
{
	return mmu_notifier_range_blockable(range) &&
	       !(current->flags & PF_MEMALLOC) &&
	       (current->mm || !(current->flags & PF_KTHREAD));
}

void weft_pin_leases_settle(void)
{
	wait_event_timeout(lease_ended, !atomic_read(&nr_recalled), SETTLE_MAX);
}
