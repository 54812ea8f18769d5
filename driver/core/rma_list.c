// SPDX-License-Identifier: GPL-2.0
/*
 * A list is one transfer on each side, whose buffer is that side's extents one
 * after another.  So the transports move it as they do any put or get.  The
 * module keeps nothing of a list between two operations: regions and imports
 * may have ended meanwhile, and must be looked up again in any case.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "context.h"
#include "node.h"
#include "region.h"
#include "rma_list.h"
#include "transport.h"

/* Reading so many extents takes about as long as waking the worker. */
#define LOAD_AT_ONCE 512

/* A list that the program has submitted, and the module has yet to read. */
struct list_load {
	struct weft_work work;
	struct weft_xfer *xfer;
	struct weft_rma_desc desc;
	struct weft_buffer array;
};

static void list_free_work(struct work_struct *work)
{
	weft_buf_list_destroy(
		container_of(work, struct weft_buf_list, free_work));
}

static void list_free_one(struct weft_buf_list *list)
{
	if (list->quota)
		atomic_sub(list->count, list->quota);
	if (!is_vmalloc_addr(list)) {
		weft_buf_list_destroy(list);
		return;
	}
	INIT_WORK(&list->free_work, list_free_work);
	queue_work(weft_wq, &list->free_work);
}

void weft_rma_list_free(struct weft_buf_list *list)
{
	if (list && list->peer)
		list_free_one(list->peer);
	if (list)
		list_free_one(list);
}

/* Whatever happens, the caller frees *@list. */
static int list_read(struct weft_buf_list **list,
		     const struct weft_extent __user *extents, u32 count)
{
	*list = weft_buf_list_alloc(count);
	if (!*list)
		return -ENOMEM;
	if (copy_from_user((*list)->entries, extents, count * sizeof(*extents)))
		return -EFAULT;
	return 0;
}

static int list_load(const struct list_load *load)
{
	const struct weft_extent __user *own =
		u64_to_user_ptr(load->array.addr);
	u32 nr_own = load->array.segments;
	struct weft_xfer *xfer = load->xfer;
	struct weft_buf *buf = &xfer->buf;
	struct weft_buf_list *list;
	int err;

	if (weft_chan_error(xfer->chan) || !weft_mem_is_current(buf->mem))
		return -ESRCH;
	err = list_read(&list, own, nr_own);
	weft_buf_init_list(buf, buf->mem, list, load->desc.len);
	err = err ?: list_read(&list->peer, own + nr_own, load->desc.extents);
	return err ?: weft_buf_list_resolve_own(buf, &xfer->result);
}

static void list_load_and_start(const struct list_load *load)
{
	struct weft_xfer *xfer = load->xfer;
	int err = list_load(load);

	if (err) {
		weft_xfer_done(xfer, err);
		return;
	}
	xfer->result = 0;
	weft_chan_transport(xfer->chan)->rma(xfer, &load->desc);
}

static void list_load_work(struct weft_work *work)
{
	struct list_load *load = container_of(work, struct list_load, work);

	list_load_and_start(load);
	kfree(load);
}

void weft_rma_list_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc,
			 const struct weft_buffer *array)
{
	struct list_load now = { .xfer = xfer, .desc = *desc, .array = *array };
	struct list_load *later = NULL;

	if (array->segments + desc->extents > LOAD_AT_ONCE)
		later = kmemdup(&now, sizeof(now), GFP_KERNEL_ACCOUNT);
	if (!later) {
		list_load_and_start(&now);
		return;
	}
	weft_work_init(&later->work, list_load_work);
	weft_work_queue(xfer->chan->ep->ctx, &later->work);
}

/* The buffer of a target's transfer, while its regions are being entered. */
struct list_target {
	const struct weft_buf *buf;
	u8 op;
};

static int region_area_init(void *arg, struct weft_area *area)
{
	const struct list_target *target = arg;
	struct weft_rma_desc desc = { .key = area->key, .op = target->op };

	area->region = weft_region_enter(target->buf->mem, &desc, &area->buf);
	return PTR_ERR_OR_ZERO(area->region);
}

static int region_area_find(void *arg, const struct weft_extent *extent,
			    struct weft_span *span, u64 *size)
{
	const struct list_target *target = arg;
	struct weft_area *area = weft_buf_list_area(target->buf->list,
						    extent->key,
						    region_area_init, arg);

	if (IS_ERR(area))
		return PTR_ERR(area);
	span->area = &area->buf;
	span->offset = extent->addr;
	*size = area->buf.len;
	return 0;
}

int weft_rma_list_enter(struct weft_xfer *xfer,
			const struct weft_rma_desc *desc,
			struct weft_buf_list *extents)
{
	struct list_target target = { &xfer->buf, desc->op };
	const bool *revoked = xfer->buf.revoked;
	u64 good;
	int err;

	weft_buf_release(&xfer->buf);
	weft_buf_init_list(&xfer->buf, xfer->buf.mem, extents, desc->len);
	/* The transports tell a target's buffer by this. */
	xfer->buf.revoked = revoked;
	err = weft_buf_list_resolve(&xfer->buf, region_area_find, &target,
				    &good);
	if (err)
		xfer->result = good;
	return err;
}

/* Each region counts the operation once, and the transfer has one itself. */
void weft_rma_list_leave(struct weft_xfer *xfer, u8 op)
{
	struct weft_area *area, *next;

	weft_for_each_area(area, next, xfer->buf.list)
		weft_region_leave(area->region, op,
				  !xfer->status &&
					  area->region != xfer->region);
	weft_rma_list_free(xfer->buf.list);
	xfer->buf.list = NULL;
}
