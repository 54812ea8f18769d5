// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching a NIC to a dma-buf, for it to move the data itself.  An attachment
 * is made on first need, pinned, and kept until the import or the NIC goes.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "../compat.h"
#include "import.h"

/**
 * struct attachment - one NIC's view of an import
 * @in_import: in the import's list
 * @node: in the list of all
 * @nic: the caller's name for the device
 * @attach: the exporter's, or NULL if it refused
 * @table: the device's addresses of the whole dma-buf
 */
struct attachment {
	struct list_head in_import;
	struct list_head node;
	const void *nic;
	struct dma_buf_attachment *attach;
	struct sg_table *table;
};

/* Guards the list of all attachments, and each import's. */
static DEFINE_MUTEX(attach_lock);
static LIST_HEAD(attachments);

/* What is pinned does not move. */
static void move_notify(struct dma_buf_attachment *attach)
{
}

static const struct dma_buf_attach_ops importer_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = move_notify,
};

static struct sg_table *pin_and_map(struct dma_buf_attachment *attach)
{
	struct dma_resv *resv = attach->dmabuf->resv;
	struct sg_table *table = NULL;

	dma_resv_lock(resv, NULL);
	if (!dma_buf_pin(attach)) {
		table = dma_buf_map_attachment(attach, DMA_BIDIRECTIONAL);
		if (IS_ERR(table)) {
			table = NULL;
			dma_buf_unpin(attach);
		}
	}
	dma_resv_unlock(resv);
	return table;
}

/* A refusal, as where the PCIe tree has no way for peers, is remembered too. */
static struct attachment *attach(struct weft_import *import, const void *nic,
				 struct device *dev)
{
	struct dma_buf_attachment *attach;
	struct attachment *view;

	list_for_each_entry(view, &import->attachments, in_import)
		if (view->nic == nic)
			return view;
	view = kzalloc(sizeof(*view), GFP_KERNEL_ACCOUNT);
	if (!view)
		return NULL;
	view->nic = nic;
	list_add(&view->in_import, &import->attachments);
	list_add(&view->node, &attachments);

	attach = dma_buf_dynamic_attach(import->dmabuf, dev, &importer_ops,
					view);
	if (IS_ERR(attach))
		return view;
	view->table = pin_and_map(attach);
	if (view->table)
		view->attach = attach;
	else
		dma_buf_detach(import->dmabuf, attach);
	return view;
}

static void detach(struct attachment *view)
{
	struct dma_buf_attachment *attach = view->attach;

	if (attach) {
		dma_resv_lock(attach->dmabuf->resv, NULL);
		dma_buf_unmap_attachment(attach, view->table,
					 DMA_BIDIRECTIONAL);
		dma_buf_unpin(attach);
		dma_resv_unlock(attach->dmabuf->resv);
		dma_buf_detach(attach->dmabuf, attach);
	}
	list_del(&view->in_import);
	list_del(&view->node);
	kfree(view);
}

/*
 * Counts the pieces of @whole in a range, and gives them to @out if there is
 * one.
 */
static unsigned int slice(struct sg_table *whole, u64 offset, u32 len,
			  struct scatterlist *out)
{
	unsigned int i, count = 0;
	struct scatterlist *sg;
	u32 part;

	for_each_sgtable_dma_sg(whole, sg, i) {
		if (offset >= sg_dma_len(sg)) {
			offset -= sg_dma_len(sg);
			continue;
		}
		part = min_t(u64, len, sg_dma_len(sg) - offset);
		if (out) {
			sg_dma_address(out) = sg_dma_address(sg) + offset;
			sg_dma_len(out) = part;
			out = sg_next(out);
		}
		count++;
		offset = 0;
		len -= part;
		if (!len)
			return count;
	}
	return 0;
}

/*
 * Fill @table with the device's addresses of a range of the dma-buf, if it can.
 */
int weft_import_addresses(struct weft_import *import, const void *nic,
			  struct device *dev, u64 offset, u32 len,
			  struct sg_table *table)
{
	struct attachment *view;
	unsigned int count = 0;
	int err = -EOPNOTSUPP;

	mutex_lock(&attach_lock);
	view = attach(import, nic, dev);
	if (view && view->table)
		count = slice(view->table, offset, len, NULL);
	if (count)
		err = sg_alloc_table(table, count, GFP_KERNEL);
	if (!err)
		slice(view->table, offset, len, table->sgl);
	mutex_unlock(&attach_lock);
	return err;
}

/* The exporter may have had to move the memory, to map it.  Hold no lock. */
void weft_import_await_move(struct weft_import *import)
{
	dma_resv_wait_timeout(import->dmabuf->resv, DMA_RESV_USAGE_KERNEL,
			      false, MAX_SCHEDULE_TIMEOUT);
}

void weft_import_detach(struct weft_import *import)
{
	struct attachment *view, *next;

	mutex_lock(&attach_lock);
	list_for_each_entry_safe(view, next, &import->attachments, in_import)
		detach(view);
	mutex_unlock(&attach_lock);
}

/* The device moves no more data. */
void weft_imports_detach(const void *nic)
{
	struct attachment *view, *next;

	mutex_lock(&attach_lock);
	list_for_each_entry_safe(view, next, &attachments, node)
		if (view->nic == nic)
			detach(view);
	mutex_unlock(&attach_lock);
}
