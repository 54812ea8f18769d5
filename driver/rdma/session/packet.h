/* SPDX-License-Identifier: GPL-2.0 */
/* Sending packets on a connection. */
#ifndef WEFT_RDMA_PACKET_H
#define WEFT_RDMA_PACKET_H

#include "conn.h"

/* With the connection's lock. */
bool weft_packet_can_send(const struct weft_conn *conn);
void weft_packet_send(struct weft_conn *conn, const struct weft_frame *frame,
		      const u32 *invalidate);
void weft_conn_post_locked(struct weft_conn *conn);

/* With the session's lock. */
void weft_conn_post(struct weft_conn *conn);
void weft_conn_ping(struct weft_conn *conn);

/* With neither, though the first may have the session's. */
void weft_packet_send_first(struct weft_conn *conn,
			    const struct weft_frame *frames, unsigned int count,
			    u32 len);
void weft_conn_kick(struct weft_conn *conn);
bool weft_conn_needs_kick(const struct weft_conn *conn);

/* For struct weft_verbs_ops. */
void weft_packet_sent(struct weft_qp *qp, bool has_cookie);
void weft_conn_written(struct weft_qp *qp, const struct weft_sq_slot *slot);

#endif /* WEFT_RDMA_PACKET_H */
