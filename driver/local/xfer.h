/* SPDX-License-Identifier: GPL-2.0 */
/* The local transport's operations on transfers. */
#ifndef WEFT_LOCAL_XFER_H
#define WEFT_LOCAL_XFER_H

#include "../core/xfer.h"

void weft_local_rndv_start(struct weft_xfer *dst);
void weft_local_rma(struct weft_xfer *xfer, const struct weft_rma_desc *desc);

#endif /* WEFT_LOCAL_XFER_H */
