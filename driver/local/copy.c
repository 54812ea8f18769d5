// SPDX-License-Identifier: GPL-2.0
/* One attempt at a copy or an atomic, and the end of its two transfers. */
#include "../core/counters.h"
#include "../core/rma.h"
#include "../mem/import.h"
#include "copy.h"

static void copy_end_xfer(struct weft_xfer *xfer, const struct copy_op *op)
{
	bool peers_fault = op->error == -EFAULT && op->culprit != &xfer->buf;

	weft_xfer_done(xfer, peers_fault ? -EREMOTEIO : op->error);
}

void weft_copy_end(const struct copy_op *op)
{
	op->src->result = op->dst->result;
	copy_end_xfer(op->dst, op);
	copy_end_xfer(op->src, op);
}

static void copy_count_import(struct weft_xfer *xfer, struct weft_xfer *other,
			      u64 len)
{
	if (xfer->buf.import && xfer->buf.import->dmabuf)
		weft_count(xfer->chan->ep->ctx,
			   other->buf.import ? WEFT_C_DMABUF_BYTES_STAGED :
					       WEFT_C_DMABUF_BYTES_MAPPED,
			   len);
}

int weft_copy_try(const struct copy_op *op, u64 *offset, u64 end,
		  const struct weft_buf **culprit)
{
	struct weft_xfer *dst = op->dst, *src = op->src;
	u64 start = *offset;
	int err;

	if (weft_chan_error(dst->chan) || weft_chan_error(src->chan))
		return -ESRCH;
	if (op->is_atomic) {
		*culprit = &dst->buf;
		err = weft_rma_atomic(dst);
		*offset = err ? start : end;
		return err;
	}
	err = weft_buf_copy(&dst->buf, &src->buf, offset, end, culprit);
	weft_count(dst->chan->ep->ctx, WEFT_C_LOCAL_BYTES_COPIED,
		   *offset - start);
	copy_count_import(dst, src, *offset - start);
	copy_count_import(src, dst, *offset - start);
	return err;
}
