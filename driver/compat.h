/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Interfaces that differ between the kernels that weft builds for.  Kbuild
 * probes.  Those that old kernels lack altogether are in backports.h.
 */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <crypto/blake2s.h>
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/mm.h>
#include <linux/slab.h>

/* On Linux 5.10 this one needs what mm.h includes. */
#include <linux/list_lru.h>

#ifndef WEFT_HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#if defined(WEFT_HAVE_GUP_VMAS) && defined(WEFT_HAVE_NOFAULT)
#define pin_user_pages_remote(mm, start, nr, flags, pages, locked) \
	pin_user_pages_remote(mm, start, nr, flags, pages, NULL, locked)
#endif

/* The lock that an exporter's vmap and vunmap are called with. */
#ifdef WEFT_HAVE_VMAP_UNLOCKED
#define weft_dmabuf_vmap_lock(dmabuf) dma_resv_lock((dmabuf)->resv, NULL)
#define weft_dmabuf_vmap_unlock(dmabuf) dma_resv_unlock((dmabuf)->resv)
#else
#define weft_dmabuf_vmap_lock(dmabuf) mutex_lock(&(dmabuf)->lock)
#define weft_dmabuf_vmap_unlock(dmabuf) mutex_unlock(&(dmabuf)->lock)
#endif

/* The exporter's own vmap and vunmap, and the calls that count mappings. */
#if defined(WEFT_HAVE_IOSYS_MAP) || defined(WEFT_HAVE_DMA_BUF_MAP)
#define weft_exporter_vmap(dmabuf, map) ((dmabuf)->ops->vmap(dmabuf, map))
#define weft_exporter_vunmap(dmabuf, map) ((dmabuf)->ops->vunmap(dmabuf, map))
#ifndef WEFT_HAVE_VMAP_UNLOCKED
#define dma_buf_vmap_unlocked dma_buf_vmap
#define dma_buf_vunmap_unlocked dma_buf_vunmap
#endif
#else
/* The exporter does not say whether it is device memory, so assume it is. */
static inline int weft_map_set_unknown(struct iosys_map *map, void *vaddr)
{
	if (IS_ERR_OR_NULL(vaddr))
		return -ENOMEM;
	*map = (struct iosys_map){ .vaddr = vaddr, .is_iomem = true };
	return 0;
}

#define weft_exporter_vmap(dmabuf, map) \
	weft_map_set_unknown(map, (dmabuf)->ops->vmap(dmabuf))
#define weft_exporter_vunmap(dmabuf, map) \
	((dmabuf)->ops->vunmap(dmabuf, (map)->vaddr))
#define dma_buf_vmap_unlocked(dmabuf, map) \
	weft_map_set_unknown(map, dma_buf_vmap(dmabuf))
#define dma_buf_vunmap_unlocked(dmabuf, map) \
	dma_buf_vunmap(dmabuf, (map)->vaddr)
#endif

#ifndef WEFT_HAVE_LRU_ADD_OBJ
#define list_lru_add_obj list_lru_add
#define list_lru_del_obj list_lru_del
#endif

/* Declares a callback for list_lru_walk_one(). */
#ifdef WEFT_HAVE_LRU_WALK_LOCK
#define WEFT_LRU_WALKER(name, item, arg)                                  \
	enum lru_status name(struct list_head *item,                      \
			     struct list_lru_one *list, spinlock_t *lock, \
			     void *arg)
#else
#define WEFT_LRU_WALKER(name, item, arg)             \
	enum lru_status name(struct list_head *item, \
			     struct list_lru_one *list, void *arg)
#endif

typedef unsigned long weft_shrinker_fn(struct shrinker *shrinker,
				       struct shrink_control *sc);

/* Registers a shrinker that cgroups call too, or returns NULL. */
#ifdef WEFT_HAVE_SHRINKER_ALLOC
static inline struct shrinker *weft_shrinker_create(const char *name,
						    weft_shrinker_fn *count,
						    weft_shrinker_fn *scan)
{
	struct shrinker *shrinker = shrinker_alloc(SHRINKER_MEMCG_AWARE, "%s",
						   name);

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker_register(shrinker);
	return shrinker;
}
#else
#ifndef WEFT_HAVE_SHRINKER_NAME
#define register_shrinker(shrinker, ...) register_shrinker(shrinker)
#endif

static inline struct shrinker *weft_shrinker_create(const char *name,
						    weft_shrinker_fn *count,
						    weft_shrinker_fn *scan)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker->seeks = DEFAULT_SEEKS;
	shrinker->flags = SHRINKER_MEMCG_AWARE;
	if (!register_shrinker(shrinker, "%s", name))
		return shrinker;
	kfree(shrinker);
	return NULL;
}

static inline void weft_shrinker_free(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}

#define shrinker_free weft_shrinker_free
#endif

/*
 * For pages that programs map.  Linux 5.10 marks a page that it charges to a
 * cgroup in the field that counts its mappings, so there they go uncharged.
 */
#ifdef PG_kmemcg
#define WEFT_GFP_MAPPED GFP_KERNEL
#else
#define WEFT_GFP_MAPPED GFP_KERNEL_ACCOUNT
#endif

/* For shmem_file_setup() */
#ifdef WEFT_HAVE_SHMEM_VMA_FLAGS
#define WEFT_SHMEM_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define WEFT_SHMEM_NORESERVE VM_NORESERVE
#endif

#ifdef WEFT_HAVE_MOVE_NOTIFY
#define invalidate_mappings move_notify
#endif

/* Without this option, which later kernels dropped, each mapping is a pin. */
#if defined(WEFT_HAVE_MOVE_NOTIFY) && !defined(CONFIG_DMABUF_MOVE_NOTIFY)
#define WEFT_DMABUF_MAPS_UNPINNED false
#else
#define WEFT_DMABUF_MAPS_UNPINNED true
#endif

#ifdef WEFT_HAVE_BLAKE2S_OUT_FIRST
#define blake2s(key, key_len, in, in_len, out, out_len) \
	blake2s(out, in, key, out_len, in_len, key_len)
#endif

#ifdef WEFT_HAVE_URING
#include <linux/io_uring.h>
#include <linux/io_uring_types.h>

#ifdef WEFT_HAVE_URING_CANCEL
#include <linux/io_uring/cmd.h>

#define WEFT_URING_CANCELS true
#define weft_uring_payload(cmd) ((const void *)(cmd)->sqe->cmd)

static inline bool weft_uring_is_orphan(struct io_uring_cmd *cmd)
{
	return false;
}
#else
/* A ring that ends waits for its commands, and does not say so. */
#define WEFT_URING_CANCELS false
#define IO_URING_F_CANCEL 0
#define io_uring_cmd_mark_cancelable(...) ((void)0)
#define weft_uring_payload(ioucmd) ((ioucmd)->cmd)

static inline bool weft_uring_is_orphan(struct io_uring_cmd *cmd)
{
	struct io_kiocb *req = cmd_to_io_kiocb(cmd);

	return percpu_ref_is_dying(&req->ctx->refs) || req->task->in_execve ||
	       req->task->flags & PF_EXITING;
}
#endif

#ifdef WEFT_HAVE_URING_DONE32
#define weft_uring_done(cmd, ret, flags) io_uring_cmd_done(cmd, ret, flags)
#else
#define weft_uring_done(cmd, ret, flags) io_uring_cmd_done(cmd, ret, 0, flags)
#endif

static inline int weft_uring_import(struct io_uring_cmd *cmd, u64 addr, u64 len,
				    struct iov_iter *iter, unsigned int flags)
{
#ifdef WEFT_HAVE_URING_IMPORT_FLAGS
	return io_uring_cmd_import_fixed(addr, len, WRITE, iter, cmd, flags);
#else
	return io_uring_cmd_import_fixed(addr, len, WRITE, iter, cmd);
#endif
}

/* Defines a callback for io_uring_cmd_complete_in_task() that calls @fn. */
#ifdef IO_URING_CMD_TASK_WORK_ISSUE_FLAGS
#define WEFT_URING_TASK_WORK(name, fn)                              \
	static void name(struct io_tw_req req, io_tw_token_t token) \
	{                                                           \
		fn(io_uring_cmd_from_tw(req),                       \
		   IO_URING_CMD_TASK_WORK_ISSUE_FLAGS);             \
	}
#else
#define WEFT_URING_TASK_WORK(name, fn)                                 \
	static void name(struct io_uring_cmd *cmd, unsigned int flags) \
	{                                                              \
		fn(cmd, flags);                                        \
	}
#endif
#endif /* WEFT_HAVE_URING */

#endif /* WEFT_COMPAT_H */
