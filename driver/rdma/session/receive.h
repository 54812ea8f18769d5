/* SPDX-License-Identifier: GPL-2.0 */
/* Receiving packets on a connection. */
#ifndef WEFT_RDMA_RECEIVE_H
#define WEFT_RDMA_RECEIVE_H

#include "conn.h"

/* For struct weft_verbs_ops. */
bool weft_packet_receive(struct weft_qp *qp, struct ib_wc *wc, const u8 *data,
			 bool may_sleep);
void weft_packet_reposted(struct weft_qp *qp);

#endif /* WEFT_RDMA_RECEIVE_H */
