/* SPDX-License-Identifier: GPL-2.0 */
/* Attachments of dma-bufs to NICs. */
#ifndef WEFT_ATTACH_H
#define WEFT_ATTACH_H

#include "nic.h"

/* The kernel maps a dma-buf without pinning it.  Tests may pretend so. */
extern bool weft_move_notify;

/* Would any NIC's attachment pin the import, and so take it from its GPU? */
bool weft_attach_would_evict(const struct weft_import *import);

/*
 * Fill @table with a NIC's addresses of @len bytes at @offset of @buf, which is
 * held.  The NIC may use them only within @access.  Returns -EOPNOTSUPP if it
 * cannot reach them.
 */
int weft_attach_nic(const struct weft_buf *buf, u64 nic_id, u64 offset, u32 len,
		    struct sg_table *table, struct weft_access *access);

/* From the import's work: map and unmap attachments, and end some or all. */
void weft_attachments_update(struct weft_import *import, bool ending);
/* Have the imports' works end the attachments of a NIC that is idle. */
void weft_attachments_remove_nic(struct weft_nic *nic);

#endif /* WEFT_ATTACH_H */
