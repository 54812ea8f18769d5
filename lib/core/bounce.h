/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Bounce buffers, where packed bytes wait for the kernel or the packer. */
#ifndef WEFT_CORE_BOUNCE_H
#define WEFT_CORE_BOUNCE_H

#include "op.h"

/* Past this many in use, a channel gets one only if it has none. */
#define WEFT_BOUNCES 16

struct weft_bounce;

/**
 * struct weft_bounce_pool - a completion queue's buffers
 * @free: kept for reuse, which keeps their pins in the module's cache too
 * @nr_free: entries of @free
 * @nr_used: those that operations hold
 */
struct weft_bounce_pool {
	struct weft_bounce *free;
	unsigned int nr_free;
	unsigned int nr_used;
};

int weft_bounce_get(struct weft_bounce_pool *pool, struct weft_op *op,
		    size_t len);
void weft_bounce_put(struct iovec *iov);
void weft_bounce_pool_free(struct weft_bounce_pool *pool);

static inline bool weft_bounce_has_spare(const struct weft_bounce_pool *pool)
{
	return pool->nr_used < WEFT_BOUNCES;
}

#endif /* WEFT_CORE_BOUNCE_H */
