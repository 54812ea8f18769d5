// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A dma-buf exporter for the tests, whose memory is the BAR of QEMU's ivshmem.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "exporter.h"

#define IVSHMEM_DEVICE 0x1110
#define MEMORY_BAR 2

/* One of @bar and @ram. */
struct buffer {
	resource_size_t bar;
	void *ram;
};

static atomic_t live, begun, ended, attached;
static DEFINE_SPINLOCK(fence_lock);

static struct sg_table *map(struct dma_buf_attachment *attach,
			    enum dma_data_direction dir)
{
	struct buffer *buffer = attach->dmabuf->priv;
	struct scatterlist *sg;
	struct sg_table *table;
	int i;

	if (!buffer->ram)
		return ERR_PTR(-EOPNOTSUPP);
	table = kmalloc(sizeof(*table), GFP_KERNEL);
	if (!table ||
	    sg_alloc_table(table, PFN_UP(attach->dmabuf->size), GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_sg(table, sg, i) {
		sg_dma_address(sg) = (uintptr_t)page_address(
			vmalloc_to_page(buffer->ram + i * PAGE_SIZE));
		sg_dma_len(sg) = PAGE_SIZE;
	}
	atomic_inc(&attached);
	return table;
}

static void unmap(struct dma_buf_attachment *attach, struct sg_table *table,
		  enum dma_data_direction dir)
{
	sg_free_table(table);
	kfree(table);
	atomic_dec(&attached);
}

static int map_for_kernel(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct buffer *buffer = dmabuf->priv;

	if (buffer->ram)
		iosys_map_set_vaddr(map, buffer->ram);
	else
		iosys_map_set_vaddr_iomem(map,
					  ioremap(buffer->bar, dmabuf->size));
	return iosys_map_is_null(map) ? -ENOMEM : 0;
}

static void unmap_for_kernel(struct dma_buf *dmabuf, struct iosys_map *map)
{
	if (map->is_iomem)
		iounmap(map->vaddr_iomem);
}

static int map_for_user(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	struct buffer *buffer = dmabuf->priv;

	if (buffer->ram)
		return remap_vmalloc_range(vma, buffer->ram, vma->vm_pgoff);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	return vm_iomap_memory(vma, buffer->bar, dmabuf->size);
}

static int begin(struct dma_buf *dmabuf, enum dma_data_direction dir)
{
	atomic_inc(&begun);
	return 0;
}

static int end(struct dma_buf *dmabuf, enum dma_data_direction dir)
{
	atomic_inc(&ended);
	return 0;
}

static void free_buffer(struct buffer *buffer)
{
	vfree(buffer->ram);
	kfree(buffer);
}

static void release(struct dma_buf *dmabuf)
{
	free_buffer(dmabuf->priv);
	atomic_dec(&live);
}

static const struct dma_buf_ops buffer_ops = {
	.map_dma_buf = map,
	.unmap_dma_buf = unmap,
	.vmap = map_for_kernel,
	.vunmap = unmap_for_kernel,
	.mmap = map_for_user,
	.begin_cpu_access = begin,
	.end_cpu_access = end,
	.release = release,
};

static int find_memory(struct buffer *buffer, struct exporter_buffer *arg)
{
	struct pci_dev *dev = NULL;
	u32 skip = arg->device;
	int err;

	if (arg->device == EXPORTER_RAM) {
		buffer->ram = vmalloc_user(arg->size);
		return buffer->ram ? 0 : -ENOMEM;
	}
	do
		dev = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET,
				     IVSHMEM_DEVICE, dev);
	while (dev && skip--);
	if (!dev)
		return -ENODEV;
	err = arg->size > pci_resource_len(dev, MEMORY_BAR) ? -ENOSPC : 0;
	if (!err && !pci_is_enabled(dev))
		err = pci_enable_device_mem(dev);
	buffer->bar = pci_resource_start(dev, MEMORY_BAR);
	strscpy(arg->pci, pci_name(dev), sizeof(arg->pci));
	pci_dev_put(dev);
	return err;
}

static int create(struct exporter_buffer __user *user)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct exporter_buffer arg;
	struct dma_buf *dmabuf;
	int ret;

	if (copy_from_user(&arg, user, sizeof(arg)))
		return -EFAULT;
	info.ops = &buffer_ops;
	info.size = PAGE_ALIGN(arg.size);
	info.flags = O_RDWR;
	info.priv = kcalloc(1, sizeof(struct buffer), GFP_KERNEL);
	if (!info.priv)
		return -ENOMEM;
	ret = find_memory(info.priv, &arg);
	if (!ret && copy_to_user(user, &arg, sizeof(arg)))
		ret = -EFAULT;
	dmabuf = ret ? ERR_PTR(ret) : dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		free_buffer(info.priv);
		return PTR_ERR(dmabuf);
	}
	atomic_inc(&live);
	ret = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (ret < 0)
		dma_buf_put(dmabuf);
	return ret;
}

static const char *fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

static int signal_fence(struct inode *inode, struct file *file)
{
	struct dma_fence *fence = xchg(&file->private_data, NULL);

	if (fence)
		dma_fence_signal(fence);
	dma_fence_put(fence);
	return 0;
}

static int add_fence(struct file *file, int fd)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	struct dma_fence *fence;
	int err;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	signal_fence(NULL, file);
	fence = kzalloc(sizeof(*fence), GFP_KERNEL);
	if (fence)
		dma_fence_init(fence, &fence_ops, &fence_lock,
			       dma_fence_context_alloc(1), 1);
	dma_resv_lock(dmabuf->resv, NULL);
	err = fence ? dma_resv_reserve_fences(dmabuf->resv, 1) : -ENOMEM;
	if (!err)
		dma_resv_add_fence(dmabuf->resv, fence, DMA_RESV_USAGE_WRITE);
	dma_resv_unlock(dmabuf->resv);
	file->private_data = fence;
	dma_buf_put(dmabuf);
	return err;
}

static long exporter_ioctl(struct file *file, unsigned int cmd,
			   unsigned long arg)
{
	struct exporter_counts counts = { atomic_read(&live),
					  atomic_read(&begun),
					  atomic_read(&ended),
					  atomic_read(&attached) };

	switch (cmd) {
	case EXPORTER_CREATE:
		return create((void __user *)arg);
	case EXPORTER_COUNTS:
		return copy_to_user((void __user *)arg, &counts,
				    sizeof(counts)) ?
			       -EFAULT :
			       0;
	case EXPORTER_FENCE:
		return add_fence(file, arg);
	case EXPORTER_SIGNAL:
		return signal_fence(NULL, file);
	}
	return -ENOTTY;
}

static int exporter_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.open = exporter_open,
	.release = signal_fence,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "weft-exporter",
	.fops = &exporter_fops,
};

module_misc_device(exporter_device);
MODULE_DESCRIPTION("A dma-buf exporter for weft's tests");
MODULE_IMPORT_NS(DMA_BUF);
MODULE_LICENSE("Dual BSD/GPL");
