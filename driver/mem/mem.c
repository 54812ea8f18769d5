// SPDX-License-Identifier: GPL-2.0
/*
 * An address space's state, and the MMU notifier that drops its cached pins
 * before a mapping changes.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "import_work.h"
#include "mem.h"
#include "pin_lease.h"
#include "reclaim.h"
#include "vmap.h"

#define to_mem(mn) container_of(mn, struct weft_mem, notifier)

static int mem_invalidate_start(struct mmu_notifier *mn,
				const struct mmu_notifier_range *range)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	mem->invalidating++;
	mem->sequence++;
	weft_cache_forget(mem, range->start, range->end - 1);
	spin_unlock(&mem->lock);
	if (weft_pin_leases_must_wait(range))
		weft_pin_leases_wait(mem, range->start, range->end - 1);
	return 0;
}

static void mem_invalidate_end(struct mmu_notifier *mn,
			       const struct mmu_notifier_range *range)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	mem->invalidating--;
	spin_unlock(&mem->lock);
}

static void mem_release(struct mmu_notifier *mn, struct mm_struct *mm)
{
	struct weft_mem *mem = to_mem(mn);

	spin_lock(&mem->lock);
	weft_cache_forget(mem, 0, ULONG_MAX);
	spin_unlock(&mem->lock);
}

static struct mmu_notifier *mem_alloc(struct mm_struct *mm)
{
	struct weft_mem *mem = kzalloc(sizeof(*mem), GFP_KERNEL_ACCOUNT);

	if (!mem)
		return ERR_PTR(-ENOMEM);
	refcount_set(&mem->ref, 1);
	xa_init_flags(&mem->imports, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&mem->lock);
	mem->tree = RB_ROOT_CACHED;
	mem->leases = RB_ROOT_CACHED;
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

static void mem_free(struct mmu_notifier *mn)
{
	xa_destroy(&to_mem(mn)->imports);
	weft_reclaim_remove(to_mem(mn));
	weft_mem_unref(to_mem(mn));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = mem_invalidate_start,
	.invalidate_range_end = mem_invalidate_end,
	.release = mem_release,
	.alloc_notifier = mem_alloc,
	.free_notifier = mem_free,
};

/* A reference to the state of the caller's address space. */
struct weft_mem *weft_mem_get(void)
{
	struct mmu_notifier *mn = mmu_notifier_get(&notifier_ops, current->mm);

	if (IS_ERR(mn))
		return ERR_CAST(mn);
	weft_mem_update_limit(to_mem(mn));
	return to_mem(mn);
}

/* The caller has returned its windows and dropped the idle pins. */
void weft_mem_put(struct weft_mem *mem)
{
	mmu_notifier_put(&mem->notifier);
}

bool weft_mem_is_current(const struct weft_mem *mem)
{
	return mem->notifier.mm == current->mm;
}

/* An exit unmaps regions before it fails channels, and is told by -ESRCH. */
int weft_mem_why_revoked(const struct weft_mem *mem)
{
	return atomic_read(&mem->notifier.mm->mm_users) ? -EKEYREVOKED : -ESRCH;
}

/* CAP_IPC_LOCK does not lift the limit, since transfers work within any. */
void weft_mem_update_limit(struct weft_mem *mem)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;

	if (READ_ONCE(mem->limit) != limit)
		WRITE_ONCE(mem->limit, limit);
}

int weft_mem_init(void)
{
	int err = weft_reclaim_init();

	if (err)
		return err;
	err = weft_vmap_init();
	if (err)
		goto out_reclaim;
	err = weft_import_work_init();
	if (!err)
		return 0;

	weft_vmap_exit();
out_reclaim:
	weft_reclaim_exit();
	return err;
}

/* Every context has been freed. */
void weft_mem_exit(void)
{
	weft_import_work_exit();
	weft_vmap_exit();
	mmu_notifier_synchronize();
	weft_reclaim_exit();
}
