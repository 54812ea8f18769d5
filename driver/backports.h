/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What weft uses of later kernels, for those before Linux 6.1.  Kbuild probes
 * for each, and puts this file before every other, so that they need not know.
 * Each has a name of its own behind a macro, since OFED backports some as well.
 */
#ifndef WEFT_BACKPORTS_H
#define WEFT_BACKPORTS_H

#ifndef WEFT_HAVE_RB_FIND
#include <linux/rbtree.h>

typedef int weft_rb_key_cmp(const void *key, const struct rb_node *node);

static inline struct rb_node *weft_rb_find_first(const void *key,
						 const struct rb_root *root,
						 weft_rb_key_cmp *cmp)
{
	struct rb_node *at = root->rb_node, *first = NULL;

	while (at) {
		int order = cmp(key, at);

		if (!order)
			first = at;
		at = order > 0 ? at->rb_right : at->rb_left;
	}
	return first;
}

/* Adds @node, or else yields the node "at" for which @order is 0. */
#define weft_rb_insert(node, root, order)                               \
	({                                                              \
		struct rb_node **link = &(root)->rb_node, *at = NULL;   \
		int side = 1;                                           \
                                                                        \
		while (*link && side) {                                 \
			at = *link;                                     \
			side = (order);                                 \
			link = side < 0 ? &at->rb_left : &at->rb_right; \
		}                                                       \
		if (side) {                                             \
			rb_link_node(node, at, link);                   \
			rb_insert_color(node, root);                    \
		}                                                       \
		side ? NULL : at;                                       \
	})

static inline struct rb_node *
weft_rb_find_add(struct rb_node *node, struct rb_root *root,
		 int (*cmp)(struct rb_node *, const struct rb_node *))
{
	return weft_rb_insert(node, root, cmp(node, at));
}

static inline void weft_rb_add(struct rb_node *node, struct rb_root *root,
			       bool (*less)(struct rb_node *,
					    const struct rb_node *))
{
	weft_rb_insert(node, root, less(node, at) ? -1 : 1);
}

#define rb_find weft_rb_find_first
#define rb_find_first weft_rb_find_first
#define rb_find_add weft_rb_find_add
#define rb_add weft_rb_add
#endif

#ifndef WEFT_HAVE_FIND_NTH_BIT
#include <linux/bitops.h>

static inline unsigned long weft_find_nth_bit(const unsigned long *bits,
					      unsigned long size,
					      unsigned long n)
{
	unsigned long bit;

	for_each_set_bit(bit, bits, size)
		if (!n--)
			break;
	return bit;
}

#define find_nth_bit weft_find_nth_bit
#endif

#ifndef WEFT_HAVE_USLEEP_STATE
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/sched.h>

static inline void weft_usleep_range_state(unsigned long min, unsigned long max,
					   unsigned int state)
{
	ktime_t end = ktime_add_us(ktime_get(), min);

	do
		__set_current_state(state);
	while (schedule_hrtimeout_range(&end, (max - min) * NSEC_PER_USEC,
					HRTIMER_MODE_ABS));
}

#define usleep_range_state weft_usleep_range_state
#endif

#ifndef WEFT_HAVE_VMA_LOOKUP
#include <linux/mm.h>

#define vma_lookup(mm, addr) find_vma_intersection(mm, addr, (addr) + 1)
#endif

#ifndef WEFT_HAVE_MOVABLE_PAGE
#include <linux/mm.h>

#define is_zone_movable_page(page) (page_zonenum(page) == ZONE_MOVABLE)
#endif

#ifndef WEFT_HAVE_ALLOC_LRU
#include <linux/sched/mm.h>
#include <linux/slab.h>

/* The kernel's own serves interrupts too, by a variable it may not export. */
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
/* Here each cgroup has its part of every list from the start. */
#define kmem_cache_alloc_lru(cache, lru, gfp) \
	((void)(lru), kmem_cache_alloc(cache, gfp))
#endif

#ifndef WEFT_HAVE_FOLIOS
#include <linux/memcontrol.h>
#include <linux/mm.h>

struct folio;

#define page_folio(any) ((struct folio *)compound_head(any))
#define folio_memcg(folio) page_memcg((struct page *)(folio))
#define folio_test_referenced(folio) PageReferenced((struct page *)(folio))
#define folio_clear_referenced(folio) \
	ClearPageReferenced((struct page *)(folio))
#endif

#ifndef WEFT_HAVE_FAULT_IN
#include <linux/pagemap.h>
#include <linux/sched/mm.h>

/* Returns the bytes that could not be faulted in. */
static inline size_t weft_fault_in_user(const char __user *bytes, size_t len,
					unsigned int flags)
{
	unsigned long at = (unsigned long)bytes, end = at + len;
	bool unlocked;

	if (!access_ok(bytes, len) || mmap_read_lock_killable(current->mm))
		return len;
	while (at < end && !fixup_user_fault(current->mm, at, flags, &unlocked))
		at = (at & PAGE_MASK) + PAGE_SIZE;
	mmap_read_unlock(current->mm);
	return at < end ? end - at : 0;
}

#define fault_in_readable(bytes, len) weft_fault_in_user(bytes, len, 0)
#define fault_in_safe_writeable(bytes, len) \
	weft_fault_in_user(bytes, len, FAULT_FLAG_WRITE)
#endif

#ifndef WEFT_HAVE_NOFAULT
#include <linux/mm.h>

/* This flag takes no fault either, but skips an absent page and goes on. */
#define FOLL_NOFAULT FOLL_MLOCK

static inline long weft_pin_remote(struct mm_struct *mm, unsigned long start,
				   unsigned long nr, unsigned int flags,
				   struct page **pages, int *locked)
{
	long got, present = 0, i;

	/* The move out of CMA, for a long pin, would trip over the gaps. */
	if (flags & FOLL_NOFAULT)
		flags &= ~FOLL_LONGTERM;
	memset(pages, 0, nr * sizeof(*pages));
	got = pin_user_pages_remote(mm, start, nr, flags, pages, NULL, locked);
	while (present < got && pages[present])
		present++;
	for (i = present; i < got; i++)
		if (pages[i])
			unpin_user_page(pages[i]);
	return got < 0 ? got : present;
}

#define pin_user_pages_remote weft_pin_remote
#endif

#ifndef WEFT_HAVE_RESV_USAGE
#include <linux/dma-buf.h>
#include <linux/dma-fence-array.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>

#ifdef WEFT_HAVE_RESV_RCU
#define dma_resv_get_fences dma_resv_get_fences_rcu
#define dma_resv_test_signaled dma_resv_test_signaled_rcu
#define dma_resv_wait_timeout dma_resv_wait_timeout_rcu
#endif

/* These kernels ask only whether to wait for the readers too. */
enum dma_resv_usage {
	DMA_RESV_USAGE_KERNEL,
	DMA_RESV_USAGE_READ
};

#define dma_resv_usage_rw(write) \
	((write) ? DMA_RESV_USAGE_READ : DMA_RESV_USAGE_KERNEL)

static inline int weft_resv_join_fences(struct dma_resv *resv,
					enum dma_resv_usage usage,
					struct dma_fence **fence)
{
	bool all = usage == DMA_RESV_USAGE_READ;
	struct dma_fence_array *array = NULL;
	struct dma_fence **list;
	unsigned int count;
	int err;

	/* With no place of its own, the writer's fence joins the list. */
	*fence = NULL;
	err = dma_resv_get_fences(resv, all ? NULL : fence, &count, &list);
	if (err || !count)
		return err;
	if (all)
		array = dma_fence_array_create(count, list,
					       dma_fence_context_alloc(1), 1,
					       false);
	if (array) {
		*fence = &array->base;
		return 0;
	}
	while (count--)
		dma_fence_put(list[count]);
	kfree(list);
	return all ? -ENOMEM : 0;
}

#define dma_resv_get_singleton weft_resv_join_fences
#endif

#ifndef WEFT_HAVE_IOSYS_MAP
#include <linux/dma-buf.h>
#include <linux/io.h>

#ifdef WEFT_HAVE_DMA_BUF_MAP
#define iosys_map dma_buf_map
#else
struct iosys_map {
	union {
		void *vaddr;
		void __iomem *vaddr_iomem;
	};
	bool is_iomem;
};
#endif

#define iosys_map_memcpy_to(map, offset, from, len)                      \
	((map)->is_iomem ?                                               \
		 memcpy_toio((map)->vaddr_iomem + (offset), from, len) : \
		 (void)memcpy((map)->vaddr + (offset), from, len))
#define iosys_map_memcpy_from(to, map, offset, len)                      \
	((map)->is_iomem ?                                               \
		 memcpy_fromio(to, (map)->vaddr_iomem + (offset), len) : \
		 (void)memcpy(to, (map)->vaddr + (offset), len))
#endif

#ifndef WEFT_HAVE_IB_SGTABLE
#include <rdma/ib_verbs.h>

static inline int weft_ib_map_table(struct ib_device *ib,
				    struct sg_table *table,
				    enum dma_data_direction dir,
				    unsigned long attrs)
{
	int nents = ib_dma_map_sg_attrs(ib, table->sgl, table->orig_nents, dir,
					attrs);

	if (nents <= 0)
		return -EIO;
	table->nents = nents;
	return 0;
}

#define ib_dma_map_sgtable_attrs weft_ib_map_table
#define ib_dma_unmap_sgtable_attrs(ib, table, dir, attrs) \
	ib_dma_unmap_sg_attrs(ib, (table)->sgl, (table)->orig_nents, dir, attrs)
#endif

#ifndef WEFT_HAVE_SG_SEGMENT
#define sg_alloc_table_from_pages_segment(table, pages, nr, offset, size, max, \
					  gfp)                                 \
	PTR_ERR_OR_ZERO(__sg_alloc_table_from_pages(table, pages, nr, offset,  \
						    size, max, NULL, 0, gfp))
#endif

#ifndef WEFT_HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, fn, clock, mode)      \
	do {                                       \
		struct hrtimer *timer_ = (timer);  \
                                                   \
		hrtimer_init(timer_, clock, mode); \
		timer_->function = (fn);           \
	} while (0)
#endif

#ifndef WEFT_HAVE_RNR_TIMER
/* The wait stays long, but credits keep a receive queue from running dry. */
#define rdma_set_min_rnr_timer(...) ((void)0)
#endif

#endif /* WEFT_BACKPORTS_H */
