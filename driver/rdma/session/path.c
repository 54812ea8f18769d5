// SPDX-License-Identifier: GPL-2.0
/* What a session does when it gains or loses a connection. */
#include <net/ipv6.h>

#include "../../core/counters.h"
#include "../../core/node.h"
#include "data_conn.h"
#include "handshake.h"
#include "keepalive.h"
#include "lease_conn.h"
#include "path.h"

/* After a break, the higher node leaves the first try to the lower. */
#define PAUSE_HIGHER (HZ / 2)

/* A RAILS frame.  Fills @rails, its payload, with those that listen. */
struct weft_frame weft_rails_frame(struct weft_wire_rail *rails)
{
	struct weft_rail *listening[WEFT_MAX_RAILS];
	unsigned int i, count;

	BUILD_BUG_ON(sizeof(*rails) != WEFT_WIRE_RAIL_SIZE);
	spin_lock(&weft_rails_read_lock);
	count = weft_rails_by_speed(listening);
	for (i = 0; i < count; i++) {
		memcpy(rails[i].ip, &listening[i]->ip, WEFT_IP_SIZE);
		rails[i].speed = cpu_to_le32(listening[i]->speed);
	}
	spin_unlock(&weft_rails_read_lock);
	return (struct weft_frame){
		.type = WEFT_FRAME_RAILS,
		.rails.port = weft_port,
		.payload = rails,
		.payload_len = count * sizeof(*rails),
	};
}

static void path_announce_rails(struct weft_session *s)
{
	struct weft_wire_rail rails[WEFT_MAX_RAILS];
	struct weft_frame frame = weft_rails_frame(rails);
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

/* A device that bounces would see a stale copy of a lane's memory. */
static bool path_suits_lanes(const struct weft_conn *conn)
{
	return !conn->rail->dev->bounces && !weft_mtu_is_avoided(conn);
}

/*
 * While a rail cannot take lanes, the endpoints that have chosen it make theirs
 * elsewhere.  A busy lane would stay there, so break those once it can.
 */
static void path_recall_lanes(struct weft_conn *conn)
{
	bool could = conn->takes_lanes;

	conn->takes_lanes = !conn->standby && path_suits_lanes(conn);
	if (conn->takes_lanes && !could)
		weft_session_ops->break_lanes(conn->session, conn->rail);
}

/*
 * Connections or their speeds have changed: put the slow ones on standby, and
 * move the small messages and the lanes to the fastest.  One that drops long
 * packets puts no other on standby, since another must carry those.
 */
void weft_path_rank(struct weft_session *s)
{
	u32 speed, fastest = 0;
	struct weft_conn *conn;
	bool outdone = false;

	weft_for_each_usable(conn, s)
		fastest = max(fastest, weft_route_conn_speed(conn));
	s->full_speed = 0;
	weft_for_each_usable(conn, s) {
		speed = weft_route_conn_speed(conn) ?: fastest;
		outdone |= conn->speed && conn->speed == s->speed &&
			   speed < fastest;
		conn->speed = speed;
		if (!weft_mtu_is_avoided(conn))
			s->full_speed = max(s->full_speed, speed);
	}
	s->speed = fastest;
	weft_for_each_usable(conn, s)
		conn->standby = weft_is_slow(conn->speed, s->full_speed);
	weft_replay_choose_conn(s);
	if (outdone)
		weft_session_ops->break_lanes(s, NULL);
	weft_for_each_usable(conn, s)
		path_recall_lanes(conn);
}

/* The connections that carry traffic. */
unsigned int weft_path_count(struct weft_session *s)
{
	struct weft_conn *conn;
	unsigned int count = 0;

	weft_for_each_usable(conn, s)
		count += !conn->standby;
	return count;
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
	weft_path_rank(s);
	weft_session_ops->conns_changed(s);
	weft_session_wake(s, jiffies);
}

/*
 * Lanes are not told which rail they are on, so any loss closes them all,
 * unless it is that of a connection on standby.
 */
static void path_report_loss(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	s->broken |= BIT(conn->rail->index);
	if (conn->standby && s->replay.conn)
		return;
	weft_session_ops->break_lanes(s, NULL);
	if (!s->replay.conn)
		return;
	atomic64_inc(&conn->rail->failovers);
	weft_count(NULL, WEFT_C_RDMA_FAILOVERS, 1);
}

/* The peer closes its own ends when it loses @control. */
static void path_close_conns_beside(struct weft_conn *control,
				    struct list_head *conns)
{
	struct weft_conn *conn;

	list_for_each_entry(conn, conns, node)
		if (conn->control == control)
			weft_conn_close(conn, -ECONNABORTED);
}

/* Fail over from @conn, which is closing.  Takes @drop, to tell the peer. */
void weft_path_down(struct weft_conn *conn, struct weft_tx_frame *drop)
{
	struct weft_session *s = conn->session;
	bool was_ready = conn->state == WEFT_CONN_READY;
	unsigned long pause;

	WRITE_ONCE(conn->state, WEFT_CONN_CLOSED);
	list_del_rcu(&conn->node);
	path_close_conns_beside(conn, &s->data_conns);
	path_close_conns_beside(conn, &s->lease_conns);
	weft_path_rank(s);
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
	struct weft_conn *conn = weft_lease_conn_find(s, name);

	if (conn)
		weft_conn_close(conn, -ECONNABORTED);
	weft_for_each_usable(conn, s)
		if (weft_conn_name(conn) == name)
			weft_conn_close(conn, -ECONNABORTED);
	weft_for_each_data_conn(conn, s)
		if (weft_conn_usable(conn) && weft_conn_name(conn) == name)
			weft_conn_close(conn, -ECONNABORTED);
}

/*
 * Lanes take the fastest rail, then the nearest, then the one that their
 * process @uses already, which saves it memory, then that with the fewest.
 */
static bool path_is_better_for_lane(struct weft_conn *a, struct weft_conn *b,
				    const struct in6_addr *uses)
{
	struct weft_locality here = { .node = numa_node_id() };
	unsigned int to_a = weft_place_distance(&a->rail->place, &here);
	unsigned int to_b = weft_place_distance(&b->rail->place, &here);

	if (a->speed != b->speed)
		return a->speed > b->speed;
	if (to_a != to_b)
		return to_a < to_b;
	if (ipv6_addr_equal(&a->ip, uses) != ipv6_addr_equal(&b->ip, uses))
		return ipv6_addr_equal(&a->ip, uses);
	return atomic_read(&a->rail->lanes) < atomic_read(&b->rail->lanes);
}

/*
 * A lane runs beside a connection, so it takes a path that is known to work.
 * The rail that its endpoint has @chosen comes before all others.
 */
int weft_path_for_lane(struct weft_session *s,
		       const struct weft_rail_name *chosen,
		       struct weft_lane_open *arg)
{
	struct weft_qos qos = weft_qos_wanted();
	struct weft_conn *conn, *best = NULL;
	struct in6_addr ip, peer_ip;

	memcpy(&ip, arg->ip, sizeof(ip));
	memcpy(&peer_ip, arg->peer_ip, sizeof(peer_ip));
	weft_for_each_usable(conn, s) {
		if (!ipv6_addr_any(&peer_ip) &&
		    !ipv6_addr_equal(&peer_ip, &conn->peer_ip))
			continue;
		if (!path_suits_lanes(conn))
			continue;
		if (weft_conn_is_chosen(conn, chosen)) {
			best = conn;
			break;
		}
		if (!best || path_is_better_for_lane(conn, best, &ip))
			best = conn;
	}
	if (!best)
		return -EHOSTUNREACH;
	atomic_inc(&best->rail->lanes);
	memcpy(arg->ip, &best->ip, sizeof(best->ip));
	arg->traffic_class = qos.traffic_class;
	arg->service_level = qos.service_level;
	return 0;
}
