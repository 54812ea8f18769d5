// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A context's worker, and the help that a polling program gives it, as in
 * driver/core/worker.c.  Workers also look for processes that have died.
 */
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

#define HELP_GAP_US 100
#define NAP_US 750
#define RETURN_US 100
#define ORPHAN_CHECK_US 100000

static u64 clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void ask_for_help(struct ctx *ctx)
{
	WRITE_ONCE(ctx->shared->work, !TAILQ_EMPTY(&ctx->worker.queue));
}

void worker_queue(struct copy_side *side)
{
	struct ctx *ctx = side->xfer->chan->ctx;

	side->queued = true;
	TAILQ_INSERT_TAIL(&ctx->worker.queue, side, in_queue);
	ask_for_help(ctx);
}

void worker_unqueue(struct copy_side *side)
{
	struct ctx *ctx = side->xfer->chan->ctx;

	if (!side->queued)
		return;
	side->queued = false;
	TAILQ_REMOVE(&ctx->worker.queue, side, in_queue);
	ask_for_help(ctx);
}

void worker_wake(struct ctx *ctx)
{
	ctx->worker.posted_on = sched_getcpu();
	if (xchg(&ctx->worker.asleep, 0))
		wakeup_add()->futex = &ctx->worker.asleep;
}

static void worker_run_one(struct ctx *ctx)
{
	struct copy_side *side = TAILQ_FIRST(&ctx->worker.queue);

	if (side)
		copy_work(side);
}

void worker_help(struct ctx *ctx)
{
	if (!model_is_shared())
		return;
	ctx->worker.helpers++;
	worker_run_one(ctx);
	ctx->worker.helped_at = clock_us();
	ctx->worker.helpers--;
	/* The worker may have found no work while this thread had it. */
	if (!TAILQ_EMPTY(&ctx->worker.queue))
		worker_wake(ctx);
}

/* Only an @idle worker is woken for new work. */
static void worker_sleep(struct worker *worker, long us, bool idle)
{
	struct timespec limit = { .tv_nsec = us * 1000 };

	WRITE_ONCE(worker->asleep, idle);
	lock_drop();
	syscall(SYS_futex, &worker->asleep, FUTEX_WAIT, idle, &limit);
	model_lock();
	WRITE_ONCE(worker->asleep, 0);
}

void worker_run(struct ctx *ctx)
{
	struct worker *worker = &ctx->worker;

	while (model_is_shared() && !worker->stopped) {
		u64 now = clock_us();

		if (now - model->orphans_checked_at >= ORPHAN_CHECK_US) {
			model->orphans_checked_at = now;
			ctx_close_orphans();
		}
		model_settle();
		if (worker->stopped)
			break;
		if (TAILQ_EMPTY(&worker->queue))
			worker_sleep(worker, ORPHAN_CHECK_US, true);
		else if (worker->helpers ||
			 now - worker->helped_at < HELP_GAP_US)
			worker_sleep(worker, NAP_US, false);
		else if (xchg(&worker->posted_on, -1) == sched_getcpu() &&
			 !copy_is_atomic(TAILQ_FIRST(&worker->queue)->copy))
			worker_sleep(worker, RETURN_US, false);
		else
			worker_run_one(ctx);
	}
}

void worker_stop(struct ctx *ctx)
{
	ctx->worker.stopped = true;
	wakeup_add()->futex = &ctx->worker.asleep;
	WRITE_ONCE(ctx->worker.asleep, 0);
}
