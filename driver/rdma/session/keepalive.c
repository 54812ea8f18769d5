// SPDX-License-Identifier: GPL-2.0
/*
 * Keep-alive.  A quiet connection is pinged, sooner if traffic depends on it,
 * and closed if that brings no answer.  A session fails when no connection has
 * brought anything for the time-out, or when connections keep breaking for that
 * long and no frame is acknowledged.
 */
#include <linux/moduleparam.h>

#include "keepalive.h"
#include "packet.h"

/* How long an acknowledgement waits for a packet to ride on. */
#define ACK_DELAY (HZ / 2)
#define QUIET_BUSY HZ
#define QUIET_ROUNDED (2 * HZ)
#define QUIET_UNUSED (60 * HZ)
#define ANSWER_MAX (5 * HZ)

static unsigned int timeout = 30;

static void keepalive_wake_now(struct weft_session *s, void *arg)
{
	weft_session_wake(s, jiffies);
}

static int keepalive_set_timeout(const char *text,
				 const struct kernel_param *param)
{
	int err = param_set_uint_minmax(text, param, 2, 7 * 24 * 3600);

	if (!err)
		weft_sessions_each(keepalive_wake_now, NULL);
	return err;
}

static const struct kernel_param_ops timeout_ops = {
	.set = keepalive_set_timeout,
	.get = param_get_uint,
};
module_param_cb(timeout, &timeout_ops, &timeout, 0644);
MODULE_PARM_DESC(timeout,
		 "Seconds without progress after which a node is given up");

/* In jiffies. */
unsigned long weft_session_timeout(void)
{
	return (unsigned long)READ_ONCE(timeout) * HZ;
}

/* A connection that was ready has been lost. */
void weft_keepalive_conn_lost(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;
	struct sockaddr_storage addr;
	struct weft_tx_frame *oldest;

	oldest = list_first_entry_or_null(&s->replay.unacked,
					  struct weft_tx_frame, node);
	if (!oldest || !s->stalled || oldest->seq != s->stalled_seq) {
		s->stalled = oldest;
		s->stalled_seq = oldest ? oldest->seq : 0;
		s->stalled_at = jiffies;
	} else if (!s->error &&
		   time_after(jiffies,
			      s->stalled_at + weft_session_timeout())) {
		pr_warn_ratelimited(
			"connections to %pISc break before they deliver anything: check the MTU of each port and switch on the way\n",
			weft_sockaddr(&addr, &conn->peer_ip, 0));
		weft_session_fail(s, -ETIMEDOUT);
	}
}

/* Run the session's work soon, to send an acknowledgement or to await one. */
void weft_keepalive_soon(struct weft_session *s)
{
	weft_session_wake(s, jiffies + ACK_DELAY);
}

static void keepalive_check_conn(struct weft_conn *conn, unsigned long quiet,
				 unsigned long answer)
{
	struct weft_session *s = conn->session;

	if (!conn->waiting && time_after_eq(jiffies, conn->heard + quiet)) {
		conn->waiting = true;
		conn->waiting_since = jiffies;
		weft_conn_ping(conn);
	}
	if (!conn->waiting && quiet < QUIET_ROUNDED)
		weft_session_wake(s, conn->heard + quiet);
	else if (!conn->waiting)
		/* In step with other sessions, so that an idle node sleeps. */
		weft_session_wake(s, round_jiffies_up(conn->heard + quiet));
	else if (time_before(jiffies, conn->waiting_since + answer))
		weft_session_wake(s, conn->waiting_since + answer);
	else
		weft_conn_close(conn, -ETIMEDOUT);
}

void weft_keepalive_run(struct weft_session *s)
{
	unsigned long limit = weft_session_timeout();
	unsigned long quiet = weft_session_ops->has_chans(s) ? limit / 4 :
							       QUIET_UNUSED;
	struct weft_replay_queue *replay = &s->replay;
	struct weft_conn *conn;

	if (!weft_replay_is_idle(replay) || weft_session_ops->has_transfers(s))
		quiet = min_t(unsigned long, quiet, QUIET_BUSY);
	weft_for_each_usable(conn, s)
		keepalive_check_conn(conn, quiet,
				     min_t(unsigned long, limit / 2,
					   ANSWER_MAX));

	if (replay->conn) {
		if (weft_replay_owes_ack(replay))
			set_bit(WEFT_CONN_DUE, &replay->conn->flags);
		weft_conn_post(replay->conn);
	} else if (time_before(jiffies, s->heard + limit)) {
		weft_session_wake(s, s->heard + limit);
	} else {
		weft_session_fail(s, weft_routes_error(s, -ETIMEDOUT));
	}
}
