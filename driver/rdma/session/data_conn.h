/* SPDX-License-Identifier: GPL-2.0 */
/* Data connections: queue pairs that carry only fragments, in one direction. */
#ifndef WEFT_RDMA_DATA_CONN_H
#define WEFT_RDMA_DATA_CONN_H

#include "session.h"

/* Under RCU or the session's lock: all of its data connections. */
#define weft_for_each_data_conn(conn, session)                      \
	list_for_each_entry_rcu(conn, &(session)->data_conns, node, \
				lockdep_is_held(&(session)->lock))

/* Under RCU, and with no lock. */
void weft_data_conn_request(struct weft_conn *control);

/* With the session's lock. */
void weft_data_conns_run(struct weft_session *s);
struct weft_conn *weft_data_conn_admit(struct weft_session *s,
				       const struct weft_conn *conn, u64 name);
void weft_data_conn_add(struct weft_conn *conn, struct weft_conn *control);
void weft_data_conn_up(struct weft_conn *conn);
void weft_data_conn_down(struct weft_conn *conn);

#endif /* WEFT_RDMA_DATA_CONN_H */
