/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU's mapping of a dma-buf. */
#ifndef WEFT_VMAP_H
#define WEFT_VMAP_H

#include <linux/dma-buf.h>

#include "mem.h"

int weft_vmap_init(void);
void weft_vmap_exit(void);

bool weft_dmabuf_may_move(const struct dma_buf *dmabuf);
/* Map a buffer's new import for good.  -ENOMEDIUM if it cannot be. */
int weft_vmap_import(const struct weft_buf *buf);
/* From the import's work: map it if that is wanted, or unmap it. */
void weft_vmap_update(struct weft_import *import, bool ending);

#endif /* WEFT_VMAP_H */
