/* SPDX-License-Identifier: GPL-2.0 */
/* How a transfer ends: with an errno here, and with a status on the wire. */
#ifndef WEFT_RDMA_STATUS_H
#define WEFT_RDMA_STATUS_H

#include "../../core/xfer.h"
#include "../session/wire.h"

u8 weft_status_of(int error, enum weft_status fault);
void weft_status_complete(struct weft_xfer *xfer, u8 status, u8 own_fault);
void weft_status_report(struct weft_xfer *xfer, struct weft_frame *frame);

#endif /* WEFT_RDMA_STATUS_H */
