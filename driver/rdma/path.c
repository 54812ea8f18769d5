// SPDX-License-Identifier: GPL-2.0
/*
 * Which connections a session has.  Each rail that is up and has none dials one
 * of the peer's addresses, and again after a growing pause if that fails.
 */
#include <net/ipv6.h>

#include "flow.h"

#define PAUSE_FIRST (HZ / 20)
#define PAUSE_MAX (2 * HZ)
/* After a break, the higher node leaves the first try to the lower. */
#define PAUSE_HIGHER (HZ / 2)

/* Something has changed: let all rails dial now. */
void weft_path_retry(struct weft_session *s)
{
	int i;

	for (i = 0; i < WEFT_MAX_RAILS; i++)
		s->redial[i] = (struct weft_redial){ .at = jiffies };
	weft_session_wake(s, jiffies);
}

static struct weft_target *find_target(struct weft_session *s,
				       const struct in6_addr *ip, u16 port)
{
	struct weft_target *target;

	for (target = s->targets; target < s->targets + s->nr_targets; target++)
		if (ipv6_addr_equal(&target->ip, ip) && target->port == port)
			return target;
	return NULL;
}

/* A user's word, which must not spoil another's: the oldest makes room. */
void weft_path_learn(struct weft_session *s, const struct in6_addr *ip,
		     u16 port)
{
	if (find_target(s, ip, port))
		return;
	if (s->nr_targets == WEFT_MAX_RAILS)
		memmove(s->targets, s->targets + 1,
			--s->nr_targets * sizeof(*s->targets));
	s->targets[s->nr_targets++] = (struct weft_target){ .ip = *ip,
							    .port = port };
	s->heard = jiffies;
	weft_path_retry(s);
}

/* The peer's own word. */
void weft_path_rails(struct weft_session *s, const struct weft_frame *frame)
{
	unsigned int i;

	s->nr_targets = frame->payload_len / WEFT_IP_SIZE;
	for (i = 0; i < s->nr_targets; i++) {
		s->targets[i] =
			(struct weft_target){ .port = frame->rails.port };
		memcpy(&s->targets[i].ip, frame->payload + i * WEFT_IP_SIZE,
		       WEFT_IP_SIZE);
	}
	weft_session_wake(s, jiffies);
}

static void announce(struct weft_session *s)
{
	struct in6_addr ips[WEFT_MAX_RAILS];
	struct weft_frame frame = {
		.type = WEFT_FRAME_RAILS,
		.rails.port = weft_port,
		.payload = ips,
		.payload_len = weft_rails_list(ips) * WEFT_IP_SIZE,
	};
	struct weft_queued *queued = weft_encode(&frame,
						 GFP_NOWAIT | __GFP_NOWARN);

	if (!queued) {
		weft_watch_soon(s);
		return;
	}
	s->announce = false;
	weft_stream_send(s, queued);
}

/* The targets that @rail might reach, as a bit mask. */
static unsigned long reachable(struct weft_session *s, struct weft_rail *rail,
			       bool routed)
{
	const struct in6_addr *ip;
	unsigned long mask = 0;
	unsigned int i;

	if (ipv6_addr_any(&rail->ip))
		return 0;
	for (i = 0; i < s->nr_targets; i++) {
		ip = &s->targets[i].ip;
		if (s->targets[i].verdict ||
		    ipv6_addr_v4mapped(ip) != ipv6_addr_v4mapped(&rail->ip))
			continue;
		if (routed || ipv6_prefix_equal(ip, &rail->ip, rail->prefix))
			mask |= BIT(i);
	}
	return mask;
}

/*
 * Rails keep to their own subnets, unless the peer is on none of them.  Returns
 * false if no rail has anywhere to dial.
 */
static bool plan(struct weft_session *s, unsigned long *masks)
{
	struct weft_rail *rail;
	unsigned long any = 0;
	int routed;

	for (routed = 0; routed < 2 && !any; routed++) {
		weft_for_each_rail(rail) {
			masks[rail->index] = reachable(s, rail, routed);
			any |= masks[rail->index];
		}
	}
	return any;
}

/* Rails with the same choice spread over it, and move on after a failure. */
static void dial(struct weft_session *s, struct weft_rail *rail,
		 const unsigned long *masks)
{
	unsigned int i, turn = s->redial[rail->index].failures;
	unsigned long mask = masks[rail->index];

	for (i = 0; i < rail->index; i++)
		turn += masks[i] == mask;
	i = find_nth_bit(&mask, WEFT_MAX_RAILS, turn % hweight_long(mask));
	weft_conn_dial(s, rail, &s->targets[i]);
}

static bool has_conn(struct weft_session *s, struct weft_rail *rail)
{
	struct weft_conn *conn;

	list_for_each_entry(conn, &s->conns, node)
		if (conn->rail == rail)
			return true;
	return false;
}

/* The best reason that the peer has given for not answering, or @otherwise. */
int weft_path_verdict(struct weft_session *s, int otherwise)
{
	unsigned int i;

	for (i = 0; i < s->nr_targets; i++)
		if (s->targets[i].verdict)
			return s->targets[i].verdict;
	return otherwise;
}

void weft_path_dial(struct weft_session *s)
{
	unsigned long masks[WEFT_MAX_RAILS] = {};
	struct weft_redial *redial;
	struct weft_rail *rail;

	lockdep_assert_held(&weft_rails_lock);
	if (s->announce && s->stream.conn)
		announce(s);
	/* One connection is enough for a session that nobody uses. */
	if (s->stream.conn && xa_empty(&s->chans))
		return;
	if (!plan(s, masks) && !s->peer_id && s->nr_targets &&
	    list_empty(&s->conns))
		weft_session_fail(s, weft_path_verdict(s, -EHOSTUNREACH));

	weft_for_each_rail(rail) {
		redial = &s->redial[rail->index];
		if (!rail->up || !masks[rail->index] || has_conn(s, rail))
			continue;
		if (time_after_eq(jiffies, redial->at)) {
			dial(s, rail, masks);
			redial->at = jiffies + PAUSE_MAX;
		}
		weft_session_wake(s, redial->at);
	}
}

void weft_path_up(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;
	struct weft_redial *redial = &s->redial[conn->rail->index];

	if (s->broken & BIT(conn->rail->index))
		weft_count(NULL, WEFT_C_RDMA_RECONNECTS, 1);
	s->broken &= ~BIT(conn->rail->index);
	redial->failures = 0;
	conn->heard = jiffies;
	s->heard = conn->heard;
	weft_stream_move(s);
	weft_flows_kick(s);
	weft_session_wake(s, jiffies);
}

/* Should dialing the same address again be of no use? */
static void judge(struct weft_conn *conn)
{
	int error = conn->wrong_key ? -EKEYREJECTED : conn->error;
	struct weft_session *s = conn->session;
	struct weft_target *target;

	if (!s->peer_id) {
		target = find_target(s, &conn->peer_ip, conn->peer_port);
		if (target && (error == -EKEYREJECTED || error == -EPROTO ||
			       error == -ECONNRESET))
			target->verdict = error;
	} else if (error == -ECONNRESET && !s->stream.conn) {
		/* Unlike the others, this answer came with a proof. */
		weft_session_fail(s, error);
	}
}

/* Lanes are not told which rail they are on, so any loss closes them all. */
static void report_loss(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	weft_channels_break_lanes(s);
	s->broken |= BIT(conn->rail->index);
	if (!s->stream.conn)
		return;
	atomic64_inc(&conn->rail->failovers);
	weft_count(NULL, WEFT_C_RDMA_FAILOVERS, 1);
}

/* Takes @drop, the frame that tells the peer. */
void weft_path_down(struct weft_conn *conn, struct weft_queued *drop)
{
	struct weft_session *s = conn->session;
	struct weft_redial *redial = &s->redial[conn->rail->index];
	bool was_ready = conn->state == WEFT_CONN_READY;
	unsigned long pause;

	WRITE_ONCE(conn->state, WEFT_CONN_CLOSED);
	list_del(&conn->node);
	weft_stream_move(s);
	/* The peer may not have noticed, and may have windows on it. */
	if (was_ready && conn->error != -ECONNABORTED)
		weft_stream_send(s, drop);
	else
		kfree(drop);
	if (was_ready) {
		if (conn->error == -EALREADY)
			weft_count(NULL, WEFT_C_RDMA_RECONNECTS, 1);
		else
			report_loss(conn);
		/* Nobody has listened for it lately. */
		if (xa_empty(&s->chans))
			s->heard = jiffies;
		pause = weft_node_id < s->peer_node ? 0 : PAUSE_HIGHER;
		weft_flows_kick(s);
	} else {
		judge(conn);
		pause = PAUSE_FIRST << min(redial->failures++, 8U);
	}
	redial->at = jiffies + min_t(unsigned long, pause, PAUSE_MAX);
	weft_session_wake(s, jiffies);
}

void weft_path_drop(struct weft_session *s, u64 name)
{
	struct weft_conn *conn;

	weft_for_each_usable(conn, s)
		if (weft_conn_name(conn) == name)
			weft_conn_close(conn, -ECONNABORTED);
}

/*
 * The rail nearest to the caller, and of those the one with the fewest lanes.
 */
int weft_path_for_lane(struct weft_session *s, u8 *ip)
{
	struct weft_place here = { .node = numa_node_id() };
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
