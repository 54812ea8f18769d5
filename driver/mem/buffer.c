// SPDX-License-Identifier: GPL-2.0
/*
 * Buffers.  Their addresses are checked only when they are used, so that a bad
 * one fails its transfer in the same way as one that is unmapped later.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "import.h"

int weft_buf_init(struct weft_buf *buf, struct weft_mem *mem,
		  const struct weft_buffer *desc)
{
	if (desc->reserved || desc->segments > WEFT_MAX_SEGMENTS ||
	    desc->len > S64_MAX)
		return -EINVAL;
	*buf = (struct weft_buf){
		.mem = mem,
		.len = desc->len,
		.addr = desc->addr,
		.nr_segs = desc->segments,
	};
	if (!buf->nr_segs && WEFT_IMPORT_NUMBER(buf->addr) < WEFT_MAX_IMPORTS)
		weft_import_resolve(buf);
	return 0;
}

/* Copy in the segments, from within the buffer's address space. */
int weft_buf_load(struct weft_buf *buf)
{
	size_t size = buf->nr_segs * sizeof(*buf->segs);

	if (weft_buf_is_loaded(buf))
		return 0;
	if (!weft_mem_is_current(buf->mem))
		return -ESRCH;
	buf->segs = kmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!buf->segs)
		return -ENOMEM;
	if (!copy_from_user(buf->segs, u64_to_user_ptr(buf->addr), size))
		return 0;
	weft_buf_release(buf);
	return -EFAULT;
}

void weft_buf_release(struct weft_buf *buf)
{
	kfree(buf->segs);
	buf->segs = NULL;
	if (buf->import)
		weft_import_put(buf->import);
	buf->import = NULL;
}

void weft_buf_withdraw(struct weft_buf *buf)
{
	weft_buf_release(buf);
	buf->nr_segs = 0;
	buf->addr = U64_MAX;
}

void weft_buf_slice(struct weft_buf *part, const struct weft_buf *whole,
		    u64 offset, u64 len)
{
	*part = *whole;
	part->addr += offset;
	part->len = len;
	if (part->import)
		refcount_inc(&part->import->ref);
}

u64 weft_buf_extent(const struct weft_buf *buf, u64 offset, unsigned long *addr)
{
	struct iovec whole = { u64_to_user_ptr(buf->addr), buf->len };
	const struct iovec *seg = buf->segs ?: &whole;
	u32 left = buf->nr_segs ?: 1;

	for (; left && offset >= seg->iov_len; left--, seg++)
		offset -= seg->iov_len;
	if (!left || buf->import || !access_ok(seg->iov_base, seg->iov_len))
		return 0;
	*addr = untagged_addr((unsigned long)seg->iov_base) + offset;
	return seg->iov_len - offset;
}

int weft_buf_pin_part(const struct weft_buf *buf, u64 *offset, u64 end,
		      bool write)
{
	struct weft_window win;
	int err;

	for (; *offset < end; *offset += win.len) {
		err = weft_window_get_wait(&win, buf, *offset, end - *offset,
					   write);
		if (err)
			return err;
		weft_window_put(&win);
		cond_resched();
	}
	return 0;
}

int weft_buf_pin(const struct weft_buf *buf)
{
	u64 offset = 0;

	return weft_buf_pin_part(buf, &offset, buf->len, true);
}
