/* SPDX-License-Identifier: GPL-2.0 */
/* DMA segments: parts of buffers, made ready for a device to read or write. */
#ifndef WEFT_RDMA_DMA_SEG_H
#define WEFT_RDMA_DMA_SEG_H

#include <linux/scatterlist.h>

#include "../../mem/nic_copy.h"
#include "device.h"

/* How a device reaches a segment. */
enum weft_map_mode {
	WEFT_MAP_UNDECIDED,
	WEFT_MAP_DIRECT, /* by an attachment, or a cached pin's mapping */
	WEFT_MAP_PAGES, /* by a mapping of the segment's own pages */
	WEFT_MAP_STAGED, /* through a copy */
};

/**
 * struct weft_dma_seg - memory that a device reads or writes
 * @win: pinned pages of a user's buffer
 * @staging: the kernel's own memory, in place of @win
 * @import: the buffer, in place of @win, if that is in an import; held open
 * @gather: in place of those three, if it covers many spans of a list
 * @offset: in @import
 * @access: the device's, to an import's attachment
 * @qp: that @access has begun on
 * @dev_id: of the device that @map_mode was chosen for
 * @map_mode: enum weft_map_mode
 * @write: the device writes @import
 * @is_extra: set before it is pinned, for a part of such a one but the first
 * @unflushed: a flush of it has failed, so it is to be staged
 * @mapped: the DMA API has given @table its addresses
 * @len: in bytes
 * @max_segment: no entry of @table is longer, unless it is WEFT_MAP_DIRECT
 * @place: where in the machine its first page is
 * @table: its memory, for the device
 */
struct weft_dma_seg {
	struct weft_window win;
	void *staging;
	const struct weft_buf *import;
	struct weft_dma_gather *gather;
	u64 offset;
	struct weft_access access;
	struct weft_qp *qp;
	u64 dev_id;
	u8 map_mode;
	bool write;
	bool is_extra;
	bool unflushed;
	bool mapped;
	u32 len;
	u32 max_segment;
	struct weft_locality place;
	struct sg_table table;
};

static inline bool weft_dma_seg_is_mapped(const struct weft_dma_seg *seg)
{
	return seg->mapped || seg->map_mode == WEFT_MAP_DIRECT;
}

void weft_dma_init_nic(struct weft_dev *dev);
u32 weft_dma_seg_fit(const struct weft_buf *buf, u64 offset, u32 len,
		     unsigned int mr_pages, bool bounces);
int weft_dma_seg_pin(struct weft_dma_seg *seg, const struct weft_buf *buf,
		     u64 offset, u32 len, bool write,
		     struct weft_window_waiter *waiter);
int weft_dma_seg_pin_cached(struct weft_dma_seg *seg,
			    const struct weft_buf *buf, u64 offset, u32 len,
			    bool write);
int weft_dma_seg_use_staging(struct weft_dma_seg *seg, u32 len);
bool weft_dma_seg_suits(const struct weft_dma_seg *seg,
			const struct weft_dev *dev);
int weft_dma_seg_prepare(struct weft_dma_seg *seg, u64 dev_id);
int weft_dma_seg_begin(struct weft_dma_seg *seg, struct weft_qp *qp);
int weft_dma_seg_map(struct weft_dma_seg *seg, struct weft_dev *dev,
		     enum dma_data_direction dir);
void weft_dma_seg_unmap(struct weft_dma_seg *seg, struct weft_dev *dev,
			enum dma_data_direction dir);
bool weft_dma_is_crowded(const struct weft_dev *dev);
int weft_dma_seg_flush(struct weft_dma_seg *seg, struct weft_flushes *done);
int weft_dma_seg_copy_back(const struct weft_dma_seg *seg);
void weft_dma_seg_release(struct weft_dma_seg *seg);

#endif /* WEFT_RDMA_DMA_SEG_H */
