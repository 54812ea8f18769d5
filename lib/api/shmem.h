/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The calls of <weft/shmem.h>, with the queue already locked. */
#ifndef WEFT_API_SHMEM_H
#define WEFT_API_SHMEM_H

#include "../core/rx.h"

int weft_shmem_create_locked(struct weft_ep *ep, size_t size, void **addr,
			     uint64_t *key);
int weft_shmem_attach_locked(struct weft_ep *ep, weft_peer_t creator,
			     uint64_t key, size_t size, void **addr);
void weft_shmem_withdraw_locked(struct weft_ep *ep, void *addr);

#endif /* WEFT_API_SHMEM_H */
