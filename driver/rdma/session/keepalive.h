/* SPDX-License-Identifier: GPL-2.0 */
/* Pings, and the time-out of a session. */
#ifndef WEFT_RDMA_KEEPALIVE_H
#define WEFT_RDMA_KEEPALIVE_H

#include "session.h"

unsigned long weft_session_timeout(void);

/* With the session's lock. */
void weft_keepalive_run(struct weft_session *s);
void weft_keepalive_soon(struct weft_session *s);
void weft_keepalive_conn_lost(struct weft_conn *conn);

#endif /* WEFT_RDMA_KEEPALIVE_H */
