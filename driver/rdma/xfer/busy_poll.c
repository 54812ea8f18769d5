// SPDX-License-Identifier: GPL-2.0
/*
 * Busy polling.  A completion otherwise costs an interrupt, a kernel worker's
 * wake-up and then the context's worker's.  A program that waits saves all
 * three: it polls the completion queues that its frames came through before,
 * for whichever job their completions are, and runs its own work.
 */
#include <linux/moduleparam.h>

#include "../session/conn.h"
#include "../verbs/cq.h"
#include "context.h"

static unsigned int busy_poll_us = 100;
module_param(busy_poll_us, uint, 0644);
MODULE_PARM_DESC(busy_poll_us,
		 "How long a program's poll holds interrupts off; 0 for none");

/* For tests: poll the queues of software devices too. */
bool weft_busy_poll_software;

/* A poller takes spinlocks with preemption off, which PREEMPT_RT forbids. */
static u64 busy_poll_hold_ns(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return 0;
	return (u64)READ_ONCE(busy_poll_us) * NSEC_PER_USEC;
}

void weft_busy_poll_note(struct weft_ctx *ctx, const struct weft_conn *conn)
{
	struct weft_busy_poll *poll = &weft_rdma_ctx(ctx)->busy_poll;
	u32 id = conn->qp.cq->id;
	unsigned int i;

	/* A program that asked for sqpoll wants to stay out of the kernel. */
	if (!busy_poll_hold_ns() || ctx->sqpoll.enabled)
		return;
	/* A software device needs the CPU that polling would take. */
	if (conn->rail->dev->nic.software &&
	    !READ_ONCE(weft_busy_poll_software))
		return;
	if (!READ_ONCE(ctx->shared->pollable))
		WRITE_ONCE(ctx->shared->pollable, 1);
	for (i = 0; i < WEFT_BUSY_POLL_CQS; i++)
		if (READ_ONCE(poll->cq_ids[i]) == id)
			return;
	i = READ_ONCE(poll->next);
	WRITE_ONCE(poll->cq_ids[i], id);
	WRITE_ONCE(poll->next, (i + 1) % WEFT_BUSY_POLL_CQS);
}

void weft_busy_poll_run(struct weft_ctx *ctx, bool end)
{
	struct weft_busy_poll *poll = &weft_rdma_ctx(ctx)->busy_poll;
	u64 hold_ns = busy_poll_hold_ns();
	unsigned int i;
	u32 id;

	if (!hold_ns)
		WRITE_ONCE(ctx->shared->pollable, 0);
	for (i = 0; i < WEFT_BUSY_POLL_CQS; i++) {
		id = READ_ONCE(poll->cq_ids[i]);
		if (id && (end || !hold_ns))
			weft_rdma_cq_end_busy_poll(id);
		else if (id)
			weft_rdma_cq_busy_poll(id, hold_ns);
	}
}
