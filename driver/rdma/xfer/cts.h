/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's part in receiving: it sends the CTSs for its fragments. */
#ifndef WEFT_RDMA_CTS_H
#define WEFT_RDMA_CTS_H

#include "rndv_recv.h"

void weft_cts_start(struct weft_recv_frag *frag);
bool weft_cts_start_early(struct weft_recv_frag *frag, struct weft_conn *conn);
void weft_cts_register_waiting(struct weft_conn_user *user);
bool weft_cts_post(struct weft_conn *conn);
void weft_cts_release(struct weft_conn *conn);

/* For struct weft_session_ops. */
int weft_cts_on_write_done(struct weft_conn *conn,
			   const struct weft_frame *frame, struct ib_wc *wc);

#endif /* WEFT_RDMA_CTS_H */
