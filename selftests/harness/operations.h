/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reaching WEFT_OPS_MAX would take 12 GB, so these make a queue's pool believe
 * that it has grown that far.
 */
#ifndef HARNESS_OPERATIONS_H
#define HARNESS_OPERATIONS_H

#include "lib/dev/device.h"

/* Post empty receives until ENOSPC, and return how many.  Keep @count. */
static inline uint32_t use_up_operations(struct weft_ep *ep, weft_peer_t peer,
					 uint64_t tag, uint32_t *count)
{
	uint32_t posted = 0;
	int err;

	*count = ep->cq->ops.count;
	ep->cq->ops.count = WEFT_OPS_MAX;
	while (!(err = weft_recv(ep, peer, NULL, 0, tag, NULL)))
		posted++;
	CHECK_EQ(err, -ENOSPC);
	return posted;
}

/* This must come before the endpoint closes. */
static inline void restore_operations(struct weft_ep *ep, uint32_t count)
{
	ep->cq->ops.count = count;
}

#endif /* HARNESS_OPERATIONS_H */
