/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Shared segments: memory that peers on one node map, and use with loads and
 * stores.  A segment has no name in any file system and cannot change its size.
 * Each page is charged to the job that touches it first.  The memory is freed
 * with the last mapping, however the processes end.
 */
#ifndef WEFT_SHMEM_H
#define WEFT_SHMEM_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Segments that one receive context has made and not withdrawn. */
#define WEFT_SHMEMS_MAX (1U << 16)
#define WEFT_SHMEM_SIZE_MAX (1ULL << 44)

/**
 * weft_shmem_create() - make a shared segment, and map it
 * @ep: any endpoint; the key ends with its receive context at the latest
 * @size: from 1 to WEFT_SHMEM_SIZE_MAX
 * @addr: gets the mapping, which starts a page and reads as zeroes.  A page
 *	takes no memory until it is touched
 * @key: gets the segment's key, which cannot be guessed
 *
 * Return: 0; EINVAL, ENOMEM, EMFILE without one free descriptor, ENOSPC past
 * WEFT_SHMEMS_MAX.
 */
int weft_shmem_create(struct weft_ep *ep, size_t size, void **addr,
		      uint64_t *key);

/**
 * weft_shmem_attach() - map a peer's shared segment
 * @ep: the endpoint
 * @creator: any endpoint of the receive context that made it
 * @key: its key
 * @size: how much to map, from its start
 * @addr: gets the mapping
 *
 * Only who may send to @creator can attach.
 *
 * Return: 0; EXDEV if @creator is on another node, EKEYREVOKED for a key that
 * is wrong or withdrawn, ERANGE if the segment is shorter, EINVAL, ENOMEM,
 * EMFILE, or the error that a send to @creator would get.
 */
int weft_shmem_attach(struct weft_ep *ep, weft_peer_t creator, uint64_t key,
		      size_t size, void **addr);

/**
 * weft_shmem_detach() - unmap a shared segment
 * @ep: the endpoint that mapped it, or NULL if that has been closed
 * @addr: the mapping
 * @size: as it was mapped
 *
 * For the mapping that weft_shmem_create() gave, this withdraws the key too.
 * Other mappings last.
 */
void weft_shmem_detach(struct weft_ep *ep, void *addr, size_t size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_SHMEM_H */
