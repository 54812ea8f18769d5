// SPDX-License-Identifier: GPL-2.0
/* Spans: from pinned pages to a device's addresses. */
#include <linux/highmem.h>
#include <linux/vmalloc.h>

#include "../../mem/import.h"
#include "../xfer/flow.h"

static enum weft_window_use use_of(bool write)
{
	return write ? WEFT_WINDOW_DMA_WRITE : WEFT_WINDOW_DMA_READ;
}

/* The window is pinned.  If this fails, it is not any more. */
static int describe(struct weft_span *span)
{
	struct weft_window *win = &span->win;
	int err;

	span->len = win->len;
	span->place.node = page_to_nid(win->pages[0]);
	err = sg_alloc_table_from_pages(&span->table, win->pages, win->nr_pages,
					win->offset, win->len, GFP_KERNEL);
	if (err)
		weft_window_put(win);
	return err;
}

/*
 * Make the span up to @len bytes of a buffer.  From the flow's work, which
 * after -EAGAIN runs again when it is worth it.
 */
int weft_span_take(struct weft_span *span, struct weft_flow *flow,
		   const struct weft_buf *buf, u64 offset, u32 len, bool write)
{
	enum weft_window_use use = use_of(write);
	int err;

	flow->mem = buf->mem;
	if (!buf->import) {
		err = weft_window_get(&span->win, buf, offset, len, use,
				      &flow->waiter);
		return err ?: describe(span);
	}
	err = weft_buf_ready(buf, write, &flow->waiter);
	err = err ?: weft_window_book(buf->mem, use, &flow->waiter);
	if (err)
		return err;
	err = weft_span_import(span, buf, offset, len, write);
	if (err)
		weft_window_unbook(buf->mem, use);
	return err;
}

/* The span has crossed the wire as it is. */
void weft_span_count(const struct weft_span *span, struct weft_flow *flow)
{
	static const enum weft_counter_id by_way[] = {
		[WEFT_WAY_DIRECT] = WEFT_C_DMABUF_BYTES_DIRECT,
		[WEFT_WAY_MAPPED] = WEFT_C_DMABUF_BYTES_MAPPED,
		[WEFT_WAY_STAGED] = WEFT_C_DMABUF_BYTES_STAGED,
	};

	weft_flow_count(flow,
			span->staging ? WEFT_C_RDMA_BYTES_COPIED :
					WEFT_C_RDMA_BYTES_DIRECT,
			span->len);
	weft_flow_count(flow, WEFT_C_RDMA_SEGMENTS, span->table.orig_nents);
	if (span->import && span->import->import->dmabuf)
		weft_flow_count(flow, by_way[span->way], span->len);
}

/* The span's memory is the first @len bytes of its staging, from vmalloc(). */
int weft_span_describe_staging(struct weft_span *span, u32 len)
{
	int i, err = sg_alloc_table(&span->table, PFN_UP(len), GFP_KERNEL);
	struct scatterlist *sg;

	if (err)
		return err;
	span->len = len;
	if (!span->import)
		span->place.node = page_to_nid(vmalloc_to_page(span->staging));
	for_each_sgtable_sg(&span->table, sg, i)
		sg_set_page(sg, vmalloc_to_page(span->staging + i * PAGE_SIZE),
			    min_t(u32, len - i * PAGE_SIZE, PAGE_SIZE), 0);
	flush_kernel_vmap_range(span->staging, len);
	return 0;
}

/* From the flow's work, for it may wait for a page. */
void weft_span_release(struct weft_span *span)
{
	sg_free_table(&span->table);
	vfree(span->staging);
	if (span->import) {
		weft_span_unimport(span);
		weft_window_unbook(span->import->mem, use_of(span->write));
	} else if (!span->staging) {
		weft_window_put(&span->win);
	}
}

int weft_span_map(struct weft_span *span, struct weft_conn *conn,
		  enum dma_data_direction dir)
{
	if (span->way == WEFT_WAY_DIRECT)
		return 0;
	return ib_dma_map_sgtable_attrs(conn->rail->dev->ib, &span->table, dir,
					0);
}

void weft_span_unmap(struct weft_span *span, struct weft_conn *conn,
		     enum dma_data_direction dir)
{
	if (span->way != WEFT_WAY_DIRECT)
		ib_dma_unmap_sgtable_attrs(conn->rail->dev->ib, &span->table,
					   dir, 0);
}
