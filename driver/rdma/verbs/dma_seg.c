// SPDX-License-Identifier: GPL-2.0
/* Spans: from pinned pages to a device's addresses. */
#include <linux/highmem.h>
#include <linux/vmalloc.h>

#include "../../mem/import.h"
#include "../xfer/flow.h"

static enum weft_window_use dma_seg_window_use(bool write)
{
	return write ? WEFT_WINDOW_DMA_WRITE : WEFT_WINDOW_DMA_READ;
}

/* The window is pinned.  If this fails, it is not any more. */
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

/*
 * Make the span up to @len bytes of a buffer.  From the flow's work, which
 * after -EAGAIN runs again when it is worth it.
 */
int weft_dma_seg_pin(struct weft_dma_seg *seg, struct weft_rndv_queue *queue,
		     const struct weft_buf *buf, u64 offset, u32 len,
		     bool write)
{
	enum weft_window_use use = dma_seg_window_use(write);
	int err;

	queue->mem = buf->mem;
	if (!buf->import) {
		err = weft_window_get(&seg->win, buf, offset, len, use,
				      &queue->waiter);
		return err ?: dma_seg_use_window(seg);
	}
	err = weft_buf_ready(buf, write, &queue->waiter);
	err = err ?: weft_window_book(buf->mem, use, &queue->waiter);
	if (err)
		return err;
	err = dma_seg_hold_import(seg, buf, offset, len, write);
	if (err)
		weft_window_unbook(buf->mem, use);
	return err;
}

/* The span has crossed the wire as it is. */
void weft_rndv_count_seg(const struct weft_dma_seg *seg,
			 struct weft_rndv_queue *queue)
{
	static const enum weft_counter_id by_mode[] = {
		[WEFT_MAP_DIRECT] = WEFT_C_DMABUF_BYTES_DIRECT,
		[WEFT_MAP_PAGES] = WEFT_C_DMABUF_BYTES_MAPPED,
		[WEFT_MAP_STAGED] = WEFT_C_DMABUF_BYTES_STAGED,
	};

	weft_rndv_count(queue,
			seg->staging ? WEFT_C_RDMA_BYTES_COPIED :
				       WEFT_C_RDMA_BYTES_DIRECT,
			seg->len);
	weft_rndv_count(queue, WEFT_C_RDMA_SEGMENTS, seg->table.orig_nents);
	if (seg->import && seg->import->import->dmabuf)
		weft_rndv_count(queue, by_mode[seg->map_mode], seg->len);
}

/* The span's memory is the first @len bytes of its staging, from vmalloc(). */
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

/* From the flow's work, for it may wait for a page. */
void weft_dma_seg_release(struct weft_dma_seg *seg)
{
	sg_free_table(&seg->table);
	vfree(seg->staging);
	if (seg->import) {
		dma_seg_unhold_import(seg);
		weft_window_unbook(seg->import->mem,
				   dma_seg_window_use(seg->write));
	} else if (!seg->staging) {
		weft_window_put(&seg->win);
	}
}

int weft_dma_seg_map(struct weft_dma_seg *seg, struct weft_conn *conn,
		     enum dma_data_direction dir)
{
	if (seg->map_mode == WEFT_MAP_DIRECT)
		return 0;
	return ib_dma_map_sgtable_attrs(conn->rail->dev->ib, &seg->table, dir,
					0);
}

void weft_dma_seg_unmap(struct weft_dma_seg *seg, struct weft_conn *conn,
			enum dma_data_direction dir)
{
	if (seg->map_mode != WEFT_MAP_DIRECT)
		ib_dma_unmap_sgtable_attrs(conn->rail->dev->ib, &seg->table,
					   dir, 0);
}
