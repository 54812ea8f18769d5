/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers: descriptions of a process's memory, or of a part of an import. */
#ifndef WEFT_MEM_BUFFER_H
#define WEFT_MEM_BUFFER_H

#include <linux/uio.h>

#include "../../uapi/weft_ring.h"

struct weft_buf_list;
struct weft_import;
struct weft_mem;

/**
 * struct weft_buf - a checked description of user memory; it pins nothing
 * @mem: the address space; the buffer's owner keeps it alive
 * @len: bytes in all
 * @addr: the bytes, or the user's array of @nr_segs segments, or their offset
 *	in @import
 * @import: held, if the bytes are not in the address space
 * @segs: the kernel's copy of that array, once it is loaded
 * @nr_segs: 0 for plain bytes
 * @list: in place of @addr, @import and @segs; see buffer_list.h
 * @revoked: in a region; turns true before its addresses can mean other memory
 */
struct weft_buf {
	struct weft_mem *mem;
	u64 len;
	u64 addr;
	struct weft_import *import;
	struct iovec *segs;
	u32 nr_segs;
	struct weft_buf_list *list;
	const bool *revoked;
};

int weft_buf_init(struct weft_buf *buf, struct weft_mem *mem,
		  const struct weft_buffer *desc);
int weft_buf_load(struct weft_buf *buf);
void weft_buf_release(struct weft_buf *buf);
/* Make every later use a fault.  Like weft_buf_release(), does not sleep. */
void weft_buf_withdraw(struct weft_buf *buf);
/* Pin each window up to @end and put it again.  Advances *@offset past them. */
int weft_buf_pin_part(const struct weft_buf *buf, u64 *offset, u64 end,
		      bool write);
/* Fill the cache with the pins that a transfer into the buffer would need. */
int weft_buf_pin(const struct weft_buf *buf);
/* A part of a buffer that has no segments or list.  Does not sleep. */
void weft_buf_slice(struct weft_buf *part, const struct weft_buf *whole,
		    u64 offset, u64 len);

/* The address and length of the contiguous bytes at @offset; 0 if bad. */
u64 weft_buf_extent(const struct weft_buf *buf, u64 offset,
		    unsigned long *addr);

static inline bool weft_buf_is_loaded(const struct weft_buf *buf)
{
	return !buf->nr_segs || buf->segs;
}

#endif /* WEFT_MEM_BUFFER_H */
