// SPDX-License-Identifier: GPL-2.0
/*
 * A context's worker: the thread that moves data while the program computes.
 *
 * Each context has its own, so a page fault that never ends stalls only the
 * contexts whose transfer it is.  A program that waits does the work itself,
 * and the worker then keeps out of its way: two threads on one core would only
 * preempt each other.
 */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "core.h"

/* A program that helped this recently is taken to be about to help again. */
#define HELP_GAP_NS (100 * NSEC_PER_USEC)
#define NAP_US 500
/* Time for a program to return from the call that woke a worker on its CPU */
#define RETURN_US 100

/* A program that asked for a poller wants to stay out of the kernel. */
static void ask_for_help(struct weft_ctx *ctx)
{
	if (!ctx->poller.enabled)
		WRITE_ONCE(ctx->shared->work, !list_empty(&ctx->worker.queue));
}

bool weft_work_queue(struct weft_ctx *ctx, struct weft_work *work)
{
	struct weft_worker *worker = &ctx->worker;
	unsigned long flags;
	bool fresh;

	/*
	 * Wake under the lock: once it has run, nothing may hold the context.
	 */
	spin_lock_irqsave(&worker->lock, flags);
	fresh = list_empty(&work->node);
	if (fresh) {
		list_add_tail(&work->node, &worker->queue);
		ask_for_help(ctx);
		if (in_task() && !(current->flags & PF_KTHREAD))
			WRITE_ONCE(worker->posted_on, smp_processor_id());
		wake_up(&worker->wait);
	}
	spin_unlock_irqrestore(&worker->lock, flags);
	return fresh;
}

void weft_work_leave(struct weft_ctx *ctx, struct weft_work *work)
{
	struct weft_worker *worker = &ctx->worker;

	spin_lock_irq(&worker->lock);
	list_add_tail(&work->node, &worker->queue);
	ask_for_help(ctx);
	spin_unlock_irq(&worker->lock);
}

bool weft_work_take_back(struct weft_ctx *ctx, struct weft_work *work)
{
	struct weft_worker *worker = &ctx->worker;
	bool queued;

	spin_lock_irq(&worker->lock);
	queued = !list_empty(&work->node);
	list_del_init(&work->node);
	ask_for_help(ctx);
	spin_unlock_irq(&worker->lock);
	return queued;
}

struct task_struct *weft_work_thread(struct weft_ctx *ctx)
{
	return get_task_struct(ctx->worker.task);
}

static void run_one(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;
	struct weft_work *work;

	spin_lock_irq(&worker->lock);
	work = list_first_entry_or_null(&worker->queue, struct weft_work, node);
	if (work)
		list_del_init(&work->node);
	ask_for_help(ctx);
	spin_unlock_irq(&worker->lock);
	if (work)
		work->fn(work);
}

void weft_worker_help(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;

	atomic_inc(&worker->helpers);
	if (!mutex_lock_killable(&worker->turn)) {
		run_one(ctx);
		mutex_unlock(&worker->turn);
	}
	WRITE_ONCE(worker->helped_at, ktime_get_ns());
	atomic_dec(&worker->helpers);
}

static bool program_is_helping(struct weft_worker *worker)
{
	return atomic_read(&worker->helpers) ||
	       ktime_get_ns() - READ_ONCE(worker->helped_at) < HELP_GAP_NS;
}

/* The address space is held for one work only, so that its end is seen soon. */
static void take_turn(struct weft_ctx *ctx)
{
	struct mm_struct *mm = ctx->exit_watch.mm;
	bool alive = mmget_not_zero(mm);

	if (alive)
		kthread_use_mm(mm);
	mutex_lock(&ctx->worker.turn);
	run_one(ctx);
	mutex_unlock(&ctx->worker.turn);
	if (alive) {
		kthread_unuse_mm(mm);
		mmput(mm);
	}
}

static int worker_thread(void *arg)
{
	struct weft_ctx *ctx = arg;
	struct weft_worker *worker = &ctx->worker;

	for (;;) {
		wait_event_idle(worker->wait, !list_empty(&worker->queue) ||
						      kthread_should_stop());
		if (kthread_should_stop())
			return 0;
		if (program_is_helping(worker))
			usleep_range_state(NAP_US, 2 * NAP_US, TASK_IDLE);
		else if (xchg(&worker->posted_on, -1) == raw_smp_processor_id())
			usleep_range_state(RETURN_US, RETURN_US, TASK_IDLE);
		else
			take_turn(ctx);
		cond_resched();
	}
}

/* A cpuset takes a thread only from one who may schedule it: its own user. */
static int move_to_callers_cgroups(struct task_struct *task)
{
	const struct cred *its = get_task_cred(task);
	const struct cred *callers = override_creds(its);
	int err = cgroup_attach_task_all(current, task);

	revert_creds(callers);
	put_cred(its);
	return err;
}

int weft_worker_start(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;
	int err;

	spin_lock_init(&worker->lock);
	INIT_LIST_HEAD(&worker->queue);
	init_waitqueue_head(&worker->wait);
	mutex_init(&worker->turn);
	worker->posted_on = -1;
	worker->task = kthread_create(worker_thread, ctx, "weft/%d",
				      current->tgid);
	if (IS_ERR(worker->task))
		return PTR_ERR(worker->task);
	err = move_to_callers_cgroups(worker->task);
	if (err)
		kthread_stop(worker->task);
	else
		wake_up_process(worker->task);
	return err;
}
