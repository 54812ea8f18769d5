// SPDX-License-Identifier: GPL-2.0
/*
 * Lease connections.  A request with a revoked key breaks its queue pair, so a
 * channel that uses leases dials one of its own.  It carries no frame after the
 * handshake.  Like a data connection, it runs beside a control connection and
 * ends with that; but its own end says nothing about the path.
 */
#include <linux/moduleparam.h>

#include "handshake.h"
#include "lease_conn.h"

static unsigned int max_lease_qps = 256;
module_param(max_lease_qps, uint, 0644);
MODULE_PARM_DESC(max_lease_qps,
		 "Queue pairs that the node may have for leased puts and gets");

/* Sessions check this under their own locks, so it may pass the limit a bit. */
static atomic_t nr_lease_conns;

static bool lease_conn_may_join(struct weft_conn *control)
{
	if (atomic_read(&nr_lease_conns) >= READ_ONCE(max_lease_qps) ||
	    control->rail->dev->bounces || weft_mtu_is_avoided(control))
		return false;
	/* Small puts and gets would never have the path probed. */
	if (!weft_mtu_is_full(control))
		weft_mtu_wait(control->session);
	return weft_mtu_is_full(control);
}

/* The nearest rail, and of those the one with the fewest. */
static bool lease_conn_path_is_better(const struct weft_conn *a,
				      const struct weft_conn *b, int numa_node)
{
	struct weft_locality here = { .node = numa_node };
	unsigned int to_a = weft_place_distance(&a->rail->place, &here);
	unsigned int to_b = weft_place_distance(&b->rail->place, &here);

	return to_a != to_b ? to_a < to_b : a->nr_leased < b->nr_leased;
}

/* Returns the connection, which is not released before the lock is; or NULL. */
struct weft_conn *weft_lease_conn_dial(struct weft_session *s, int numa_node)
{
	struct weft_conn *control, *best = NULL;
	struct weft_target target;

	weft_for_each_usable(control, s)
		if (!control->standby && lease_conn_may_join(control) &&
		    (!best ||
		     lease_conn_path_is_better(control, best, numa_node)))
			best = control;
	if (!best)
		return NULL;
	target = weft_route_beside(best);
	return weft_conn_dial_lease(best, &target);
}

/* The control connection, called @name, that @conn may run beside; or NULL. */
struct weft_conn *weft_lease_conn_admit(struct weft_session *s,
					const struct weft_conn *conn, u64 name)
{
	struct weft_conn *control;

	weft_for_each_usable(control, s)
		if (weft_conn_name(control) == name &&
		    control->rail == conn->rail && lease_conn_may_join(control))
			return control;
	return NULL;
}

/* The usable one that is called @name, or NULL. */
struct weft_conn *weft_lease_conn_find(struct weft_session *s, u64 name)
{
	struct weft_conn *conn;

	list_for_each_entry(conn, &s->lease_conns, node)
		if (weft_conn_usable(conn) && weft_conn_name(conn) == name)
			return conn;
	return NULL;
}

void weft_lease_conn_add(struct weft_conn *conn, struct weft_conn *control)
{
	refcount_inc(&control->ref);
	conn->control = control;
	conn->leased = true;
	control->nr_leased++;
	atomic_inc(&nr_lease_conns);
	list_add_tail(&conn->node, &control->session->lease_conns);
}

void weft_lease_conn_down(struct weft_conn *conn)
{
	list_del(&conn->node);
	conn->control->nr_leased--;
	atomic_dec(&nr_lease_conns);
}
