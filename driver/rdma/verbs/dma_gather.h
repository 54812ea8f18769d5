/* SPDX-License-Identifier: GPL-2.0 */
/* DMA segments that cover many spans of a list. */
#ifndef WEFT_RDMA_DMA_GATHER_H
#define WEFT_RDMA_DMA_GATHER_H

#include "dma_seg.h"

/**
 * struct weft_dma_gather - the spans behind a segment
 * @buf: has the list
 * @offset: of the segment in @buf
 * @good: after an error, the segment's bytes before the first bad one
 * @write: the device writes them
 * @nr_parts: 0 if the segment's staging stands in for the spans
 * @parts: a plain segment for each span
 */
struct weft_dma_gather {
	const struct weft_buf *buf;
	u64 offset;
	u32 good;
	bool write;
	unsigned int nr_parts;
	struct weft_dma_seg parts[];
};

#define weft_for_each_part(part, gather) \
	for (part = (gather)->parts;     \
	     part < (gather)->parts + (gather)->nr_parts; part++)

static inline bool weft_dma_seg_has_parts(const struct weft_dma_seg *seg)
{
	return seg->gather && seg->gather->nr_parts;
}

/* Where in a segment an error of preparing or copying back arose. */
static inline u32 weft_dma_seg_good(const struct weft_dma_seg *seg)
{
	return seg->gather ? seg->gather->good : 0;
}

/* For dma_seg.c, whose functions of like names say what they do. */
u32 weft_dma_gather_fit(const struct weft_buf *buf, u64 offset, u32 len,
			unsigned int mr_pages, bool bounces);
int weft_dma_gather_pin(struct weft_dma_seg *seg, const struct weft_buf *buf,
			u64 offset, u32 len, bool write,
			struct weft_window_waiter *waiter);
bool weft_dma_gather_suits(const struct weft_dma_seg *seg,
			   const struct weft_dev *dev);
int weft_dma_gather_prepare(struct weft_dma_seg *seg, u64 dev_id);
int weft_dma_gather_begin(struct weft_dma_seg *seg, struct weft_qp *qp);
int weft_dma_gather_flush(struct weft_dma_seg *seg, struct weft_flushes *done);
int weft_dma_gather_copy_back(const struct weft_dma_seg *seg);
void weft_dma_gather_release(struct weft_dma_seg *seg);

/* Only for a segment that has parts. */
int weft_dma_gather_map(struct weft_dma_seg *seg, struct weft_dev *dev,
			enum dma_data_direction dir);
void weft_dma_gather_unmap(struct weft_dma_seg *seg, struct weft_dev *dev,
			   enum dma_data_direction dir);

#endif /* WEFT_RDMA_DMA_GATHER_H */
