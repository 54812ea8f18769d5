/* SPDX-License-Identifier: GPL-2.0 */
/* Gaining and losing connections.  All is under the session's lock. */
#ifndef WEFT_RDMA_PATH_H
#define WEFT_RDMA_PATH_H

#include "session.h"

struct weft_frame weft_rails_frame(struct weft_wire_rail *rails);
void weft_path_rank(struct weft_session *s);
unsigned int weft_path_count(struct weft_session *s);
void weft_path_dial(struct weft_session *s);
void weft_path_up(struct weft_conn *conn);
void weft_path_down(struct weft_conn *conn, struct weft_tx_frame *drop);
void weft_path_drop(struct weft_session *s, u64 name);
int weft_path_for_lane(struct weft_session *s,
		       const struct weft_rail_name *chosen,
		       struct weft_lane_open *arg);

/* A program's choice of a rail does not take it off standby. */
static inline bool weft_conn_is_chosen(const struct weft_conn *conn,
				       const struct weft_rail_name *chosen)
{
	return weft_rail_has_name(conn->rail, chosen) && !conn->standby;
}

#endif /* WEFT_RDMA_PATH_H */
