/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Kinds of memory, and device buffers.  Every call here that fails also sets
 * weft_error_detail(), which names the cause and the amounts.
 */
#ifndef WEFT_MEM_H
#define WEFT_MEM_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* For each process. */
#define WEFT_IMPORTS_MAX (1U << 14)

/* Fail where the kind is missing or full, and do not settle for "default". */
#define WEFT_MEM_REQUIRE (1U << 0)

/**
 * struct weft_memory - a NUMA node or a DAX device
 * @name: such as "node2" or "dax0.1"
 * @kind: "default", "high-bandwidth" or "high-capacity"
 * @path: how the platform presents it: "node", "driver-managed" or "dax"
 * @cpus: those nearest to it, as a list such as "0-7,16-23"
 * @size: in bytes
 * @bandwidth: from those CPUs in MiB/s, or 0 if the firmware does not say
 */
struct weft_memory {
	char name[32];
	char kind[16];
	char path[16];
	char cpus[128];
	uint64_t size;
	uint64_t bandwidth;
};

/**
 * weft_mem_list() - list the memories of this node
 * @list: gets them
 * @max: room in @list
 *
 * Persistent memory is not among them.  The list is made at the first use.
 *
 * Return: how many there are, which may be more than @max; or ENOMEM.
 */
int weft_mem_list(struct weft_memory *list, int max);

/**
 * weft_mem_alloc() - allocate zeroed memory of a kind, near the calling thread
 * @buf: gets the memory, aligned to a page
 * @size: in bytes, not 0
 * @kind: a kind or a name, as in struct weft_memory
 * @flags: 0 or WEFT_MEM_REQUIRE
 *
 * A preference takes the kind only from beside the caller's CPUs; a requirement
 * takes it from anywhere.  A child of fork() does not get memory of a DAX
 * device.
 *
 * Return: 0; EINVAL for an unknown kind or flag; and for a requirement ENOENT
 * if there is no such memory, ENOMEM if it is full, EACCES without rights to
 * the device, or EBUSY while another process has it.
 */
int weft_mem_alloc(void **buf, size_t size, const char *kind, uint32_t flags);

/**
 * weft_mem_free() - give memory back
 * @buf: from weft_mem_alloc(), or NULL
 *
 * Return: 0, or EINVAL if it is not an allocation.
 */
int weft_mem_free(void *buf);

/**
 * weft_mem_where() - find out where a buffer's pages are now
 * @buf: any memory of the process
 * @len: its size
 * @memory: gets the answer
 *
 * Return: 0; EXDEV if they are in several memories, ENODATA if none is present.
 */
int weft_mem_where(const void *buf, size_t len, struct weft_memory *memory);

/**
 * weft_pin() - pin a buffer now, so that its first transfer need not
 * @ep: any endpoint of the process
 * @buf: writable memory
 * @len: its size
 *
 * The pins join the cache, which drops them when it must.  Past the memlock
 * limit or the cache's size, only the end of the buffer stays pinned.
 *
 * Return: 0, or EFAULT.
 */
int weft_pin(struct weft_ep *ep, void *buf, size_t len);

/**
 * weft_dmabuf_import() - make a part of a dma-buf usable as a buffer or region
 * @ep: any endpoint; the import ends with its receive context at the latest
 * @fd: the dma-buf, which may be closed afterwards
 * @offset: of the part
 * @len: of the part; below 1 TiB
 * @pci: the address of the device that has the memory, such as "0000:41:00.0",
 *	to choose rails by; or NULL
 * @buf: gets an address that stands for the part
 *
 * The address may be added to, and given to any of the process's endpoints as a
 * buffer of one segment.  The program cannot read or write through it, nor use
 * it for an inject, an atomic or a collective.
 *
 * Return: 0; EBADF, EMEDIUMTYPE if @fd is no dma-buf, ERANGE past its end,
 * ENXIO if there is no such PCI device, EINVAL, ENOSPC past WEFT_IMPORTS_MAX,
 * ENOMEDIUM if neither the CPU nor a NIC can reach the memory where it is.
 */
int weft_dmabuf_import(struct weft_ep *ep, int fd, uint64_t offset, size_t len,
		       const char *pci, void **buf);

/**
 * weft_dmabuf_release() - end an import
 * @ep: any endpoint of the process
 * @buf: from weft_dmabuf_import()
 *
 * Transfers under way fail, and its regions end.  On return weft holds nothing
 * of the dma-buf.
 *
 * Return: 0, or EINVAL if it is not an import.
 */
int weft_dmabuf_release(struct weft_ep *ep, void *buf);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_MEM_H */
