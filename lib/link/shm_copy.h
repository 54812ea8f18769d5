/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copying into memory that another core has read. */
#ifndef WEFT_LINK_SHM_COPY_H
#define WEFT_LINK_SHM_COPY_H

#include <stddef.h>

/* From here on, weft_shm_copy() is faster than memcpy(). */
#define WEFT_SHM_COPY_MIN 1024

void weft_shm_copy(void *to, const void *from, size_t len);

#endif /* WEFT_LINK_SHM_COPY_H */
