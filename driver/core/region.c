// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: memory that peers may reach with a key.  A region pins nothing, and
 * each access finds the pages anew, so it follows them through fork, swap and
 * migration.  Only an unmap ends it, before anything else can be mapped there.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "context.h"
#include "node.h"
#include "region.h"
#include "xfer.h"

/**
 * struct weft_region - registered memory
 * @node: in the node's table, until it is withdrawn and idle
 * @in_ctx: in its context's list, for as long as @node
 * @ctx: held
 * @key: random
 * @buf: the memory
 * @rights: a bit for each enum weft_rma_op
 * @dead: unmapped or withdrawn; may be read with no lock
 * @withdrawn: the table no longer counts among @users
 * @ref: the table's, and one for each RMA operation
 * @users: the table, and each operation that may still touch the memory
 * @idle: completes when @users falls to 0
 * @notifier: tells of unmaps
 * @counts: successful operations, by enum weft_rma_op
 * @free_work: frees it, since removing @notifier sleeps
 */
struct weft_region {
	struct rb_node node;
	struct list_head in_ctx;
	struct weft_ctx *ctx;
	u64 key;
	struct weft_buf buf;
	u32 rights;
	bool dead;
	bool withdrawn;
	refcount_t ref;
	refcount_t users;
	struct completion idle;
	struct mmu_interval_notifier notifier;
	atomic64_t counts[WEFT_NR_RMA_OPS];
	struct work_struct free_work;
};

/* Guards the table, and each context's list and count of regions. */
static DEFINE_RWLOCK(table_lock);
static struct rb_root region_table = RB_ROOT;

#define to_region(n) rb_entry(n, struct weft_region, node)

static int region_compare_key(const void *key, const struct rb_node *node)
{
	u64 a = *(const u64 *)key, b = to_region(node)->key;

	return a < b ? -1 : a > b;
}

static int region_compare(struct rb_node *a, const struct rb_node *b)
{
	return region_compare_key(&to_region(a)->key, b);
}

static struct weft_region *region_find(u64 key)
{
	return rb_entry_safe(rb_find(&key, &region_table, region_compare_key),
			     struct weft_region, node);
}

static bool region_invalidate(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range,
			      unsigned long sequence)
{
	struct weft_region *region = container_of(notifier, struct weft_region,
						  notifier);

	mmu_interval_set_seq(notifier, sequence);
	if (range->event == MMU_NOTIFY_UNMAP)
		WRITE_ONCE(region->dead, true);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = region_invalidate,
};

static void region_free_work(struct work_struct *work)
{
	struct weft_region *region = container_of(work, struct weft_region,
						  free_work);

	if (region->notifier.mm)
		mmu_interval_notifier_remove(&region->notifier);
	weft_buf_release(&region->buf);
	weft_ctx_put(region->ctx);
	kfree(region);
}

static void region_put(struct weft_region *region)
{
	if (refcount_dec_and_test(&region->ref))
		queue_work(weft_wq, &region->free_work);
}

static void region_end_use(struct weft_region *region)
{
	if (refcount_dec_and_test(&region->users))
		complete_all(&region->idle);
}

static bool range_is_mapped(unsigned long at, unsigned long end,
			    vm_flags_t need)
{
	struct vm_area_struct *vma;

	for (; at < end; at = vma->vm_end) {
		vma = vma_lookup(current->mm, at);
		if (!vma || (vma->vm_flags & need) != need)
			return false;
	}
	return true;
}

static int region_watch_unmaps(struct weft_region *region)
{
	unsigned long start = untagged_addr(region->buf.addr);
	bool writes = region->rights & ~BIT(WEFT_RMA_GET);
	u64 len = region->buf.len;
	int err = -EFAULT;

	/*
	 * An import needs no notifier, since its release ends the region.  It
	 * takes no atomics, since no CPU is atomic against a device.
	 */
	if (region->buf.import)
		return region->rights & BIT(WEFT_RMA_ATOMIC) ? -EINVAL : 0;
	if (!len)
		return 0;
	if (!access_ok(u64_to_user_ptr(region->buf.addr), len))
		return -EFAULT;
	if (mmap_write_lock_killable(current->mm))
		return -EINTR;
	if (range_is_mapped(start, start + len, writes ? VM_WRITE : VM_READ))
		err = mmu_interval_notifier_insert_locked(&region->notifier,
							  current->mm, start,
							  len, &notifier_ops);
	mmap_write_unlock(current->mm);
	if (err)
		region->notifier.mm = NULL;
	return err;
}

static int region_publish(struct weft_region *region, u64 *key)
{
	struct weft_ctx *ctx = region->ctx;
	int err = -ENOSPC;

	write_lock(&table_lock);
	if (ctx->nr_regions < WEFT_MAX_REGIONS) {
		do
			region->key = get_random_u64();
		while (rb_find_add(&region->node, &region_table,
				   region_compare));
		list_add(&region->in_ctx, &ctx->regions);
		ctx->nr_regions++;
		*key = region->key;
		err = 0;
	}
	write_unlock(&table_lock);
	return err;
}

int weft_region_add(struct weft_ctx *ctx, struct weft_register *arg)
{
	struct weft_region *region;
	int err;

	if (!arg->rights || arg->rights >= BIT(WEFT_NR_RMA_OPS) ||
	    arg->reserved || arg->buffer.segments)
		return -EINVAL;
	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return -ENOMEM;
	refcount_inc(&ctx->ref);
	region->ctx = ctx;
	region->rights = arg->rights;
	refcount_set(&region->ref, 1);
	refcount_set(&region->users, 1);
	init_completion(&region->idle);
	INIT_WORK(&region->free_work, region_free_work);

	err = weft_buf_init(&region->buf, ctx->mem, &arg->buffer);
	err = err ?: region_watch_unmaps(region);
	err = err ?: region_publish(region, &arg->key);
	if (err)
		region_free_work(&region->free_work);
	return err;
}

/* Under the write lock.  Admit no more operations, and take a reference. */
static void region_withdraw(struct weft_region *region)
{
	refcount_inc(&region->ref);
	WRITE_ONCE(region->dead, true);
	if (!region->withdrawn)
		region_end_use(region);
	region->withdrawn = true;
}

/*
 * Follows region_withdraw().  Peers choose how long an operation lasts, so the
 * wait gives way to signals and the freezer.  The region then stays in the
 * table, for the restarted call to find.
 */
static int region_unlist(struct weft_region *region, bool wait)
{
	int err = wait ? wait_for_completion_interruptible(&region->idle) : 0;

	write_lock(&table_lock);
	if (!err && !list_empty(&region->in_ctx)) {
		rb_erase(&region->node, &region_table);
		list_del_init(&region->in_ctx);
		region->ctx->nr_regions--;
		region_put(region);
	}
	write_unlock(&table_lock);
	region_put(region);
	return err;
}

int weft_region_remove(struct weft_ctx *ctx, u64 key)
{
	struct weft_region *region;

	write_lock(&table_lock);
	region = region_find(key);
	if (region && region->ctx == ctx)
		region_withdraw(region);
	else
		region = NULL;
	write_unlock(&table_lock);
	return region ? region_unlist(region, true) : -EKEYREVOKED;
}

/* With @wait, as weft_region_remove() for each. */
int weft_region_remove_all(struct weft_ctx *ctx, bool wait)
{
	struct weft_region *region;
	int err;

	do {
		write_lock(&table_lock);
		region = list_first_entry_or_null(&ctx->regions,
						  struct weft_region, in_ctx);
		if (region)
			region_withdraw(region);
		write_unlock(&table_lock);
		err = region ? region_unlist(region, wait) : 0;
		cond_resched();
	} while (region && !err);
	return err;
}

int weft_region_info(struct weft_ctx *ctx, struct weft_region_info *info)
{
	struct weft_region *region;
	int op, err = -EKEYREVOKED;

	read_lock(&table_lock);
	region = region_find(info->key);
	if (region && region->ctx == ctx) {
		for (op = 0; op < WEFT_NR_RMA_OPS; op++)
			info->counts[op] =
				atomic64_read_acquire(&region->counts[op]);
		err = 0;
	}
	read_unlock(&table_lock);
	return err;
}

/*
 * An atomic that only reads is allowed wherever a get is, and one that only
 * writes wherever a put is.  No CPU is atomic against a device's memory.
 */
static bool region_permits(const struct weft_region *region,
			   const struct weft_rma_desc *desc)
{
	u32 rights = BIT(desc->op);

	if (desc->op == WEFT_RMA_ATOMIC && !region->buf.import) {
		if (desc->atomic == WEFT_ATOMIC_LOAD)
			rights |= BIT(WEFT_RMA_GET);
		else if (desc->atomic & WEFT_ATOMIC_NO_FETCH)
			rights |= BIT(WEFT_RMA_PUT);
	}
	return region->rights & rights;
}

static int region_check(const struct weft_region *region,
			const struct weft_mem *mem,
			const struct weft_rma_desc *desc)
{
	if (!region || region->buf.mem != mem || READ_ONCE(region->dead))
		return weft_mem_why_revoked(mem);
	if (!region_permits(region, desc))
		return -EOPNOTSUPP;
	if (desc->offset > region->buf.len ||
	    desc->len > region->buf.len - desc->offset)
		return -ERANGE;
	return 0;
}

/* Make the transfer's buffer the part of a region that @desc names. */
int weft_region_enter(struct weft_xfer *xfer, const struct weft_rma_desc *desc)
{
	struct weft_region *region;
	int err;

	read_lock(&table_lock);
	region = region_find(desc->key);
	err = region_check(region, xfer->chan->ep->ctx->mem, desc);
	if (!err) {
		refcount_inc(&region->ref);
		refcount_inc(&region->users);
	}
	read_unlock(&table_lock);
	if (err)
		return err;
	xfer->region = region;
	weft_buf_slice(&xfer->buf, &region->buf, desc->offset, desc->len);
	xfer->buf.revoked = &region->dead;
	return 0;
}

void weft_region_leave(struct weft_region *region, u8 op, bool success)
{
	if (success)
		atomic64_inc_return_release(&region->counts[op]);
	region_end_use(region);
	region_put(region);
}
