/* SPDX-License-Identifier: GPL-2.0 */
/* Routes: the addresses at which a session dials its peer. */
#ifndef WEFT_RDMA_ROUTE_H
#define WEFT_RDMA_ROUTE_H

#include "conn.h"

/* One rail in the payload of a RAILS frame. */
struct weft_wire_rail {
	u8 ip[WEFT_IP_SIZE];
	__le32 speed;
} __packed;

/*
 * An address of the peer.  Its @speed is in Mb/s, and 0 unless the peer has
 * announced it.  One with a @final_error is not dialed again.
 */
struct weft_target {
	struct in6_addr ip;
	u16 port;
	u32 speed;
	int final_error;
};

/* When one of this node's rails may dial next, after @failures in a row. */
struct weft_redial {
	unsigned long at;
	unsigned int failures;
};

/**
 * struct weft_route - where the peer, or one user, says that the peer is
 * @node: in the session's list
 * @user: who says so; not valid for the peer itself
 * @count: of @targets
 * @targets: where to dial
 * @redial: by rail
 */
struct weft_route {
	struct list_head node;
	kuid_t user;
	unsigned int count;
	struct weft_target targets[WEFT_MAX_RAILS];
	struct weft_redial redial[WEFT_MAX_RAILS];
};

struct weft_route *weft_route_alloc(const struct in6_addr *ips,
				    unsigned int count, u16 port);
const struct weft_target *weft_route_choose(const struct weft_route *route,
					    struct weft_rail *rail);

/* With the session's lock. */
void weft_route_add(struct weft_session *s, struct weft_route *route);
void weft_route_announced(struct weft_session *s,
			  const struct weft_frame *frame);
struct weft_target weft_route_beside(const struct weft_conn *conn);
u32 weft_route_conn_speed(const struct weft_conn *conn);
void weft_routes_init(struct weft_session *s, unsigned long dial_at);
void weft_routes_forget_users(struct weft_session *s);
void weft_routes_retry(struct weft_session *s);
bool weft_routes_dial(struct weft_session *s);
int weft_routes_error(struct weft_session *s, int otherwise);
void weft_routes_redial(struct weft_session *s, struct weft_rail *rail,
			unsigned long pause);
void weft_routes_dial_failed(struct weft_conn *conn);

#endif /* WEFT_RDMA_ROUTE_H */
