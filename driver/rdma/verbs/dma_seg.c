// SPDX-License-Identifier: GPL-2.0
/*
 * DMA segments: from a user's buffer to a device's addresses.  How a device
 * reaches one depends on the device, so it has no scatterlist until
 * weft_dma_seg_prepare().  Pinning, preparing, copying back and releasing may
 * sleep.
 */
#include <linux/highmem.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../mem/attach.h"
#include "../../mem/import.h"
#include "../../mem/pin_map.h"
#include "dma_gather.h"
#include "dma_seg.h"
#include "qp.h"

/* A quarter of the bounce buffers that a kernel has by default. */
#define BOUNCED_CROWDED SZ_16M

/* In the segments that are mapped for any device with bounce buffers. */
static atomic_long_t bytes_bounced;

static enum weft_window_use dma_seg_window_use(const struct weft_dma_seg *seg,
					       bool write)
{
	if (seg->is_extra)
		return write ? WEFT_WINDOW_EXTRA_WRITE : WEFT_WINDOW_EXTRA_READ;
	return write ? WEFT_WINDOW_DMA_WRITE : WEFT_WINDOW_DMA_READ;
}

/* The entries are short enough for any device, should it have to change. */
static int dma_seg_describe(struct weft_dma_seg *seg, struct page **pages,
			    unsigned int offset)
{
	seg->max_segment = READ_ONCE(weft_max_segment);
	return sg_alloc_table_from_pages_segment(&seg->table, pages,
						 PFN_UP(offset + seg->len),
						 offset, seg->len,
						 seg->max_segment, GFP_KERNEL);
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
 * How many of @len bytes of @buf one region of @mr_pages will cover.  A bounce
 * buffer need not start where its bytes do in their page, so with @bounces a
 * part of a page at either end is left to a region of its own.
 */
u32 weft_dma_seg_fit(const struct weft_buf *buf, u64 offset, u32 len,
		     unsigned int mr_pages, bool bounces)
{
	unsigned long addr = 0;
	u32 skew;

	if (buf->list)
		return weft_dma_gather_fit(buf, offset, len, mr_pages, bounces);
	if (buf->import)
		addr = weft_import_at(buf, offset);
	else
		len = min_t(u64, len,
			    weft_buf_extent(buf, offset, &addr) ?: len);
	skew = offset_in_page(addr);
	len = min_t(u32, len, mr_pages * PAGE_SIZE - skew);
	if (!bounces || skew + len <= PAGE_SIZE)
		return len;
	return skew ? PAGE_SIZE - skew : round_down(len, PAGE_SIZE);
}

static void dma_seg_take_window(struct weft_dma_seg *seg)
{
	seg->len = seg->win.len;
	seg->place.node = page_to_nid(seg->win.pages[0]);
}

/*
 * Make the segment up to @len bytes of @buf.  Returns -EAGAIN if it cannot be
 * pinned yet, and then wakes @waiter when it is worth another try.
 */
int weft_dma_seg_pin(struct weft_dma_seg *seg, const struct weft_buf *buf,
		     u64 offset, u32 len, bool write,
		     struct weft_window_waiter *waiter)
{
	enum weft_window_use use = dma_seg_window_use(seg, write);
	int err;

	if (buf->list)
		return weft_dma_gather_pin(seg, buf, offset, len, write,
					   waiter);
	if (!buf->import) {
		err = weft_window_get(&seg->win, buf, offset, len, use, waiter);
		if (!err)
			dma_seg_take_window(seg);
		return err;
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

/* The same for an early CTS, from the cache of pins alone.  Never faults. */
int weft_dma_seg_pin_cached(struct weft_dma_seg *seg,
			    const struct weft_buf *buf, u64 offset, u32 len,
			    bool write)
{
	if (weft_window_get_cached(&seg->win, buf, offset, len,
				   write ? WEFT_WINDOW_DMA_EARLY :
					   WEFT_WINDOW_DMA_READ))
		return -EAGAIN;
	dma_seg_take_window(seg);
	return 0;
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
	seg->max_segment = PAGE_SIZE;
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
	if (seg->gather)
		return weft_dma_gather_suits(seg, dev);
	if (seg->map_mode == WEFT_MAP_DIRECT)
		return seg->dev_id == dev->id && !seg->unflushed &&
		       !weft_access_is_stale(&seg->access);
	if (seg->map_mode == WEFT_MAP_UNDECIDED ||
	    seg->max_segment > dev->max_segment)
		return false;
	/* Another device may be able to attach. */
	if (seg->map_mode == WEFT_MAP_STAGED)
		return seg->dev_id == dev->id;
	return !seg->import ||
	       import_may_use_pages(seg->import->import, dev->nic.software);
}

/* Returns an enum weft_map_mode or an error.  For DIRECT, fills the table. */
static int dma_seg_best_mode(struct weft_dma_seg *seg, u64 dev_id)
{
	struct weft_import *import = seg->import->import;
	int err = -EOPNOTSUPP;

	if (import->dmabuf && !seg->unflushed)
		err = weft_attach_nic(seg->import, dev_id, seg->offset,
				      seg->len, &seg->table, &seg->access);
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
	err = dma_seg_describe(seg, pages, offset_in_page(at));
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
	if (seg->import && seg->map_mode == WEFT_MAP_PAGES)
		weft_import_close(seg->import, seg->write);
	if (seg->import) {
		vfree(seg->staging);
		seg->staging = NULL;
	}
	seg->access.import = NULL;
	seg->map_mode = WEFT_MAP_UNDECIDED;
}

/* Returns an enum weft_map_mode or an error. */
static int dma_seg_prepare_window(struct weft_dma_seg *seg, u64 dev_id)
{
	int err = weft_window_addresses(&seg->win, dev_id,
					READ_ONCE(weft_max_segment),
					&seg->table);

	if (err != -EOPNOTSUPP)
		return err ?: WEFT_MAP_DIRECT;
	return dma_seg_describe(seg, seg->win.pages, seg->win.offset) ?:
		       WEFT_MAP_PAGES;
}

/* The same. */
static int dma_seg_prepare_import(struct weft_dma_seg *seg, u64 dev_id)
{
	int map_mode = dma_seg_best_mode(seg, dev_id);

	/* That may have met a refusal. */
	seg->place = seg->import->import->locality;
	if (map_mode == WEFT_MAP_PAGES)
		return dma_seg_use_pages(seg) ?: map_mode;
	if (map_mode == WEFT_MAP_STAGED)
		return dma_seg_stage(seg) ?: map_mode;
	return map_mode;
}

/* Give a segment that is not mapped its scatterlist for a device. */
int weft_dma_seg_prepare(struct weft_dma_seg *seg, u64 dev_id)
{
	int map_mode;

	if (seg->gather)
		return weft_dma_gather_prepare(seg, dev_id);
	dma_seg_unprepare(seg);
	sg_free_table(&seg->table);
	memset(&seg->table, 0, sizeof(seg->table));
	map_mode = seg->import ? dma_seg_prepare_import(seg, dev_id) :
				 dma_seg_prepare_window(seg, dev_id);
	if (map_mode < 0)
		return map_mode;
	seg->map_mode = map_mode;
	seg->dev_id = dev_id;
	return 0;
}

/*
 * The device has written the segment: return once a GPU can see that.  After an
 * error it must be written again.
 */
int weft_dma_seg_flush(struct weft_dma_seg *seg, struct weft_flushes *done)
{
	int err;

	if (seg->gather)
		return weft_dma_gather_flush(seg, done);
	if (!seg->import || seg->map_mode != WEFT_MAP_DIRECT)
		return 0;
	err = weft_buf_flush(seg->import, seg->dev_id,
			     seg->offset + seg->len - 1, done);
	seg->unflushed = err;
	return err;
}

/*
 * The device has written the segment: copy it to the import, if it was staged.
 */
int weft_dma_seg_copy_back(const struct weft_dma_seg *seg)
{
	if (seg->gather)
		return weft_dma_gather_copy_back(seg);
	if (seg->map_mode != WEFT_MAP_STAGED)
		return 0;
	return weft_buf_transfer_part(seg->import, seg->offset, seg->len,
				      seg->staging, true);
}

/* May wait for a page, so only the context's worker calls this. */
void weft_dma_seg_release(struct weft_dma_seg *seg)
{
	if (seg->gather) {
		weft_dma_gather_release(seg);
		return;
	}
	sg_free_table(&seg->table);
	if (seg->import) {
		dma_seg_unprepare(seg);
		weft_import_unhold(seg->import->import);
		weft_window_unbook(seg->import->mem,
				   dma_seg_window_use(seg, seg->write));
	} else if (seg->staging) {
		vfree(seg->staging);
	} else {
		weft_window_put(&seg->win);
	}
}

static int dev_map_table(struct weft_dev *dev, struct sg_table *table,
			 enum dma_data_direction dir)
{
	atomic_long_inc(&dev->dma_maps);
	return ib_dma_map_sgtable_attrs(dev->ib, table, dir, DMA_ATTR_NO_WARN);
}

static void nic_unmap_pin(struct weft_nic *nic, struct sg_table *table,
			  enum dma_data_direction dir)
{
	ib_dma_unmap_sgtable_attrs(container_of(nic, struct weft_dev, nic)->ib,
				   table, dir, 0);
}

/* A mapping can be kept only if the CPU and the device see the same bytes. */
static int nic_map_pin(struct weft_nic *nic, struct sg_table *table,
		       enum dma_data_direction dir)
{
	struct weft_dev *dev = container_of(nic, struct weft_dev, nic);
	struct scatterlist *sg;
	int i, err;

	if (READ_ONCE(dev->needs_sync))
		return -EOPNOTSUPP;
	err = dev_map_table(dev, table, dir);
	if (err || nic->software)
		return err;
	for_each_sgtable_dma_sg(table, sg, i) {
		if (dma_need_sync(nic->dev, sg_dma_address(sg))) {
			WRITE_ONCE(dev->needs_sync, true);
			nic_unmap_pin(nic, table, dir);
			return -EOPNOTSUPP;
		}
	}
	return 0;
}

void weft_dma_init_nic(struct weft_dev *dev)
{
	dev->nic.id = dev->id;
	dev->nic.dev = dev->ib->dma_device ?: &dev->ib->dev;
	dev->nic.software = ib_uses_virt_dma(dev->ib);
	dev->nic.bounces = dev->bounces;
	dev->nic.map = nic_map_pin;
	dev->nic.unmap = nic_unmap_pin;
	dev->needs_sync = dev->bounces;
}

/* The end of its queue pair has the fragment asked for again. */
static void dma_seg_revoke(struct weft_access *access)
{
	weft_qp_close(container_of(access, struct weft_dma_seg, access)->qp,
		      -EIO);
}

/*
 * Keep an import in place for @qp until weft_dma_seg_unmap(), which must follow
 * an error too.  Returns -ESTALE if it moved after the segment was prepared.
 */
int weft_dma_seg_begin(struct weft_dma_seg *seg, struct weft_qp *qp)
{
	if (seg->gather)
		return weft_dma_gather_begin(seg, qp);
	seg->qp = qp;
	seg->access.revoke = dma_seg_revoke;
	return weft_access_begin(&seg->access);
}

/* Returns -EAGAIN if addresses or bounce buffers have run out for now. */
int weft_dma_seg_map(struct weft_dma_seg *seg, struct weft_dev *dev,
		     enum dma_data_direction dir)
{
	int err;

	if (weft_dma_seg_is_mapped(seg))
		return 0;
	if (weft_dma_seg_has_parts(seg))
		return weft_dma_gather_map(seg, dev, dir);
	err = dev_map_table(dev, &seg->table, dir);
	if (err == -ENOMEM || (err == -EIO && dev->bounces))
		return -EAGAIN;
	if (err)
		return err;
	seg->mapped = true;
	if (dev->bounces)
		atomic_long_add(seg->len, &bytes_bounced);
	return 0;
}

void weft_dma_seg_unmap(struct weft_dma_seg *seg, struct weft_dev *dev,
			enum dma_data_direction dir)
{
	if (weft_dma_seg_has_parts(seg)) {
		weft_dma_gather_unmap(seg, dev, dir);
		return;
	}
	weft_access_end(&seg->access);
	if (!seg->mapped)
		return;
	ib_dma_unmap_sgtable_attrs(dev->ib, &seg->table, dir, 0);
	seg->mapped = false;
	if (dev->bounces)
		atomic_long_sub(seg->len, &bytes_bounced);
}

/* Should a connection that has a segment mapped wait before it maps another? */
bool weft_dma_is_crowded(const struct weft_dev *dev)
{
	return dev->bounces &&
	       atomic_long_read(&bytes_bounced) >= BOUNCED_CROWDED;
}
