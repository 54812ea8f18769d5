/* SPDX-License-Identifier: GPL-2.0 */
/* Copies by a NIC, of imports that the CPU cannot reach. */
#ifndef WEFT_MEM_NIC_COPY_H
#define WEFT_MEM_NIC_COPY_H

#include "buffer.h"

#define WEFT_FLUSHES_KEPT 8

/**
 * struct weft_flushes - the latest flushes since some writes all completed
 * @count: so far; starts at 0
 * @latest: each serves for all those writes by its NIC to its import
 */
struct weft_flushes {
	unsigned int count;
	struct {
		const struct weft_import *import;
		u64 nic_id;
	} latest[WEFT_FLUSHES_KEPT];
};

/* Each of these two gives -ENOMEDIUM if no NIC does it.  @buf is open. */
int weft_nic_transfer(const struct weft_buf *buf, u64 offset, u64 size,
		      void *bytes, bool write);
/* Copy a window's worth at most between two such imports, directly. */
int weft_nic_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 offset, u32 len);

/* Return once a held buffer's device can see what a NIC wrote to @offset. */
int weft_buf_flush(const struct weft_buf *buf, u64 nic_id, u64 offset,
		   struct weft_flushes *done);

/* Does a NIC reach a new import?  The errors are those of its ioctl. */
int weft_nic_probe(const struct weft_buf *buf);

#endif /* WEFT_MEM_NIC_COPY_H */
