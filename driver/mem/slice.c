// SPDX-License-Identifier: GPL-2.0
/* Slices of a mapped scatterlist.  They have DMA addresses, and no pages. */
#include <linux/gfp.h>

#include "slice.h"

static void sg_cursor_seek(struct weft_sg_cursor *at,
			   const struct sg_table *whole, u64 offset)
{
	if (!at->left || offset < at->offset)
		*at = (struct weft_sg_cursor){ whole->sgl, whole->nents };
	while (at->left && offset - at->offset >= sg_dma_len(at->sg)) {
		at->offset += sg_dma_len(at->sg);
		at->sg = sg_next(at->sg);
		at->left--;
	}
}

/* Count the entries in a range that begins in @at's.  Copy them to any @out. */
static unsigned int sg_copy_range(const struct weft_sg_cursor *at, u64 offset,
				  u32 len, struct scatterlist *out)
{
	struct scatterlist *sg;
	unsigned int i;
	u32 part;

	offset -= at->offset;
	for_each_sg(at->sg, sg, at->left, i) {
		part = min_t(u64, len, sg_dma_len(sg) - offset);
		if (out) {
			sg_dma_address(out) = sg_dma_address(sg) + offset;
			sg_dma_len(out) = part;
			out = sg_next(out);
		}
		offset = 0;
		len -= part;
		if (!len)
			return i + 1;
	}
	return 0;
}

/*
 * Make @slice the @len bytes at @offset of @whole, or return -EOPNOTSUPP if
 * that ends too soon.  A transfer's slices follow each other, so with the same
 * @cursor it walks a long list once, and not once for each.
 */
int weft_sg_slice(const struct sg_table *whole, struct weft_sg_cursor *cursor,
		  u64 offset, u32 len, struct sg_table *slice)
{
	unsigned int count;
	int err;

	sg_cursor_seek(cursor, whole, offset);
	count = sg_copy_range(cursor, offset, len, NULL);
	err = count ? sg_alloc_table(slice, count, GFP_KERNEL) : -EOPNOTSUPP;
	if (!err)
		sg_copy_range(cursor, offset, len, slice->sgl);
	return err;
}
