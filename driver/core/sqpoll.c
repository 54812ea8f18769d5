// SPDX-License-Identifier: GPL-2.0
/*
 * sqpoll: a work that reads the submission ring and queues itself again, so
 * that the library need not ring the doorbell.  Being a work, it runs on the
 * context's worker, in turn with the transfers and in the job's cgroup.
 *
 * Whoever sets shared->polling then queues a step, however late that may run.
 * The library stores the ring's head and then reads that flag, and a step
 * clears the flag and then reads the head, each with a full barrier between: so
 * one of them sees the other.
 */
#include "context.h"
#include "event.h"
#include "sqpoll.h"
#include "submit.h"
#include "worker.h"

static bool sq_has_entries(struct weft_ctx *ctx)
{
	return READ_ONCE(ctx->shared->sq_head) != READ_ONCE(ctx->sq_tail);
}

static void sqpoll_queue(struct weft_ctx *ctx)
{
	if (!READ_ONCE(ctx->shared->polling))
		WRITE_ONCE(ctx->shared->polling, 1);
	weft_ctx_queue_work(ctx, &ctx->sqpoll.work);
}

void weft_sqpoll_wake(struct weft_ctx *ctx)
{
	WRITE_ONCE(ctx->sqpoll.idle_at,
		   jiffies + msecs_to_jiffies(WEFT_POLL_IDLE_MS));
	sqpoll_queue(ctx);
}

/* Only the doorbell can return an error, so ask the library to ring it. */
static void sqpoll_report(struct weft_ctx *ctx, int error)
{
	WRITE_ONCE(ctx->shared->polling, 0);
	spin_lock(&ctx->lock);
	ctx->sqpoll.error = error;
	weft_events_flush(ctx);
	spin_unlock(&ctx->lock);
}

/* The error of an entry that was dropped; one that was kept is tried again. */
int weft_sqpoll_take_error(struct weft_ctx *ctx)
{
	int error;

	spin_lock(&ctx->lock);
	error = ctx->sqpoll.error;
	ctx->sqpoll.error = 0;
	spin_unlock(&ctx->lock);
	return weft_submit_keeps_entry(error) ? 0 : error;
}

static bool sqpoll_may_sleep(struct weft_ctx *ctx)
{
	if (READ_ONCE(ctx->dead))
		return true;
	if (time_before_eq(jiffies, READ_ONCE(ctx->sqpoll.idle_at)))
		return false;
	WRITE_ONCE(ctx->shared->polling, 0);
	/* Pairs with the library's barrier after it stores sq_head. */
	smp_mb();
	return !sq_has_entries(ctx);
}

static void sqpoll_step(struct weft_work *work)
{
	struct weft_ctx *ctx = container_of(work, struct weft_ctx, sqpoll.work);
	int err;

	if (sq_has_entries(ctx) && !READ_ONCE(ctx->dead)) {
		err = weft_submit(ctx, true);
		if (err)
			sqpoll_report(ctx, err);
		else
			weft_sqpoll_wake(ctx);
	} else if (!sqpoll_may_sleep(ctx)) {
		sqpoll_queue(ctx);
	}
	weft_ctx_put(ctx);
}

/* Entries that had no doorbell must go out before their endpoint ends. */
void weft_sqpoll_drain(struct weft_ctx *ctx)
{
	int err = ctx->sqpoll.enabled ? weft_submit(ctx, false) : 0;

	if (err)
		sqpoll_report(ctx, err);
}

void weft_sqpoll_init(struct weft_ctx *ctx, bool enabled)
{
	weft_work_init(&ctx->sqpoll.work, sqpoll_step);
	ctx->sqpoll.enabled = enabled;
}
