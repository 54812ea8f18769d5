/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU's mapping of a dma-buf. */
#ifndef WEFT_VMAP_H
#define WEFT_VMAP_H

#include "mem.h"

int weft_vmap_init(void);
void weft_vmap_exit(void);

/* Map a new import at once, unless its memory may move. */
int weft_vmap_import(struct weft_import *import);
/* See that a held buffer's import is mapped.  -ENOMEDIUM if it cannot be. */
int weft_vmap_require(const struct weft_buf *buf);
/* From the import's work: map it if that is wanted, or unmap it for good. */
void weft_vmap_update(struct weft_import *import, bool ending);

#endif /* WEFT_VMAP_H */
