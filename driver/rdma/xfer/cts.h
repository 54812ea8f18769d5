/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's part in receiving: it sends the CTSs for its fragments. */
#ifndef WEFT_RDMA_CTS_H
#define WEFT_RDMA_CTS_H

#include "rndv_recv.h"

/* With the session's lock. */
int weft_cts_queue(struct weft_recv_frag *frag, struct weft_conn *conn);

/* For struct weft_session_ops. */
void weft_conn_recv_init(struct weft_conn *conn);
void weft_conn_recv_post(struct weft_conn *conn);
int weft_cts_on_write_done(struct weft_conn *conn,
			   const struct weft_frame *frame, struct ib_wc *wc);
void weft_conn_recv_release(struct weft_conn *conn);

#endif /* WEFT_RDMA_CTS_H */
