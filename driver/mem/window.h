/* SPDX-License-Identifier: GPL-2.0 */
/* Windows: the pinned parts of a buffer that a device or the CPU reaches. */
#ifndef WEFT_MEM_WINDOW_H
#define WEFT_MEM_WINDOW_H

#include <linux/list.h>
#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "buffer.h"

/* No window spans more pages than this many bytes fill. */
#define WEFT_WINDOW_MAX SZ_1M

/*
 * What a window is for.  The first window of each use is always granted, so a
 * small memlock limit slows transfers and never stops them.  That holds as long
 * as no DMA_READ window is held while waiting for a DMA_WRITE one, and no COPY
 * window while waiting for any.
 */
enum weft_window_use {
	WEFT_WINDOW_DMA_READ, /* a device reads it */
	WEFT_WINDOW_DMA_WRITE, /* a device writes it */
	WEFT_WINDOW_COPY, /* the CPU copies, and gives it straight back */
	WEFT_NR_GRANTED_USES,
	/* A device may come to write it.  Only for pins that are cached. */
	WEFT_WINDOW_DMA_EARLY = WEFT_NR_GRANTED_USES,
	/*
	 * As the first two, for one that shares a NIC's memory region with a
	 * window of theirs.  So only the memlock limit bounds these.
	 */
	WEFT_WINDOW_EXTRA_READ,
	WEFT_WINDOW_EXTRA_WRITE,
	WEFT_NR_WINDOW_USES,
};

/**
 * struct weft_window - a pinned, virtually contiguous part of a buffer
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
/* The same from the cache alone, so it never faults; or else -EAGAIN. */
int weft_window_get_cached(struct weft_window *win, const struct weft_buf *buf,
			   u64 offset, u64 len, enum weft_window_use use);
/* If so, the process still sees the window's pages at their addresses. */
bool weft_window_is_cached(const struct weft_window *win);
/* From any task; sleeps only to mark written pages dirty. */
void weft_window_put(struct weft_window *win);
/* Count a window that pins nothing, being in an import.  May give -EAGAIN. */
int weft_window_book(struct weft_mem *mem, enum weft_window_use use,
		     struct weft_window_waiter *waiter);
void weft_window_unbook(struct weft_mem *mem, enum weft_window_use use);
/* On return @wake is not running.  Says whether the waiter was still queued. */
bool weft_window_cancel_wait(struct weft_mem *mem,
			     struct weft_window_waiter *waiter);

/* For the CPU; waits for room where weft_window_get() would say -EAGAIN. */
int weft_window_get_wait(struct weft_window *win, const struct weft_buf *buf,
			 u64 offset, u64 len, bool write);

/* Fault in the caller's own memory, for itself or for a peer to pin. */
int weft_fault_in(unsigned long addr, size_t len, bool write, bool for_peer);

/* Wake every waiter.  Under the lock of @mem. */
void weft_mem_wake(struct weft_mem *mem);

#endif /* WEFT_MEM_WINDOW_H */
