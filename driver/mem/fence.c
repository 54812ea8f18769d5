// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for an import's fences, and beginning and ending the CPU's access.
 *
 * weft waits for fences and adds none, for a fence must signal in finite time,
 * and a message may wait for its receive for ever.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/io.h>
#include <linux/sched/signal.h>

#include "fence.h"
#include "import.h"
#include "import_work.h"

static void fence_wake_waiters(struct work_struct *work)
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

static void fence_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	schedule_work(
		&container_of(cb, struct weft_import, fence_cb)->fence_work);
}

void weft_import_fences_init(struct weft_import *import)
{
	mutex_init(&import->fence_lock);
	INIT_WORK(&import->fence_work, fence_wake_waiters);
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
static bool fence_watch(struct weft_import *import, enum dma_resv_usage usage)
{
	struct dma_fence *fence = NULL;

	lockdep_assert_held(&import->fence_lock);
	if (import->fence)
		return true;
	if (dma_resv_get_singleton(import->dmabuf->resv, usage, &fence) ||
	    !fence)
		return false;
	if (dma_fence_add_callback(fence, &import->fence_cb, fence_signalled)) {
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

	/* The caller meets any error again when it uses the buffer. */
	if (!import || !import->dmabuf || weft_import_hold(buf, write))
		return 0;
	mutex_lock(&import->fence_lock);
	busy = !dma_resv_test_signaled(import->dmabuf->resv, usage) &&
	       fence_watch(import, usage);
	spin_lock(&buf->mem->lock);
	busy = busy && !import->dead;
	if (busy && list_empty(&waiter->node))
		list_add_tail(&waiter->node, &buf->mem->waiters);
	spin_unlock(&buf->mem->lock);
	mutex_unlock(&import->fence_lock);
	weft_import_unhold(import);
	return busy ? -EAGAIN : 0;
}

static enum dma_data_direction cpu_access_direction(bool write)
{
	return write ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE;
}

/*
 * The exporter may have had to move the memory, to pin or map it.  Returns
 * false if the import ends first.
 */
bool weft_import_await_move(struct weft_import *import)
{
	while (dma_resv_wait_timeout(import->dmabuf->resv,
				     DMA_RESV_USAGE_KERNEL, false,
				     WEFT_IMPORT_POLL) <= 0)
		if (READ_ONCE(import->dead))
			return false;
	return true;
}

/* For an ioctl that can be restarted: any signal or a freeze ends the wait. */
int weft_import_await_fences(const struct weft_buf *buf, bool write)
{
	struct weft_import *import = buf->import;
	long ret = weft_import_hold(buf, write);

	if (ret)
		return ret;
	while (!ret && import->dmabuf) {
		ret = dma_resv_wait_timeout(import->dmabuf->resv,
					    dma_resv_usage_rw(write), true,
					    WEFT_IMPORT_POLL);
		ret = ret ?: weft_import_wait_error(buf);
	}
	weft_import_unhold(import);
	return min(ret, 0L);
}

/*
 * The exporter waits for the fences and takes the reservation lock in ways that
 * a kill may not end, so it is called only once they are seen to be free.  The
 * program's thread may be here, and its signals must not fail a transfer.
 */
static int import_begin_cpu_access(const struct weft_buf *buf, bool write)
{
	struct dma_buf *dmabuf = buf->import->dmabuf;
	int err;

	for (;;) {
		if (dma_resv_is_locked(dmabuf->resv)) {
			schedule_timeout_killable(1);
		} else if (dma_resv_wait_timeout(dmabuf->resv,
						 dma_resv_usage_rw(write),
						 false, WEFT_IMPORT_POLL) > 0) {
			err = dma_buf_begin_cpu_access(
				dmabuf, cpu_access_direction(write));
			if (err != -EINTR && err != -ERESTARTSYS)
				return err ? -EFAULT : 0;
			cond_resched();
		}
		err = weft_import_wait_error(buf);
		if (err)
			return err;
	}
}

/* For a NIC's copy.  Any begin_cpu_access may move the memory to RAM. */
static int import_await_idle(const struct weft_buf *buf, bool write)
{
	int err = 0;

	while (!err && dma_resv_wait_timeout(buf->import->dmabuf->resv,
					     dma_resv_usage_rw(write), false,
					     WEFT_IMPORT_POLL) <= 0)
		err = weft_import_wait_error(buf);
	return err;
}

int weft_import_open(const struct weft_buf *buf, bool write)
{
	int err = weft_import_hold(buf, write);

	if (err || !buf->import->dmabuf)
		return err;
	err = weft_buf_needs_nic(buf) ? import_await_idle(buf, write) :
					import_begin_cpu_access(buf, write);
	if (err)
		weft_import_unhold(buf->import);
	return err;
}

void weft_import_close(const struct weft_buf *buf, bool write)
{
	struct weft_import *import = buf->import;

	if (write && import->mapped && import->map.is_iomem) {
		/* Drain the CPU's combined writes; no read passes them. */
		mb();
		readb(import->map.vaddr_iomem + import->start);
	}
	if (import->dmabuf && import->mapped)
		dma_buf_end_cpu_access(import->dmabuf,
				       cpu_access_direction(write));
	weft_import_unhold(import);
}
