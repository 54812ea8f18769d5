/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Imports: memory that a process names, but that is not in its address space.
 * That is a part of a dma-buf, or of a buffer that io_uring has pinned.
 */
#ifndef WEFT_IMPORT_H
#define WEFT_IMPORT_H

#include <linux/completion.h>
#include <linux/dma-fence.h>
#include <linux/iosys-map.h>
#include <linux/scatterlist.h>
#include <linux/workqueue.h>

#include "mem.h"

/**
 * struct weft_import - an import
 * @ref: keeps this structure: its maker's, and one for each buffer
 * @users: keeps the memory: its maker's, and one for each hold
 * @idle: when the memory has been let go
 * @dead: its maker has let go, so no new hold begins
 * @mem: whose it is; good while there are @users
 * @owner: what it ends with at the latest
 * @dmabuf: or NULL for io_uring's pages
 * @start: of the part, in @dmabuf and in @map
 * @len: of the part
 * @map: the CPU's view, if the exporter gives one
 * @has_pages: @map is made of ordinary pages
 * @writable: its descriptor was
 * @place: where it is
 * @attachments: to devices; see attach.c
 * @fence_lock: guards @fence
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
	bool has_pages;
	bool writable;
	struct weft_place place;
	struct list_head attachments;
	struct mutex fence_lock;
	struct dma_fence *fence;
	struct dma_fence_cb fence_cb;
	struct work_struct fence_work;
};

/* import.c */
int weft_import_dmabuf(struct weft_mem *mem, const void *owner,
		       struct weft_import_dmabuf *arg);
int weft_import_release(struct weft_mem *mem, u64 addr);
void weft_imports_release(struct weft_mem *mem, const void *owner);
struct weft_import *weft_import_pages(struct weft_mem *mem,
				      struct iov_iter *iter);
void weft_import_end(struct weft_import *import);
void weft_import_resolve(struct weft_buf *buf);
void weft_import_put(struct weft_import *import);
int weft_import_hold(const struct weft_buf *buf, bool write);
void weft_import_unhold(struct weft_import *import);

/* fence.c.  A buffer that is open is held, and the CPU may touch it. */
void weft_import_fences_init(struct weft_import *import);
void weft_import_fences_exit(struct weft_import *import);
int weft_import_open(const struct weft_buf *buf, bool write);
void weft_import_close(const struct weft_buf *buf, bool write);
void weft_import_move(const struct weft_buf *buf, u64 offset, void *bytes,
		      size_t len, bool write);

/* attach.c.  @nic stands for the device until weft_imports_detach(). */
int weft_import_addresses(struct weft_import *import, const void *nic,
			  struct device *dev, u64 offset, u32 len,
			  struct sg_table *table);
void weft_import_await_move(struct weft_import *import);
void weft_import_detach(struct weft_import *import);
void weft_imports_detach(const void *nic);

/* Where byte @offset of a buffer is in its import's dma-buf and map. */
static inline u64 weft_import_at(const struct weft_buf *buf, u64 offset)
{
	return buf->import->start + buf->addr + offset;
}

#endif /* WEFT_IMPORT_H */
