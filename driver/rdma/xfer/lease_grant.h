/* SPDX-License-Identifier: GPL-2.0 */
/* The target's side of leases. */
#ifndef WEFT_RDMA_LEASE_GRANT_H
#define WEFT_RDMA_LEASE_GRANT_H

#include "lease.h"

int weft_lessor_on_ask(struct weft_rdma_chan *rchan,
		       const struct weft_frame *frame);
int weft_lessor_on_return(struct weft_rdma_chan *rchan,
			  const struct weft_frame *frame);
void weft_lessor_shut(struct weft_rdma_chan *rchan);
void weft_lessor_kick(struct weft_lessor *lessor);
void weft_lessor_release_conn(struct weft_lessor *lessor);

#endif /* WEFT_RDMA_LEASE_GRANT_H */
