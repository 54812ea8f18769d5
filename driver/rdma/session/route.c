// SPDX-License-Identifier: GPL-2.0
/*
 * Where a session dials.  Each rail that is up and has no connection dials one
 * of a route's addresses, and again after a growing pause if that fails.
 *
 * The peer announces its own route.  While the session has no connection, each
 * user's route is dialed too: the addresses that the user's connect() calls
 * have named.  Those are the only way to a node that is new or has been
 * renumbered.  Users can make addresses up, so no route displaces or waits for
 * another.
 *
 * A slow path is not dialed while a fast one works, so a management network
 * normally has no connections at all.
 */
#include <linux/slab.h>
#include <net/ipv6.h>

#include "keepalive.h"
#include "session.h"

#define PAUSE_FIRST (HZ / 20)
#define PAUSE_MAX (2 * HZ)

static void route_redial_all(struct weft_route *route, unsigned long at)
{
	int i;

	for (i = 0; i < WEFT_MAX_RAILS; i++)
		route->redial[i] = (struct weft_redial){ .at = at };
}

void weft_routes_init(struct weft_session *s, unsigned long dial_at)
{
	INIT_LIST_HEAD(&s->routes);
	s->announced.user = INVALID_UID;
	route_redial_all(&s->announced, dial_at);
	list_add(&s->announced.node, &s->routes);
}

void weft_routes_forget_users(struct weft_session *s)
{
	struct weft_route *route, *next;

	list_for_each_entry_safe(route, next, &s->routes, node) {
		if (route == &s->announced)
			continue;
		list_del(&route->node);
		kfree(route);
	}
}

/* This node's rails have changed: let them all dial now. */
void weft_routes_retry(struct weft_session *s)
{
	struct weft_route *route;

	list_for_each_entry(route, &s->routes, node)
		route_redial_all(route, jiffies);
	weft_session_wake(s, jiffies);
}

static struct weft_target *route_find_target(struct weft_route *route,
					     const struct in6_addr *ip,
					     u16 port)
{
	unsigned int i;

	for (i = 0; i < route->count; i++)
		if (ipv6_addr_equal(&route->targets[i].ip, ip) &&
		    route->targets[i].port == port)
			return &route->targets[i];
	return NULL;
}

static bool route_has_target(struct weft_route *route,
			     const struct weft_target *target)
{
	return route_find_target(route, &target->ip, target->port);
}

static bool route_includes(struct weft_route *route,
			   const struct weft_route *part)
{
	unsigned int i;

	for (i = 0; i < part->count; i++)
		if (!route_has_target(route, &part->targets[i]))
			return false;
	return true;
}

/* The calling user's route, charged to the caller.  With no lock. */
struct weft_route *weft_route_alloc(const struct in6_addr *ips,
				    unsigned int count, u16 port)
{
	struct weft_route *route = kzalloc(sizeof(*route), GFP_KERNEL_ACCOUNT);
	unsigned int i;

	if (!route)
		return NULL;
	route->user = current_euid();
	route->count = count;
	for (i = 0; i < count; i++) {
		memcpy(&route->targets[i].ip, &ips[i], sizeof(*ips));
		route->targets[i].port = port;
	}
	route_redial_all(route, jiffies);
	return route;
}

static struct weft_route *route_of_user(struct weft_session *s, kuid_t user)
{
	struct weft_route *route;

	list_for_each_entry(route, &s->routes, node)
		if (uid_eq(route->user, user))
			return route;
	return NULL;
}

/* Takes @route over.  The user's earlier addresses follow it while they fit. */
void weft_route_add(struct weft_session *s, struct weft_route *route)
{
	struct weft_route *old = route_of_user(s, route->user);
	unsigned int i;

	if (s->error || route_includes(&s->announced, route) ||
	    (old && route_includes(old, route))) {
		kfree(route);
		return;
	}
	if (old) {
		for (i = 0; i < old->count && route->count < WEFT_MAX_RAILS;
		     i++)
			if (!route_has_target(route, &old->targets[i]))
				route->targets[route->count++] =
					old->targets[i];
		list_del(&old->node);
		kfree(old);
	}
	list_add_tail(&route->node, &s->routes);
	weft_session_wake(s, jiffies);
}

void weft_route_announced(struct weft_session *s,
			  const struct weft_frame *frame)
{
	const struct weft_wire_rail *rails = frame->payload;
	struct weft_route *route = &s->announced;
	unsigned int i;

	route->count = frame->payload_len / sizeof(*rails);
	for (i = 0; i < route->count; i++) {
		route->targets[i] = (struct weft_target){
			.port = frame->rails.port,
			.speed = le32_to_cpu(rails[i].speed),
		};
		memcpy(&route->targets[i].ip, rails[i].ip, WEFT_IP_SIZE);
	}
	weft_routes_forget_users(s);
	weft_session_wake(s, jiffies);
}

/* A path is as fast as its slower end, as far as the two are known. */
static u32 route_path_speed(const struct weft_rail *rail,
			    const struct weft_target *target)
{
	return min_not_zero(READ_ONCE(rail->speed), target->speed);
}

/* Where to dial for another connection on the path of @conn. */
struct weft_target weft_route_beside(const struct weft_conn *conn)
{
	return (struct weft_target){
		.ip = conn->peer_ip,
		.port = conn->outgoing ?
				conn->peer_port :
				conn->session->announced.targets[0].port,
	};
}

u32 weft_route_conn_speed(const struct weft_conn *conn)
{
	const struct weft_route *route = &conn->session->announced;
	unsigned int i;

	for (i = 0; i < route->count; i++)
		if (ipv6_addr_equal(&route->targets[i].ip, &conn->peer_ip))
			return route_path_speed(conn->rail, &route->targets[i]);
	return READ_ONCE(conn->rail->speed);
}

/*
 * The targets that @rail might reach, as a bit mask.  An address that this node
 * has too would lead back here.
 */
static unsigned long route_reachable(const struct weft_route *route,
				     struct weft_rail *rail, bool routed)
{
	const struct in6_addr *ip;
	unsigned long mask = 0;
	unsigned int i;

	for (i = 0; i < route->count; i++) {
		ip = &route->targets[i].ip;
		if (route->targets[i].final_error ||
		    ipv6_addr_v4mapped(ip) != ipv6_addr_v4mapped(&rail->ip))
			continue;
		if ((routed ||
		     ipv6_prefix_equal(ip, &rail->ip, rail->prefix)) &&
		    !weft_is_own_address(ip))
			mask |= BIT(i);
	}
	return mask;
}

/*
 * A rail keeps to the targets in its own subnet.  If there are none, it takes
 * those that are in no rail's subnet, through a router.  Returns false if no
 * rail has anywhere to dial.
 */
static bool route_plan(const struct weft_route *route, unsigned long *masks)
{
	unsigned long on_link = 0, any = 0;
	struct weft_rail *rail;

	weft_for_each_rail(rail) {
		masks[rail->index] = route_reachable(route, rail, false);
		on_link |= masks[rail->index];
	}
	weft_for_each_rail(rail) {
		if (!masks[rail->index])
			masks[rail->index] =
				route_reachable(route, rail, true) & ~on_link;
		any |= masks[rail->index];
	}
	return any;
}

/*
 * Rails with the same choice spread over it, and move on after a failure.  The
 * targets are listed fastest first, so a slow rail begins at their end.
 */
static const struct weft_target *
route_pick_target(const struct weft_route *route, struct weft_rail *rail,
		  const unsigned long *masks)
{
	unsigned int i, turn = route->redial[rail->index].failures;
	unsigned long mask = masks[rail->index];
	unsigned int count = hweight_long(mask);
	bool slow = weft_rail_is_slow(rail, false);

	for (i = 0; i < rail->index; i++)
		turn += masks[i] == mask &&
			weft_rail_is_slow(weft_rails[i], false) == slow;
	turn %= count;
	i = find_nth_bit(&mask, WEFT_MAX_RAILS, slow ? count - 1 - turn : turn);
	return &route->targets[i];
}

/* Where @rail would dial, or NULL.  With weft_rails_lock. */
const struct weft_target *weft_route_choose(const struct weft_route *route,
					    struct weft_rail *rail)
{
	unsigned long masks[WEFT_MAX_RAILS] = {};

	route_plan(route, masks);
	if (!rail->up || !weft_rail_has_slot(rail) || !masks[rail->index])
		return NULL;
	return route_pick_target(route, rail, masks);
}

/*
 * The speed beside which a slow path is not to be dialed.  A new session gives
 * the fastest paths a head start, so that its first messages take them too.
 */
static u32 route_speed_to_match(struct weft_session *s,
				const struct weft_route *route,
				const unsigned long *masks)
{
	unsigned long i, end = s->heard + min_t(unsigned long,
						weft_session_timeout() / 8,
						WEFT_HANDSHAKE_TIMEOUT);
	struct weft_rail *rail;
	u32 speed = 0;

	if (s->peer_id || time_after_eq(jiffies, end))
		return s->full_speed;
	weft_session_wake(s, end);
	weft_for_each_rail(rail) {
		if (!rail->up)
			continue;
		for_each_set_bit(i, &masks[rail->index], WEFT_MAX_RAILS)
			speed = max(speed,
				    route_path_speed(rail, &route->targets[i]));
	}
	return speed;
}

static void route_drop_slow_paths(struct weft_session *s,
				  const struct weft_route *route,
				  unsigned long *masks)
{
	u32 speed = route_speed_to_match(s, route, masks);
	struct weft_rail *rail;
	unsigned long i;

	weft_for_each_rail(rail)
		for_each_set_bit(i, &masks[rail->index], WEFT_MAX_RAILS)
			if (weft_is_slow(route_path_speed(rail,
							  &route->targets[i]),
					 speed))
				__clear_bit(i, &masks[rail->index]);
}

/*
 * Does @rail have a connection that is not slow beside one to @target, or one
 * on its way to any target of @route?
 */
static bool route_has_conn(struct weft_session *s, struct weft_route *route,
			   struct weft_rail *rail,
			   const struct weft_target *target)
{
	struct weft_conn *conn;

	list_for_each_entry(conn, &s->conns, node) {
		if (conn->rail != rail)
			continue;
		if (conn->state == WEFT_CONN_READY ?
			    !weft_is_slow(conn->speed,
					  route_path_speed(rail, target)) :
			    !!route_find_target(route, &conn->peer_ip,
						conn->peer_port))
			return true;
	}
	return false;
}

static bool route_dial(struct weft_session *s, struct weft_route *route)
{
	unsigned long masks[WEFT_MAX_RAILS] = {};
	const struct weft_target *target;
	struct weft_redial *redial;
	struct weft_rail *rail;

	if (!route_plan(route, masks))
		return false;
	route_drop_slow_paths(s, route, masks);
	weft_for_each_rail(rail) {
		redial = &route->redial[rail->index];
		if (!rail->up || !masks[rail->index])
			continue;
		target = route_pick_target(route, rail, masks);
		if (route_has_conn(s, route, rail, target))
			continue;
		if (time_after_eq(jiffies, redial->at)) {
			weft_conn_dial(s, rail, target);
			redial->at = jiffies + PAUSE_MAX;
		}
		weft_session_wake(s, redial->at);
	}
	return true;
}

/* Returns false if the session has targets, and no rail can dial any. */
bool weft_routes_dial(struct weft_session *s)
{
	bool named = false, possible = false;
	struct weft_route *route;

	lockdep_assert_held(&weft_rails_lock);
	list_for_each_entry(route, &s->routes, node) {
		named |= route->count;
		if (route == &s->announced || !s->replay.conn)
			possible |= route_dial(s, route);
	}
	return possible || !named;
}

/* The best reason that the peer has given for not answering, or @otherwise. */
int weft_routes_error(struct weft_session *s, int otherwise)
{
	struct weft_route *route;
	unsigned int i;

	list_for_each_entry(route, &s->routes, node)
		for (i = 0; i < route->count; i++)
			if (route->targets[i].final_error)
				return route->targets[i].final_error;
	return otherwise;
}

/* @rail has lost its connection, and dials again after @pause. */
void weft_routes_redial(struct weft_session *s, struct weft_rail *rail,
			unsigned long pause)
{
	struct weft_route *route;

	list_for_each_entry(route, &s->routes, node)
		route->redial[rail->index] =
			(struct weft_redial){ .at = jiffies + pause };
}

/* Note an error that dialing the same address again would only repeat. */
static void route_note_dial_error(struct weft_conn *conn,
				  struct weft_route *route,
				  struct weft_target *target)
{
	int error = conn->wrong_key ? -EKEYREJECTED : conn->qp.error;
	struct weft_session *s = conn->session;

	if (!s->peer_id) {
		if (error == -EKEYREJECTED || error == -EPROTO ||
		    error == -ECONNRESET)
			target->final_error = error;
	} else if (error == -ECONNRESET && !s->replay.conn &&
		   route == &s->announced) {
		/* Another node has proved that it has the peer's address. */
		weft_session_fail(s, error);
	}
}

void weft_routes_dial_failed(struct weft_conn *conn)
{
	struct weft_target *target;
	struct weft_redial *redial;
	struct weft_route *route;
	unsigned long pause;

	list_for_each_entry(route, &conn->session->routes, node) {
		target = route_find_target(route, &conn->peer_ip,
					   conn->peer_port);
		if (!target)
			continue;
		route_note_dial_error(conn, route, target);
		redial = &route->redial[conn->rail->index];
		pause = PAUSE_FIRST << min(redial->failures++, 8U);
		redial->at = jiffies + min_t(unsigned long, pause, PAUSE_MAX);
	}
}
