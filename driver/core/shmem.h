/* SPDX-License-Identifier: GPL-2.0 */
/* Shared segments: memory that the processes of one node map by a key. */
#ifndef WEFT_CORE_SHMEM_H
#define WEFT_CORE_SHMEM_H

#include "../../uapi/weft.h"

struct weft_ctx;

int weft_shmem_create(struct weft_ctx *ctx, struct weft_shmem_create *arg);
/* Returns a new descriptor. */
int weft_shmem_open(struct weft_ctx *ctx, const struct weft_shmem_open *arg);
int weft_shmem_withdraw(struct weft_ctx *ctx, u64 key);
void weft_shmem_withdraw_all(struct weft_ctx *ctx);

#endif /* WEFT_CORE_SHMEM_H */
