// SPDX-License-Identifier: GPL-2.0
/*
 * Data connections.  A node that receives fragments on a rail dials one beside
 * that rail's control connection.  Its CTSs then go out on it, and the peer's
 * writes come back on it.  So no send queue holds writes ahead of a CTS, an
 * eager message or the answer to a ping, even while data flows both ways.
 *
 * They are only a cache: until one is ready, and after it has gone, fragments
 * take the control connection.  That one also stands for the path.  It is
 * pinged, probed and ranked, and its data connections end with it.
 */
#include <linux/moduleparam.h>
#include <net/ipv6.h>

#include "data_conn.h"
#include "handshake.h"

#define MAX_PER_RAIL 8
/* Where a hash chooses each queue pair's path, this many spread the load. */
#define HASHED_PER_RAIL 4
#define IDLE_MAX (60 * HZ)
#define PAUSE_FIRST (HZ / 4)
#define MAX_PAUSE_DOUBLINGS 8

static unsigned int rail_qps;

static int rail_qps_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, MAX_PER_RAIL);
}

static const struct kernel_param_ops rail_qps_ops = {
	.set = rail_qps_set,
	.get = param_get_uint,
};
module_param_cb(rail_qps, &rail_qps_ops, &rail_qps, 0644);
MODULE_PARM_DESC(rail_qps,
		 "Queue pairs on which a rail receives data from a node, or 0");

/* Routers and bonds choose a path by ports, which differ for each pair. */
static unsigned int data_conns_wanted(const struct weft_conn *control)
{
	const struct weft_rail *rail = control->rail;
	bool hashed = READ_ONCE(rail->bonded) ||
		      !ipv6_prefix_equal(&control->ip, &control->peer_ip,
					 READ_ONCE(rail->prefix));

	return READ_ONCE(rail_qps) ?: hashed ? HASHED_PER_RAIL : 1;
}

static bool data_conn_may_dial(const struct weft_conn *control)
{
	return READ_ONCE(control->nr_data[WEFT_DIALER]) <
		       data_conns_wanted(control) &&
	       time_after_eq(jiffies, READ_ONCE(control->data_dial_at));
}

/* A fragment has found no idle data connection beside @control. */
void weft_data_conn_request(struct weft_conn *control)
{
	struct weft_session *s = control->session;

	if (!data_conn_may_dial(control) ||
	    test_and_set_bit(WEFT_CONN_WANTS_DATA, &control->flags))
		return;
	spin_lock(&s->lock);
	weft_session_wake(s, jiffies);
	spin_unlock(&s->lock);
}

static void data_conn_dial(struct weft_conn *control)
{
	struct weft_target target = weft_route_beside(control);

	/* One at a time: its end, or its becoming ready, sets this again. */
	WRITE_ONCE(control->data_dial_at, jiffies + WEFT_HANDSHAKE_TIMEOUT);
	weft_conn_dial_data(control, &target);
}

/* In the session's work: dial those that are wanted, and close idle ones. */
void weft_data_conns_run(struct weft_session *s)
{
	struct weft_conn *conn;
	unsigned long idle_at;

	weft_for_each_usable(conn, s)
		if (test_and_clear_bit(WEFT_CONN_WANTS_DATA, &conn->flags) &&
		    data_conn_may_dial(conn))
			data_conn_dial(conn);
	weft_for_each_data_conn(conn, s) {
		if (!conn->outgoing || !weft_conn_usable(conn))
			continue;
		idle_at = READ_ONCE(conn->heard) + IDLE_MAX;
		if (time_before(jiffies, idle_at))
			weft_session_wake(s, round_jiffies_up(idle_at));
		else
			weft_conn_close(conn, -ETIME);
	}
}

/*
 * The control connection, called @name, that an incoming data connection is to
 * run beside; or NULL.  This side will write, so its long packets must pass.
 */
struct weft_conn *weft_data_conn_admit(struct weft_session *s,
				       const struct weft_conn *conn, u64 name)
{
	struct weft_conn *control;

	/* The peer may have dialed again before it is heard to have closed. */
	weft_for_each_usable(control, s)
		if (weft_conn_name(control) == name &&
		    control->rail == conn->rail && weft_mtu_is_full(control) &&
		    control->nr_data[WEFT_LISTENER] < 2 * MAX_PER_RAIL)
			return control;
	return NULL;
}

static void data_conn_count(struct weft_conn *conn, int change)
{
	u8 *count = &conn->control->nr_data[conn->outgoing ? WEFT_DIALER :
							     WEFT_LISTENER];

	WRITE_ONCE(*count, *count + change);
}

void weft_data_conn_add(struct weft_conn *conn, struct weft_conn *control)
{
	refcount_inc(&control->ref);
	conn->control = control;
	data_conn_count(conn, 1);
	list_add_tail_rcu(&conn->node, &control->session->data_conns);
}

void weft_data_conn_up(struct weft_conn *conn)
{
	conn->heard = jiffies;
	if (!conn->outgoing)
		return;
	conn->control->data_failures = 0;
	WRITE_ONCE(conn->control->data_dial_at, jiffies);
	weft_session_wake(conn->session, jiffies + IDLE_MAX);
}

void weft_data_conn_down(struct weft_conn *conn)
{
	struct weft_conn *control = conn->control;
	int error = weft_conn_error(conn);

	if (conn->outgoing) {
		WRITE_ONCE(control->data_dial_at,
			   jiffies + (PAUSE_FIRST << control->data_failures));
		if (control->data_failures < MAX_PAUSE_DOUBLINGS)
			control->data_failures++;
	}
	/* The path may drop long packets, which pings would never show. */
	if (error == -EIO && weft_sq_has_writes(&conn->qp))
		weft_conn_close(control, error);
	list_del_rcu(&conn->node);
	data_conn_count(conn, -1);
}
