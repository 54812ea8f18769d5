/* SPDX-License-Identifier: GPL-2.0 */
/* Lease connections: queue pairs for one channel's leased puts and gets. */
#ifndef WEFT_RDMA_LEASE_CONN_H
#define WEFT_RDMA_LEASE_CONN_H

#include "session.h"

/* With the session's lock.  The first also needs weft_rails_lock. */
struct weft_conn *weft_lease_conn_dial(struct weft_session *s, int numa_node);
struct weft_conn *weft_lease_conn_admit(struct weft_session *s,
					const struct weft_conn *conn, u64 name);
struct weft_conn *weft_lease_conn_find(struct weft_session *s, u64 name);
void weft_lease_conn_add(struct weft_conn *conn, struct weft_conn *control);
void weft_lease_conn_down(struct weft_conn *conn);

#endif /* WEFT_RDMA_LEASE_CONN_H */
