/* SPDX-License-Identifier: GPL-2.0 */
/* A copy from one address space into another, or an atomic on a word there. */
#ifndef WEFT_LOCAL_COPY_H
#define WEFT_LOCAL_COPY_H

#include "../core/xfer.h"
#include "../mem/buffer_list.h"

/**
 * struct copy_op - the two transfers of a copy, and its outcome
 * @dst: the transfer whose buffer is written, or an atomic's target
 * @src: the transfer whose buffer is read, or an atomic's initiator
 * @is_atomic: it updates a word of @dst's buffer, and copies nothing
 * @is_load: that atomic only reads, so the word may be in read-only memory
 * @error: the first error
 * @culprit: the buffer that caused it, or NULL if a channel failed
 * @good: the bytes of that buffer before the first bad one
 */
struct copy_op {
	struct weft_xfer *dst;
	struct weft_xfer *src;
	bool is_atomic;
	bool is_load;
	int error;
	const struct weft_buf *culprit;
	u64 good;
};

/* As weft_buf_copy(), for either kind of operation. */
int weft_copy_try(const struct copy_op *op, u64 *offset, u64 end,
		  const struct weft_buf **culprit);
/* End both transfers, with the operation's error. */
void weft_copy_end(const struct copy_op *op);

static inline bool copy_op_has_import(const struct copy_op *op)
{
	return weft_buf_has_import(&op->dst->buf) ||
	       weft_buf_has_import(&op->src->buf);
}

static inline bool copy_op_is_rma(const struct copy_op *op)
{
	return op->dst->buf.revoked || op->src->buf.revoked;
}

/* Is the caller neither process?  Whoever delivers to an inbox looks ahead. */
static inline bool copy_op_is_foreign(const struct copy_op *op)
{
	return !weft_mem_is_current(op->dst->buf.mem) &&
	       !weft_mem_is_current(op->src->buf.mem);
}

#endif /* WEFT_LOCAL_COPY_H */
