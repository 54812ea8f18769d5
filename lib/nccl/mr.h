/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Registrations.  weft needs none for host memory, and imports a GPU's. */
#ifndef WEFT_NCCL_MR_H
#define WEFT_NCCL_MR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * struct mr - one of NCCL's registrations
 * @shift: from NCCL's addresses to weft's; 0 for host memory
 * @import: of a GPU's memory, or NULL
 */
struct mr {
	uintptr_t shift;
	struct import *import;
};

/* NCCL's calls, with its arguments and results. */
int mr_register(void *conn, void *data, size_t size, int type, void **mr);
int mr_register_dmabuf(void *conn, void *data, size_t size, int type,
		       uint64_t offset, int fd, void **mr);
int mr_deregister(void *conn, void *mr);

static inline bool mr_is_import(const struct mr *mr)
{
	return mr && mr->import;
}

/* The address that weft knows @data by. */
static inline void *mr_address(const struct mr *mr, void *data)
{
	return mr ? (void *)((uintptr_t)data + mr->shift) : data;
}

#endif /* WEFT_NCCL_MR_H */
