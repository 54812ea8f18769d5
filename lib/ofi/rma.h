/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting a one-sided operation: what rma.c and atomic.c share. */
#ifndef WEFT_OFI_RMA_H
#define WEFT_OFI_RMA_H

#include <weft/rma.h>

#include "post.h"

#define WFI_RMA_FLAGS (WFI_TX_OP_FLAGS | FI_MORE | FI_FENCE)

/* In place of flags, for the calls that take none, and for the inject calls. */
#define WFI_OP_FLAGS (1ULL << 60)
#define WFI_INJECT_CALL (1ULL << 61)

/* rma.c */
ssize_t wfi_rma_post(struct fid_ep *fid, struct weft_rma *rma, fi_addr_t target,
		     uint32_t what, enum wfi_direction direction,
		     uint64_t flags);

#endif /* WEFT_OFI_RMA_H */
