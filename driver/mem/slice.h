/* SPDX-License-Identifier: GPL-2.0 */
/* Slices of a scatterlist that is mapped for a device. */
#ifndef WEFT_MEM_SLICE_H
#define WEFT_MEM_SLICE_H

#include <linux/scatterlist.h>

/**
 * struct weft_sg_cursor - a place in a mapped scatterlist; starts zeroed
 * @sg: an entry
 * @left: how many there are from it on
 * @offset: of its first byte
 */
struct weft_sg_cursor {
	struct scatterlist *sg;
	unsigned int left;
	u64 offset;
};

int weft_sg_slice(const struct sg_table *whole, struct weft_sg_cursor *cursor,
		  u64 offset, u32 len, struct sg_table *slice);

#endif /* WEFT_MEM_SLICE_H */
