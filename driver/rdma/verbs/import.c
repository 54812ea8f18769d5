// SPDX-License-Identifier: GPL-2.0
/*
 * Spans of imports.  How a device reaches one depends on the device, so a span
 * has no addresses until its rail is chosen.  All this is the flow's work.
 */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../../mem/attach.h"
#include "../../mem/import.h"
#include "../xfer/flow.h"

int weft_span_import(struct weft_span *span, const struct weft_buf *buf,
		     u64 offset, u32 len, bool write)
{
	u32 skew = offset_in_page(weft_import_at(buf, offset));
	int err = weft_import_hold(buf, write);

	if (err)
		return err;
	span->import = buf;
	span->offset = offset;
	span->write = write;
	span->len = min(len, WEFT_WINDOW_MAX - skew);
	span->place = buf->import->place;
	return 0;
}

/*
 * The pages of a dma-buf are for the CPU, which is what a software device is.
 */
static bool may_use_pages(const struct weft_import *import, bool software)
{
	return import->has_pages && (!import->dmabuf || software);
}

bool weft_span_suits(const struct weft_span *span, const struct weft_conn *conn)
{
	struct weft_dev *dev = conn->rail->dev;

	if (!span->import || span->way == WEFT_WAY_STAGED)
		return true;
	if (span->way == WEFT_WAY_MAPPED)
		return may_use_pages(span->import->import, dev->nic.software);
	return span->way == WEFT_WAY_DIRECT && span->dev_id == dev->id;
}

/* Returns an enum weft_way, or an error.  The direct way gets its addresses. */
static int best_way(struct weft_span *span, u64 dev_id)
{
	struct weft_import *import = span->import->import;
	int err = -EOPNOTSUPP;

	if (import->dmabuf)
		err = weft_attach_nic(span->import, dev_id, span->offset,
				      span->len, &span->table);
	if (err != -EOPNOTSUPP)
		return err ?: WEFT_WAY_DIRECT;
	return may_use_pages(import, weft_nic_is_software(dev_id)) ?
		       WEFT_WAY_MAPPED :
		       WEFT_WAY_STAGED;
}

static int use_pages(struct weft_span *span)
{
	void *at = span->import->import->map.vaddr +
		   weft_import_at(span->import, span->offset);
	unsigned int i, count = PFN_UP(offset_in_page(at) + span->len);
	struct page **pages = kmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	int err;

	if (!pages)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		pages[i] = vmalloc_to_page(at + i * PAGE_SIZE);
	err = sg_alloc_table_from_pages(&span->table, pages, count,
					offset_in_page(at), span->len,
					GFP_KERNEL);
	kfree(pages);
	return err ?: weft_import_open(span->import, span->write);
}

static int stage(struct weft_span *span)
{
	/* Zeroed, since a peer may write less than it says. */
	gfp_t gfp = GFP_KERNEL_ACCOUNT | (span->write ? __GFP_ZERO : 0);

	span->staging = __vmalloc(span->len, gfp);
	if (!span->staging)
		return -ENOMEM;
	if (!span->write) {
		int err = weft_buf_transfer_part(span->import, span->offset,
						 span->len, span->staging,
						 false);

		if (err)
			return err;
	}
	return weft_span_describe_staging(span, span->len);
}

static void unroute(struct weft_span *span)
{
	if (span->way == WEFT_WAY_MAPPED)
		weft_import_close(span->import, span->write);
	span->way = WEFT_WAY_UNDECIDED;
}

/* A span that needs a second way gets the one that suits every device. */
int weft_span_route(struct weft_span *span, u64 dev_id)
{
	bool first = span->way == WEFT_WAY_UNDECIDED;
	int way, err = 0;

	unroute(span);
	sg_free_table(&span->table);
	memset(&span->table, 0, sizeof(span->table));
	way = first ? best_way(span, dev_id) : WEFT_WAY_STAGED;
	if (way < 0)
		err = way;
	else if (way == WEFT_WAY_MAPPED)
		err = use_pages(span);
	else if (way == WEFT_WAY_STAGED)
		err = stage(span);
	if (!err) {
		span->way = way;
		span->dev_id = dev_id;
	}
	return err;
}

/* The device has filled the span. */
int weft_span_store(const struct weft_span *span)
{
	if (span->way != WEFT_WAY_STAGED)
		return 0;
	return weft_buf_transfer_part(span->import, span->offset, span->len,
				      span->staging, true);
}

void weft_span_unimport(struct weft_span *span)
{
	unroute(span);
	weft_import_unhold(span->import->import);
}
