// SPDX-License-Identifier: GPL-2.0
/*
 * Paths that drop long packets, as they do where a port or a switch has a
 * smaller MTU than the two ends.  A connection can be made on such a path, and
 * breaks at its first long packet.
 *
 * So only a rail's first connection in a session is trusted with long packets.
 * A later one sends short ones, and whatever is longer waits while a probe
 * tries the path.  If a probe passes, that goes on.  If it fails and another
 * connection carries long packets, they go there.  If probes have failed twice
 * on every connection, what waits fails with ETIMEDOUT.  Each later transfer
 * has a probe of its own, so a path that has been mended is used at once.
 *
 * All under the session's lock.
 */
#include "probe.h"
#include "../xfer/window.h"

/* With its headers, this fits the least MTU that IPv6 allows. */
#define SHORT_PACKET_MAX (SZ_1K + 128)
#define FAILURES_MAX 2
/* Between probes that reached nobody, or that nothing waits for. */
#define PAUSE_UNREACHED HZ
#define PAUSE_SPARE (4 * HZ)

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

static void forget_probe(struct weft_conn *conn)
{
	weft_probe_put(conn->mtu.probe);
	conn->mtu.probe = NULL;
}

void weft_mtu_down(struct weft_conn *conn)
{
	forget_probe(conn);
	conn->session->mtu.changed = true;
	conn->session->mtu.next_probe = jiffies;
}

/* Something is too long for its connection. */
void weft_mtu_wait(struct weft_session *s)
{
	s->mtu.blocked = true;
	if (s->mtu.waiting)
		return;
	s->mtu.waiting = true;
	s->mtu.waiting_since = jiffies;
	weft_session_wake(s, jiffies);
}

static bool is_wide(const struct weft_conn *conn)
{
	return conn->mtu.packet_max == WEFT_PACKET_MAX;
}

/*
 * The rails that windows are to avoid, as their distances in FILLED.  Asking is
 * what has those rails probed again.
 */
u64 weft_mtu_distances(struct weft_session *s)
{
	struct weft_conn *conn;
	bool any_wide = false;
	u64 distances = 0;

	weft_for_each_usable(conn, s) {
		any_wide |= is_wide(conn);
		if (!is_wide(conn) && conn->mtu.probed)
			distances |= weft_stripe_farthest(conn->rail);
	}
	if (!any_wide || !distances)
		return 0;
	if (!s->mtu.avoided)
		weft_session_wake(s, s->mtu.next_probe);
	s->mtu.avoided = true;
	return distances;
}

static void report_narrow(struct weft_conn *conn, u32 len)
{
	struct sockaddr_storage addr;

	pr_warn_ratelimited(
		"packets of %u bytes from %s do not reach %pISc, though short ones do: the MTU of a port or switch on the way is likely too small\n",
		len, dev_name(&conn->rail->dev->ib->dev),
		weft_sockaddr(&addr, &conn->peer_ip, 0));
}

static void take_result(struct weft_conn *conn, const struct weft_probe *probe)
{
	struct weft_session *s = conn->session;

	conn->mtu.probed = true;
	conn->mtu.lost = probe->status == -EMSGSIZE;
	if (probe->answer_len) {
		conn->mtu.packet_max = max(conn->mtu.packet_max, probe->len);
	} else if (!conn->mtu.lost) {
		s->mtu.next_probe = jiffies + PAUSE_UNREACHED;
	} else if (conn->mtu.failures < FAILURES_MAX) {
		if (!conn->mtu.failures++)
			report_narrow(conn, probe->len);
	}
}

/* What the session's probes have come to, taken together. */
struct round {
	unsigned int conns;
	bool ended;
	bool pending;
	bool lost;
	bool any_wide;
	bool first;
};

static struct round collect(struct weft_session *s)
{
	struct round round = { .lost = true };
	struct weft_probe *probe;
	struct weft_conn *conn;

	weft_for_each_usable(conn, s) {
		probe = conn->mtu.probe;
		if (probe && completion_done(&probe->ended)) {
			take_result(conn, probe);
			forget_probe(conn);
			round.ended = true;
		}
		round.conns++;
		round.pending |= !!conn->mtu.probe;
		round.lost &= conn->mtu.lost &&
			      conn->mtu.failures == FAILURES_MAX;
		round.any_wide |= is_wide(conn);
		round.first |= !conn->mtu.failures;
	}
	return round;
}

/* Send what fits now.  Whatever still does not, says so again. */
static void retry(struct weft_session *s)
{
	struct weft_conn *conn;

	s->mtu.blocked = false;
	weft_users_release(s);
	weft_stream_move(s);
	weft_for_each_usable(conn, s)
		weft_pump(conn);
	s->mtu.waiting = s->mtu.blocked;
}

/* Have the peer ask for its windows on the connections that can fill them. */
static void redirect(struct weft_session *s)
{
	struct weft_conn *conn;

	weft_for_each_usable(conn, s)
		if (!is_wide(conn) && conn->mtu.probed)
			weft_sources_refuse(conn, WEFT_ST_FARTHER,
					    weft_mtu_distances(s));
}

/* Fail all windows that wait, and the frames that need a packet of @len. */
static void give_up(struct weft_session *s, u32 len)
{
	struct weft_conn *conn;

	weft_users_release(s);
	weft_frames_replace(s, len - WEFT_PACKET_HEADER);
	weft_for_each_usable(conn, s)
		if (!is_wide(conn))
			weft_sources_refuse(conn, WEFT_ST_STALLED, 0);
	s->mtu.waiting_since = jiffies;
}

/*
 * The first probe is of full size.  Later ones are of the shortest frame that
 * waits, since that may pass where longer ones do not.
 */
static void start_probes(struct weft_session *s, const struct round *round)
{
	u32 fits = s->stream.conn->mtu.packet_max - WEFT_PACKET_HEADER;
	struct weft_target target = { .port = s->announced.targets[0].port };
	struct weft_conn *conn;

	s->mtu.probe_len = WEFT_PACKET_MAX;
	if (!round->first)
		s->mtu.probe_len = WEFT_PACKET_HEADER +
				   weft_frames_shortest(s, fits);
	s->mtu.avoided = false;
	s->mtu.next_probe = jiffies;
	weft_for_each_usable(conn, s) {
		if (is_wide(conn))
			continue;
		target.ip = conn->peer_ip;
		if (conn->outgoing)
			target.port = conn->peer_port;
		conn->mtu.lost = false;
		conn->mtu.probe = weft_probe_start(s, conn->rail, &target,
						   s->mtu.probe_len, false);
		if (!conn->mtu.probe)
			weft_watch_soon(s);
	}
}

/* Redirect or fail what waits, if it is time.  Returns true if it was. */
static bool decide(struct weft_session *s, const struct round *round)
{
	unsigned long deadline = s->mtu.waiting_since + weft_timeout();

	if (round->any_wide) {
		redirect(s);
	} else if (round->ended && round->lost) {
		give_up(s, s->mtu.probe_len);
	} else if (time_after_eq(jiffies, deadline)) {
		/* Probes have reached nobody for all that time. */
		report_narrow(s->stream.conn, s->mtu.probe_len);
		give_up(s, s->stream.conn->mtu.packet_max + 1);
	} else {
		weft_session_wake(s, deadline);
		return false;
	}
	return true;
}

/* In the session's work. */
void weft_mtu_watch(struct weft_session *s)
{
	struct weft_session_mtu *mtu = &s->mtu;
	struct round round;

	if (!s->stream.conn)
		return;
	round = collect(s);
	if (!round.conns)
		return;
	if ((mtu->waiting && decide(s, &round)) || round.ended || mtu->changed)
		retry(s);
	mtu->changed = false;

	if (round.ended && !mtu->waiting && round.any_wide)
		mtu->next_probe = jiffies + PAUSE_SPARE;
	if (round.pending || !(mtu->waiting || mtu->avoided) || !s->stream.conn)
		return;
	if (time_before(jiffies, mtu->next_probe))
		weft_session_wake(s, mtu->next_probe);
	else
		start_probes(s, &round);
}
