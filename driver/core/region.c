// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: memory that peers may reach with a key.  A region pins nothing, and
 * each access finds the pages anew, so it follows them through fork, swap and
 * migration.  Only an unmap ends it, before anything else can be mapped there.
 *
 * A transport may lease parts of one to a peer, which then reaches them unseen.
 * Those are cached pins, and are recalled as mem/pin_lease.c says.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "../mem/pin_lease.h"
#include "context.h"
#include "node.h"
#include "region.h"
#include "xfer.h"

/* For peers to report the use of their leases, which a dead node never does. */
#define COUNTS_WAIT_MAX (5 * HZ)

/**
 * struct weft_region - registered memory
 * @node: in the node's table, until it is withdrawn and idle
 * @in_ctx: in its context's list, for as long as @node
 * @ctx: held
 * @key: random
 * @buf: the memory
 * @rights: a bit for each enum weft_rma_op
 * @dead: unmapped or withdrawn; may be read with no lock
 * @unleasable: it is @dead or @counted, or its pins would not be cached
 * @counted: its program reads @counts, and waits for leases until @counts_due
 * @counts_due: in jiffies
 * @nr_leases: whose peers have yet to report their counts; each has a @ref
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
	bool unleasable;
	bool counted;
	unsigned long counts_due;
	atomic_t nr_leases;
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
static DECLARE_WAIT_QUEUE_HEAD(lease_returned);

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

/* Grant no more leases.  With @wait, no peer reaches it by one on return. */
static void region_revoke_leases(struct weft_region *region, bool wait)
{
	unsigned long start = untagged_addr(region->buf.addr);

	WRITE_ONCE(region->unleasable, true);
	/* Pairs with the barrier in weft_region_begin_lease(). */
	smp_mb();
	if (!atomic_read(&region->nr_leases))
		return;
	weft_pin_leases_revoke(region->buf.mem, &region->unleasable);
	if (wait)
		weft_pin_leases_wait(region->buf.mem, start,
				     start + region->buf.len - 1);
}

static bool region_invalidate(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range,
			      unsigned long sequence)
{
	struct weft_region *region = container_of(notifier, struct weft_region,
						  notifier);

	mmu_interval_set_seq(notifier, sequence);
	if (range->event == MMU_NOTIFY_UNMAP) {
		WRITE_ONCE(region->dead, true);
		region_revoke_leases(region, weft_pin_leases_must_wait(range));
	}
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

/* A lease faults in pages that nobody has touched, so it needs plain memory. */
static bool region_is_mapped(struct weft_region *region, unsigned long at,
			     unsigned long end, vm_flags_t need)
{
	struct vm_area_struct *vma;

	for (; at < end; at = vma->vm_end) {
		vma = vma_lookup(current->mm, at);
		if (!vma || (vma->vm_flags & need) != need)
			return false;
		if (!vma_is_anonymous(vma) || vma->vm_flags & VM_UFFD_MISSING)
			region->unleasable = true;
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
	if (region_is_mapped(region, start, start + len,
			     writes ? VM_WRITE : VM_READ))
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
	int err;

	region_revoke_leases(region, wait);
	err = wait ? wait_for_completion_interruptible(&region->idle) : 0;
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

/* A device counts nothing, so a region whose counts are read is not leased. */
static int region_collect_counts(struct weft_region *region)
{
	long left;

	/* Pairs with the release below. */
	if (!smp_load_acquire(&region->counted)) {
		WRITE_ONCE(region->counts_due, jiffies + COUNTS_WAIT_MAX);
		/* Publishes the time to other threads. */
		smp_store_release(&region->counted, true);
	}
	region_revoke_leases(region, true);
	left = READ_ONCE(region->counts_due) - jiffies;
	if (left > 0)
		left = wait_event_interruptible_timeout(
			lease_returned,
			!atomic_read_acquire(&region->nr_leases), left);
	else
		left = 0;
	return min(left, 0L);
}

int weft_region_info(struct weft_ctx *ctx, struct weft_region_info *info)
{
	struct weft_region *region;
	int op, err;

	read_lock(&table_lock);
	region = region_find(info->key);
	if (region && region->ctx == ctx)
		refcount_inc(&region->ref);
	else
		region = NULL;
	read_unlock(&table_lock);
	if (!region)
		return -EKEYREVOKED;
	err = region_collect_counts(region);
	for (op = 0; op < WEFT_NR_RMA_OPS; op++)
		info->counts[op] = atomic64_read_acquire(&region->counts[op]);
	region_put(region);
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
	return 0;
}

/*
 * Keep the region with @desc's key for that kind of operation, and make @whole
 * all of its memory.  Returns it, or an ERR_PTR().
 */
struct weft_region *weft_region_enter(const struct weft_mem *mem,
				      const struct weft_rma_desc *desc,
				      struct weft_buf *whole)
{
	struct weft_region *region;
	int err;

	read_lock(&table_lock);
	region = region_find(desc->key);
	err = region_check(region, mem, desc);
	if (!err) {
		refcount_inc(&region->ref);
		refcount_inc(&region->users);
	}
	read_unlock(&table_lock);
	if (err)
		return ERR_PTR(err);
	weft_buf_slice(whole, &region->buf, 0, region->buf.len);
	whole->revoked = &region->dead;
	return region;
}

void weft_region_leave(struct weft_region *region, u8 op, bool success)
{
	if (success)
		atomic64_inc_return_release(&region->counts[op]);
	region_end_use(region);
	region_put(region);
}

/*
 * Make @part up to @len bytes of a region, for weft_pin_lease_get(), which
 * fails if the region has ended meanwhile.  Returns NULL if it is not leasable.
 */
struct weft_region *weft_region_begin_lease(struct weft_mem *mem, u64 key,
					    u64 offset, u32 len,
					    struct weft_buf *part, u32 *rights)
{
	struct weft_region *region;

	read_lock(&table_lock);
	region = region_find(key);
	if (region && region->buf.mem == mem && !region->buf.import &&
	    offset < region->buf.len && !READ_ONCE(region->unleasable))
		refcount_inc(&region->ref);
	else
		region = NULL;
	read_unlock(&table_lock);
	if (!region)
		return NULL;
	atomic_inc(&region->nr_leases);
	/* Either the pin sees @unleasable, or the revoker sees this. */
	smp_mb__after_atomic();
	weft_buf_slice(part, &region->buf, offset,
		       min_t(u64, len, region->buf.len - offset));
	part->revoked = &region->unleasable;
	*rights = region->rights;
	return region;
}

/* The peer will not use the lease again, and has done so many operations. */
void weft_region_end_lease(struct weft_region *region, u64 gets, u64 puts)
{
	atomic64_add(gets, &region->counts[WEFT_RMA_GET]);
	atomic64_add(puts, &region->counts[WEFT_RMA_PUT]);
	if (atomic_dec_and_test(&region->nr_leases))
		wake_up_all(&lease_returned);
	region_put(region);
}
