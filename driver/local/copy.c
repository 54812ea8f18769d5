// SPDX-License-Identifier: GPL-2.0
/* One attempt at a copy or an atomic, and the end of its two transfers. */
#include "../core/counters.h"
#include "../core/rma.h"
#include "../mem/import.h"
#include "../mem/nic_copy.h"
#include "copy.h"

static void copy_end_xfer(struct weft_xfer *xfer, const struct copy_op *op)
{
	bool peers_fault = op->error == -EFAULT && op->culprit != &xfer->buf;

	weft_xfer_done(xfer, peers_fault ? -EREMOTEIO : op->error);
}

void weft_copy_end(const struct copy_op *op)
{
	if (op->dst->buf.list)
		op->dst->result = op->good;
	op->src->result = op->dst->result;
	copy_end_xfer(op->dst, op);
	copy_end_xfer(op->src, op);
}

static void copy_count_import(struct weft_xfer *xfer,
			      const struct weft_buf *buf,
			      enum weft_counter_id way, u64 len)
{
	if (buf->import && buf->import->dmabuf)
		weft_count(xfer->chan->ep->ctx, way, len);
}

/* If this fails, as when no one NIC reaches both, staging does or says why. */
static bool copy_by_nic(const struct weft_buf *dst, const struct weft_buf *src,
			u64 offset, u64 end)
{
	return weft_buf_needs_nic(dst) && weft_buf_needs_nic(src) &&
	       offset < end && !weft_nic_copy(dst, src, offset, end - offset);
}

/* @to and @from are the buffers of @op, or parts of its lists. */
static int copy_plain(const struct copy_op *op, const struct weft_buf *to,
		      const struct weft_buf *from, u64 *offset, u64 end,
		      const struct weft_buf **culprit)
{
	enum weft_counter_id way = WEFT_C_DMABUF_BYTES_MAPPED;
	u64 start = *offset;
	int err = 0;

	if (copy_by_nic(to, from, start, end)) {
		way = WEFT_C_DMABUF_BYTES_DIRECT;
		*offset = end;
	} else {
		if (weft_buf_copy_is_staged(to, from))
			way = WEFT_C_DMABUF_BYTES_STAGED;
		err = weft_buf_copy(to, from, offset, end, culprit);
	}
	weft_count(op->dst->chan->ep->ctx, WEFT_C_LOCAL_BYTES_COPIED,
		   *offset - start);
	copy_count_import(op->dst, to, way, *offset - start);
	copy_count_import(op->src, from, way, *offset - start);
	return err;
}

/* Copy between two lists, as far at a time as both are contiguous. */
static int copy_lists(const struct copy_op *op, u64 *offset, u64 end,
		      const struct weft_buf **culprit)
{
	const struct weft_buf *dst = &op->dst->buf, *src = &op->src->buf;
	int err = 0;

	while (*offset < end && !err) {
		u64 to_at = *offset, from_at = *offset, len = end - *offset;
		const struct weft_buf *to_area, *from_area, *bad = NULL;
		struct weft_buf to, from;
		u64 done = 0;

		to_area = weft_buf_locate(dst, &to_at, &len);
		from_area = weft_buf_locate(src, &from_at, &len);
		weft_buf_slice(&to, to_area, to_at, len);
		weft_buf_slice(&from, from_area, from_at, len);
		err = copy_plain(op, &to, &from, &done, len, &bad);
		weft_buf_release(&to);
		weft_buf_release(&from);
		*culprit = bad == &to ? dst : src;
		*offset += done;
		cond_resched();
	}
	return err;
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
	if (dst->buf.list)
		return copy_lists(op, offset, end, culprit);
	return copy_plain(op, &dst->buf, &src->buf, offset, end, culprit);
}
