/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Registrations.  Host memory needs none, and a GPU's is imported. */
#ifndef WEFT_NCCL_MR_H
#define WEFT_NCCL_MR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/**
 * struct mr - a registration
 * @import: weft's address for @start; NULL for host memory
 * @start: NCCL's address
 * @size: in bytes
 * @refs: NCCL's registrations of it, under the proxy's lock
 * @node: in its port's list, under that lock
 */
struct mr {
	char *import;
	uintptr_t start;
	size_t size;
	unsigned int refs;
	LIST_ENTRY(mr) node;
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
	return mr_is_import(mr) ? mr->import + ((uintptr_t)data - mr->start) :
				  data;
}

#endif /* WEFT_NCCL_MR_H */
