// SPDX-License-Identifier: GPL-2.0
/*
 * Paths that drop long packets, as they do where a port or a switch has a
 * smaller MTU than the two ends.  A connection can be made on such a path, and
 * breaks at its first long packet.
 *
 * So only a rail's first connection in a session is trusted with long packets.
 * A later one sends short ones, and whatever is longer waits while a probe
 * tries the path.  If the probe passes, what waits is sent.  If it fails and
 * another connection carries long packets, they go there.  If probes have
 * failed repeatedly on every connection, what waits fails with ETIMEDOUT.  Each
 * later transfer has a probe of its own, so a path that has been mended is used
 * at once.
 */
#include "keepalive.h"
#include "packet.h"
#include "path.h"
#include "probe.h"
#include "user.h"

/* With its headers, this fits the least MTU that IPv6 allows. */
#define SHORT_PACKET_MAX (SZ_1K + 128)
/* Between probes that reached nobody, or that nothing waits for. */
#define PAUSE_UNREACHED HZ
#define PAUSE_SPARE (4 * HZ)

/*
 * Probes that must fail in a row.  On a busy node one may be late although the
 * path is good, so take as many as the time-out leaves room for.
 */
static unsigned int mtu_failures_max(void)
{
	return clamp_t(unsigned long, weft_session_timeout() / (7 * HZ), 2, 4);
}

void weft_mtu_up(struct weft_conn *conn)
{
	struct weft_session_mtu *mtu = &conn->session->mtu;

	conn->mtu.packet_max = __test_and_set_bit(conn->rail->index,
						  &mtu->rails_used) ?
				       SHORT_PACKET_MAX :
				       WEFT_PACKET_MAX;
	mtu->waiting_since = jiffies;
	mtu->next_probe = jiffies;
	mtu->changed = true;
}

static void mtu_forget_probe(struct weft_conn *conn)
{
	weft_probe_put(conn->mtu.probe);
	conn->mtu.probe = NULL;
}

void weft_mtu_down(struct weft_conn *conn)
{
	mtu_forget_probe(conn);
	conn->session->mtu.changed = true;
	conn->session->mtu.next_probe = jiffies;
}

/* A frame or a write is too long for its connection: have the path probed. */
void weft_mtu_wait(struct weft_session *s)
{
	s->mtu.blocked = true;
	if (s->mtu.waiting)
		return;
	s->mtu.waiting = true;
	s->mtu.waiting_since = jiffies;
	weft_session_wake(s, jiffies);
}

bool weft_mtu_is_full(const struct weft_conn *conn)
{
	return READ_ONCE(conn->mtu.packet_max) == WEFT_PACKET_MAX;
}

/* Has a probe ended without showing that long packets pass? */
bool weft_mtu_is_avoided(const struct weft_conn *conn)
{
	return !weft_mtu_is_full(conn) && conn->mtu.probed;
}

/* The rails that fragments are to avoid, as distances for WRITE_DONE. */
static u64 mtu_distances(struct weft_session *s)
{
	struct weft_conn *conn;
	bool any_full = false;
	u64 distances = 0;

	weft_for_each_usable(conn, s) {
		any_full |= weft_mtu_is_full(conn);
		if (weft_mtu_is_avoided(conn))
			distances |= weft_distances_avoiding(conn->rail->index);
	}
	return any_full ? distances : 0;
}

/* Have those rails probed again, in case they have been mended. */
static void mtu_note_avoided(struct weft_session *s)
{
	if (!s->mtu.avoided)
		weft_session_wake(s, s->mtu.next_probe);
	s->mtu.avoided = true;
}

/* Both of the above, under RCU and with no lock. */
u64 weft_mtu_distances(struct weft_session *s)
{
	u64 distances = mtu_distances(s);

	if (distances) {
		spin_lock(&s->lock);
		mtu_note_avoided(s);
		spin_unlock(&s->lock);
	}
	return distances;
}

static void mtu_warn(struct weft_conn *conn, u32 len)
{
	struct sockaddr_storage addr;

	pr_warn_ratelimited(
		"packets of %u bytes from %s do not reach %pISc, though short ones do: the MTU of a port or switch on the way is likely too small\n",
		len, dev_name(&conn->rail->dev->ib->dev),
		weft_sockaddr(&addr, &conn->peer_ip, 0));
}

static void mtu_take_result(struct weft_conn *conn,
			    const struct weft_probe *probe)
{
	struct weft_session *s = conn->session;

	conn->mtu.probed = true;
	conn->mtu.lost = probe->status == -EMSGSIZE;
	if (probe->answer_len) {
		conn->mtu.packet_max = max(conn->mtu.packet_max, probe->len);
	} else if (!conn->mtu.lost) {
		s->mtu.next_probe = jiffies + PAUSE_UNREACHED;
	} else if (conn->mtu.failures < mtu_failures_max()) {
		if (!conn->mtu.failures++)
			mtu_warn(conn, probe->len);
	}
}

/* What the session's probes have come to, taken together. */
struct probe_round {
	unsigned int conns;
	bool ended;
	bool pending;
	bool lost;
	bool any_full;
	bool first;
};

static struct probe_round mtu_collect_probes(struct weft_session *s)
{
	struct probe_round round = { .lost = true };
	struct weft_probe *probe;
	struct weft_conn *conn;

	weft_for_each_usable(conn, s) {
		probe = conn->mtu.probe;
		if (probe && completion_done(&probe->ended)) {
			mtu_take_result(conn, probe);
			mtu_forget_probe(conn);
			round.ended = true;
		}
		round.conns++;
		round.pending |= !!conn->mtu.probe;
		round.lost &= conn->mtu.lost &&
			      conn->mtu.failures >= mtu_failures_max();
		round.any_full |= weft_mtu_is_full(conn);
		round.first |= !conn->mtu.failures;
	}
	return round;
}

/* Send what fits now.  What still does not, calls weft_mtu_wait() again. */
static void mtu_retry(struct weft_session *s)
{
	struct weft_conn *conn;

	s->mtu.blocked = false;
	weft_users_unhold(s);
	weft_path_rank(s);
	weft_for_each_usable(conn, s)
		weft_conn_post(conn);
	s->mtu.waiting = s->mtu.blocked;
}

/* Have the peer send its CTSs on the connections that carry long packets. */
static void mtu_redirect(struct weft_session *s)
{
	struct weft_conn *conn;

	weft_for_each_usable(conn, s) {
		if (!weft_mtu_is_avoided(conn))
			continue;
		weft_session_ops->refuse_writes(conn, WEFT_ST_FARTHER,
						mtu_distances(s));
		mtu_note_avoided(s);
	}
}

/* Fail all writes that wait, and the frames that need a packet of @len. */
static void mtu_give_up(struct weft_session *s, u32 len)
{
	struct weft_conn *conn;

	weft_users_unhold(s);
	weft_users_fail_long_frames(s, len - WEFT_PACKET_HEADER);
	weft_for_each_usable(conn, s)
		if (!weft_mtu_is_full(conn))
			weft_session_ops->refuse_writes(conn, WEFT_ST_STALLED,
							0);
	s->mtu.waiting_since = jiffies;
}

/*
 * The first probe is of full size.  Later ones are of the shortest frame that
 * waits, since that may pass where longer ones do not.
 */
static void mtu_start_probes(struct weft_session *s,
			     const struct probe_round *round)
{
	u32 fits = s->replay.conn->mtu.packet_max - WEFT_PACKET_HEADER;
	struct weft_target target;
	struct weft_conn *conn;

	s->mtu.probe_len = WEFT_PACKET_MAX;
	if (!round->first)
		s->mtu.probe_len = WEFT_PACKET_HEADER +
				   weft_users_shortest_frame(s, fits);
	s->mtu.avoided = false;
	s->mtu.next_probe = jiffies;
	weft_for_each_usable(conn, s) {
		if (weft_mtu_is_full(conn))
			continue;
		target = weft_route_beside(conn);
		conn->mtu.lost = false;
		conn->mtu.probe = weft_probe_start(s, conn->rail, &target,
						   s->mtu.probe_len, false);
		if (!conn->mtu.probe)
			weft_keepalive_soon(s);
	}
}

/* Redirect or fail what waits, if it is time.  Returns true if it was. */
static bool mtu_decide(struct weft_session *s, const struct probe_round *round)
{
	unsigned long deadline = s->mtu.waiting_since + weft_session_timeout();

	if (round->any_full) {
		mtu_redirect(s);
	} else if (round->ended && round->lost) {
		mtu_give_up(s, s->mtu.probe_len);
	} else if (time_after_eq(jiffies, deadline)) {
		/* Probes have reached nobody for all that time. */
		mtu_warn(s->replay.conn, s->mtu.probe_len);
		mtu_give_up(s, s->replay.conn->mtu.packet_max + 1);
	} else {
		weft_session_wake(s, deadline);
		return false;
	}
	return true;
}

/* Does anything wait for a probe, if only to move to a faster connection? */
static bool mtu_wants_probes(struct weft_session *s)
{
	if (!s->replay.conn)
		return false;
	return s->mtu.waiting || s->mtu.avoided ||
	       (s->replay.conn->speed < s->speed &&
		weft_session_ops->has_chans(s));
}

/* In the session's work. */
void weft_mtu_run(struct weft_session *s)
{
	struct weft_session_mtu *mtu = &s->mtu;
	struct probe_round round;

	if (!s->replay.conn)
		return;
	round = mtu_collect_probes(s);
	if (!round.conns)
		return;
	if ((mtu->waiting && mtu_decide(s, &round)) || round.ended ||
	    mtu->changed)
		mtu_retry(s);
	mtu->changed = false;

	if (round.ended && !mtu->waiting && round.any_full)
		mtu->next_probe = jiffies + PAUSE_SPARE;
	if (round.pending || !mtu_wants_probes(s))
		return;
	if (time_before(jiffies, mtu->next_probe))
		weft_session_wake(s, mtu->next_probe);
	else
		mtu_start_probes(s, &round);
}
