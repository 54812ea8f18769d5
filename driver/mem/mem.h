/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffers in a process's memory, and the windows through which links see them.
 */
#ifndef WEFT_MEM_H
#define WEFT_MEM_H

#include <linux/list.h>
#include <linux/mm_types.h>
#include <linux/sizes.h>
#include <linux/uio.h>

#include "../../uapi/weft_ring.h"

/* No window spans more pages than this many bytes fill. */
#define WEFT_WINDOW_MAX SZ_1M

/* The pins of one address space, shared by all its contexts. */
struct weft_mem;
struct weft_pin;
struct weft_import;

int weft_mem_init(void);
void weft_mem_exit(void);

struct weft_mem *weft_mem_get(void);
void weft_mem_put(struct weft_mem *mem);
void weft_mem_update_limit(struct weft_mem *mem);
void weft_mem_drop_idle(struct weft_mem *mem);
bool weft_mem_is_current(const struct weft_mem *mem);
int weft_mem_why_revoked(const struct weft_mem *mem);
void weft_mem_counters(struct weft_mem *mem, u64 *value);
void weft_mem_limits(struct weft_node_info *info);

/**
 * struct weft_locality - where some memory is
 * @node: its NUMA node, or NUMA_NO_NODE
 * @on_pci: it belongs to a device on this bus:
 * @domain: the PCI domain
 * @bus: the bus
 */
struct weft_locality {
	int node;
	bool on_pci;
	u32 domain;
	u8 bus;
};

/**
 * struct weft_buf - a checked description of user memory; it pins nothing
 * @mem: the address space; the buffer's owner keeps it alive
 * @len: bytes in all
 * @addr: the bytes, or the user's array of @nr_segs segments, or their offset
 *	in @import
 * @import: held, if the bytes are not in the address space
 * @segs: the kernel's copy of that array, once it is loaded
 * @nr_segs: 0 for plain bytes
 * @revoked: of a region; turns true before its addresses can mean other memory
 */
struct weft_buf {
	struct weft_mem *mem;
	u64 len;
	u64 addr;
	struct weft_import *import;
	struct iovec *segs;
	u32 nr_segs;
	const bool *revoked;
};

int weft_buf_init(struct weft_buf *buf, struct weft_mem *mem,
		  const struct weft_buffer *desc);
int weft_buf_load(struct weft_buf *buf);
void weft_buf_release(struct weft_buf *buf);
/* From now on every use is a fault.  Neither of these sleeps. */
void weft_buf_withdraw(struct weft_buf *buf);
/* Fill the cache with the pins that a transfer into the buffer would need. */
int weft_buf_pin(const struct weft_buf *buf);
/* A part of a buffer that has no segments.  Does not sleep. */
void weft_buf_slice(struct weft_buf *part, const struct weft_buf *whole,
		    u64 offset, u64 len);

static inline bool weft_buf_is_loaded(const struct weft_buf *buf)
{
	return !buf->nr_segs || buf->segs;
}

/*
 * What a window is for.  The first window of each use is always granted, so a
 * small memlock limit slows transfers and never stops them.  That holds as long
 * as no source window's return depends on getting a sink window, and no copy
 * window's on getting any.
 */
enum weft_window_use {
	WEFT_WINDOW_DMA_READ, /* a device reads it */
	WEFT_WINDOW_DMA_WRITE, /* a device writes it */
	WEFT_WINDOW_COPY, /* the CPU copies, and gives it straight back */
	WEFT_NR_WINDOW_USES,
};

/**
 * struct weft_window - a pinned, virtually contiguous piece of a buffer
 * @pages: @nr_pages of them
 * @nr_pages: at least 1
 * @offset: of the first byte in the first page
 * @len: bytes; may be fewer than were asked for
 * @pin: private
 * @use: private
 * @write: private
 */
struct weft_window {
	struct page **pages;
	unsigned int nr_pages;
	unsigned int offset;
	unsigned int len;
	struct weft_pin *pin;
	u8 use;
	bool write;
};

/**
 * struct weft_window_waiter - asks to be told when to try for a window again
 * @node: initialised by the user; private after that
 * @wake: called once, under a spinlock, from whoever returns a window
 */
struct weft_window_waiter {
	struct list_head node;
	void (*wake)(struct weft_window_waiter *waiter);
};

/*
 * Pin up to @len bytes, not 0, at @offset of a loaded buffer, for a device.
 * It may fault pages in, so call it from the owner's work, holding no lock that
 * another user needs.  Returns -EAGAIN at the memlock limit, having queued
 * @waiter if it was not queued; -ESRCH if the process is gone or going;
 * -EKEYREVOKED; -EFAULT.  Another process never faults or waits for the pages:
 * it gets -ENODATA, and has their owner call weft_fault_in().
 */
int weft_window_get(struct weft_window *win, const struct weft_buf *buf,
		    u64 offset, u64 len, enum weft_window_use use,
		    struct weft_window_waiter *waiter);
/* From any task; sleeps only to mark written pages dirty. */
void weft_window_put(struct weft_window *win);
/* Count a window that pins nothing, being in an import.  -EAGAIN as above. */
int weft_window_book(struct weft_mem *mem, enum weft_window_use use,
		     struct weft_window_waiter *waiter);
void weft_window_unbook(struct weft_mem *mem, enum weft_window_use use);
/* On return @wake is not running.  Says whether the waiter was still queued. */
bool weft_window_cancel_wait(struct weft_mem *mem,
			     struct weft_window_waiter *waiter);

/* For the CPU; waits for room where weft_window_get() would say -EAGAIN. */
int weft_window_get_wait(struct weft_window *win, const struct weft_buf *buf,
			 u64 offset, u64 len, bool write);

/* Copy a short part of a buffer to or from the kernel's memory, in any work. */
int weft_buf_transfer_part(const struct weft_buf *buf, u64 offset, u64 size,
			   void *bytes, bool write);

static inline int weft_buf_transfer(const struct weft_buf *buf, void *bytes,
				    bool write)
{
	return weft_buf_transfer_part(buf, 0, buf->len, bytes, write);
}

/*
 * Copy the bytes from *@offset to @end of @src to the same place in @dst, once,
 * and advance *@offset.  The caller runs in the address space of either, but
 * not that of a region alone.  On an error, *@culprit is the buffer that caused
 * it.  -ENODATA says that its owner must fault it in first.
 */
int weft_buf_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 *offset, u64 end, const struct weft_buf **culprit);

/* The address and length of the contiguous bytes at @offset; 0 if bad. */
u64 weft_buf_extent(const struct weft_buf *buf, u64 offset,
		    unsigned long *addr);

/* Fault in the caller's own memory, for itself or for a peer to pin. */
int weft_fault_in(unsigned long addr, size_t len, bool write, bool for_peer);

/*
 * Returns -EAGAIN, having queued @waiter, while a device is still to finish
 * with the buffer.  Whatever touches it sooner sleeps instead.
 */
int weft_buf_ready(const struct weft_buf *buf, bool write,
		   struct weft_window_waiter *waiter);

#endif /* WEFT_MEM_H */
