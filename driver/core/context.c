// SPDX-License-Identifier: GPL-2.0
/*
 * A context's life.  It is shut down on request, when its file closes or when
 * its process ends, and freed when the transports have let go of it.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/memcontrol.h>
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/wait_bit.h>

#include "../compat.h"
#include "../mem/cache.h"
#include "../mem/import.h"
#include "context.h"
#include "counters.h"
#include "event.h"
#include "inbox.h"
#include "transport.h"
#include "lookahead.h"
#include "node.h"
#include "sqpoll.h"
#include "region.h"
#include "shmem.h"
#include "worker.h"

unsigned int weft_max_endpoints = 1024;
module_param_named(max_endpoints, weft_max_endpoints, uint, 0644);
MODULE_PARM_DESC(max_endpoints, "Endpoints that one user may have open");

/* Guards the list of all contexts, and their counts of endpoints. */
DEFINE_MUTEX(weft_contexts_lock);
LIST_HEAD(weft_contexts);
static u64 last_serial;

/* How long an open at the limit waits for closed contexts to be freed. */
#define FREE_WAIT_MS 1000
#define FREE_POLL_MS 20

/*
 * A context counts until it is freed, since it holds memory till then, and as
 * at least one endpoint.  May drop weft_contexts_lock while it waits.
 */
bool weft_user_has_room(kuid_t uid)
{
	unsigned int count, released, waited;
	struct weft_ctx *ctx;

	lockdep_assert_held(&weft_contexts_lock);
	for (waited = 0;; waited += FREE_POLL_MS) {
		count = 0;
		released = 0;
		list_for_each_entry(ctx, &weft_contexts, node) {
			if (!uid_eq(ctx->uid, uid))
				continue;
			count += max(ctx->nr_eps, 1U);
			released += READ_ONCE(ctx->released);
		}
		if (count < READ_ONCE(weft_max_endpoints))
			return true;
		if (!released || waited >= FREE_WAIT_MS)
			return false;
		mutex_unlock(&weft_contexts_lock);
		msleep(FREE_POLL_MS);
		mutex_lock(&weft_contexts_lock);
	}
}

void *weft_ctx_alloc(struct weft_ctx *ctx, size_t size, gfp_t extra)
{
	struct mem_cgroup *old = set_active_memcg(ctx->memcg);
	void *p = kmalloc(size, WEFT_GFP_FORCE_CHARGE |
					(extra & ~__GFP_DIRECT_RECLAIM));

	set_active_memcg(old);
	if (p || !gfpflags_allow_blocking(extra))
		return p;
	/* A charge that may reclaim would also wait on the cgroup's limits. */
	return kmalloc(size, extra);
}

void *weft_shared_alloc(size_t size)
{
	return __vmalloc(PAGE_ALIGN(size),
			 WEFT_GFP_MAPPED | __GFP_ZERO | __GFP_NOWARN);
}

/* May be called again, for what a racing ioctl has added since. */
void weft_ctx_shut_down(struct weft_ctx *ctx)
{
	weft_sqpoll_drain(ctx);
	spin_lock(&ctx->lock);
	WRITE_ONCE(ctx->dead, true);
	spin_unlock(&ctx->lock);

	weft_ep_close_all(ctx);
	weft_worker_stop(ctx);
	weft_region_remove_all(ctx, false);
	weft_shmem_withdraw_all(ctx);
	weft_imports_release(ctx->mem, ctx);
	weft_inbox_flush(ctx);
	spin_lock(&ctx->lock);
	while (weft_events_flush(ctx))
		cond_resched_lock(&ctx->lock);
	spin_unlock(&ctx->lock);
	weft_chan_free_ids(ctx);
	weft_cache_drop_idle(ctx->mem);
}

static void ctx_exit_work(struct work_struct *work)
{
	weft_ctx_shut_down(container_of(work, struct weft_ctx, exit_work));
}

/* Defers the shutdown: an mm's last user may hold a transport's locks. */
void weft_ctx_process_ended(struct weft_ctx *ctx)
{
	if (!READ_ONCE(ctx->dead))
		queue_work(weft_wq, &ctx->exit_work);
}

static void ctx_mm_released(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	weft_ctx_process_ended(
		container_of(notifier, struct weft_ctx, exit_notifier));
}

static const struct mmu_notifier_ops exit_notifier_ops = {
	.release = ctx_mm_released,
};

static void ctx_destroy(struct weft_ctx *ctx)
{
	int i;

	if (ctx->exit_notifier.mm)
		mmu_notifier_unregister(&ctx->exit_notifier,
					ctx->exit_notifier.mm);
	cancel_work_sync(&ctx->exit_work);
	if (ctx->mem)
		weft_mem_put(ctx->mem);
	xa_destroy(&ctx->chans);
	for (i = 0; i < WEFT_NR_LINKS; i++) {
		if (ctx->transport_data[i] && weft_transports[i]->ctx_release)
			weft_transports[i]->ctx_release(ctx);
		kfree(ctx->transport_data[i]);
	}
	mem_cgroup_put(ctx->memcg);
	put_pid(ctx->pid);

	mutex_lock(&weft_contexts_lock);
	if (ctx->shared)
		weft_counters_retire(ctx);
	list_del(&ctx->node);
	mutex_unlock(&weft_contexts_lock);
	vfree(ctx->shared);
	kfree(ctx);

	/* Orders the change to the list before the look at the waiters. */
	smp_mb();
	wake_up_var(&weft_contexts);
}

static void ctx_free_work(struct work_struct *work)
{
	struct weft_ctx *ctx = container_of(work, struct weft_ctx, free_work);

	cancel_work_sync(&ctx->worker.drain_work);
	weft_cache_drop_idle(ctx->mem);
	ctx_destroy(ctx);
}

void weft_ctx_put(struct weft_ctx *ctx)
{
	if (refcount_dec_and_test(&ctx->ref))
		queue_work(weft_wq, &ctx->free_work);
}

/* Queue a work that holds the context, and puts it when it has run. */
void weft_ctx_queue_work(struct weft_ctx *ctx, struct weft_work *work)
{
	refcount_inc(&ctx->ref);
	if (!weft_work_queue(ctx, work))
		weft_ctx_put(ctx);
}

/* Drop the file's reference. */
void weft_ctx_release(struct weft_ctx *ctx)
{
	weft_ctx_shut_down(ctx);
	WRITE_ONCE(ctx->released, true);
	weft_ctx_put(ctx);
}

void weft_contexts_wait(void)
{
	wait_var_event(&weft_contexts, list_empty(&weft_contexts));
}

static int ctx_populate(struct weft_ctx *ctx)
{
	struct weft_shared *shared;
	struct weft_mem *mem;
	int i;

	for (i = 0; i < WEFT_NR_LINKS; i++) {
		ctx->transport_data[i] = kzalloc(weft_transports[i]->ctx_size,
						 GFP_KERNEL_ACCOUNT);
		if (!ctx->transport_data[i])
			return -ENOMEM;
	}
	shared = weft_shared_alloc(sizeof(*shared));
	if (!shared)
		return -ENOMEM;
	shared->match_table.match_lock = WEFT_MATCH_LOCK_LIBRARY;
	ctx->matcher.match_table = &shared->match_table;
	/* Pairs with the acquire in weft_counters_read(). */
	smp_store_release(&ctx->shared, shared);

	mem = weft_mem_get();
	if (IS_ERR(mem))
		return PTR_ERR(mem);
	ctx->mem = mem;

	ctx->exit_notifier.ops = &exit_notifier_ops;
	return mmu_notifier_register(&ctx->exit_notifier, current->mm);
}

struct weft_ctx *weft_ctx_create(u32 flags)
{
	struct weft_ctx *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!ctx)
		return ERR_PTR(-ENOMEM);
	refcount_set(&ctx->ref, 1);
	ctx->pid = get_task_pid(current, PIDTYPE_TGID);
	get_task_comm(ctx->command, current);
	ctx->uid = current_euid();
	ctx->memcg = get_mem_cgroup_from_mm(current->mm);
	mutex_init(&ctx->submit_lock);
	spin_lock_init(&ctx->lock);
	xa_init_flags(&ctx->chans, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ctx->shmems, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&ctx->node);
	INIT_LIST_HEAD(&ctx->eps);
	INIT_LIST_HEAD(&ctx->regions);
	INIT_LIST_HEAD(&ctx->done);
	INIT_LIST_HEAD(&ctx->inbox_queue);
	INIT_LIST_HEAD(&ctx->inbox_parts);
	ctx->pending_chans_end = &ctx->pending_chans;
	ctx->matcher.epoch = 1;
	init_waitqueue_head(&ctx->wait);
	weft_worker_init(&ctx->worker);
	weft_lookahead_init(ctx);
	weft_sqpoll_init(ctx, flags & WEFT_SETUP_SQPOLL);
	INIT_WORK(&ctx->exit_work, ctx_exit_work);
	INIT_WORK(&ctx->free_work, ctx_free_work);

	mutex_lock(&weft_contexts_lock);
	if (weft_user_has_room(ctx->uid)) {
		ctx->serial = ++last_serial;
		list_add_tail(&ctx->node, &weft_contexts);
	} else {
		err = -ENOSPC;
	}
	mutex_unlock(&weft_contexts_lock);

	err = err ?: ctx_populate(ctx);
	if (!err)
		return ctx;
	WRITE_ONCE(ctx->dead, true);
	ctx_destroy(ctx);
	return ERR_PTR(err);
}

/* The file's context, if the caller may use it. */
struct weft_ctx *weft_ctx_of(struct file *file)
{
	/* Pairs with the exchange that ends WEFT_IOC_SETUP. */
	struct weft_ctx *ctx = smp_load_acquire(&file->private_data);

	if (!ctx)
		return ERR_PTR(-EBADFD);
	return weft_mem_is_current(ctx->mem) ? ctx : ERR_PTR(-EPERM);
}
