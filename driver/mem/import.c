// SPDX-License-Identifier: GPL-2.0
/* Making, finding and ending imports. */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../compat.h"
#include "import.h"
#include "import_work.h"
#include "nic_copy.h"
#include "vmap.h"

#define OFFSET_MASK (BIT_ULL(WEFT_IMPORT_SHIFT) - 1)

static struct weft_import *import_alloc(struct weft_mem *mem, u64 start,
					u64 len)
{
	struct weft_import *import = kzalloc(sizeof(*import),
					     GFP_KERNEL_ACCOUNT);

	if (!import)
		return NULL;
	refcount_set(&import->ref, 1);
	refcount_set(&import->users, 1);
	init_completion(&import->idle);
	import->mem = mem;
	import->start = start;
	import->len = len;
	import->locality.node = NUMA_NO_NODE;
	mutex_init(&import->attach_lock);
	INIT_LIST_HEAD(&import->attachments);
	spin_lock_init(&import->access_lock);
	INIT_LIST_HEAD(&import->accesses);
	init_waitqueue_head(&import->access_wait);
	INIT_LIST_HEAD(&import->queued);
	init_waitqueue_head(&import->work_wait);
	weft_import_fences_init(import);
	return import;
}

/* Does not sleep. */
void weft_import_put(struct weft_import *import)
{
	if (refcount_dec_and_test(&import->ref))
		kfree(import);
}

/* The caller has a reference.  Does not wait for a dma-buf's exporter. */
void weft_import_unhold(struct weft_import *import)
{
	struct weft_mem *mem = import->mem;

	if (!import->dmabuf) {
		if (refcount_dec_and_test(&import->users))
			vunmap(import->map.vaddr);
		return;
	}
	/* A run of the work that is under way may end the import at once. */
	if (refcount_dec_not_one(&import->users))
		return;
	refcount_inc(&mem->ref);
	if (refcount_dec_and_test(&import->users))
		weft_import_queue_work(import);
	weft_mem_unref(mem);
}

int weft_import_why_dead(const struct weft_buf *buf)
{
	return buf->revoked ? weft_mem_why_revoked(buf->mem) : -EFAULT;
}

int weft_import_hold(const struct weft_buf *buf, bool write)
{
	struct weft_import *import = buf->import;

	if (buf->revoked && READ_ONCE(*buf->revoked))
		return weft_mem_why_revoked(buf->mem);
	if (write && !import->writable)
		return -EFAULT;
	if (!READ_ONCE(import->dead) && refcount_inc_not_zero(&import->users))
		return 0;
	return weft_import_why_dead(buf);
}

/* Let no new use begin.  Later calls do nothing. */
static void import_stop(struct weft_import *import)
{
	struct weft_mem *mem = import->mem;
	bool first;

	/* Under the lock, so that no waiter is queued unseen. */
	spin_lock(&mem->lock);
	first = !import->dead;
	WRITE_ONCE(import->dead, true);
	weft_mem_wake(mem);
	spin_unlock(&mem->lock);
	if (first)
		weft_import_unhold(import);
}

/* Drop the creator's references, without waiting for other users. */
void weft_import_end(struct weft_import *import)
{
	import_stop(import);
	weft_import_put(import);
}

/* An address that names no import is left alone, and faults when used. */
void weft_import_resolve(struct weft_buf *buf)
{
	struct xarray *imports = &buf->mem->imports;
	u64 offset = buf->addr & OFFSET_MASK;
	struct weft_import *import;

	xa_lock(imports);
	import = xa_load(imports, WEFT_IMPORT_NUMBER(buf->addr));
	if (import && !READ_ONCE(import->dead) && offset <= import->len &&
	    buf->len <= import->len - offset) {
		refcount_inc(&import->ref);
		buf->import = import;
		buf->addr = offset;
	}
	xa_unlock(imports);
}

static int import_locate(struct weft_locality *locality,
			 const struct weft_import_dmabuf *arg)
{
	struct pci_dev *dev;

	if (!(arg->flags & WEFT_IMPORT_PCI))
		return 0;
	dev = pci_get_domain_bus_and_slot(arg->domain, arg->bus, arg->devfn);
	if (!dev)
		return -ENXIO;
	*locality = (struct weft_locality){ .node = dev_to_node(&dev->dev),
					    .on_pci = true,
					    .domain = arg->domain,
					    .bus = arg->bus };
	pci_dev_put(dev);
	return 0;
}

/*
 * See that the CPU or a NIC can copy a new import.  For memory that may move,
 * the CPU is the last resort, since it needs a pin.
 */
static int import_find_copier(struct weft_import *import)
{
	struct weft_buf buf = { .mem = import->mem, .import = import };
	int err, refusal;

	if (!weft_dmabuf_may_move(import->dmabuf)) {
		err = weft_vmap_import(&buf);
		return err == -ENOMEDIUM ? weft_nic_probe(&buf) : err;
	}
	refusal = weft_nic_probe(&buf);
	if (refusal != -ENODEV && refusal != -EXDEV && refusal != -ENOPKG)
		return refusal;
	err = weft_vmap_import(&buf);
	return err == -ENOMEDIUM ? refusal : err;
}

int weft_import_dmabuf(struct weft_mem *mem, const void *owner,
		       struct weft_import_dmabuf *arg)
{
	struct weft_import *import;
	struct dma_buf *dmabuf;
	u32 number;
	int err;

	if (arg->flags & ~WEFT_IMPORT_PCI || arg->reserved || !arg->len ||
	    arg->len > OFFSET_MASK)
		return -EINVAL;
	dmabuf = dma_buf_get(arg->fd);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf) == -EINVAL ? -EMEDIUMTYPE : -EBADF;
	if (arg->offset > dmabuf->size ||
	    arg->len > dmabuf->size - arg->offset) {
		dma_buf_put(dmabuf);
		return -ERANGE;
	}
	import = import_alloc(mem, arg->offset, arg->len);
	if (!import) {
		dma_buf_put(dmabuf);
		return -ENOMEM;
	}
	import->owner = owner;
	import->dmabuf = dmabuf;
	refcount_inc(&mem->ref);
	import->writable = dmabuf->file->f_mode & FMODE_WRITE;

	err = import_locate(&import->locality, arg);
	err = err ?: import_find_copier(import);
	if (!err)
		err = xa_alloc_cyclic(&mem->imports, &number, import,
				      XA_LIMIT(0, WEFT_MAX_IMPORTS - 1),
				      &mem->next_import, GFP_KERNEL);
	if (err < 0) {
		weft_import_end(import);
		return err == -EBUSY ? -ENOSPC : err;
	}
	arg->addr = WEFT_IMPORT_BASE + ((u64)number << WEFT_IMPORT_SHIFT);
	return 0;
}

/*
 * The wait lasts as long as a peer or a device likes, so a signal or a freeze
 * interrupts it.  The import keeps its number meanwhile, for the restart.
 */
int weft_import_release(struct weft_mem *mem, u64 addr)
{
	unsigned long number = WEFT_IMPORT_NUMBER(addr);
	struct weft_import *import;
	int err;

	if (addr & OFFSET_MASK)
		return -EINVAL;
	xa_lock(&mem->imports);
	import = xa_load(&mem->imports, number);
	if (import)
		refcount_inc(&import->ref);
	xa_unlock(&mem->imports);
	if (!import)
		return -EINVAL;
	import_stop(import);
	err = wait_for_completion_interruptible(&import->idle);
	if (!err &&
	    xa_cmpxchg(&mem->imports, number, import, NULL, 0) == import)
		weft_import_put(import);
	weft_import_put(import);
	return err;
}

void weft_imports_release(struct weft_mem *mem, const void *owner)
{
	struct weft_import *import;
	unsigned long number;

	xa_lock(&mem->imports);
	xa_for_each(&mem->imports, number, import) {
		if (import->owner != owner)
			continue;
		__xa_erase(&mem->imports, number);
		xa_unlock(&mem->imports);
		weft_import_end(import);
		xa_lock(&mem->imports);
	}
	xa_unlock(&mem->imports);
}

#ifdef WEFT_HAVE_URING
/* The pages stay pinned until weft_import_end().  They start at offset 0. */
struct weft_import *weft_import_pages(struct weft_mem *mem,
				      struct iov_iter *iter)
{
	size_t len = iov_iter_count(iter), start;
	struct weft_import *import = NULL;
	struct page **pages = NULL;
	unsigned int nr_pages = 0;
	void *map = NULL;
	ssize_t got;

	pages = kvmalloc_array(PFN_UP(len) + 1, sizeof(*pages),
			       GFP_KERNEL_ACCOUNT);
	if (!pages)
		return NULL;
	/* Each call gives one segment; all but the first start on a page. */
	got = iov_iter_get_pages2(iter, pages, len, PFN_UP(len) + 1, &start);
	while (got > 0) {
		size_t offset = nr_pages ? 0 : start;

		nr_pages += PFN_UP(offset + got);
		got = iov_iter_get_pages2(iter, pages + nr_pages, len,
					  PFN_UP(len) + 1 - nr_pages, &offset);
	}
	if (!iov_iter_count(iter))
		map = vmap(pages, nr_pages, VM_MAP, PAGE_KERNEL);
	if (map)
		import = import_alloc(mem, start, len);
	if (import) {
		iosys_map_set_vaddr(&import->map, map);
		import->mapped = true;
		import->has_pages = true;
		import->writable = true;
		import->locality.node = page_to_nid(pages[0]);
	} else {
		vunmap(map);
	}
	release_pages(pages, nr_pages);
	kvfree(pages);
	return import;
}
#endif

/* MODULE_IMPORT_NS(), in the form that every kernel takes */
MODULE_INFO(import_ns, "DMA_BUF");
