/* SPDX-License-Identifier: GPL-2.0 */
/* Copies on this node. */
#ifndef WEFT_MEM_COPY_H
#define WEFT_MEM_COPY_H

#include "buffer.h"

/* Copy a short part of a buffer to or from the kernel's memory, in any work. */
int weft_buf_transfer_part(const struct weft_buf *buf, u64 offset, u64 size,
			   void *bytes, bool write);

static inline int weft_buf_transfer(const struct weft_buf *buf, void *bytes,
				    bool write)
{
	return weft_buf_transfer_part(buf, 0, buf->len, bytes, write);
}

/*
 * Copy the bytes from *@offset to @end of @src to the same place in @dst, once,
 * and advance *@offset.  The caller runs in the address space of either, but
 * not that of a region alone.  On an error, *@culprit is the buffer that caused
 * it.  -ENODATA says that its owner must fault it in first.
 */
int weft_buf_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 *offset, u64 end, const struct weft_buf **culprit);
/* Would that go through the kernel's memory? */
bool weft_buf_copy_is_staged(const struct weft_buf *dst,
			     const struct weft_buf *src);

#endif /* WEFT_MEM_COPY_H */
