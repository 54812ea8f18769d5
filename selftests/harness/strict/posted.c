// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Peer to peer.  A write to another device's memory is posted: it lands only
 * when this device next reads any such memory.  On hardware time has the same
 * effect, so writes also land when a queue pair or the port's state goes.
 *
 * rxe moves data in work items, so all this may sleep.
 */
#include <linux/io.h>
#include <linux/pci.h>

#include "exporter.h"
#include "posted.h"

/**
 * struct posted_write - a write that is on its way
 * @node: in the device's list, oldest first
 * @phys: where it goes
 * @len: of @data
 * @data: its bytes
 */
struct posted_write {
	struct list_head node;
	phys_addr_t phys;
	u32 len;
	u8 data[];
};

/* NULL for a BAR. */
static struct page *page_at(phys_addr_t phys)
{
	return pfn_valid(PHYS_PFN(phys)) ? pfn_to_page(PHYS_PFN(phys)) : NULL;
}

bool strict_is_device_memory(phys_addr_t phys)
{
	return !page_at(phys) ||
	       page_private(page_at(phys)) == EXPORTER_DEVICE_PAGE;
}

static bool is_in_bar(phys_addr_t phys)
{
	struct pci_dev *pci = NULL;
	struct resource *bar;

	for_each_pci_dev(pci)
	{
		pci_dev_for_each_resource(pci, bar)
		{
			if (resource_type(bar) != IORESOURCE_MEM ||
			    phys < bar->start || phys > bar->end)
				continue;
			pci_dev_put(pci);
			return true;
		}
	}
	return false;
}

static int copy_now(phys_addr_t phys, void *data, u32 len, bool write)
{
	void __iomem *bar;

	if (page_at(phys)) {
		memcpy(write ? phys_to_virt(phys) : data,
		       write ? data : phys_to_virt(phys), len);
		return 0;
	}
	bar = is_in_bar(phys) ? ioremap(phys, len) : NULL;
	if (!bar)
		return -EFAULT;
	if (write)
		memcpy_toio(bar, data, len);
	else
		memcpy_fromio(data, bar, len);
	iounmap(bar);
	return 0;
}

int strict_post_write(struct strict_dev *dev, phys_addr_t phys,
		      const void *data, u32 len)
{
	struct posted_write *write;

	if (!page_at(phys) && !is_in_bar(phys))
		return -EFAULT;
	write = kmalloc(struct_size(write, data, len),
			GFP_KERNEL | __GFP_NOFAIL);
	write->phys = phys;
	write->len = len;
	memcpy(write->data, data, len);
	if (page_at(phys))
		get_page(page_at(phys));
	mutex_lock(&dev->posted_lock);
	list_add_tail(&write->node, &dev->posted);
	atomic_inc(&dev->writes_posted);
	mutex_unlock(&dev->posted_lock);
	return 0;
}

void strict_land_writes(struct strict_dev *dev)
{
	struct posted_write *write, *next;

	mutex_lock(&dev->posted_lock);
	list_for_each_entry_safe(write, next, &dev->posted, node) {
		copy_now(write->phys, write->data, write->len, true);
		if (page_at(write->phys))
			put_page(page_at(write->phys));
		kfree(write);
	}
	INIT_LIST_HEAD(&dev->posted);
	atomic_set(&dev->writes_posted, 0);
	mutex_unlock(&dev->posted_lock);
}

int strict_read_device(struct strict_dev *dev, phys_addr_t phys, void *data,
		       u32 len)
{
	strict_land_writes(dev);
	return copy_now(phys, data, len, false);
}
