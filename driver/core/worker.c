// SPDX-License-Identifier: GPL-2.0
/*
 * A context's worker: the thread that moves data while the program computes.
 *
 * It is a thread of the process, parked in WEFT_IOC_WORK, so it is limited,
 * stopped, frozen and killed with the job.  A program that waits does the work
 * itself, and the worker then keeps out of its way: two threads on one core
 * would only preempt each other.
 *
 * Once the context is shut down, work only releases what it holds.  That runs
 * on a workqueue, since the process may be gone.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "context.h"
#include "node.h"
#include "worker.h"

/* A program that helped this recently is taken to be about to help again. */
#define HELP_GAP_NS (100 * NSEC_PER_USEC)
#define NAP_US 500
/* Time for a program to return from the call that woke a worker on its CPU */
#define RETURN_US 100
/* Works that a thread runs after a busy poll: enough to fill a rail */
#define POLL_WORKS 16

/* A program that asked for sqpoll wants to stay out of the kernel. */
static void worker_ask_for_help(struct weft_ctx *ctx)
{
	if (!ctx->sqpoll.enabled)
		WRITE_ONCE(ctx->shared->work, !list_empty(&ctx->worker.queue));
}

/* Needs the lock throughout: once it runs, the work may free the context. */
static void worker_add_work(struct weft_ctx *ctx, struct weft_work *work)
{
	list_add_tail(&work->node, &ctx->worker.queue);
	worker_ask_for_help(ctx);
	if (ctx->worker.stopped)
		queue_work(weft_wq, &ctx->worker.drain_work);
}

bool weft_work_queue(struct weft_ctx *ctx, struct weft_work *work)
{
	struct weft_worker *worker = &ctx->worker;
	unsigned long flags;
	bool fresh;

	spin_lock_irqsave(&worker->lock, flags);
	fresh = list_empty(&work->node);
	if (fresh)
		worker_add_work(ctx, work);
	if (fresh && !atomic_read(&worker->pollers)) {
		if (in_task() && current->mm &&
		    current != READ_ONCE(worker->task))
			WRITE_ONCE(worker->posted_on, smp_processor_id());
		wake_up(&worker->wait);
	}
	spin_unlock_irqrestore(&worker->lock, flags);
	return fresh;
}

void weft_work_queue_nowake(struct weft_ctx *ctx, struct weft_work *work)
{
	spin_lock_irq(&ctx->worker.lock);
	worker_add_work(ctx, work);
	spin_unlock_irq(&ctx->worker.lock);
}

bool weft_work_take_back(struct weft_ctx *ctx, struct weft_work *work)
{
	struct weft_worker *worker = &ctx->worker;
	bool queued;

	spin_lock_irq(&worker->lock);
	queued = !list_empty(&work->node);
	list_del_init(&work->node);
	worker_ask_for_help(ctx);
	spin_unlock_irq(&worker->lock);
	return queued;
}

void weft_worker_wake(struct weft_ctx *ctx)
{
	wake_up(&ctx->worker.wait);
}

/* Run the oldest work.  Called with run_lock, and drops it. */
static void worker_run_one(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;
	struct weft_work *work;

	spin_lock_irq(&worker->lock);
	work = list_first_entry_or_null(&worker->queue, struct weft_work, node);
	if (work)
		list_del_init(&work->node);
	worker_ask_for_help(ctx);
	spin_unlock_irq(&worker->lock);
	if (work)
		work->fn(work);
	mutex_unlock(&worker->run_lock);
}

void weft_worker_help(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;

	atomic_inc(&worker->helpers);
	if (!mutex_lock_interruptible(&worker->run_lock))
		worker_run_one(ctx);
	WRITE_ONCE(worker->helped_at, ktime_get_ns());
	atomic_dec(&worker->helpers);
}

/* If no work is running, let a thread of the process act as one. */
bool weft_worker_trylock(struct weft_ctx *ctx)
{
	return mutex_trylock(&ctx->worker.run_lock);
}

void weft_worker_unlock(struct weft_ctx *ctx)
{
	mutex_unlock(&ctx->worker.run_lock);
}

/* From here to weft_worker_end_poll(), new work wakes nobody. */
void weft_worker_begin_poll(struct weft_ctx *ctx)
{
	atomic_inc(&ctx->worker.pollers);
}

void weft_worker_end_poll(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;
	int budget = POLL_WORKS;

	while (budget-- && !list_empty(&worker->queue))
		weft_worker_help(ctx);
	spin_lock_irq(&worker->lock);
	if (atomic_dec_and_test(&worker->pollers) &&
	    !list_empty(&worker->queue))
		wake_up(&worker->wait);
	spin_unlock_irq(&worker->lock);
}

static bool program_is_helping(struct weft_worker *worker)
{
	return atomic_read(&worker->helpers) ||
	       ktime_get_ns() - READ_ONCE(worker->helped_at) < HELP_GAP_NS;
}

/*
 * Returns 0 once the context is shut down.  A signal or the freezer takes the
 * thread back to user space between two works, and the call then restarts.
 */
int weft_worker_run(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;

	WRITE_ONCE(worker->task, current);
	for (;;) {
		wait_event_interruptible(worker->wait,
					 !list_empty(&worker->queue) ||
						 READ_ONCE(worker->stopped));
		if (READ_ONCE(worker->stopped))
			return 0;
		if (signal_pending(current))
			return -ERESTARTSYS;
		if (program_is_helping(worker))
			usleep_range_state(NAP_US, 2 * NAP_US, TASK_IDLE);
		else if (xchg(&worker->posted_on, -1) == raw_smp_processor_id())
			usleep_range_state(RETURN_US, RETURN_US, TASK_IDLE);
		else if (!mutex_lock_interruptible(&worker->run_lock))
			worker_run_one(ctx);
		cond_resched();
	}
}

static void worker_drain(struct work_struct *work)
{
	struct weft_ctx *ctx = container_of(work, struct weft_ctx,
					    worker.drain_work);

	while (!list_empty(&ctx->worker.queue)) {
		/* A stuck fault may hold it for long: no hung-task warning. */
		if (mutex_lock_interruptible(&ctx->worker.run_lock))
			continue;
		worker_run_one(ctx);
		cond_resched();
	}
}

/* Let the thread go, and run all work on the workqueue from now on. */
void weft_worker_stop(struct weft_ctx *ctx)
{
	struct weft_worker *worker = &ctx->worker;

	spin_lock_irq(&worker->lock);
	WRITE_ONCE(worker->stopped, true);
	if (!list_empty(&worker->queue))
		queue_work(weft_wq, &worker->drain_work);
	spin_unlock_irq(&worker->lock);
	wake_up(&worker->wait);
}

void weft_worker_init(struct weft_worker *worker)
{
	spin_lock_init(&worker->lock);
	INIT_LIST_HEAD(&worker->queue);
	init_waitqueue_head(&worker->wait);
	mutex_init(&worker->run_lock);
	INIT_WORK(&worker->drain_work, worker_drain);
	worker->posted_on = -1;
}
