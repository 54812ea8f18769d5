// SPDX-License-Identifier: GPL-2.0
/* Spans: from pinned pages to a device's addresses. */
#include <linux/highmem.h>
#include <linux/vmalloc.h>

#include "flow.h"

/* The window is pinned.  If this fails, it is not any more. */
int weft_span_describe(struct weft_span *span)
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

/* The span's memory is the first @len bytes of its staging, from vmalloc(). */
int weft_span_describe_staging(struct weft_span *span, u32 len)
{
	int i, err = sg_alloc_table(&span->table, PFN_UP(len), GFP_KERNEL);
	struct scatterlist *sg;

	if (err)
		return err;
	span->len = len;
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
	if (span->staging)
		vfree(span->staging);
	else
		weft_window_put(&span->win);
}

int weft_span_map(struct weft_span *span, struct weft_conn *conn,
		  enum dma_data_direction dir)
{
	return ib_dma_map_sgtable_attrs(conn->rail->dev->ib, &span->table, dir,
					0);
}

void weft_span_unmap(struct weft_span *span, struct weft_conn *conn,
		     enum dma_data_direction dir)
{
	ib_dma_unmap_sgtable_attrs(conn->rail->dev->ib, &span->table, dir, 0);
}
