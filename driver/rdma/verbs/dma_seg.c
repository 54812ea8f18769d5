// SPDX-License-Identifier: GPL-2.0
/*
 * DMA segments: from a user's buffer to a device's addresses.  How a device
 * reaches an import depends on the device, so a segment of one has no addresses
 * until weft_dma_seg_prepare().  Only mapping, unmapping and
 * weft_dma_seg_suits() do not sleep.
 */
#include <linux/highmem.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../mem/attach.h"
#include "../../mem/import.h"
#include "dma_seg.h"

static enum weft_window_use dma_seg_window_use(bool write)
{
	return write ? WEFT_WINDOW_DMA_WRITE : WEFT_WINDOW_DMA_READ;
}

/* Describe the pinned window in the table, or else unpin it. */
static int dma_seg_use_window(struct weft_dma_seg *seg)
{
	struct weft_window *win = &seg->win;
	int err;

	seg->len = win->len;
	seg->place.node = page_to_nid(win->pages[0]);
	err = sg_alloc_table_from_pages(&seg->table, win->pages, win->nr_pages,
					win->offset, win->len, GFP_KERNEL);
	if (err)
		weft_window_put(win);
	return err;
}

static int dma_seg_hold_import(struct weft_dma_seg *seg,
			       const struct weft_buf *buf, u64 offset, u32 len,
			       bool write)
{
	u32 skew = offset_in_page(weft_import_at(buf, offset));
	int err = weft_import_hold(buf, write);

	if (err)
		return err;
	seg->import = buf;
	seg->offset = offset;
	seg->write = write;
	seg->len = min(len, WEFT_WINDOW_MAX - skew);
	seg->place = buf->import->locality;
	return 0;
}

/*
 * Make the segment up to @len bytes of @buf.  Returns -EAGAIN if it cannot be
 * pinned yet, and then wakes @waiter when it is worth another try.
 */
int weft_dma_seg_pin(struct weft_dma_seg *seg, const struct weft_buf *buf,
		     u64 offset, u32 len, bool write,
		     struct weft_window_waiter *waiter)
{
	enum weft_window_use use = dma_seg_window_use(write);
	int err;

	if (!buf->import) {
		err = weft_window_get(&seg->win, buf, offset, len, use, waiter);
		return err ?: dma_seg_use_window(seg);
	}
	err = weft_buf_ready(buf, write, waiter);
	err = err ?: weft_window_book(buf->mem, use, waiter);
	if (err)
		return err;
	err = dma_seg_hold_import(seg, buf, offset, len, write);
	if (err)
		weft_window_unbook(buf->mem, use);
	return err;
}

/*
 * Describe the first @len bytes of the staging, from vmalloc(), in the table.
 */
int weft_dma_seg_use_staging(struct weft_dma_seg *seg, u32 len)
{
	int i, err = sg_alloc_table(&seg->table, PFN_UP(len), GFP_KERNEL);
	struct scatterlist *sg;

	if (err)
		return err;
	seg->len = len;
	if (!seg->import)
		seg->place.node = page_to_nid(vmalloc_to_page(seg->staging));
	for_each_sgtable_sg(&seg->table, sg, i)
		sg_set_page(sg, vmalloc_to_page(seg->staging + i * PAGE_SIZE),
			    min_t(u32, len - i * PAGE_SIZE, PAGE_SIZE), 0);
	flush_kernel_vmap_range(seg->staging, len);
	return 0;
}

/* Only the CPU may use a dma-buf's pages, and a software device is the CPU. */
static bool import_may_use_pages(const struct weft_import *import,
				 bool software)
{
	return import->has_pages && (!import->dmabuf || software);
}

bool weft_dma_seg_suits(const struct weft_dma_seg *seg,
			const struct weft_dev *dev)
{
	if (!seg->import || seg->map_mode == WEFT_MAP_STAGED)
		return true;
	if (seg->map_mode == WEFT_MAP_PAGES)
		return import_may_use_pages(seg->import->import,
					    dev->nic.software);
	return seg->map_mode == WEFT_MAP_DIRECT && seg->dev_id == dev->id;
}

/* Returns an enum weft_map_mode or an error.  For DIRECT, fills the table. */
static int dma_seg_best_mode(struct weft_dma_seg *seg, u64 dev_id)
{
	struct weft_import *import = seg->import->import;
	int err = -EOPNOTSUPP;

	if (import->dmabuf)
		err = weft_attach_nic(seg->import, dev_id, seg->offset,
				      seg->len, &seg->table);
	if (err != -EOPNOTSUPP)
		return err ?: WEFT_MAP_DIRECT;
	return import_may_use_pages(import, weft_nic_is_software(dev_id)) ?
		       WEFT_MAP_PAGES :
		       WEFT_MAP_STAGED;
}

static int dma_seg_use_pages(struct weft_dma_seg *seg)
{
	void *at = seg->import->import->map.vaddr +
		   weft_import_at(seg->import, seg->offset);
	unsigned int i, count = PFN_UP(offset_in_page(at) + seg->len);
	struct page **pages = kmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	int err;

	if (!pages)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		pages[i] = vmalloc_to_page(at + i * PAGE_SIZE);
	err = sg_alloc_table_from_pages(&seg->table, pages, count,
					offset_in_page(at), seg->len,
					GFP_KERNEL);
	kfree(pages);
	return err ?: weft_import_open(seg->import, seg->write);
}

static int dma_seg_stage(struct weft_dma_seg *seg)
{
	/* Zeroed, since a peer may write less than it says. */
	gfp_t gfp = GFP_KERNEL_ACCOUNT | (seg->write ? __GFP_ZERO : 0);

	seg->staging = __vmalloc(seg->len, gfp);
	if (!seg->staging)
		return -ENOMEM;
	if (!seg->write) {
		int err = weft_buf_transfer_part(seg->import, seg->offset,
						 seg->len, seg->staging, false);

		if (err)
			return err;
	}
	return weft_dma_seg_use_staging(seg, seg->len);
}

static void dma_seg_unprepare(struct weft_dma_seg *seg)
{
	if (seg->map_mode == WEFT_MAP_PAGES)
		weft_import_close(seg->import, seg->write);
	seg->map_mode = WEFT_MAP_UNDECIDED;
}

/*
 * Give a segment of an import its addresses for a device.  One that has had to
 * change devices is staged, which suits them all.
 */
int weft_dma_seg_prepare(struct weft_dma_seg *seg, u64 dev_id)
{
	bool first = seg->map_mode == WEFT_MAP_UNDECIDED;
	int map_mode, err = 0;

	dma_seg_unprepare(seg);
	sg_free_table(&seg->table);
	memset(&seg->table, 0, sizeof(seg->table));
	map_mode = first ? dma_seg_best_mode(seg, dev_id) : WEFT_MAP_STAGED;
	if (map_mode < 0)
		err = map_mode;
	else if (map_mode == WEFT_MAP_PAGES)
		err = dma_seg_use_pages(seg);
	else if (map_mode == WEFT_MAP_STAGED)
		err = dma_seg_stage(seg);
	if (!err) {
		seg->map_mode = map_mode;
		seg->dev_id = dev_id;
	}
	return err;
}

/*
 * The device has written the segment: copy it to the import, if it was staged.
 */
int weft_dma_seg_copy_back(const struct weft_dma_seg *seg)
{
	if (seg->map_mode != WEFT_MAP_STAGED)
		return 0;
	return weft_buf_transfer_part(seg->import, seg->offset, seg->len,
				      seg->staging, true);
}

/* May wait for a page, so only the context's worker calls this. */
void weft_dma_seg_release(struct weft_dma_seg *seg)
{
	sg_free_table(&seg->table);
	vfree(seg->staging);
	if (seg->import) {
		dma_seg_unprepare(seg);
		weft_import_unhold(seg->import->import);
		weft_window_unbook(seg->import->mem,
				   dma_seg_window_use(seg->write));
	} else if (!seg->staging) {
		weft_window_put(&seg->win);
	}
}

int weft_dma_seg_map(struct weft_dma_seg *seg, struct weft_dev *dev,
		     enum dma_data_direction dir)
{
	if (seg->map_mode == WEFT_MAP_DIRECT)
		return 0;
	return ib_dma_map_sgtable_attrs(dev->ib, &seg->table, dir, 0);
}

void weft_dma_seg_unmap(struct weft_dma_seg *seg, struct weft_dev *dev,
			enum dma_data_direction dir)
{
	if (seg->map_mode != WEFT_MAP_DIRECT)
		ib_dma_unmap_sgtable_attrs(dev->ib, &seg->table, dir, 0);
}
