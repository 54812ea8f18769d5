// SPDX-License-Identifier: GPL-2.0
/*
 * From a host's IP addresses to the session with it.  Sessions are known by the
 * peer's node, which is new at each load of its module.  So unless a connection
 * to one of the addresses is up, a probe first finds out which node is there.
 *
 * A probe takes one of the peer's few half-open connections, so all who ask for
 * the same address share one.
 */
#include <linux/cred.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "handshake.h"
#include "locate.h"
#include "probe.h"

/* Addresses come from user space, so cap the probes that each user starts. */
#define PROBES_PER_USER 64

/* @probe comes first, since its last reference frees it. */
struct locate_probe {
	struct weft_probe probe;
	struct list_head node;
	struct in6_addr ip;
	kuid_t user;
};

/**
 * struct locate_search - what a caller asks, and gets
 * @route: the host's addresses
 * @attempt: as in struct weft_lookup
 * @session: one that was found; held
 * @probe: held; or NULL if the host is this node; or an ERR_PTR()
 */
struct locate_search {
	struct weft_route *route;
	u32 attempt;
	struct weft_session *session;
	struct weft_probe *probe;
};

/* Those that have not ended. */
static DEFINE_SPINLOCK(probes_lock);
static LIST_HEAD(probes);

static bool route_has_ip(const struct weft_route *route,
			 const struct in6_addr *ip)
{
	unsigned int i;

	for (i = 0; i < route->count; i++)
		if (ipv6_addr_equal(&route->targets[i].ip, ip))
			return true;
	return false;
}

static void locate_try_session(struct weft_session *s, void *arg)
{
	struct locate_search *search = arg;
	struct weft_conn *conn;

	weft_for_each_usable(conn, s)
		if (!search->session && !s->error &&
		    route_has_ip(search->route, &conn->peer_ip))
			search->session = weft_session_get(s);
}

static void locate_probe_ended(struct weft_probe *probe)
{
	spin_lock(&probes_lock);
	list_del(&container_of(probe, struct locate_probe, probe)->node);
	spin_unlock(&probes_lock);
}

/* Returns a probe of @ip that is under way; or -EAGAIN at the cap; or NULL. */
static struct weft_probe *locate_share_probe(const struct in6_addr *ip,
					     kuid_t user)
{
	struct weft_probe *found = NULL;
	struct locate_probe *other;
	unsigned int count = 0;

	spin_lock(&probes_lock);
	list_for_each_entry(other, &probes, node) {
		count += uid_eq(other->user, user);
		if (ipv6_addr_equal(&other->ip, ip)) {
			found = &other->probe;
			refcount_inc(&found->ref);
			break;
		}
	}
	spin_unlock(&probes_lock);
	return found || count < PROBES_PER_USER ? found : ERR_PTR(-EAGAIN);
}

static struct weft_probe *locate_start_probe(struct weft_rail *rail,
					     const struct weft_target *target,
					     kuid_t user)
{
	struct locate_probe *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return ERR_PTR(-ENOMEM);
	new->ip = target->ip;
	new->user = user;
	new->probe.on_end = locate_probe_ended;
	spin_lock(&probes_lock);
	if (weft_probe_dial(&new->probe, rail, target)) {
		list_add(&new->node, &probes);
	} else {
		kfree(new);
		new = NULL;
	}
	spin_unlock(&probes_lock);
	return new ? &new->probe : ERR_PTR(-ENOMEM);
}

/* Attempts take the rails in turn, and then each rail's next target. */
static struct weft_rail *locate_choose_rail(struct weft_route *route,
					    u32 attempt)
{
	struct weft_rail *rail, *able[WEFT_MAX_RAILS];
	unsigned int count = 0;

	weft_for_each_rail(rail)
		if (weft_route_choose(route, rail))
			able[count++] = rail;
	if (!count)
		return NULL;
	rail = able[attempt % count];
	route->redial[rail->index].failures = attempt / count;
	return rail;
}

static struct weft_probe *locate_get_probe(struct weft_route *route,
					   u32 attempt)
{
	const struct weft_target *target;
	struct weft_rail *rail;
	unsigned int i;

	for (i = 0; i < route->count; i++)
		if (weft_is_own_address(&route->targets[i].ip))
			return NULL;
	if (!weft_has_key())
		return ERR_PTR(-ENOKEY);
	rail = locate_choose_rail(route, attempt);
	if (!rail)
		return ERR_PTR(-EHOSTUNREACH);
	target = weft_route_choose(route, rail);
	return locate_share_probe(&target->ip, route->user) ?:
		       locate_start_probe(rail, target, route->user);
}

static void locate_with_rails(void *arg)
{
	struct locate_search *search = arg;

	search->probe = locate_get_probe(search->route, search->attempt);
}

static struct weft_session *locate_await_probe(struct weft_probe *probe,
					       long *timeout)
{
	*timeout = wait_for_completion_interruptible_timeout(&probe->ended,
							     *timeout);
	if (*timeout <= 0)
		return ERR_PTR(*timeout ?: -ETIMEDOUT);
	if (probe->status == -EKEYREJECTED || probe->status == -EPROTO)
		return ERR_PTR(probe->status);
	if (probe->status || !probe->nr_ips)
		return ERR_PTR(-EAGAIN);
	return weft_session_open(probe->node, probe->ips, probe->nr_ips,
				 weft_port);
}

/*
 * Returns a reference to the session, which may still be dialing; or NULL if
 * the host is this node.  Leaves in @timeout the jiffies that it has not used.
 */
struct weft_session *weft_locate(const struct weft_lookup *arg, long *timeout)
{
	struct locate_search search = { .attempt = arg->attempt };

	BUILD_BUG_ON(WEFT_LOOKUP_IPS > WEFT_MAX_RAILS);
	search.route = weft_route_alloc((const void *)arg->ips, arg->nr_ips,
					weft_port);
	if (!search.route)
		return ERR_PTR(-ENOMEM);
	weft_sessions_each(locate_try_session, &search);
	if (!search.session)
		weft_probe_prepare(locate_with_rails, &search);
	kfree(search.route);
	if (search.session || IS_ERR_OR_NULL(search.probe))
		return search.session ?: ERR_CAST(search.probe);
	search.session = locate_await_probe(search.probe, timeout);
	weft_probe_put(search.probe);
	return search.session;
}
