// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The pool of operations, their buffers, and their end. */
#include <stdlib.h>

#include "bounce.h"
#include "coll_hook.h"
#include "prefetch.h"
#include "rma.h"
#include "stream_recv.h"
#include "stream_send.h"

/* The kernel must accept whatever the library does. */
ASSERT_SAME(WEFT_OPS_MAX, WEFT_MAX_TRANSFERS);
ASSERT_SAME(WEFT_IOV_MAX, WEFT_MAX_SEGMENTS);

int weft_op_pool_grow(struct weft_op_pool *pool)
{
	uint32_t nr_batches = pool->count / WEFT_OP_BATCH;
	struct weft_op **batches, *ops;
	int i;

	if (pool->count == WEFT_OPS_MAX)
		return -ENOSPC;
	/* The array doubles, so it is full at each power of two. */
	if (!(nr_batches & (nr_batches - 1))) {
		batches = reallocarray(pool->batches, 2 * nr_batches ?: 1,
				       sizeof(void *));
		if (!batches)
			return -ENOMEM;
		pool->batches = batches;
	}
	ops = calloc(WEFT_OP_BATCH, sizeof(*ops));
	if (!ops)
		return -ENOMEM;
	pool->batches[nr_batches] = ops;
	for (i = WEFT_OP_BATCH - 1; i >= 0; i--) {
		ops[i].id = pool->count + i;
		ops[i].iov = &ops[i].one;
		weft_op_put(pool, &ops[i]);
	}
	pool->count += WEFT_OP_BATCH;
	return 0;
}

struct weft_op *weft_op_by_id(struct weft_op_pool *pool, uint32_t id)
{
	if (id >= pool->count)
		return NULL;
	return &pool->batches[id / WEFT_OP_BATCH][id % WEFT_OP_BATCH];
}

void weft_op_pool_free(struct weft_op_pool *pool)
{
	uint32_t i;

	for (i = 0; i < pool->count; i++)
		weft_op_drop_buffer(weft_op_by_id(pool, i));
	for (i = 0; i < pool->count / WEFT_OP_BATCH; i++)
		free(pool->batches[i]);
	free(pool->batches);
}

int weft_iov_size(const struct iovec *iov, uint32_t count, size_t *size)
{
	uint32_t i;

	if (count > WEFT_IOV_MAX)
		return -EINVAL;
	if (count && !iov)
		return -EFAULT;
	for (*size = 0, i = 0; i < count; i++) {
		if (iov[i].iov_len > SSIZE_MAX - *size)
			return -EINVAL;
		if (iov[i].iov_len && !iov[i].iov_base)
			return -EFAULT;
		if (weft_is_imported(iov[i].iov_base))
			return -EINVAL;
		*size += iov[i].iov_len;
	}
	return 0;
}

void weft_iov_gather(void *to, const struct iovec *iov, uint32_t count)
{
	for (; count; count--, iov++) {
		weft_copy(to, iov->iov_base, iov->iov_len);
		to = (char *)to + iov->iov_len;
	}
}

int weft_op_keep_vector(struct weft_op *op, const struct iovec *iov,
			uint32_t count)
{
	struct iovec *copy;

	op->one = (struct iovec){ .iov_base = count ? iov->iov_base : NULL };
	op->iov_count = count ?: 1;
	if (!count)
		return 0;
	copy = malloc(count * sizeof(*iov));
	if (!copy)
		return -ENOMEM;
	op->iov = memcpy(copy, iov, count * sizeof(*iov));
	return 0;
}

/* Keep the bytes themselves, behind the one segment that describes them. */
int weft_op_keep_bytes(struct weft_op *op, const struct iovec *iov,
		       uint32_t count)
{
	struct iovec *copy = malloc(sizeof(*copy) + op->size);

	if (!copy)
		return -ENOMEM;
	*copy = (struct iovec){ .iov_base = copy + 1, .iov_len = op->size };
	weft_iov_gather(copy + 1, iov, count);
	op->iov = copy;
	op->iov_count = 1;
	return 0;
}

void weft_op_drop_buffer(struct weft_op *op)
{
	if (op->iov == &op->one)
		return;
	if (op->flags & WEFT_OP_BOUNCE)
		weft_bounce_put(op->iov);
	else
		free(op->iov);
	op->iov = &op->one;
}

size_t weft_op_buffer(const struct weft_op *op, const struct iovec **iov,
		      uint32_t *iov_count)
{
	*iov = op->iov;
	*iov_count = op->iov_count;
	return op->done.len;
}

static void op_report(struct weft_cq *cq, struct weft_op *op)
{
	weft_op_drop_buffer(op);
	if (unlikely(op->flags & WEFT_OP_INTERNAL))
		weft_internal_op_finish(op);
	else if (unlikely(op->flags & WEFT_OP_PREFETCH))
		weft_prefetch_finish(cq, op);
	else if (op->flags & WEFT_OP_DISCARD ||
		 (op->flags & WEFT_SILENT && !op->done.status))
		weft_op_put(&cq->ops, op);
	else
		list_append(&cq->done, &op->node);
}

/* Complete @op.  An error replaces a truncation, and sets the length to 0. */
void weft_op_finish(struct weft_cq *cq, struct weft_op *op, int status)
{
	struct weft_op *multi = op->multi;

	if (status) {
		op->done.status = status;
		op->done.len = 0;
	}
	if (unlikely(op->flags & WEFT_OP_HAS_CTS)) {
		op->flags |= WEFT_OP_AWAITS_CTS;
		op->cts->ep->rx->ops->recall_cts(op);
		return;
	}
	if (op->flags & (WEFT_RMA_KINDS | WEFT_OP_FLUSH))
		weft_rma_end(op);
	op->multi = NULL;
	op_report(cq, op);
	if (multi && !--multi->parts)
		op_report(cq, multi);
}

/* From now until weft_owner_complete(), @ep cannot finish closing. */
void weft_op_hand_over(struct weft_op *op, struct weft_ep *ep)
{
	op->ep = ep;
	ep->users++;
	ep->rx->nr_handed_over++;
}

void weft_owner_complete(struct weft_op *op, int status)
{
	struct weft_ep *ep = op->ep;

	op->ep = NULL;
	ep->users--;
	ep->rx->nr_handed_over--;
	if (weft_stream_is_due(op, status))
		weft_stream_send_start(ep, op);
	else if (likely(!(op->flags & WEFT_OP_STREAM)))
		weft_op_finish(ep->cq, op, status);
	else if (op->done.flags & WEFT_SEND)
		weft_stream_send_complete(op, status);
	else
		weft_stream_recv_complete(op, status);
}
