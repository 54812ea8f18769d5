// SPDX-License-Identifier: GPL-2.0
/* Copies between two buffers, or between one and the kernel. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "copy.h"
#include "import.h"
#include "nic_copy.h"

/* The longest run of bytes that one flag guards, as in NCCL's LL128. */
#define FLAG_LINE 128

/*
 * The kernel's address of byte @done of a window, and in *@len how many lie
 * together from there.  That ends with the folio, as usercopy checks.
 */
static void *window_bytes(const struct weft_window *win, size_t done,
			  size_t *len)
{
	size_t at = win->offset + done;
	unsigned int i = at >> PAGE_SHIFT, end = i + 1;
	struct folio *folio = page_folio(win->pages[i]);
	unsigned long pfn = page_to_pfn(win->pages[i]);

	while (end < win->nr_pages &&
	       page_to_pfn(win->pages[end]) == pfn + end - i &&
	       page_folio(win->pages[end]) == folio)
		end++;
	*len = min(win->len - done, ((size_t)end << PAGE_SHIFT) - at);
	return page_address(win->pages[i]) + offset_in_page(at);
}

static bool copy_window(const struct weft_window *win, void __user *user)
{
	size_t done, len;

	for (done = 0; done < win->len; done += len) {
		void *bytes = window_bytes(win, done, &len);

		if (win->write ? copy_from_user(bytes, user + done, len) :
				 copy_to_user(user + done, bytes, len))
			return false;
	}
	return true;
}

/*
 * A GPU may poll for a flag in each aligned word, or in the last of each line,
 * and then trust the bytes before it.  A NIC's writes allow that, but memcpy()
 * stores in any order and size.
 */
static void copy_in_order(u8 *to, const u8 *from, size_t len)
{
	size_t at, size;
	u64 word;

	for (at = 0; at < len; at += size) {
		size = sizeof(word);
		if (len - at < size || (uintptr_t)(to + at) % size) {
			size = 1;
			to[at] = from[at];
			continue;
		}
		memcpy(&word, from + at, sizeof(word));
		if (IS_ALIGNED((uintptr_t)(to + at + size), FLAG_LINE))
			dma_wmb(); /* The line's data comes before its flag. */
		WRITE_ONCE(*(u64 *)(to + at), word);
	}
}

static void copy_mapped(const struct weft_buf *buf, u64 offset, void *bytes,
			size_t len, bool write)
{
	struct iosys_map *map = &buf->import->map;
	u64 at = weft_import_at(buf, offset);

	if (write && !map->is_iomem)
		copy_in_order(map->vaddr + at, bytes, len);
	else if (write)
		iosys_map_memcpy_to(map, at, bytes, len);
	else
		iosys_map_memcpy_from(bytes, map, at, len);
}

static int copy_mixed(const struct weft_buf *device,
		      const struct weft_buf *host, bool to_host, u64 *offset,
		      u64 end, const struct weft_buf **culprit)
{
	struct weft_window win;
	size_t done, len;
	int err;

	*culprit = device;
	err = weft_import_open(device, !to_host);
	if (err)
		return err;
	*culprit = host;
	for (; *offset < end; *offset += win.len) {
		err = weft_window_get_wait(&win, host, *offset, end - *offset,
					   to_host);
		if (err)
			break;
		for (done = 0; done < win.len; done += len) {
			void *bytes = window_bytes(&win, done, &len);

			copy_mapped(device, *offset + done, bytes, len,
				    !to_host);
		}
		weft_window_put(&win);
	}
	weft_import_close(device, !to_host);
	return err;
}

/* Pass the bytes through a buffer, where no one memcpy() reaches both. */
static int copy_staged(const struct weft_buf *dst, const struct weft_buf *src,
		       u64 *offset, u64 end, const struct weft_buf **culprit)
{
	u64 len = end - *offset;
	void *bytes = kvmalloc(len, GFP_KERNEL_ACCOUNT);
	int err;

	if (!bytes)
		return -ENOMEM;
	*culprit = src;
	err = weft_buf_transfer_part(src, *offset, len, bytes, false);
	if (!err) {
		*culprit = dst;
		err = weft_buf_transfer_part(dst, *offset, len, bytes, true);
	}
	if (!err)
		*offset = end;
	kvfree(bytes);
	return err;
}

bool weft_buf_copy_is_staged(const struct weft_buf *dst,
			     const struct weft_buf *src)
{
	return (dst->import && src->import) || weft_buf_needs_nic(dst) ||
	       weft_buf_needs_nic(src);
}

/*
 * Only one buffer is pinned, so no window is held while waiting for another.
 * That is the peer's, or else a region, whose address may come to mean other
 * pages: a pin can be checked against that before the copy.
 */
int weft_buf_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 *offset, u64 end, const struct weft_buf **culprit)
{
	bool push = dst->revoked || !weft_mem_is_current(dst->mem);
	const struct weft_buf *own = push ? src : dst;
	const struct weft_buf *other = push ? dst : src;

	if (*offset == end)
		return 0;
	if (weft_buf_copy_is_staged(dst, src))
		return copy_staged(dst, src, offset, end, culprit);
	if (dst->import)
		return copy_mixed(dst, src, false, offset, end, culprit);
	if (src->import)
		return copy_mixed(src, dst, true, offset, end, culprit);
	if (!weft_mem_is_current(own->mem)) {
		*culprit = dst;
		return -ESRCH;
	}
	while (*offset < end) {
		struct weft_window win;
		unsigned long addr;
		bool copied;
		u64 len;
		int err;

		len = min(end - *offset, weft_buf_extent(own, *offset, &addr));
		*culprit = len ? other : own;
		if (!len)
			return -EFAULT;
		err = weft_window_get_wait(&win, other, *offset, len, push);
		if (err)
			return err;
		/* A fault here would keep the peer's pages for as long. */
		pagefault_disable();
		copied = copy_window(&win, (void __user *)addr);
		pagefault_enable();
		weft_window_put(&win);
		*culprit = own;
		if (!copied)
			return -ENODATA;
		*offset += win.len;
	}
	return 0;
}

int weft_buf_transfer_part(const struct weft_buf *buf, u64 offset, u64 size,
			   void *bytes, bool write)
{
	struct weft_window win;
	u64 end = offset + size;
	int err;

	if (buf->import) {
		err = weft_import_open(buf, write);
		if (err)
			return err;
		if (weft_buf_needs_nic(buf))
			err = weft_nic_transfer(buf, offset, size, bytes,
						write);
		else
			copy_mapped(buf, offset, bytes, size, write);
		weft_import_close(buf, write);
		return err;
	}
	for (; offset < end; offset += win.len) {
		size_t done, len;

		err = weft_window_get_wait(&win, buf, offset, end - offset,
					   write);
		if (err)
			return err;
		for (done = 0; done < win.len; done += len, bytes += len) {
			void *pinned = window_bytes(&win, done, &len);

			memcpy(write ? pinned : bytes, write ? bytes : pinned,
			       len);
		}
		weft_window_put(&win);
	}
	return 0;
}
