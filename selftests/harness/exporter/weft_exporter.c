// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A dma-buf exporter for the tests, whose memory is the BAR of QEMU's ivshmem,
 * or ordinary memory that it treats as one GPU driver or another would.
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
#define POISON 0x6b

/**
 * struct buffer - a dma-buf's memory; it changes under the reservation lock
 * @kind: the device that it was made with
 * @in_vram: @ram stands for a device's memory
 * @refuses: as it was made with
 * @bar: the memory's address, unless there is @ram
 * @ram: the memory
 * @vacated: the last memory that it has left, whose first word points to the
 *	one before.  All are kept, so that a stale mapping shows as wrong data.
 * @pins: that keep it in place
 * @settled: it has made the move that the first of those asks for
 */
struct buffer {
	u32 kind;
	bool in_vram;
	char refuses[sizeof_field(struct exporter_buffer, refuses)];
	resource_size_t bar;
	void *ram;
	void **vacated;
	int pins;
	bool settled;
};

static atomic_t live, begun, ended, attached, pinned, moves, evictions, stalled;
static DEFINE_SPINLOCK(fence_lock);

/* The file that has begun a hold, and the dma-buf whose lock it holds. */
static struct file *holder;
static struct dma_buf *locked_dmabuf;
static DECLARE_WAIT_QUEUE_HEAD(resumed);

static void stall(void)
{
	if (!READ_ONCE(holder))
		return;
	atomic_inc(&stalled);
	wait_event_idle(resumed, !READ_ONCE(holder));
	atomic_dec(&stalled);
}

static void mark_pages(void *ram, size_t size, bool in_vram)
{
	size_t at;

	for (at = 0; at < size; at += PAGE_SIZE)
		set_page_private(vmalloc_to_page(ram + at),
				 in_vram ? EXPORTER_DEVICE_PAGE : 0);
}

static int move(struct dma_buf *dmabuf, bool evict)
{
	struct buffer *buffer = dmabuf->priv;
	void **old = buffer->ram;
	void *new;

	dma_resv_assert_held(dmabuf->resv);
	if (!dmabuf->ops->pin || buffer->settled)
		return 0;
	new = vmalloc_user(dmabuf->size);
	if (!new)
		return -ENOMEM;
	dma_buf_move_notify(dmabuf);
	if (buffer->in_vram && (evict || buffer->pins)) {
		buffer->in_vram = false;
		atomic_inc(&evictions);
	}
	mark_pages(new, dmabuf->size, buffer->in_vram);
	buffer->ram = memcpy(new, old, dmabuf->size);
	buffer->settled = buffer->pins;
	memset(old, POISON, dmabuf->size);
	*old = buffer->vacated;
	buffer->vacated = old;
	atomic_inc(&moves);
	return 0;
}

static int lock_and_move(struct dma_buf *dmabuf, bool evict)
{
	int err;

	dma_resv_lock(dmabuf->resv, NULL);
	err = move(dmabuf, evict);
	dma_resv_unlock(dmabuf->resv);
	return err;
}

static void add_pins(struct buffer *buffer, int change)
{
	buffer->pins += change;
	buffer->settled &= buffer->pins > 0;
	atomic_add(change, &pinned);
}

/* The move waits for the next mapping, which tells whose pin this is. */
static int pin(struct dma_buf_attachment *attach)
{
	add_pins(attach->dmabuf->priv, 1);
	return 0;
}

static void unpin(struct dma_buf_attachment *attach)
{
	add_pins(attach->dmabuf->priv, -1);
}

/*
 * Without CONFIG_DMABUF_MOVE_NOTIFY, as on Debian, the kernel itself pins for
 * each mapping.  Leaving those pins out imitates a kernel that has the option.
 */
static void add_kernel_pins(struct dma_buf *dmabuf, int change)
{
	if (dmabuf->ops->pin && !IS_ENABLED(CONFIG_DMABUF_MOVE_NOTIFY))
		add_pins(dmabuf->priv, change);
}

static int obey_pins(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	return buffer->pins ? move(dmabuf, true) : 0;
}

/* amdgpu and xe take any device, and NVIDIA's driver fails. */
static int attach_device(struct dma_buf *dmabuf,
			 struct dma_buf_attachment *attach)
{
	struct buffer *buffer = dmabuf->priv;

	if (strcmp(buffer->refuses, "*") &&
	    strcmp(buffer->refuses, dev_name(attach->dev)))
		return 0;
	attach->peer2peer = false;
	return dmabuf->ops->pin ? 0 : -EOPNOTSUPP;
}

/* A software NIC has no PCI function, and takes the kernel's addresses. */
static int map_ram(struct device *nic, struct sg_table *table, void *ram,
		   size_t size, enum dma_data_direction dir)
{
	int i, err = sg_alloc_table(table, PFN_UP(size), GFP_KERNEL);
	struct scatterlist *sg;

	if (err)
		return err;
	for_each_sgtable_sg(table, sg, i) {
		sg_set_page(sg, vmalloc_to_page(ram + i * PAGE_SIZE), PAGE_SIZE,
			    0);
		sg_dma_address(sg) = (uintptr_t)sg_virt(sg);
		sg_dma_len(sg) = PAGE_SIZE;
	}
	return dev_is_pci(nic) ? dma_map_sgtable(nic, table, dir,
						 DMA_ATTR_SKIP_CPU_SYNC) :
				 0;
}

static int map_bar(struct device *nic, struct sg_table *table,
		   resource_size_t bar, size_t size,
		   enum dma_data_direction dir)
{
	int err = dev_is_pci(nic) ? sg_alloc_table(table, 1, GFP_KERNEL) :
				    -EOPNOTSUPP;

	if (err)
		return err;
	sg_dma_address(table->sgl) = dma_map_resource(nic, bar, size, dir, 0);
	sg_dma_len(table->sgl) = size;
	return dma_mapping_error(nic, sg_dma_address(table->sgl));
}

static struct sg_table *map(struct dma_buf_attachment *attach,
			    enum dma_data_direction dir)
{
	struct sg_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	struct buffer *buffer = attach->dmabuf->priv;
	size_t size = attach->dmabuf->size;
	int err;

	if (!table)
		return ERR_PTR(-ENOMEM);
	if (attach->dmabuf->ops->pin)
		stall();
	add_kernel_pins(attach->dmabuf, -1);
	err = obey_pins(attach->dmabuf);
	if (!err && buffer->in_vram && !attach->peer2peer)
		err = move(attach->dmabuf, true);
	if (!err && buffer->ram)
		err = map_ram(attach->dev, table, buffer->ram, size, dir);
	else if (!err)
		err = map_bar(attach->dev, table, buffer->bar, size, dir);
	if (err) {
		add_kernel_pins(attach->dmabuf, 1);
		sg_free_table(table);
		kfree(table);
		return ERR_PTR(err);
	}
	atomic_inc(&attached);
	return table;
}

static void unmap(struct dma_buf_attachment *attach, struct sg_table *table,
		  enum dma_data_direction dir)
{
	struct buffer *buffer = attach->dmabuf->priv;

	if (!buffer->ram)
		dma_unmap_resource(attach->dev, sg_dma_address(table->sgl),
				   sg_dma_len(table->sgl), dir, 0);
	else if (dev_is_pci(attach->dev))
		dma_unmap_sgtable(attach->dev, table, dir,
				  DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(table);
	kfree(table);
	add_kernel_pins(attach->dmabuf, 1);
	atomic_dec(&attached);
}

static int map_for_kernel(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct buffer *buffer = dmabuf->priv;

	if (buffer->kind == EXPORTER_VMAP_FAILS)
		return -EOPNOTSUPP;
	if (VMAP_TAKES_LOCK)
		dma_resv_lock(dmabuf->resv, NULL);
	dma_resv_assert_held(dmabuf->resv);
	if (obey_pins(dmabuf))
		iosys_map_clear(map);
	else if (!buffer->ram || buffer->in_vram)
		iosys_map_set_vaddr_iomem(map,
					  ioremap(buffer->bar, dmabuf->size));
	else
		iosys_map_set_vaddr(map, buffer->ram);
	if (VMAP_TAKES_LOCK)
		dma_resv_unlock(dmabuf->resv);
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
	int err = dmabuf->ops->pin ? lock_and_move(dmabuf, true) : 0;

	if (!err)
		atomic_inc(&begun);
	return err;
}

static int end(struct dma_buf *dmabuf, enum dma_data_direction dir)
{
	atomic_inc(&ended);
	return 0;
}

static void free_ram(void *ram, size_t size)
{
	if (ram)
		mark_pages(ram, size, false);
	vfree(ram);
}

static void free_buffer(struct buffer *buffer, size_t size)
{
	while (buffer->vacated) {
		void **old = buffer->vacated;

		buffer->vacated = *old;
		WARN(memchr_inv(old + 1, POISON, size - sizeof(*old)),
		     "a dma-buf was written where it had been");
		free_ram(old, size);
	}
	free_ram(buffer->ram, size);
	kfree(buffer);
}

static void release(struct dma_buf *dmabuf)
{
	free_buffer(dmabuf->priv, dmabuf->size);
	atomic_dec(&live);
}

#define COMMON_OPS                                                           \
	.attach = attach_device, .map_dma_buf = map, .unmap_dma_buf = unmap, \
	.mmap = map_for_user, .begin_cpu_access = begin,                     \
	.end_cpu_access = end, .release = release

static const struct dma_buf_ops no_vmap_ops = { COMMON_OPS };

static const struct dma_buf_ops fixed_ops = {
	COMMON_OPS,
	.vmap = map_for_kernel,
	.vunmap = unmap_for_kernel,
};

static const struct dma_buf_ops moving_ops = {
	COMMON_OPS, .vmap = map_for_kernel, .vunmap = unmap_for_kernel,
	.pin = pin, .unpin = unpin,
};

static const struct dma_buf_ops *ops_of(u32 kind)
{
	switch (kind) {
	case EXPORTER_MOVING:
	case EXPORTER_VRAM:
	case EXPORTER_VMAP_FAILS:
		return &moving_ops;
	case EXPORTER_NO_VMAP:
		return &no_vmap_ops;
	}
	return &fixed_ops;
}

static int find_memory(struct buffer *buffer, struct exporter_buffer *arg)
{
	struct pci_dev *dev = NULL;
	u32 skip = arg->device;
	int err;

	buffer->kind = arg->device;
	strscpy(buffer->refuses, arg->refuses, sizeof(buffer->refuses));
	if (buffer->kind >= EXPORTER_VMAP_FAILS) {
		buffer->ram = vmalloc_user(arg->size);
		if (!buffer->ram)
			return -ENOMEM;
		buffer->in_vram = buffer->kind <= EXPORTER_VRAM;
		mark_pages(buffer->ram, arg->size, buffer->in_vram);
		if (buffer->kind != EXPORTER_VRAM)
			return 0;
		/* The first device's BAR is the memory that is not its own. */
		skip = 0;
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
	info.ops = ops_of(arg.device);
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
		free_buffer(info.priv, info.size);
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

static int signal_fence(struct file *file)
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
	signal_fence(file);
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

static int move_now(int fd)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	int err;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	err = lock_and_move(dmabuf, false);
	dma_buf_put(dmabuf);
	return err;
}

/* A work, for no task may return to user space with a lock. */
static void stall_with_lock(struct work_struct *work)
{
	dma_resv_lock(locked_dmabuf->resv, NULL);
	stall();
	dma_resv_unlock(locked_dmabuf->resv);
	dma_buf_put(locked_dmabuf);
}

static DECLARE_WORK(lock_work, stall_with_lock);

static int hold_lock(struct file *file, int fd)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	if (cmpxchg(&holder, NULL, file)) {
		dma_buf_put(dmabuf);
		return -EBUSY;
	}
	locked_dmabuf = dmabuf;
	queue_work(system_unbound_wq, &lock_work);
	return 0;
}

static int resume(struct file *file)
{
	if (cmpxchg(&holder, file, NULL) == file) {
		wake_up_all(&resumed);
		flush_work(&lock_work);
	}
	return 0;
}

static long exporter_ioctl(struct file *file, unsigned int cmd,
			   unsigned long arg)
{
	struct exporter_counts counts = {
		.live = atomic_read(&live),
		.begun = atomic_read(&begun),
		.ended = atomic_read(&ended),
		.attached = atomic_read(&attached),
		.pinned = atomic_read(&pinned),
		.moves = atomic_read(&moves),
		.evictions = atomic_read(&evictions),
		.stalled = atomic_read(&stalled),
	};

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
		return signal_fence(file);
	case EXPORTER_MOVE:
		return move_now(arg);
	case EXPORTER_HOLD_LOCK:
		return hold_lock(file, arg);
	case EXPORTER_HOLD_MAPS:
		return cmpxchg(&holder, NULL, file) ? -EBUSY : 0;
	case EXPORTER_RESUME:
		return resume(file);
	}
	return -ENOTTY;
}

static int exporter_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int exporter_release(struct inode *inode, struct file *file)
{
	signal_fence(file);
	return resume(file);
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.open = exporter_open,
	.release = exporter_release,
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
