/* SPDX-License-Identifier: GPL-2.0 */
/* Packets: sending and receiving frames on a connection. */
#ifndef WEFT_RDMA_PACKET_H
#define WEFT_RDMA_PACKET_H

#include "conn.h"

/* With the session's lock, if the connection has a session. */
bool weft_packet_can_send(const struct weft_conn *conn);
void weft_packet_send(struct weft_conn *conn, const struct weft_frame *frame,
		      const u32 *invalidate);
void weft_packet_send_padded(struct weft_conn *conn,
			     const struct weft_frame *frames,
			     unsigned int count, u32 len);
void weft_conn_post(struct weft_conn *conn);

/* For struct weft_verbs_ops. */
void weft_packet_receive(struct weft_qp *qp, struct ib_wc *wc, const u8 *data);
void weft_packet_reposted(struct weft_qp *qp);
void weft_packet_sent(struct weft_qp *qp, u64 wr_id);
void weft_conn_written(struct weft_qp *qp, const struct weft_sq_slot *slot);

#endif /* WEFT_RDMA_PACKET_H */
