// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of a ring's bulk area.  Most pairs use few of them or none, so each
 * is allocated on its first fault, and charged to the job that faults.  The
 * kernel itself never reads them.
 */
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "../../uapi/weft_ring.h"
#include "../compat.h"
#include "bulk.h"

/**
 * struct weft_bulk_pages - the pages that have been touched
 * @ref: the channel's, and one for each mapping
 * @pages: by their index in the ring
 */
struct weft_bulk_pages {
	struct kref ref;
	struct xarray pages;
};

struct weft_bulk_pages *weft_bulk_pages_create(void)
{
	struct weft_bulk_pages *bulk = kmalloc(sizeof(*bulk),
					       GFP_KERNEL_ACCOUNT);

	if (!bulk)
		return NULL;
	kref_init(&bulk->ref);
	xa_init_flags(&bulk->pages, XA_FLAGS_ACCOUNT);
	return bulk;
}

static void bulk_pages_free(struct kref *ref)
{
	struct weft_bulk_pages *bulk = container_of(ref, struct weft_bulk_pages,
						    ref);
	unsigned long index;
	struct page *page;

	xa_for_each(&bulk->pages, index, page)
		put_page(page);
	xa_destroy(&bulk->pages);
	kfree(bulk);
}

void weft_bulk_pages_put(struct weft_bulk_pages *bulk)
{
	if (bulk)
		kref_put(&bulk->ref, bulk_pages_free);
}

/* Returns NULL without memory. */
static struct page *bulk_page_at(struct weft_bulk_pages *bulk, pgoff_t index)
{
	struct page *page = xa_load(&bulk->pages, index), *existing;

	if (page)
		return page;
	page = alloc_page(WEFT_GFP_MAPPED | __GFP_ZERO);
	if (!page)
		return NULL;
	existing = xa_cmpxchg(&bulk->pages, index, NULL, page, GFP_KERNEL);
	if (!existing)
		return page;
	put_page(page);
	return xa_is_err(existing) ? NULL : existing;
}

static vm_fault_t bulk_vm_fault(struct vm_fault *vmf)
{
	pgoff_t index = vmf->pgoff % BIT(WEFT_MAP_SHIFT - PAGE_SHIFT);

	/* The records were mapped at once, and the program has dropped them. */
	if (index * PAGE_SIZE < offsetof(struct weft_ring, bulk))
		return VM_FAULT_SIGBUS;
	vmf->page = bulk_page_at(vmf->vma->vm_private_data, index);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	return 0;
}

static void bulk_vm_open(struct vm_area_struct *vma)
{
	struct weft_bulk_pages *bulk = vma->vm_private_data;

	kref_get(&bulk->ref);
}

static void bulk_vm_close(struct vm_area_struct *vma)
{
	weft_bulk_pages_put(vma->vm_private_data);
}

static const struct vm_operations_struct bulk_vm_ops = {
	.open = bulk_vm_open,
	.close = bulk_vm_close,
	.fault = bulk_vm_fault,
};

void weft_bulk_pages_map(struct weft_bulk_pages *bulk,
			 struct vm_area_struct *vma)
{
	vma->vm_private_data = bulk;
	vma->vm_ops = &bulk_vm_ops;
	bulk_vm_open(vma);
}
