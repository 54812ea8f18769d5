// SPDX-License-Identifier: GPL-2.0
/* What a session does when it gains or loses a connection. */
#include "../../core/counters.h"
#include "../../core/node.h"
#include "handshake.h"
#include "keepalive.h"
#include "path.h"

/* After a break, the higher node leaves the first try to the lower. */
#define PAUSE_HIGHER (HZ / 2)

/* A RAILS frame.  Fills @ips, its payload, with the addresses that listen. */
struct weft_frame weft_rails_frame(struct in6_addr *ips)
{
	return (struct weft_frame){
		.type = WEFT_FRAME_RAILS,
		.rails.port = weft_port,
		.payload = ips,
		.payload_len = weft_rails_list(ips) * WEFT_IP_SIZE,
	};
}

static void path_announce_rails(struct weft_session *s)
{
	struct in6_addr ips[WEFT_MAX_RAILS];
	struct weft_frame frame = weft_rails_frame(ips);
	struct weft_tx_frame *queued =
		weft_tx_frame_alloc(&frame, GFP_NOWAIT | __GFP_NOWARN);

	if (!queued) {
		weft_keepalive_soon(s);
		return;
	}
	s->announce = false;
	weft_replay_send(s, queued);
}

void weft_path_dial(struct weft_session *s)
{
	if (s->announce && s->replay.conn)
		path_announce_rails(s);
	/* One connection is enough for a session that nobody uses. */
	if (s->replay.conn && !weft_session_ops->has_chans(s) &&
	    !s->mtu.waiting)
		return;
	if (!weft_routes_dial(s) && !s->peer_id && list_empty(&s->conns))
		weft_session_fail(s, weft_routes_error(s, -EHOSTUNREACH));
}

void weft_path_up(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	if (s->broken & BIT(conn->rail->index))
		weft_count(NULL, WEFT_C_RDMA_RECONNECTS, 1);
	s->broken &= ~BIT(conn->rail->index);
	conn->heard = jiffies;
	s->heard = conn->heard;
	weft_mtu_up(conn);
	weft_replay_choose_conn(s);
	weft_session_ops->conns_changed(s);
	weft_session_wake(s, jiffies);
}

/* Lanes are not told which rail they are on, so any loss closes them all. */
static void path_report_loss(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	weft_session_ops->rail_failed(s);
	s->broken |= BIT(conn->rail->index);
	if (!s->replay.conn)
		return;
	atomic64_inc(&conn->rail->failovers);
	weft_count(NULL, WEFT_C_RDMA_FAILOVERS, 1);
}

/* Fail over from @conn, which is closing.  Takes @drop, to tell the peer. */
void weft_path_down(struct weft_conn *conn, struct weft_tx_frame *drop)
{
	struct weft_session *s = conn->session;
	bool was_ready = conn->state == WEFT_CONN_READY;
	unsigned long pause;

	WRITE_ONCE(conn->state, WEFT_CONN_CLOSED);
	list_del(&conn->node);
	weft_replay_choose_conn(s);
	/* The peer may not have noticed, and may have CTSs waiting on it. */
	if (was_ready && conn->qp.error != -ECONNABORTED)
		weft_replay_send(s, drop);
	else
		kfree(drop);
	if (was_ready) {
		weft_mtu_down(conn);
		weft_keepalive_conn_lost(conn);
		if (conn->qp.error == -EALREADY)
			weft_count(NULL, WEFT_C_RDMA_RECONNECTS, 1);
		else
			path_report_loss(conn);
		/* An unused session is seldom pinged, so time it from now. */
		if (!weft_session_ops->has_chans(s))
			s->heard = jiffies;
		pause = weft_node_id < s->peer_node ? 0 : PAUSE_HIGHER;
		weft_routes_redial(s, conn->rail, pause);
		weft_session_ops->conns_changed(s);
	} else {
		weft_routes_dial_failed(conn);
	}
	weft_session_wake(s, jiffies);
}

void weft_path_drop(struct weft_session *s, u64 name)
{
	struct weft_conn *conn;

	weft_for_each_usable(conn, s)
		if (weft_conn_name(conn) == name)
			weft_conn_close(conn, -ECONNABORTED);
}

/* For a lane: the nearest rail, and of those the one with the fewest lanes. */
int weft_path_for_lane(struct weft_session *s, u8 *ip)
{
	struct weft_locality here = { .node = numa_node_id() };
	struct weft_conn *conn, *best = NULL;
	u64 cost, least = U64_MAX;

	weft_for_each_usable(conn, s) {
		cost = (u64)weft_place_distance(&conn->rail->place, &here)
			       << 32 |
		       (u32)atomic_read(&conn->rail->lanes);
		if (cost < least) {
			least = cost;
			best = conn;
		}
	}
	if (!best)
		return -EHOSTUNREACH;
	atomic_inc(&best->rail->lanes);
	memcpy(ip, &best->ip, sizeof(best->ip));
	return 0;
}
