/* SPDX-License-Identifier: GPL-2.0 */
/* Puts and gets that use leases. */
#ifndef WEFT_RDMA_LEASE_IO_H
#define WEFT_RDMA_LEASE_IO_H

#include "../../core/xfer.h"
#include "lease_cache.h"

bool weft_lease_io_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc);
void weft_lease_io_init(struct weft_lease_io *io);
void weft_lease_io_completed(struct weft_lessee *lessee,
			     const struct weft_conn *conn);

/* With the lessee's lock. */
void weft_lease_io_reset(struct weft_lease_io *io);
void weft_lease_io_kick(struct weft_lessee *lessee);
void weft_lease_io_unmap(struct weft_lessee *lessee);

#endif /* WEFT_RDMA_LEASE_IO_H */
