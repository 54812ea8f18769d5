// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bounce buffers, where packed bytes wait for the kernel or the packer. */
#include <stdlib.h>

#include "bounce.h"

/**
 * struct weft_bounce - a buffer
 * @iov: the part of @bytes that is in use
 * @pool: where it goes back to
 * @next: in the pool's free list
 * @size: of @bytes: a whole fragment, or a message that cannot be streamed
 * @bytes: the data
 */
struct weft_bounce {
	struct iovec iov;
	struct weft_bounce_pool *pool;
	struct weft_bounce *next;
	size_t size;
	max_align_t bytes[];
};

/* Give @op, which has no buffer, one of @len bytes. */
int weft_bounce_get(struct weft_bounce_pool *pool, struct weft_op *op,
		    size_t len)
{
	size_t size = max_size(len, WEFT_STREAM_FRAGMENT_MAX);
	struct weft_bounce *bounce = pool->free;

	if (bounce && size == bounce->size) {
		pool->free = bounce->next;
		pool->nr_free--;
	} else {
		bounce = malloc(sizeof(*bounce) + size);
		if (!bounce)
			return -ENOMEM;
		bounce->pool = pool;
		bounce->size = size;
	}
	pool->nr_used++;
	bounce->iov = (struct iovec){ bounce->bytes, len };
	op->iov = &bounce->iov;
	op->iov_count = 1;
	op->flags |= WEFT_OP_BOUNCE;
	return 0;
}

void weft_bounce_put(struct iovec *iov)
{
	struct weft_bounce *bounce = container_of(iov, struct weft_bounce, iov);
	struct weft_bounce_pool *pool = bounce->pool;

	pool->nr_used--;
	if (bounce->size > WEFT_STREAM_FRAGMENT_MAX ||
	    pool->nr_free == WEFT_BOUNCES) {
		free(bounce);
		return;
	}
	bounce->next = pool->free;
	pool->free = bounce;
	pool->nr_free++;
}

void weft_bounce_pool_free(struct weft_bounce_pool *pool)
{
	while (pool->free) {
		struct weft_bounce *bounce = pool->free;

		pool->free = bounce->next;
		free(bounce);
	}
}
