// SPDX-License-Identifier: GPL-2.0
/* Windows: pinning a part of a buffer, within the memlock limit. */
#include <linux/completion.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../compat.h"
#include "cache.h"
#include "pin_lease.h"
#include "window.h"

/* For each use.  A window may take a NIC's memory region, and NICs have few. */
#define MAX_WINDOWS 256
#define FAULT_BATCH 32

static bool window_use_is_full(const struct weft_mem *mem,
			       enum weft_window_use use)
{
	return use < WEFT_WINDOW_EXTRA_READ && mem->windows[use] == MAX_WINDOWS;
}

/* So that the first window of each use fits, with one to spare. */
static unsigned int window_max_pages(struct weft_mem *mem)
{
	return clamp(READ_ONCE(mem->limit) / (WEFT_NR_GRANTED_USES + 1), 1UL,
		     WEFT_WINDOW_MAX / PAGE_SIZE);
}

/* Charges up to @want pages, evicting idle pins first.  Returns how many. */
static unsigned int mem_reserve_pages(struct weft_mem *mem, unsigned int want,
				      bool first)
{
	atomic64_t *pinned = &mem->notifier.mm->pinned_vm;
	s64 limit = READ_ONCE(mem->limit), room;

	if (!first)
		limit -= (WEFT_NR_GRANTED_USES - 1) * window_max_pages(mem);
	do
		room = limit - atomic64_read(pinned);
	while (room < want && weft_cache_evict(mem));

	if (room < want) {
		weft_pin_leases_shrink(mem, want - room);
		want = first ? max_t(s64, room, 1) : 0;
	}
	weft_mem_charge(mem, want);
	return want;
}

static long pin_pages(struct weft_pin *pin, unsigned int nr, unsigned int flags)
{
	struct mm_struct *mm = pin->mem->notifier.mm;
	long got;

	if (pin->write)
		flags |= FOLL_WRITE;
	if (mm == current->mm)
		return pin_user_pages_fast(pin->range.start, nr, flags,
					   pin->pages);
	/* The other job chooses how long its faults and its lock take. */
	if (!mmap_read_trylock(mm))
		return -ENODATA;
	got = pin_user_pages_remote(mm, pin->range.start, nr,
				    flags | FOLL_NOFAULT, pin->pages, NULL);
	mmap_read_unlock(mm);
	return got > 0 ? got : -ENODATA;
}

/* Pins as a peer would, so that the peer's pin fails only on an absent page. */
static long fault_in_for_pin(unsigned long start, unsigned long end, bool write)
{
	unsigned int flags = write ? FOLL_WRITE : 0;
	struct mm_struct *mm = current->mm;
	struct page *pages[FAULT_BATCH];
	long nr, got = 0;
	int locked;

	for (; start < end && got >= 0; start += got * PAGE_SIZE) {
		if (mmap_read_lock_killable(mm))
			return -EINTR;
		locked = 1;
		nr = min(PFN_UP(end - start), ARRAY_SIZE(pages));
		got = pin_user_pages_remote(mm, start, nr, flags, pages,
					    &locked);
		got = got ?: -EFAULT;
		if (locked)
			mmap_read_unlock(mm);
		unpin_user_pages(pages, max(got, 0L));
	}
	return min(got, 0L);
}

int weft_fault_in(unsigned long addr, size_t len, bool write, bool for_peer)
{
	const char __user *bytes = (const char __user *)addr;
	long err;

	if (for_peer)
		err = fault_in_for_pin(addr & PAGE_MASK, addr + len, write);
	else if (write)
		err = fault_in_safe_writeable(bytes, len);
	else
		err = fault_in_readable(bytes, len);
	if (fatal_signal_pending(current))
		return -ESRCH;
	return err && err != -ENOMEM ? -EFAULT : err;
}

/*
 * A file's pages must stay free for writeback and truncation.  Movable ones
 * would have to be moved first, out of the memory that the user chose.
 */
static bool may_stay_pinned(struct page **pages, long nr)
{
	long i;

	for (i = 0; i < nr; i++)
		if (!PageAnon(pages[i]) || is_zone_movable_page(pages[i]))
			return false;
	return true;
}

/* Returns false if another process's lock is not to be had at once. */
static bool pin_hold_dax_file(struct weft_pin *pin)
{
	struct mm_struct *mm = pin->mem->notifier.mm;
	struct vm_area_struct *vma;

	if (mm == current->mm ? mmap_read_lock_killable(mm) :
				!mmap_read_trylock(mm))
		return false;
	vma = vma_lookup(mm, pin->range.start);
	if (vma && vma->vm_file)
		pin->file = get_file(vma->vm_file);
	mmap_read_unlock(mm);
	return true;
}

/* Returns the pages pinned or an error, and whether they may be cached. */
static long pin_fill(struct weft_pin *pin, unsigned int nr, bool *keep)
{
	long got = pin_pages(pin, nr, 0);

	*keep = got > 0 && may_stay_pinned(pin->pages, got);
	/* For such pages, FOLL_LONGTERM only adds a move out of CMA. */
	if (*keep && IS_ENABLED(CONFIG_CMA)) {
		unpin_user_pages(pin->pages, got);
		got = pin_pages(pin, nr, FOLL_LONGTERM);
		*keep = got > 0 && may_stay_pinned(pin->pages, got);
	}
	if (got > 0 && is_zone_device_page(pin->pages[0]) &&
	    !pin_hold_dax_file(pin)) {
		unpin_user_pages(pin->pages, got);
		got = -ENODATA;
	}
	if (got > 0 || got == -ENOMEM)
		return got;
	if (fatal_signal_pending(current) || !current->mm)
		return -ESRCH;
	return got == -ENODATA ? got : -EFAULT;
}

void weft_mem_wake(struct weft_mem *mem)
{
	struct weft_window_waiter *waiter, *next;

	list_for_each_entry_safe(waiter, next, &mem->waiters, node) {
		list_del_init(&waiter->node);
		waiter->wake(waiter);
	}
}

static void window_end_use(struct weft_mem *mem, enum weft_window_use use)
{
	mem->windows[use]--;
	weft_mem_wake(mem);
}

/* Called with the lock held and @nr pages charged; drops the lock. */
static struct weft_pin *pin_create(struct weft_mem *mem,
				   const struct weft_window *win,
				   unsigned long start, unsigned int nr)
	__releases(&mem->lock)
{
	struct mm_struct *mm = mem->notifier.mm;
	unsigned long sequence = mem->sequence;
	bool quiet = !mem->invalidating, keep = false, alive;
	struct weft_pin *pin;
	long got;

	spin_unlock(&mem->lock);
	alive = mmget_not_zero(mm);
	got = alive ? -ENOMEM : -ESRCH;
	pin = weft_pin_alloc(mem, nr);
	if (pin && alive) {
		pin->range.start = start;
		pin->mem = mem;
		pin->file = NULL;
		init_llist_head(&pin->maps);
		pin->users = 1;
		pin->leases = 0;
		pin->write = win->write;
		pin->cached = false;
		pin->dirty = false;
		got = pin_fill(pin, nr, &keep);
	}

	spin_lock(&mem->lock);
	weft_mem_charge(mem, max(got, 0L) - nr);
	if (got > 0) {
		pin->nr_pages = got;
		pin->range.last = start + got * PAGE_SIZE - 1;
		if (keep && quiet && sequence == mem->sequence)
			weft_cache_add(pin);
	} else {
		kfree(pin);
		pin = ERR_PTR(got);
		window_end_use(mem, win->use);
	}
	spin_unlock(&mem->lock);
	if (alive)
		mmput_async(mm);
	return pin;
}

static void queue_waiter(struct weft_mem *mem,
			 struct weft_window_waiter *waiter)
{
	if (list_empty(&waiter->node))
		list_add_tail(&waiter->node, &mem->waiters);
}

/* Early windows keep pins from eviction, so they get a quarter of the limit. */
static struct weft_pin *pin_get_cached(struct weft_mem *mem,
				       const struct weft_window *win,
				       unsigned long start)
{
	unsigned long most = MAX_WINDOWS;
	struct weft_pin *pin = NULL;

	if (win->use == WEFT_WINDOW_DMA_EARLY)
		most = min(most,
			   READ_ONCE(mem->limit) / 4 / window_max_pages(mem));
	spin_lock(&mem->lock);
	if (mem->windows[win->use] < most)
		pin = weft_cache_get(mem, start, 0, win->write);
	mem->windows[win->use] += !!pin;
	spin_unlock(&mem->lock);
	return pin ?: ERR_PTR(-EAGAIN);
}

static struct weft_pin *pin_get(struct weft_mem *mem,
				const struct weft_window *win,
				unsigned long start, unsigned int nr,
				struct weft_window_waiter *waiter)
{
	struct weft_pin *pin;

	spin_lock(&mem->lock);
	if (window_use_is_full(mem, win->use))
		nr = 0;
	pin = nr ? weft_cache_get(mem, start, nr, win->write) : NULL;
	if (!pin && nr)
		nr = mem_reserve_pages(mem, nr,
				       win->use < WEFT_NR_GRANTED_USES &&
					       !mem->windows[win->use]);
	if (!nr) {
		queue_waiter(mem, waiter);
		spin_unlock(&mem->lock);
		return ERR_PTR(-EAGAIN);
	}
	mem->windows[win->use]++;
	if (!pin)
		return pin_create(mem, win, start, nr);
	spin_unlock(&mem->lock);
	return pin;
}

/* The caller has set its use and direction.  No @waiter means no new pin. */
static int window_pin(struct weft_window *win, const struct weft_buf *buf,
		      u64 offset, u64 len, struct weft_window_waiter *waiter)
{
	unsigned long addr, start;
	struct weft_pin *pin;

	len = min(len, weft_buf_extent(buf, offset, &addr));
	if (!len)
		return -EFAULT;
	start = addr & PAGE_MASK;
	win->offset = addr - start;
	len = min_t(u64, len,
		    window_max_pages(buf->mem) * PAGE_SIZE - win->offset);

	if (waiter)
		pin = pin_get(buf->mem, win, start, PFN_UP(win->offset + len),
			      waiter);
	else
		pin = pin_get_cached(buf->mem, win, start);
	if (IS_ERR(pin))
		return PTR_ERR(pin);
	win->pin = pin;
	win->pages = pin->pages + PFN_DOWN(start - pin->range.start);
	win->len = min_t(u64, len, pin->range.last - addr + 1);
	win->nr_pages = PFN_UP(win->offset + win->len);
	return 0;
}

/* Check a region after pinning: the pin may hold what was mapped over it. */
static int window_try_get(struct weft_window *win, const struct weft_buf *buf,
			  u64 offset, u64 len,
			  struct weft_window_waiter *waiter)
{
	int err = window_pin(win, buf, offset, len, waiter);

	if (err == -EAGAIN || !buf->revoked || !READ_ONCE(*buf->revoked))
		return err;
	if (!err)
		weft_window_put(win);
	return weft_mem_why_revoked(buf->mem);
}

int weft_window_get(struct weft_window *win, const struct weft_buf *buf,
		    u64 offset, u64 len, enum weft_window_use use,
		    struct weft_window_waiter *waiter)
{
	win->use = use;
	win->write = use != WEFT_WINDOW_DMA_READ &&
		     use != WEFT_WINDOW_EXTRA_READ;
	return window_try_get(win, buf, offset, len, waiter);
}

int weft_window_get_cached(struct weft_window *win, const struct weft_buf *buf,
			   u64 offset, u64 len, enum weft_window_use use)
{
	return weft_window_get(win, buf, offset, len, use, NULL);
}

bool weft_window_is_cached(const struct weft_window *win)
{
	return READ_ONCE(win->pin->cached);
}

int weft_window_book(struct weft_mem *mem, enum weft_window_use use,
		     struct weft_window_waiter *waiter)
{
	bool full;

	spin_lock(&mem->lock);
	full = window_use_is_full(mem, use);
	if (full)
		queue_waiter(mem, waiter);
	else
		mem->windows[use]++;
	spin_unlock(&mem->lock);
	return full ? -EAGAIN : 0;
}

void weft_window_unbook(struct weft_mem *mem, enum weft_window_use use)
{
	spin_lock(&mem->lock);
	window_end_use(mem, use);
	spin_unlock(&mem->lock);
}

/* Whatever cleans an anonymous page first drops its pin from the cache. */
static void window_mark_dirty(struct weft_window *win)
{
	struct weft_pin *pin = win->pin;
	bool whole = READ_ONCE(pin->cached);
	struct page **pages = whole ? pin->pages : win->pages;
	unsigned int i, nr = whole ? pin->nr_pages : win->nr_pages;

	if (whole && READ_ONCE(pin->dirty))
		return;
	for (i = 0; i < nr; i++)
		if (!PageDirty(pages[i]))
			set_page_dirty_lock(compound_head(pages[i]));
	if (whole)
		WRITE_ONCE(pin->dirty, true);
}

void weft_window_put(struct weft_window *win)
{
	struct weft_mem *mem = win->pin->mem;

	if (win->write)
		window_mark_dirty(win);
	spin_lock(&mem->lock);
	weft_cache_put(win->pin);
	window_end_use(mem, win->use);
	spin_unlock(&mem->lock);
}

bool weft_window_cancel_wait(struct weft_mem *mem,
			     struct weft_window_waiter *waiter)
{
	bool queued;

	spin_lock(&mem->lock);
	queued = !list_empty(&waiter->node);
	list_del_init(&waiter->node);
	spin_unlock(&mem->lock);
	return queued;
}

struct window_sleeper {
	struct weft_window_waiter waiter;
	struct completion woken;
};

static void window_wake_sleeper(struct weft_window_waiter *waiter)
{
	complete(&container_of(waiter, struct window_sleeper, waiter)->woken);
}

int weft_window_get_wait(struct weft_window *win, const struct weft_buf *buf,
			 u64 offset, u64 len, bool write)
{
	struct window_sleeper sleeper = { .waiter.wake = window_wake_sleeper };
	int err;

	INIT_LIST_HEAD(&sleeper.waiter.node);
	init_completion(&sleeper.woken);
	win->use = WEFT_WINDOW_COPY;
	win->write = write;
	for (;;) {
		err = window_try_get(win, buf, offset, len, &sleeper.waiter);
		if (err != -EAGAIN)
			return err;
		/* The owner may hold the room while it faults. */
		if (!weft_mem_is_current(buf->mem))
			err = current->mm ? -ENODATA : -ESRCH;
		else
			err = wait_for_completion_killable(&sleeper.woken) ?
				      -ESRCH :
				      0;
		weft_window_cancel_wait(buf->mem, &sleeper.waiter);
		if (err)
			return err;
	}
}
