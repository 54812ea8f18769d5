/* SPDX-License-Identifier: GPL-2.0 */
/* Compression of fragments. */
#ifndef WEFT_RDMA_COMPRESS_H
#define WEFT_RDMA_COMPRESS_H

#include "rndv_recv.h"
#include "write.h"

extern atomic_t weft_frags_to_damage;

bool weft_compress_frag(struct weft_send_frag *frag, u64 offset, u32 len);
int weft_decompress_frag(const struct weft_recv_frag *frag);

#endif /* WEFT_RDMA_COMPRESS_H */
