/* SPDX-License-Identifier: GPL-2.0 */
/* Busy polling: a program that waits handles its completions itself. */
#ifndef WEFT_RDMA_BUSY_POLL_H
#define WEFT_RDMA_BUSY_POLL_H

#include <linux/types.h>

struct weft_conn;
struct weft_ctx;

#define WEFT_BUSY_POLL_CQS 16

/**
 * struct weft_busy_poll - the queues that last brought a context's frames
 * @cq_ids: theirs, or 0
 * @next: the entry to replace
 *
 * It has no lock.  A queue that is missing just keeps its interrupt.
 */
struct weft_busy_poll {
	u32 cq_ids[WEFT_BUSY_POLL_CQS];
	u8 next;
};

extern bool weft_busy_poll_software;

/* @conn has brought something for @ctx.  Under any lock. */
void weft_busy_poll_note(struct weft_ctx *ctx, const struct weft_conn *conn);
/* For struct weft_transport. */
void weft_busy_poll_run(struct weft_ctx *ctx, bool end);

#endif /* WEFT_RDMA_BUSY_POLL_H */
