/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Imports: memory that a process names, but that is not in its address space.
 * That is a part of a dma-buf, or of a buffer that io_uring has pinned.
 */
#ifndef WEFT_IMPORT_H
#define WEFT_IMPORT_H

#include <linux/completion.h>
#include <linux/dma-buf.h>
#include <linux/dma-fence.h>
#include <linux/scatterlist.h>
#include <linux/workqueue.h>

#include "mem.h"

/* How often a wait for a device checks whether it should give up. */
#define WEFT_IMPORT_POLL (HZ / 10)

/**
 * struct weft_import - an import
 * @ref: keeps this structure: its creator's, and one for each buffer
 * @users: keeps the memory: its creator's, and one for each hold
 * @idle: completes when the dma-buf has been released
 * @dead: its creator has let go, so no new hold begins
 * @mem: its address space; valid until @idle completes
 * @owner: the context whose shutdown ends it; only compared
 * @dmabuf: or NULL for io_uring's pages
 * @start: of the part, in @dmabuf and in @map
 * @len: of the part
 * @map: the CPU's mapping
 * @mapped: @map is good while there are @users.  If not, NICs do all copies
 * @map_wanted: the work is to try for @map
 * @cpu_pin: keeps the memory under @map, if it would move otherwise
 * @has_pages: @map is of ordinary pages
 * @writable: its descriptor was open for writing
 * @locality: where it is
 * @attach_lock: never held while the exporter is called
 * @attachments: to NICs
 * @access_lock: guards the next two; taken in the exporter's notice of a move
 * @generation: such notices so far
 * @accesses: by NICs, under way
 * @access_wait: for those to end
 * @queued: in the queue of @mem, under its lock
 * @work_asked: how often its work has been queued, under that lock too
 * @work_done: @work_asked, as of the start of the last run that has ended
 * @work_wait: for @work_done
 * @fence_lock: nests outside the lock of @mem
 * @fence: that @fence_cb waits for, or NULL
 * @fence_cb: queues @fence_work
 * @fence_work: wakes the waiters of @mem
 */
struct weft_import {
	refcount_t ref;
	refcount_t users;
	struct completion idle;
	bool dead;
	struct weft_mem *mem;
	const void *owner;
	struct dma_buf *dmabuf;
	u64 start;
	u64 len;
	struct iosys_map map;
	bool mapped;
	atomic_t map_wanted;
	struct dma_buf_attachment *cpu_pin;
	bool has_pages;
	bool writable;
	struct weft_locality locality;
	struct mutex attach_lock; /* guards @attachments */
	struct list_head attachments;
	spinlock_t access_lock; /* see above */
	unsigned long generation;
	struct list_head accesses;
	wait_queue_head_t access_wait;
	struct list_head queued;
	unsigned long work_asked;
	unsigned long work_done;
	wait_queue_head_t work_wait;
	struct mutex fence_lock; /* guards @fence */
	struct dma_fence *fence;
	struct dma_fence_cb fence_cb;
	struct work_struct fence_work;
};

int weft_import_dmabuf(struct weft_mem *mem, const void *owner,
		       struct weft_import_dmabuf *arg);
int weft_import_release(struct weft_mem *mem, u64 addr);
void weft_imports_release(struct weft_mem *mem, const void *owner);
struct weft_import *weft_import_pages(struct weft_mem *mem,
				      struct iov_iter *iter);
void weft_import_end(struct weft_import *import);
void weft_import_resolve(struct weft_buf *buf);
void weft_import_put(struct weft_import *import);
int weft_import_why_dead(const struct weft_buf *buf);
int weft_import_hold(const struct weft_buf *buf, bool write);
void weft_import_unhold(struct weft_import *import);

/* Is it in an import that only NICs reach? */
static inline bool weft_buf_needs_nic(const struct weft_buf *buf)
{
	return buf->import && !buf->import->mapped;
}

/* Where byte @offset of a buffer is in its import's dma-buf and map. */
static inline u64 weft_import_at(const struct weft_buf *buf, u64 offset)
{
	return buf->import->start + buf->addr + offset;
}

#endif /* WEFT_IMPORT_H */
