/* SPDX-License-Identifier: GPL-2.0 */
/* Spreading fragments over rails.  All is under the session's lock. */
#ifndef WEFT_RDMA_STRIPE_H
#define WEFT_RDMA_STRIPE_H

#include "rndv_recv.h"

u32 weft_stripe_size(struct weft_session *s, u64 left);
struct weft_conn *weft_stripe_choose(struct weft_recv_frag *frag);
void weft_stripe_started(struct weft_conn *conn, u32 len);
void weft_stripe_ended(struct weft_conn *conn, u32 len, bool write_done);
bool weft_stripe_nearer(struct weft_conn *conn, const struct weft_dma_seg *seg,
			u64 *distances);

#endif /* WEFT_RDMA_STRIPE_H */
