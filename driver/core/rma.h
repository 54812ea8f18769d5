/* SPDX-License-Identifier: GPL-2.0 */
/* RMA: puts, gets and atomics. */
#ifndef WEFT_CORE_RMA_H
#define WEFT_CORE_RMA_H

#include "xfer.h"

int weft_rma_submit(struct weft_channel *chan, const struct weft_sqe *sqe,
		    const void *payload);
bool weft_rma_end(struct weft_xfer *xfer);
struct weft_event weft_rma_event(const struct weft_xfer *xfer);

/*
 * Check a peer's RMA operation.  Returns the target's transfer, whose buffer is
 * that part of the region, or an ERR_PTR().  For a list it checks only the
 * first key, and weft_rma_list_enter() must follow.
 */
struct weft_xfer *weft_rma_begin(struct weft_channel *chan,
				 const struct weft_rma_desc *desc);

/* As weft_buf_transfer(), on a transfer's buffer of any kind. */
int weft_rma_transfer(struct weft_xfer *xfer, void *bytes, bool write);

/* Do the atomic that such a transfer is for.  Errors as weft_window_get(). */
int weft_rma_atomic(struct weft_xfer *xfer);
bool weft_rma_is_load(const struct weft_xfer *xfer);

#endif /* WEFT_CORE_RMA_H */
