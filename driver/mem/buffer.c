// SPDX-License-Identifier: GPL-2.0
/*
 * Buffers.  Their addresses are checked only when they are used, so that a bad
 * one fails its transfer in the same way as one that is unmapped later.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cache.h"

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
}

void weft_buf_slice(struct weft_buf *part, const struct weft_buf *whole,
		    u64 offset, u64 len)
{
	*part = *whole;
	part->addr += offset;
	part->len = len;
}

u64 weft_buf_piece(const struct weft_buf *buf, u64 offset, unsigned long *addr)
{
	struct iovec whole = { u64_to_user_ptr(buf->addr), buf->len };
	const struct iovec *seg = buf->segs ?: &whole;
	u32 left = buf->nr_segs ?: 1;

	for (; left && offset >= seg->iov_len; left--, seg++)
		offset -= seg->iov_len;
	if (!left || !access_ok(seg->iov_base, seg->iov_len))
		return 0;
	*addr = untagged_addr((unsigned long)seg->iov_base) + offset;
	return seg->iov_len - offset;
}

/* Bytes from page @i on that lie together; usercopy checks by the folio. */
static size_t run_length(const struct weft_window *win, unsigned int i)
{
	struct folio *folio = page_folio(win->pages[i]);
	unsigned int end = i + 1;

	while (end < win->nr_pages &&
	       win->pages[end] == nth_page(win->pages[i], end - i) &&
	       page_folio(win->pages[end]) == folio)
		end++;
	return (size_t)(end - i) << PAGE_SHIFT;
}

static bool copy_window(const struct weft_window *win, void __user *user)
{
	size_t at = win->offset, end = at + win->len;

	while (at < end) {
		unsigned int i = at >> PAGE_SHIFT;
		void *bytes = page_address(win->pages[i]) + offset_in_page(at);
		size_t len = min(end - at,
				 run_length(win, i) - offset_in_page(at));

		if (win->write ? copy_from_user(bytes, user, len) :
				 copy_to_user(user, bytes, len))
			return false;
		at += len;
		user += len;
	}
	return true;
}

/*
 * Only the other side is pinned, so no window is held while waiting for one.
 * A region is always that side: only a pin shows whose pages are reached.
 */
int weft_buf_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 offset, u64 len, const struct weft_buf **culprit)
{
	bool push = dst->revoked || !weft_mem_is_current(dst->mem);
	const struct weft_buf *own = push ? src : dst;
	const struct weft_buf *other = push ? dst : src;
	u64 end = offset + len;

	if (!weft_mem_is_current(own->mem)) {
		*culprit = dst;
		return -ESRCH;
	}
	while (offset < end) {
		struct weft_window win;
		unsigned long addr;
		bool copied;
		int err;

		len = min(end - offset, weft_buf_piece(own, offset, &addr));
		*culprit = len ? other : own;
		if (!len)
			return -EFAULT;
		err = weft_window_get_wait(&win, other, offset, len, push);
		if (err)
			return err;
		copied = copy_window(&win, (void __user *)addr);
		weft_window_put(&win);
		*culprit = own;
		if (!copied)
			return fatal_signal_pending(current) ? -ESRCH : -EFAULT;
		offset += win.len;
	}
	return 0;
}

int weft_buf_transfer_part(const struct weft_buf *buf, u64 offset, u64 size,
			   void *bytes, bool write)
{
	struct weft_window win;
	u64 end = offset + size;
	int err;

	for (; offset < end; offset += win.len) {
		size_t done, at, len;

		err = weft_window_get_wait(&win, buf, offset, end - offset,
					   write);
		if (err)
			return err;
		for (done = 0; done < win.len; done += len, bytes += len) {
			struct page *page;

			at = win.offset + done;
			page = win.pages[at >> PAGE_SHIFT];
			at = offset_in_page(at);
			len = min(win.len - done, PAGE_SIZE - at);
			if (write)
				memcpy(page_address(page) + at, bytes, len);
			else
				memcpy(bytes, page_address(page) + at, len);
		}
		weft_window_put(&win);
	}
	return 0;
}
