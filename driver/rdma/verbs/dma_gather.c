// SPDX-License-Identifier: GPL-2.0
/*
 * A segment of a list has a part for each span, and its scatterlist is all
 * their addresses in a row.  So a fragment costs one CTS, one memory region and
 * one WRITE_DONE, however many spans it covers.
 *
 * A write can gather from anywhere, but a memory region has no gaps inside a
 * page.  So the spans that a device writes join only where they meet on page
 * boundaries.  Short ones that do not are staged: copying them costs less than
 * a fragment each.  So are spans that a device reads, if they are so short that
 * MAX_PARTS make no fragment worth sending.  Imports are never staged here,
 * since the CPU may have no way to them.
 */
#include <linux/highmem.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../mem/buffer_list.h"
#include "../../mem/import.h"
#include "dma_gather.h"

/* Enough for a fragment of single pages. */
#define MAX_PARTS 256
#define STAGE_BELOW SZ_64K

/* Some bytes of one span, and where they begin in their page. */
struct piece {
	const struct weft_buf *area;
	u64 offset;
	u64 len;
	u32 skew;
};

static struct piece piece_at(const struct weft_buf *buf, u64 offset, u32 len)
{
	struct piece piece = { .offset = offset, .len = len };
	const struct weft_buf *area = weft_buf_locate(buf, &piece.offset,
						      &piece.len);

	piece.area = area;
	piece.skew = offset_in_page(area->import ?
					    weft_import_at(area, piece.offset) :
					    area->addr + piece.offset);
	return piece;
}

u32 weft_dma_gather_fit(const struct weft_buf *buf, u64 offset, u32 len,
			unsigned int mr_pages, bool bounces)
{
	struct piece first;

	len = min_t(u32, len, mr_pages * PAGE_SIZE);
	if (!buf->list->has_spans)
		return len;
	first = piece_at(buf, offset, len);
	if (first.len == len)
		return weft_dma_seg_fit(first.area, first.offset, len, mr_pages,
					bounces);
	return min_t(u32, len, mr_pages * PAGE_SIZE - first.skew);
}

/* How many of @len bytes can be parts of one segment, and in how many parts. */
static u32 gather_joinable(const struct weft_buf *buf, u64 offset, u32 len,
			   bool write, unsigned int *nr_parts)
{
	struct piece piece;
	u32 done = 0;

	*nr_parts = 0;
	while (done < len && *nr_parts < MAX_PARTS) {
		piece = piece_at(buf, offset + done, len - done);
		if (write && done && piece.skew)
			break;
		done += piece.len;
		++*nr_parts;
		if (write && offset_in_page(piece.skew + piece.len))
			break;
	}
	return done;
}

/* How many of @len bytes are in a row of short spans of host memory. */
static u32 gather_stageable(const struct weft_buf *buf, u64 offset, u32 len)
{
	struct piece piece;
	u32 done;

	for (done = 0; done < len; done += piece.len) {
		piece = piece_at(buf, offset + done, len - done);
		if (piece.area->import || piece.len >= STAGE_BELOW)
			break;
	}
	return done;
}

static enum weft_window_use gather_window_use(bool write)
{
	return write ? WEFT_WINDOW_DMA_WRITE : WEFT_WINDOW_DMA_READ;
}

/*
 * Copy up to *@len bytes to the staging.  The segment ends before a bad byte,
 * so that the next starts with it, and the peer learns which it is.
 */
static int gather_copy_in(struct weft_dma_seg *seg, u32 *len)
{
	const struct weft_dma_gather *gather = seg->gather;
	u64 at;
	int err;

	do {
		at = gather->offset;
		err = weft_buf_list_transfer(gather->buf, &at, at + *len,
					     seg->staging, false);
		*len = at - gather->offset;
	} while (err && *len);
	return err;
}

static int gather_stage(struct weft_dma_seg *seg, u32 len,
			struct weft_window_waiter *waiter)
{
	struct weft_dma_gather *gather = seg->gather;
	enum weft_window_use use = gather_window_use(gather->write);
	int err = weft_window_book(gather->buf->mem, use, waiter);

	if (err)
		return err;
	/* Zeroed, since a peer may write less than it says. */
	seg->staging = __vmalloc(len, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	err = seg->staging ? 0 : -ENOMEM;
	if (!err && !gather->write)
		err = gather_copy_in(seg, &len);
	err = err ?: weft_dma_seg_use_staging(seg, len);
	if (err) {
		vfree(seg->staging);
		weft_window_unbook(gather->buf->mem, use);
	}
	return err;
}

/* A later part that fails only ends the segment; the next then starts there. */
static int gather_pin_parts(struct weft_dma_seg *seg, u32 len,
			    unsigned int most,
			    struct weft_window_waiter *waiter)
{
	struct weft_dma_gather *gather = seg->gather;
	struct weft_dma_seg *part;
	struct piece piece;
	int err = 0;

	while (seg->len < len && gather->nr_parts < most) {
		part = &gather->parts[gather->nr_parts];
		part->is_extra = gather->nr_parts;
		piece = piece_at(gather->buf, gather->offset + seg->len,
				 len - seg->len);
		err = weft_dma_seg_pin(part, piece.area, piece.offset,
				       piece.len, gather->write, waiter);
		if (err)
			break;
		seg->len += part->len;
		gather->nr_parts++;
	}
	seg->place = gather->parts->place;
	return gather->nr_parts ? 0 : err;
}

/* Returns how many parts the next *@len bytes take, or 0 to stage them. */
static unsigned int gather_plan(const struct weft_buf *buf, u64 offset,
				u32 *len, bool write)
{
	unsigned int nr_parts;
	u32 direct, staged = 0;

	if (!buf->list->has_spans)
		return 0;
	direct = gather_joinable(buf, offset, *len, write, &nr_parts);
	if (direct < STAGE_BELOW)
		staged = gather_stageable(buf, offset, *len);
	*len = max(direct, staged);
	return staged > direct ? 0 : nr_parts;
}

int weft_dma_gather_pin(struct weft_dma_seg *seg, const struct weft_buf *buf,
			u64 offset, u32 len, bool write,
			struct weft_window_waiter *waiter)
{
	unsigned int nr_parts = gather_plan(buf, offset, &len, write);
	struct weft_dma_gather *gather;
	struct piece only;
	int err;

	if (nr_parts == 1) {
		only = piece_at(buf, offset, len);
		return weft_dma_seg_pin(seg, only.area, only.offset, len, write,
					waiter);
	}
	gather = kvzalloc(struct_size(gather, parts, nr_parts),
			  GFP_KERNEL_ACCOUNT);
	if (!gather)
		return -ENOMEM;
	gather->buf = buf;
	gather->offset = offset;
	gather->write = write;
	seg->gather = gather;
	err = nr_parts ? gather_pin_parts(seg, len, nr_parts, waiter) :
			 gather_stage(seg, len, waiter);
	if (err) {
		kvfree(gather);
		*seg = (struct weft_dma_seg){};
	}
	return err;
}

bool weft_dma_gather_suits(const struct weft_dma_seg *seg,
			   const struct weft_dev *dev)
{
	const struct weft_dma_seg *part;

	weft_for_each_part(part, seg->gather)
		if (!weft_dma_seg_suits(part, dev))
			return false;
	return true;
}

/* Release the parts from @keep on. */
static void gather_truncate(struct weft_dma_seg *seg, unsigned int keep)
{
	struct weft_dma_gather *gather = seg->gather;
	struct weft_dma_seg *part;

	while (gather->nr_parts > keep) {
		part = &gather->parts[--gather->nr_parts];
		seg->len -= part->len;
		weft_dma_seg_release(part);
	}
}

/* All parts are mapped: put their addresses in the segment's own table. */
static void gather_join_tables(struct weft_dma_seg *seg)
{
	struct scatterlist *sg, *out = seg->table.sgl;
	struct weft_dma_seg *part;
	unsigned int i;

	seg->table.nents = 0;
	weft_for_each_part(part, seg->gather) {
		for_each_sgtable_dma_sg(&part->table, sg, i) {
			sg_dma_address(out) = sg_dma_address(sg);
			sg_dma_len(out) = sg_dma_len(sg);
			out = sg_next(out);
		}
		seg->table.nents += part->table.nents;
	}
}

int weft_dma_gather_prepare(struct weft_dma_seg *seg, u64 dev_id)
{
	struct weft_dma_gather *gather = seg->gather;
	unsigned int nents = 0;
	struct weft_dma_seg *part;
	bool direct = true;
	int err;

	if (!gather->nr_parts)
		return 0;
	sg_free_table(&seg->table);
	memset(&seg->table, 0, sizeof(seg->table));
	gather->good = 0;
	weft_for_each_part(part, gather) {
		err = weft_dma_seg_prepare(part, dev_id);
		/* A send's segment may still shrink, as when it was pinned. */
		if (err && !gather->write && gather->good) {
			gather_truncate(seg, part - gather->parts);
			break;
		}
		if (err)
			return err;
		gather->good += part->len;
		seg->place.refused |= part->place.refused;
		nents += part->table.orig_nents;
		direct &= part->map_mode == WEFT_MAP_DIRECT;
	}
	err = sg_alloc_table(&seg->table, nents, GFP_KERNEL_ACCOUNT);
	if (err)
		return err;
	seg->map_mode = direct ? WEFT_MAP_DIRECT : WEFT_MAP_PAGES;
	if (direct)
		gather_join_tables(seg);
	return 0;
}

int weft_dma_gather_begin(struct weft_dma_seg *seg, struct weft_qp *qp)
{
	struct weft_dma_seg *part;
	int err = 0;

	weft_for_each_part(part, seg->gather)
		err = err ?: weft_dma_seg_begin(part, qp);
	return err;
}

/* Attached parts keep their accesses, since the caller may try again. */
static void gather_undo_map(struct weft_dma_seg *seg, struct weft_dev *dev,
			    enum dma_data_direction dir)
{
	struct weft_dma_seg *part;

	weft_for_each_part(part, seg->gather)
		if (part->mapped)
			weft_dma_seg_unmap(part, dev, dir);
}

int weft_dma_gather_map(struct weft_dma_seg *seg, struct weft_dev *dev,
			enum dma_data_direction dir)
{
	struct weft_dma_seg *part;
	int err;

	weft_for_each_part(part, seg->gather) {
		err = weft_dma_seg_map(part, dev, dir);
		if (err) {
			gather_undo_map(seg, dev, dir);
			return err;
		}
	}
	gather_join_tables(seg);
	seg->mapped = true;
	return 0;
}

void weft_dma_gather_unmap(struct weft_dma_seg *seg, struct weft_dev *dev,
			   enum dma_data_direction dir)
{
	struct weft_dma_seg *part;

	weft_for_each_part(part, seg->gather)
		weft_dma_seg_unmap(part, dev, dir);
	seg->mapped = false;
}

int weft_dma_gather_flush(struct weft_dma_seg *seg, struct weft_flushes *done)
{
	struct weft_dma_seg *part;
	int err = 0;

	weft_for_each_part(part, seg->gather)
		err = err ?: weft_dma_seg_flush(part, done);
	weft_for_each_part(part, seg->gather)
		part->unflushed |= err && part->import;
	return err;
}

int weft_dma_gather_copy_back(const struct weft_dma_seg *seg)
{
	struct weft_dma_gather *gather = seg->gather;
	u64 at = gather->offset;
	struct weft_dma_seg *part;
	int err = 0;

	if (seg->staging) {
		invalidate_kernel_vmap_range(seg->staging, seg->len);
		err = weft_buf_list_transfer(gather->buf, &at, at + seg->len,
					     seg->staging, true);
	}
	weft_for_each_part(part, gather) {
		err = weft_dma_seg_copy_back(part);
		if (err)
			break;
		at += part->len;
	}
	gather->good = at - gather->offset;
	return err;
}

void weft_dma_gather_release(struct weft_dma_seg *seg)
{
	struct weft_dma_gather *gather = seg->gather;
	u32 len = seg->len;

	sg_free_table(&seg->table);
	if (seg->staging) {
		vfree(seg->staging);
		weft_window_unbook(gather->buf->mem,
				   gather_window_use(gather->write));
	}
	gather_truncate(seg, 0);
	/* The caller may still ask how long it was. */
	seg->len = len;
	kvfree(gather);
	seg->gather = NULL;
}
