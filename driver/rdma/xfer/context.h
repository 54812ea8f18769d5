/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA transport's state in each context. */
#ifndef WEFT_RDMA_CONTEXT_H
#define WEFT_RDMA_CONTEXT_H

#include "../../core/context.h"
#include "busy_poll.h"

/**
 * struct weft_rdma_ctx - the transport's state in a context
 * @lane_pool: mapped memory that holds its lanes' records; set once.  Trust
 *	nothing in it
 * @busy_poll: what it polls while it waits
 */
struct weft_rdma_ctx {
	u8 *lane_pool;
	struct weft_busy_poll busy_poll;
};

static inline struct weft_rdma_ctx *weft_rdma_ctx(struct weft_ctx *ctx)
{
	return ctx->transport_data[WEFT_LINK_RDMA];
}

#endif /* WEFT_RDMA_CONTEXT_H */
