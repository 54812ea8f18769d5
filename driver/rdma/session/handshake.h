/* SPDX-License-Identifier: GPL-2.0 */
/* The cluster key, and the handshake in which nodes prove that they hold it. */
#ifndef WEFT_RDMA_HANDSHAKE_H
#define WEFT_RDMA_HANDSHAKE_H

#include "conn.h"

#define WEFT_REPLY_SIZE (WEFT_CM_DATA_SIZE + WEFT_PROOF_SIZE)

void weft_key_set(const u8 *key);
bool weft_has_key(void);
void weft_handshake_write_cm_data(struct weft_conn *conn, u8 *data);
bool weft_handshake_check_request(struct weft_cm_data *cm_data,
				  struct rdma_cm_id *id,
				  const struct rdma_conn_param *param);
void weft_handshake_reject(struct rdma_cm_id *id, enum weft_status status);
int weft_handshake_on_reject(struct weft_conn *conn,
			     struct rdma_cm_event *event);
int weft_handshake_send_hello(struct weft_conn *conn,
			      const struct rdma_conn_param *reply);
int weft_handshake_on_frame(struct weft_conn *conn,
			    const struct weft_frame *frame);
u64 weft_conn_name(const struct weft_conn *conn);

#endif /* WEFT_RDMA_HANDSHAKE_H */
