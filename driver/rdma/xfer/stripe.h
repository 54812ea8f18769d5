/* SPDX-License-Identifier: GPL-2.0 */
/* Spreading fragments over rails and queue pairs. */
#ifndef WEFT_RDMA_STRIPE_H
#define WEFT_RDMA_STRIPE_H

#include "rndv_recv.h"

/* Under RCU, and with no lock. */
u32 weft_stripe_size(struct weft_session *s, const struct weft_rndv_recv *recv);
struct weft_conn *weft_stripe_choose(struct weft_recv_frag *frag);
struct weft_conn *weft_stripe_choose_early(struct weft_recv_frag *frag);
struct weft_conn *weft_stripe_choose_conn(struct weft_conn *path);
bool weft_stripe_nearer(struct weft_conn *path, const struct weft_xfer *xfer,
			const struct weft_dma_seg *seg, u64 *distances);

/* For the connection that carries the fragment; under any lock. */
void weft_stripe_started(struct weft_conn *conn, u32 len);
void weft_stripe_ended(struct weft_conn *conn, u32 len, bool write_done);
void weft_stripe_early_started(struct weft_conn *conn, u32 len);
void weft_stripe_early_ended(struct weft_conn *conn, u32 len, u32 written);

#endif /* WEFT_RDMA_STRIPE_H */
