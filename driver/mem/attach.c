// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching a NIC to a dma-buf, for it to move the data itself.  An attachment
 * is made on first need, pinned, and kept until the import or the NIC goes.
 *
 * Only the import's work calls the exporter, and it holds none of weft's locks
 * when it does.
 */
#include <linux/dma-resv.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "../compat.h"
#include "attach.h"
#include "import.h"
#include "import_work.h"
#include "pin_map.h"
#include "slice.h"

/**
 * struct nic_attachment - one NIC's mapping of an import
 * @in_import: in the import's list, under its mutex
 * @in_nic: in the NIC's list, under nics_lock
 * @import: the import
 * @nic: the NIC, which outlasts it
 * @answered: the exporter has agreed or refused; a refusal is remembered too
 * @stale: the NIC is going
 * @attach: the exporter's, or NULL
 * @table: the NIC's addresses of the whole dma-buf, or NULL
 * @cursor: the entry of @table in which the last slice began
 */
struct nic_attachment {
	struct list_head in_import;
	struct list_head in_nic;
	struct weft_import *import;
	struct weft_nic *nic;
	bool answered;
	bool stale;
	struct dma_buf_attachment *attach;
	struct sg_table *table;
	struct weft_sg_cursor cursor;
};

bool weft_attach_software;

static DEFINE_SPINLOCK(nics_lock);
static LIST_HEAD(nics);

void weft_nic_add(struct weft_nic *nic)
{
	INIT_LIST_HEAD(&nic->attachments);
	INIT_LIST_HEAD(&nic->pin_maps);
	spin_lock(&nics_lock);
	list_add_rcu(&nic->node, &nics);
	spin_unlock(&nics_lock);
}

static bool nic_is_unused(struct weft_nic *nic)
{
	bool unused;

	spin_lock(&nics_lock);
	unused = list_empty(&nic->attachments);
	spin_unlock(&nics_lock);
	return unused;
}

/* The wait cannot be cut short: an unmap needs the device's IOMMU domain. */
void weft_nic_remove(struct weft_nic *nic)
{
	struct nic_attachment *att;

	spin_lock(&nics_lock);
	list_del_rcu(&nic->node);
	list_for_each_entry(att, &nic->attachments, in_nic) {
		WRITE_ONCE(att->stale, true);
		weft_import_queue_work(att->import);
	}
	spin_unlock(&nics_lock);
	weft_pin_maps_remove_nic(nic);
	wait_var_event(&nics, nic_is_unused(nic));
}

/* Under RCU or nics_lock. */
struct weft_nic *weft_nic_find(u64 id)
{
	struct weft_nic *nic;

	list_for_each_entry_rcu(nic, &nics, node, lockdep_is_held(&nics_lock))
		if (nic->id == id)
			return nic;
	return NULL;
}

bool weft_nic_is_software(u64 nic_id)
{
	struct weft_nic *nic;
	bool software;

	spin_lock(&nics_lock);
	nic = weft_nic_find(nic_id);
	software = nic && nic->software;
	spin_unlock(&nics_lock);
	return software;
}

/* The dma-buf is pinned, so it never moves. */
static void attachment_move_notify(struct dma_buf_attachment *attach)
{
}

static const struct dma_buf_attach_ops nic_importer_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = attachment_move_notify,
};

static const struct dma_buf_attach_ops cpu_importer_ops = {
	.invalidate_mappings = attachment_move_notify,
};

void weft_dmabuf_unpin(struct dma_buf_attachment *attach)
{
	struct dma_buf *dmabuf = attach->dmabuf;

	if (dmabuf->ops->pin) {
		dma_resv_lock(dmabuf->resv, NULL);
		dma_buf_unpin(attach);
		dma_resv_unlock(dmabuf->resv);
	}
	dma_buf_detach(dmabuf, attach);
}

/*
 * An exporter without a pin operation keeps the memory in place while anything
 * is attached.  A dynamic attachment would have it mapped for DMA at once,
 * which the CPU's device cannot be.
 */
struct dma_buf_attachment *weft_dmabuf_pin(struct weft_import *import,
					   struct device *dev, bool for_nic)
{
	struct dma_buf *dmabuf = import->dmabuf;
	struct dma_buf_attachment *attach;
	int err = 0;

	if (for_nic || dmabuf->ops->pin)
		attach = dma_buf_dynamic_attach(dmabuf, dev,
						for_nic ? &nic_importer_ops :
							  &cpu_importer_ops,
						NULL);
	else
		attach = dma_buf_attach(dmabuf, dev);
	if (IS_ERR(attach))
		return NULL;
	if (dmabuf->ops->pin) {
		dma_resv_lock(dmabuf->resv, NULL);
		err = dma_buf_pin(attach);
		dma_resv_unlock(dmabuf->resv);
	}
	if (err) {
		dma_buf_detach(dmabuf, attach);
		return NULL;
	}
	if (weft_import_await_move(import))
		return attach;
	weft_dmabuf_unpin(attach);
	return NULL;
}

static void attachment_unmap(struct nic_attachment *att)
{
	struct dma_resv *resv = att->import->dmabuf->resv;

	if (att->table) {
		dma_resv_lock(resv, NULL);
		dma_buf_unmap_attachment(att->attach, att->table,
					 DMA_BIDIRECTIONAL);
		dma_resv_unlock(resv);
	}
	if (att->attach)
		weft_dmabuf_unpin(att->attach);
	att->table = NULL;
	att->attach = NULL;
}

static void attachment_map(struct nic_attachment *att)
{
	struct dma_resv *resv = att->import->dmabuf->resv;
	struct sg_table *table;

	att->attach = weft_dmabuf_pin(att->import, att->nic->dev, true);
	if (!att->attach)
		return;
	dma_resv_lock(resv, NULL);
	table = dma_buf_map_attachment(att->attach, DMA_BIDIRECTIONAL);
	dma_resv_unlock(resv);
	att->table = IS_ERR(table) ? NULL : table;
	if (!att->table || !weft_import_await_move(att->import))
		attachment_unmap(att);
}

static void attachment_destroy(struct nic_attachment *att)
{
	attachment_unmap(att);
	spin_lock(&nics_lock);
	list_del(&att->in_nic);
	spin_unlock(&nics_lock);
	kfree(att);

	/* Orders the change to the list before the look at the waiters. */
	smp_mb();
	wake_up_var(&nics);
}

/* Others only add to the list's end, so the loop can drop the mutex. */
void weft_attachments_update(struct weft_import *import, bool ending)
{
	struct nic_attachment *att, *next;

	mutex_lock(&import->attach_lock);
	list_for_each_entry_safe(att, next, &import->attachments, in_import) {
		if (ending || READ_ONCE(att->stale)) {
			list_del(&att->in_import);
			mutex_unlock(&import->attach_lock);
			attachment_destroy(att);
			mutex_lock(&import->attach_lock);
		} else if (!att->answered) {
			mutex_unlock(&import->attach_lock);
			attachment_map(att);
			mutex_lock(&import->attach_lock);
			att->answered = true;
		}
	}
	mutex_unlock(&import->attach_lock);
}

static struct nic_attachment *attachment_find(struct weft_import *import,
					      u64 nic_id)
{
	struct nic_attachment *att;

	lockdep_assert_held(&import->attach_lock);
	list_for_each_entry(att, &import->attachments, in_import)
		if (att->nic->id == nic_id)
			return att;
	return NULL;
}

/* Returns NULL if the NIC is gone or takes no attachments. */
static struct nic_attachment *attachment_create(struct weft_import *import,
						u64 nic_id)
{
	struct nic_attachment *att = kzalloc(sizeof(*att), GFP_KERNEL_ACCOUNT);
	struct weft_nic *nic;

	if (!att)
		return NULL;
	att->import = import;
	spin_lock(&nics_lock);
	nic = weft_nic_find(nic_id);
	if (nic && !nic->bounces &&
	    (!nic->software || READ_ONCE(weft_attach_software))) {
		att->nic = nic;
		list_add(&att->in_nic, &nic->attachments);
		list_add_tail(&att->in_import, &import->attachments);
	}
	spin_unlock(&nics_lock);
	if (att->nic)
		return att;
	kfree(att);
	return NULL;
}

int weft_attach_nic(const struct weft_buf *buf, u64 nic_id, u64 offset, u32 len,
		    struct sg_table *table)
{
	struct weft_import *import = buf->import;
	u64 at = weft_import_at(buf, offset);
	struct nic_attachment *att;
	int err;

	mutex_lock(&import->attach_lock);
	att = attachment_find(import, nic_id);
	att = att ?: attachment_create(import, nic_id);
	if (att && !att->answered) {
		mutex_unlock(&import->attach_lock);
		err = weft_import_run_work(buf);
		if (err)
			return err;
		mutex_lock(&import->attach_lock);
		att = attachment_find(import, nic_id);
	}
	if (att && att->answered && att->table)
		err = weft_sg_slice(att->table, &att->cursor, at, len, table);
	else
		err = -EOPNOTSUPP;
	mutex_unlock(&import->attach_lock);
	return err;
}
