// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching a NIC to a dma-buf, for it to move the data itself.  An attachment
 * is made on first need, and kept until the import or the NIC goes.
 *
 * It is never pinned, since GPUs' drivers pin by moving the memory to the
 * host's RAM.  Instead the exporter gives notice of each move, and the next use
 * maps the attachment again.
 *
 * Only the import's work calls the exporter, and it holds none of weft's locks
 * when it does.
 */
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "../compat.h"
#include "attach.h"
#include "import.h"
#include "import_work.h"
#include "slice.h"
#include "vmap.h"

/**
 * struct nic_attachment - one NIC's mapping of an import
 * @in_import: in the import's list, under its mutex like the next five
 * @wanted: the work is to map it
 * @ready: @table may be used, as long as @generation is the import's
 * @error: why it could not be mapped when that was last wanted
 * @cursor: the entry of @table in which the last slice began
 * @used: a slice of @table has been given out
 * @in_nic: in the NIC's list, under weft_nics_lock
 * @import: the import
 * @nic: the NIC, which outlasts it
 * @stale: the NIC is going
 * @attach: the exporter's, or NULL
 * @table: the NIC's addresses of the whole dma-buf, or NULL.  It changes under
 *	the reservation lock
 * @generation: the import's, when @table was made
 */
struct nic_attachment {
	struct list_head in_import;
	bool wanted;
	bool ready;
	int error;
	struct weft_sg_cursor cursor;
	bool used;
	struct list_head in_nic;
	struct weft_import *import;
	struct weft_nic *nic;
	bool stale;
	struct dma_buf_attachment *attach;
	struct sg_table *table;
	unsigned long generation;
};

bool weft_move_notify = WEFT_DMABUF_MAPS_UNPINNED;

/* nouveau and radeon have no pin operation, and pin whatever is attached. */
bool weft_attach_would_evict(const struct weft_import *import)
{
	return weft_dmabuf_may_move(import->dmabuf) && !import->cpu_pin &&
	       !(import->dmabuf->ops->pin && READ_ONCE(weft_move_notify));
}

/*
 * With the reservation lock, and maybe from reclaim.  So it takes no lock under
 * which memory is allocated, and leaves the unmapping to the work.
 */
static void attachment_move_notify(struct dma_buf_attachment *attach)
{
	struct nic_attachment *att = attach->importer_priv;
	struct weft_nic_range whole = {};

	weft_accesses_stop(att->import);
	if (!att->table)
		return;
	/*
	 * The exporter must see the NIC's last writes, to move them too.  A
	 * failed flush may allocate, but reclaim moves only RAM: it needs none.
	 */
	whole.table = *att->table;
	if (READ_ONCE(att->used) && att->nic->copy &&
	    !(current->flags & PF_MEMALLOC))
		weft_nic_flush(att->nic, &whole);
	WRITE_ONCE(att->used, false);
	weft_import_queue_work(att->import);
}

static const struct dma_buf_attach_ops nic_importer_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = attachment_move_notify,
};

static void attachment_unmap(struct nic_attachment *att)
{
	struct dma_resv *resv = att->import->dmabuf->resv;

	if (!att->table)
		return;
	dma_resv_lock(resv, NULL);
	dma_buf_unmap_attachment(att->attach, att->table, DMA_BIDIRECTIONAL);
	att->table = NULL;
	dma_resv_unlock(resv);
}

static int attachment_attach(struct nic_attachment *att)
{
	struct dma_buf *dmabuf = att->import->dmabuf;
	struct dma_buf_attachment *attach;

	attach = dma_buf_dynamic_attach(dmabuf, att->nic->dev,
					&nic_importer_ops, att);
	if (IS_ERR(attach))
		return PTR_ERR(attach);
	/* For a NIC that is not its peer, it would move the memory to RAM. */
	if (dmabuf->ops->pin && !attach->peer2peer && !att->import->cpu_pin) {
		dma_buf_detach(dmabuf, attach);
		return -EXDEV;
	}
	att->attach = attach;
	return 0;
}

/* The flush in the notice of a move needs a loopback that exists already. */
static void attachment_prepare_flush(struct nic_attachment *att)
{
	struct weft_import *import = att->import;
	struct weft_nic_range whole = {
		.table = *att->table,
		.access = { .import = import, .generation = att->generation },
	};

	if (att->nic->copy && import->dmabuf->ops->pin && !import->cpu_pin)
		weft_nic_flush(att->nic, &whole);
}

static int attachment_map(struct nic_attachment *att)
{
	int err = att->attach ? 0 : attachment_attach(att);
	struct weft_import *import = att->import;
	struct dma_buf *dmabuf = import->dmabuf;
	struct sg_table *table;

	if (err)
		return err;
	dma_resv_lock(dmabuf->resv, NULL);
	table = dma_buf_map_attachment(att->attach, DMA_BIDIRECTIONAL);
	att->table = IS_ERR(table) ? NULL : table;
	att->generation = import->generation;
	dma_resv_unlock(dmabuf->resv);
	if (IS_ERR(table))
		return PTR_ERR(table);
	if (!weft_import_await_move(import))
		return -ECANCELED;
	attachment_prepare_flush(att);
	return 0;
}

static void attachment_destroy(struct nic_attachment *att)
{
	struct weft_nic *nic = att->nic;
	bool last;

	attachment_unmap(att);
	if (att->attach)
		dma_buf_detach(att->import->dmabuf, att->attach);
	spin_lock(&weft_nics_lock);
	list_del(&att->in_nic);
	last = list_empty(&nic->attachments);
	nic->users++;
	spin_unlock(&weft_nics_lock);
	kfree(att);
	if (last)
		nic->trim(nic);
	weft_nic_put(nic);
}

static bool attachment_is_current(const struct nic_attachment *att)
{
	return att->ready &&
	       att->generation == READ_ONCE(att->import->generation);
}

/* Drop a mapping that is out of date, and make one if it is wanted. */
static void attachment_update(struct nic_attachment *att)
	__must_hold(&att->import->attach_lock)
{
	bool wanted = att->wanted;
	int err = 0;

	att->ready = false;
	mutex_unlock(&att->import->attach_lock);
	attachment_unmap(att);
	if (wanted)
		err = attachment_map(att);
	mutex_lock(&att->import->attach_lock);
	if (!wanted)
		return;
	att->wanted = false;
	att->ready = !err;
	att->error = err;
	att->cursor = (struct weft_sg_cursor){};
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
		} else if (!attachment_is_current(att)) {
			attachment_update(att);
		}
	}
	mutex_unlock(&import->attach_lock);
}

void weft_attachments_remove_nic(struct weft_nic *nic)
{
	struct nic_attachment *att;

	spin_lock(&weft_nics_lock);
	list_for_each_entry(att, &nic->attachments, in_nic) {
		WRITE_ONCE(att->stale, true);
		weft_import_queue_work(att->import);
	}
	spin_unlock(&weft_nics_lock);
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

/*
 * Returns NULL if the NIC is gone or is not to be attached.  Without loopback
 * it could not flush its writes to a device.
 */
static struct nic_attachment *attachment_create(struct weft_import *import,
						u64 nic_id)
{
	struct nic_attachment *att;
	struct weft_nic *nic;

	if (weft_attach_would_evict(import))
		return NULL;
	att = kzalloc(sizeof(*att), GFP_KERNEL_ACCOUNT);
	if (!att)
		return NULL;
	att->import = import;
	spin_lock(&weft_nics_lock);
	nic = weft_nic_find(nic_id);
	if (nic && weft_nic_may_attach(nic) &&
	    (nic->copy || import->has_pages)) {
		att->nic = nic;
		list_add(&att->in_nic, &nic->attachments);
		list_add_tail(&att->in_import, &import->attachments);
	}
	spin_unlock(&weft_nics_lock);
	if (att->nic)
		return att;
	kfree(att);
	return NULL;
}

/* A refusal is remembered, unless its cause may have passed. */
static bool attachment_is_refused(const struct nic_attachment *att)
{
	if (att->error == -EXDEV)
		return !att->import->cpu_pin;
	return att->error && att->error != -ENOMEM && att->error != -EBUSY;
}

int weft_attach_nic(const struct weft_buf *buf, u64 nic_id, u64 offset, u32 len,
		    struct sg_table *table, struct weft_access *access)
{
	struct weft_import *import = buf->import;
	struct nic_attachment *att;
	int err = -EOPNOTSUPP;

	mutex_lock(&import->attach_lock);
	att = attachment_find(import, nic_id);
	att = att ?: attachment_create(import, nic_id);
	if (att && attachment_is_refused(att))
		att = NULL;
	while (att && !attachment_is_current(att)) {
		att->wanted = true;
		mutex_unlock(&import->attach_lock);
		err = weft_import_run_work(buf);
		if (err)
			return err;
		mutex_lock(&import->attach_lock);
		att = attachment_find(import, nic_id);
		if (att && att->error)
			att = NULL;
		err = -EOPNOTSUPP;
	}
	if (!import->mapped)
		assign_bit(weft_refusal_bit(nic_id), &import->locality.refused,
			   !att);
	if (att) {
		WRITE_ONCE(att->used, true);
		access->import = import;
		access->generation = att->generation;
		err = weft_sg_slice(att->table, &att->cursor,
				    weft_import_at(buf, offset), len, table);
	}
	mutex_unlock(&import->attach_lock);
	return err;
}
