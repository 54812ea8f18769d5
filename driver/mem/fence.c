// SPDX-License-Identifier: GPL-2.0
/*
 * Taking turns with an import's device: its fences, and the CPU's brackets.
 *
 * weft waits for fences and adds none, for a fence must signal in finite time,
 * and a message may wait for its receive for ever.
 */
#include <linux/delay.h>
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/sched/signal.h>

#include "cache.h"
#include "import.h"

static void wake_waiters(struct work_struct *work)
{
	struct weft_import *import = container_of(work, struct weft_import,
						  fence_work);

	mutex_lock(&import->fence_lock);
	dma_fence_put(import->fence);
	import->fence = NULL;
	mutex_unlock(&import->fence_lock);

	spin_lock(&import->mem->lock);
	weft_mem_wake(import->mem);
	spin_unlock(&import->mem->lock);
}

static void signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	schedule_work(
		&container_of(cb, struct weft_import, fence_cb)->fence_work);
}

void weft_import_fences_init(struct weft_import *import)
{
	mutex_init(&import->fence_lock);
	INIT_WORK(&import->fence_work, wake_waiters);
}

void weft_import_fences_exit(struct weft_import *import)
{
	mutex_lock(&import->fence_lock);
	if (import->fence)
		dma_fence_remove_callback(import->fence, &import->fence_cb);
	mutex_unlock(&import->fence_lock);
	cancel_work_sync(&import->fence_work);
	dma_fence_put(import->fence);
}

/* Returns true if the import's waiters are sure to be woken. */
static bool watch(struct weft_import *import, enum dma_resv_usage usage)
{
	struct dma_fence *fence = NULL;

	lockdep_assert_held(&import->fence_lock);
	if (import->fence)
		return true;
	if (dma_resv_get_singleton(import->dmabuf->resv, usage, &fence) ||
	    !fence)
		return false;
	if (dma_fence_add_callback(fence, &import->fence_cb, signalled)) {
		dma_fence_put(fence);
		return false;
	}
	import->fence = fence;
	return true;
}

int weft_buf_ready(const struct weft_buf *buf, bool write,
		   struct weft_window_waiter *waiter)
{
	enum dma_resv_usage usage = dma_resv_usage_rw(write);
	struct weft_import *import = buf->import;
	bool busy;

	/* Any error is met again by whoever goes on. */
	if (!import || !import->dmabuf || weft_import_hold(buf, write))
		return 0;
	mutex_lock(&import->fence_lock);
	busy = !dma_resv_test_signaled(import->dmabuf->resv, usage) &&
	       watch(import, usage);
	spin_lock(&buf->mem->lock);
	busy = busy && !import->dead;
	if (busy && list_empty(&waiter->node))
		list_add_tail(&waiter->node, &buf->mem->waiters);
	spin_unlock(&buf->mem->lock);
	mutex_unlock(&import->fence_lock);
	weft_import_unhold(import);
	return busy ? -EAGAIN : 0;
}

static enum dma_data_direction direction(bool write)
{
	return write ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE;
}

/*
 * The program's thread may be here, and its signals must not fail a transfer.
 */
static int begin(struct weft_import *import, bool write)
{
	struct dma_buf *dmabuf = import->dmabuf;
	int err = -EINTR;

	while (err == -EINTR || err == -ERESTARTSYS) {
		if (fatal_signal_pending(current))
			return -ESRCH;
		if (READ_ONCE(import->dead))
			return -EFAULT;
		if (dma_resv_wait_timeout(dmabuf->resv,
					  dma_resv_usage_rw(write), false,
					  HZ / 10) > 0)
			err = dma_buf_begin_cpu_access(dmabuf,
						       direction(write));
		cond_resched();
	}
	return err ? -EFAULT : 0;
}

int weft_import_open(const struct weft_buf *buf, bool write)
{
	struct weft_import *import = buf->import;
	int err = weft_import_hold(buf, write);

	if (err)
		return err;
	if (iosys_map_is_null(&import->map))
		err = -EFAULT;
	else if (import->dmabuf)
		err = begin(import, write);
	if (err)
		weft_import_unhold(import);
	return err;
}

void weft_import_close(const struct weft_buf *buf, bool write)
{
	if (buf->import->dmabuf)
		dma_buf_end_cpu_access(buf->import->dmabuf, direction(write));
	weft_import_unhold(buf->import);
}

void weft_import_move(const struct weft_buf *buf, u64 offset, void *bytes,
		      size_t len, bool write)
{
	struct iosys_map *map = &buf->import->map;

	if (write)
		iosys_map_memcpy_to(map, weft_import_at(buf, offset), bytes,
				    len);
	else
		iosys_map_memcpy_from(bytes, map, weft_import_at(buf, offset),
				      len);
}
