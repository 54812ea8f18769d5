// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * DMA.  The device reaches memory only by the addresses that the DMA API gave
 * out for the PCI function of its network interface: through the IOMMU's page
 * tables, or in swiotlb's buffers.  virtio itself uses neither.
 */
#include <linux/iommu.h>
#include <linux/pci.h>
#include <linux/swiotlb.h>

#include "dma.h"
#include "posted.h"

static bool dma;
module_param(dma, bool, 0644);
MODULE_PARM_DESC(dma, "Devices that are added from now on use the DMA API");

/* NULL makes a device whose addresses are the kernel's own, as rxe's are. */
struct device *strict_dma_device(struct ib_device *ib)
{
	struct net_device *netdev = ib_device_get_netdev(ib, 1);
	struct device *parent = netdev->dev.parent;

	dev_put(netdev);
	while (parent && !dev_is_pci(parent))
		parent = parent->parent;
	if (!parent || !READ_ONCE(dma))
		return NULL;
	dma_set_max_seg_size(parent, UINT_MAX);
	return parent;
}

static int dma_copy_in_page(struct strict_dev *dev, u64 address, void *data,
			    u32 len, bool write)
{
	struct device *pci = dev->rxe.ib_dev.dma_device;
	void *memory = ib_virt_dma_to_ptr(address);
	struct iommu_domain *domain;
	phys_addr_t phys = address;

	if (pci) {
		domain = iommu_get_domain_for_dev(pci);
		if (domain) {
			/* A lookup would ignore the bits beyond its tables. */
			if (address > domain->geometry.aperture_end)
				return -EFAULT;
			phys = iommu_iova_to_phys(domain, address);
		}
		if (!phys)
			return -EFAULT;
		if (strict_is_device_memory(phys))
			return write ? strict_post_write(dev, phys, data, len) :
				       strict_read_device(dev, phys, data, len);
		if (is_swiotlb_force_bounce(pci) &&
		    !swiotlb_find_pool(pci, phys))
			return -EFAULT;
		memory = phys_to_virt(phys);
	}
	memcpy(write ? memory : data, write ? data : memory, len);
	return 0;
}

/* Read memory at a DMA address into @data, or @write it from there. */
int strict_dma(struct strict_dev *dev, u64 address, void *data, u32 len,
	       bool write)
{
	u32 part;

	for (; len; address += part, data += part, len -= part) {
		part = min_t(u32, len, PAGE_SIZE - offset_in_page(address));
		if (dma_copy_in_page(dev, address, data, part, write)) {
			strict_violation(dev, "DMA %s unmapped address %#llx",
					 write ? "to" : "from", address);
			return -EFAULT;
		}
	}
	return 0;
}
