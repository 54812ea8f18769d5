// SPDX-License-Identifier: GPL-2.0
/* Shared memory.  A mapping holds its pages, so it may outlast their owner. */
#include <linux/vmalloc.h>

#include "compat.h"
#include "core/context.h"
#include "core/transport.h"
#include "rdma/xfer/lane.h"
#include "mmap.h"

static bool mmap_exceeds(const struct vm_area_struct *vma, size_t size)
{
	return vma->vm_end - vma->vm_start > PAGE_ALIGN(size);
}

static int mmap_area(struct vm_area_struct *vma, void *area, size_t size)
{
	size_t at;
	int err = 0;

	/* An older library maps only the start of an area that has grown. */
	size = min_t(size_t, size, vma->vm_end - vma->vm_start);
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	for (at = 0; at < size && !err; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at,
				     vmalloc_to_page(area + at));
	return err;
}

static int mmap_channel(struct vm_area_struct *vma, struct weft_channel *chan,
			bool to_send)
{
	const struct weft_transport *transport = weft_chan_transport(chan);
	size_t size;
	void *area;
	int err;

	if (to_send && !READ_ONCE(chan->may_send))
		return -EPERM;
	area = transport->map(chan, to_send, &size);
	if (IS_ERR_OR_NULL(area))
		return area ? PTR_ERR(area) : -ENOENT;
	err = mmap_area(vma, area, size);
	if (err || !mmap_exceeds(vma, size))
		return err;
	return transport->map_rest ? transport->map_rest(chan, to_send, vma) :
				     -EINVAL;
}

static int mmap_lane_pool(struct vm_area_struct *vma, struct weft_ctx *ctx)
{
	void *pool;

	if (mmap_exceeds(vma, WEFT_LANE_POOL_SIZE))
		return -EINVAL;
	pool = weft_lane_pool_get(ctx);
	return pool ? mmap_area(vma, pool, WEFT_LANE_POOL_SIZE) : -ENOMEM;
}

int weft_mmap(struct file *file, struct vm_area_struct *vma)
{
	const int shift = WEFT_MAP_SHIFT - PAGE_SHIFT;
	unsigned long index = vma->vm_pgoff >> shift;
	struct weft_ctx *ctx = weft_ctx_of(file);
	struct weft_channel *chan;
	int err;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff != index << shift)
		return -EINVAL;
	if (!index && mmap_exceeds(vma, sizeof(*ctx->shared)))
		return -EINVAL;
	if (!index)
		return mmap_area(vma, ctx->shared, sizeof(*ctx->shared));
	if (index == WEFT_MAP_LANE_POOL >> WEFT_MAP_SHIFT)
		return mmap_lane_pool(vma, ctx);
	if (index / 2 - 1 >= WEFT_MAX_CHANNELS)
		return -EINVAL;

	chan = weft_chan_lookup(ctx, index / 2 - 1);
	if (!chan)
		return -ENOENT;
	err = mmap_channel(vma, chan, index % 2);
	weft_chan_put(chan);
	return err;
}
