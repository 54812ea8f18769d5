// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory regions.  They are few and slow to make, and they hold DMA addresses,
 * which are translated anew at each access.
 */
#include <linux/delay.h>

#include "dma.h"
#include "mr.h"

/* The pages of a fast registration */
struct strict_page_list {
	u32 max;
	u32 count;
	u64 addresses[];
};

static struct strict_page_list *mr_page_list(struct ib_mr *mr)
{
	return xa_load(&to_strict_dev(mr->device)->page_lists,
		       to_rmr(mr)->elem.index);
}

/* Takes one of the device's regions, which mr_made() keeps or gives back. */
static int mr_reserve(struct strict_dev *dev)
{
	int err = strict_create_command(dev, &dev->fail_alloc_mr);

	if (err)
		return err;
	return atomic_add_unless(&dev->mrs, 1, dev->profile.mr) ? 0 : -ENOMEM;
}

static struct ib_mr *mr_made(struct strict_dev *dev, struct ib_mr *mr)
{
	if (IS_ERR(mr)) {
		atomic_dec(&dev->mrs);
		return mr;
	}
	atomic_inc(&dev->mr_allocs);
	spin_lock_irq(&dev->lock);
	atomic_set(&dev->mrs_peak,
		   max(atomic_read(&dev->mrs_peak), atomic_read(&dev->mrs)));
	spin_unlock_irq(&dev->lock);
	return mr;
}

static struct ib_mr *mr_alloc_with_list(struct ib_pd *pd, enum ib_mr_type type,
					u32 pages)
{
	struct strict_page_list *list;
	struct ib_mr *mr;

	list = kvzalloc(struct_size(list, addresses, pages), GFP_KERNEL);
	if (!list)
		return ERR_PTR(-ENOMEM);
	list->max = pages;
	/* rxe's own list of pages stays empty. */
	mr = strict_rxe.alloc_mr(pd, type, 1);
	if (!IS_ERR(mr) &&
	    xa_insert(&to_strict_dev(pd->device)->page_lists,
		      to_rmr(mr)->elem.index, list, GFP_KERNEL)) {
		strict_rxe.dereg_mr(mr, NULL);
		mr = ERR_PTR(-ENOMEM);
	}
	if (IS_ERR(mr))
		kvfree(list);
	return mr;
}

static struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				     u32 pages)
{
	struct strict_dev *dev = to_strict_dev(pd->device);
	int err;

	if (pages > dev->profile.mr_pages)
		return ERR_PTR(-EINVAL);
	atomic_inc(&dev->mrs_waiting);
	while (atomic_read(&dev->hold_mrs))
		msleep(20);
	atomic_dec(&dev->mrs_waiting);
	err = mr_reserve(dev);
	if (err)
		return ERR_PTR(err);
	return mr_made(dev, mr_alloc_with_list(pd, type, pages));
}

static struct ib_mr *strict_reg_user_mr(struct ib_pd *pd, u64 start, u64 len,
					u64 iova, int access,
					struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(pd->device);
	int err = mr_reserve(dev);

	if (err)
		return ERR_PTR(err);
	return mr_made(dev, strict_rxe.reg_user_mr(pd, start, len, iova, access,
						   udata));
}

static int strict_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(mr->device);
	u32 index = to_rmr(mr)->elem.index;
	int err;

	/* Hardware has a key for all of memory, and needs no region for it. */
	if (mr->type == IB_MR_TYPE_DMA)
		return strict_rxe.dereg_mr(mr, udata);
	err = strict_command(dev, udata ? NULL : &dev->fail_dereg_mr);
	err = err ?: strict_rxe.dereg_mr(mr, udata);
	if (err)
		return err;
	kvfree(xa_erase(&dev->page_lists, index));
	atomic_dec(&dev->mrs);
	return 0;
}

static int mr_add_page(struct ib_mr *mr, u64 address)
{
	struct strict_page_list *list = mr_page_list(mr);

	if (list->count == list->max)
		return -ENOMEM;
	list->addresses[list->count++] = address;
	return 0;
}

static int strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents,
			    unsigned int *offset)
{
	mr_page_list(mr)->count = 0;
	return ib_sg_to_pages(mr, sg, nents, offset, mr_add_page);
}

/* These two find byte @offset, and return how many lie together from there. */
static u64 mr_find_in_list(struct ib_mr *mr, u64 offset, u64 *address)
{
	struct strict_page_list *list = mr_page_list(mr);
	u64 page;

	offset += mr->iova % mr->page_size;
	page = offset / mr->page_size;
	offset %= mr->page_size;
	if (page >= list->count)
		return 0;
	*address = list->addresses[page] + offset;
	return mr->page_size - offset;
}

static u64 mr_find_in_umem(struct ib_umem *umem, u64 offset, u64 *address)
{
	struct scatterlist *sg;
	int i;

	offset += ib_umem_offset(umem);
	for_each_sgtable_dma_sg(&umem->sgt_append.sgt, sg, i) {
		if (offset < sg_dma_len(sg)) {
			*address = sg_dma_address(sg) + offset;
			return sg_dma_len(sg) - offset;
		}
		offset -= sg_dma_len(sg);
	}
	return 0;
}

/* In place of rxe's function, through which all data passes. */
int rxe_mr_copy(struct rxe_mr *mr, u64 iova, void *data, unsigned int len,
		enum rxe_mr_copy_dir dir)
{
	bool write = dir == RXE_TO_MR_OBJ;
	u64 offset, address, part;
	struct strict_dev *dev;
	int err;

	if (!len)
		return 0;
	dev = to_strict_dev(mr->ibmr.device);
	if (mr->ibmr.type == IB_MR_TYPE_DMA)
		return strict_dma(dev, iova, data, len, write);
	err = mr_check_range(mr, iova, len);
	offset = iova - mr->ibmr.iova;
	for (; len && !err; offset += part, data += part, len -= part) {
		part = mr->umem ? mr_find_in_umem(mr->umem, offset, &address) :
				  mr_find_in_list(&mr->ibmr, offset, &address);
		part = min_t(u64, part, len);
		err = part ? strict_dma(dev, address, data, part, write) :
			     -EFAULT;
	}
	return err;
}

void strict_set_mr_verbs(struct ib_device_ops *ops)
{
	ops->alloc_mr = strict_alloc_mr;
	ops->reg_user_mr = strict_reg_user_mr;
	ops->dereg_mr = strict_dereg_mr;
	ops->map_mr_sg = strict_map_mr_sg;
}
