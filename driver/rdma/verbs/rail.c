// SPDX-License-Identifier: GPL-2.0
/*
 * Rails and their listeners.  After any change to the network or the settings,
 * each port is given one of its addresses.  Only a port that has an address and
 * is not excluded takes one of the slots in weft_rails.
 */
#include <linux/inetdevice.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <net/addrconf.h>

#include "rail.h"
#include "rail_filter.h"

#define BACKLOG 128
#define TENTATIVE_POLL (HZ / 4)

unsigned short weft_port = 9338;
module_param_named(port, weft_port, ushort, 0444);
MODULE_PARM_DESC(port, "The rdma_cm port to listen on");

DEFINE_MUTEX(weft_rails_lock);
DEFINE_SPINLOCK(weft_rails_read_lock);
struct weft_rail *weft_rails[WEFT_MAX_RAILS];

/* With a slot or without.  Both locks of rails are held to change it. */
static LIST_HEAD(all_rails);

/* A scan needs the RTNL, so it fills the one that is not in use. */
static DEFINE_MUTEX(scan_lock);
static struct weft_scan scans[2];
static struct weft_scan *last_scan = scans; /* under weft_rails_lock */

/* Does any interface of this node have @ip, whether a rail's or not? */
bool weft_is_own_address(const struct in6_addr *ip)
{
	const struct weft_node_addr *addr;

	lockdep_assert_held(&weft_rails_lock);
	weft_for_each_addr(addr, last_scan)
		if (ipv6_addr_equal(&addr->ip, ip))
			return true;
	return false;
}

/*
 * The first address of those that the filter likes best.  The rail keeps the
 * one that it has, if that is as good and on the same interface.
 */
static const struct weft_node_addr *rail_choose_address(struct weft_rail *rail,
							bool *excluded)
{
	static const struct weft_node_addr none;
	const struct weft_node_addr *addr, *best = &none;
	const struct ib_device *ib = rail->dev->ib;
	unsigned int order, least;

	least = weft_rail_filter_order(ib, rail->port, NULL);
	weft_for_each_addr(addr, last_scan) {
		if (addr->ib != ib || addr->port != rail->port)
			continue;
		order = weft_rail_filter_order(ib, rail->port, addr);
		if (best == &none || order < least ||
		    (order == least && addr->ifindex == best->ifindex &&
		     ipv6_addr_equal(&addr->ip, &rail->ip))) {
			best = addr;
			least = order;
		}
	}
	*excluded = least == WEFT_RAIL_FILTERED_OUT;
	return best;
}

static int rail_listener_event(struct rdma_cm_id *id,
			       struct rdma_cm_event *event)
{
	struct weft_rail *rail = id->context;

	if (event->event != RDMA_CM_EVENT_ADDR_CHANGE)
		return weft_verbs_ops->listener_event(id, event);
	/* A bond has failed over, and the id is bound to its old member. */
	atomic_set(&rail->rebind, 1);
	weft_rails_scan_soon();
	return 0;
}

static int rail_listen(struct weft_rail *rail)
{
	struct rdma_cm_id *id = weft_bind_id(rail_listener_event, rail,
					     &rail->ip, weft_port);
	int err = PTR_ERR_OR_ZERO(id);

	if (!err) {
		weft_qos_set_class(id, rail->qos);
		/* The address may have moved to another port since the scan. */
		err = id->device == rail->dev->ib &&
				      id->port_num == rail->port ?
			      rdma_listen(id, BACKLOG) :
			      -EADDRNOTAVAIL;
	}
	if (!err) {
		WRITE_ONCE(rail->listener, id);
		return 0;
	}
	if (!IS_ERR(id))
		rdma_destroy_id(id);
	pr_warn_ratelimited("cannot listen on port %u of %s: error %d\n",
			    weft_port, dev_name(&rail->dev->ib->dev), err);
	return err;
}

static void rail_disconnect(struct weft_rail *rail)
{
	struct rdma_cm_id *listener = rail->listener;

	WRITE_ONCE(rail->listener, NULL);
	if (listener)
		rdma_destroy_id(listener);
	weft_verbs_ops->close_conns(rail);
}

static void rail_give_up_slot(struct weft_rail *rail)
{
	if (!weft_rail_has_slot(rail))
		return;
	rail_disconnect(rail);
	spin_lock(&weft_rails_read_lock);
	weft_rails[rail->index] = NULL;
	spin_unlock(&weft_rails_read_lock);
}

/* What a slot is worth to its holder. */
static u64 rail_slot_value(const struct weft_rail *rail)
{
	if (!rail)
		return 0;
	return rail->up ? 2ULL + rail->speed : 1;
}

/* Take a free slot, its last if possible, or else that of a slower rail. */
static bool rail_take_slot(struct weft_rail *rail)
{
	unsigned int i, index = rail->index;

	for (i = 0; i < WEFT_MAX_RAILS; i++)
		if (rail_slot_value(weft_rails[i]) <
		    rail_slot_value(weft_rails[index]))
			index = i;
	if (rail_slot_value(weft_rails[index]) >= rail_slot_value(rail))
		return false;
	if (weft_rails[index])
		rail_give_up_slot(weft_rails[index]);
	spin_lock(&weft_rails_read_lock);
	WRITE_ONCE(rail->index, index);
	weft_rails[index] = rail;
	spin_unlock(&weft_rails_read_lock);
	return true;
}

/* Returns true if sessions must announce the rails anew, and dial again. */
static bool rail_update(struct weft_rail *rail)
{
	bool excluded, moved, rebind, changed;
	const struct weft_node_addr *addr = rail_choose_address(rail,
								&excluded);
	struct weft_qos qos = weft_qos_wanted();
	u32 speed = addr->speed;

	moved = !ipv6_addr_equal(&addr->ip, &rail->ip) ||
		addr->ifindex != rail->ifindex;
	/* It keeps its place among the rails while it is down. */
	if (!moved && !addr->up)
		speed = rail->speed;
	rebind = atomic_xchg(&rail->rebind, 0) || moved ||
		 !weft_qos_equal(qos, rail->qos);
	changed = weft_rail_has_slot(rail) &&
		  (rebind || excluded || addr->up != rail->up ||
		   speed != rail->speed);

	if (excluded || !addr->ib)
		rail_give_up_slot(rail);
	else if (rebind)
		rail_disconnect(rail);
	else if (rail->up && !addr->up)
		weft_verbs_ops->close_conns(rail);
	spin_lock(&weft_rails_read_lock);
	rail->ip = addr->ip;
	rail->prefix = addr->prefix;
	rail->ifindex = addr->ifindex;
	memcpy(rail->ifname, addr->ifname, sizeof(rail->ifname));
	rail->up = addr->up;
	rail->bonded = addr->bonded;
	rail->excluded = excluded;
	rail->qos = qos;
	WRITE_ONCE(rail->speed, speed);
	/* A software device is where its network interface is. */
	if (moved && addr->ib && !rail->dev->ib->dev.parent)
		rail->place = addr->place;
	spin_unlock(&weft_rails_read_lock);
	return changed;
}

/*
 * All old listeners end before a new one starts, since a bond's address moves
 * from one port to another.
 */
static int rails_update(void)
{
	struct weft_rail *rail;
	bool changed = false;
	int err = 0;

	weft_rail_filter_begin();
	list_for_each_entry(rail, &all_rails, node)
		changed |= rail_update(rail);
	weft_rail_filter_end();
	list_for_each_entry(rail, &all_rails, node)
		if (weft_rail_wants_slot(rail))
			changed |= rail_take_slot(rail);
	weft_for_each_rail(rail) {
		if (rail->listener || !weft_verbs_ops->may_listen())
			continue;
		err = rail_listen(rail) ?: err;
		changed = true;
	}
	if (changed)
		weft_verbs_ops->rails_changed();
	return err;
}

/*
 * Returns why some rail cannot listen, or 0.  Parameters call it before
 * weft_rails_init() and after weft_rails_exit() too, when there are no rails.
 */
int weft_rails_scan(void)
{
	struct weft_scan *scan;
	int err;

	mutex_lock(&scan_lock);
	scan = &scans[last_scan == scans];
	weft_scan_addresses(scan);
	mutex_lock(&weft_rails_lock);
	last_scan = scan;
	err = rails_update();
	mutex_unlock(&weft_rails_lock);
	mutex_unlock(&scan_lock);
	return err;
}

/* No notifier says when a new IPv6 address stops being tentative, so poll. */
static void scan_work_fn(struct work_struct *work)
{
	weft_rails_scan();
	mutex_lock(&weft_rails_lock);
	if (last_scan->tentative)
		queue_delayed_work(weft_conn_wq, to_delayed_work(work),
				   TENTATIVE_POLL);
	mutex_unlock(&weft_rails_lock);
}

static DECLARE_DELAYED_WORK(scan_work, scan_work_fn);

void weft_rails_scan_soon(void)
{
	mod_delayed_work(weft_conn_wq, &scan_work, 0);
}

/*
 * The rails that listen, the fastest first and else in the order of their
 * slots.  Returns how many.  With either lock of rails, like the next two.
 */
unsigned int weft_rails_by_speed(struct weft_rail *rails[WEFT_MAX_RAILS])
{
	unsigned int i, count = 0;
	struct weft_rail *rail;

	weft_for_each_rail(rail) {
		if (!READ_ONCE(rail->listener))
			continue;
		for (i = count++; i && rails[i - 1]->speed < rail->speed; i--)
			rails[i] = rails[i - 1];
		rails[i] = rail;
	}
	return count;
}

/* Is @rail slow beside another of this node's, which must be up if @of_up? */
bool weft_rail_is_slow(const struct weft_rail *rail, bool of_up)
{
	struct weft_rail *other;

	weft_for_each_rail(other)
		if ((other->up || !of_up) &&
		    weft_is_slow(rail->speed, other->speed))
			return true;
	return false;
}

/* Rails as user space counts them, those with no slot too. */
struct weft_rail *weft_rail_at(u32 position)
{
	struct weft_rail *rail;

	list_for_each_entry(rail, &all_rails, node)
		if (!position--)
			return rail;
	return NULL;
}

static int rail_add(struct weft_dev *dev, u32 port)
{
	struct weft_rail *rail = kzalloc(sizeof(*rail), GFP_KERNEL);

	if (!rail)
		return -ENOMEM;
	rail->dev = dev;
	rail->port = port;
	rail->qos = weft_qos_wanted();
	weft_place_nic(&rail->place, dev->ib->dev.parent);
	INIT_LIST_HEAD(&rail->conns);
	spin_lock(&weft_rails_read_lock);
	list_add_tail(&rail->node, &all_rails);
	spin_unlock(&weft_rails_read_lock);
	return 0;
}

void weft_rails_add(struct weft_dev *dev)
{
	u32 port;
	int err;

	mutex_lock(&weft_rails_lock);
	rdma_for_each_port(dev->ib, port) {
		err = rail_add(dev, port);
		if (err)
			pr_warn("cannot use port %u of %s: error %d\n", port,
				dev_name(&dev->ib->dev), err);
	}
	mutex_unlock(&weft_rails_lock);
	weft_rails_scan_soon();
}

void weft_rails_remove(struct weft_dev *dev)
{
	struct weft_rail *rail, *next;
	LIST_HEAD(gone);

	mutex_lock(&weft_rails_lock);
	list_for_each_entry_safe(rail, next, &all_rails, node) {
		if (rail->dev != dev)
			continue;
		rail_give_up_slot(rail);
		spin_lock(&weft_rails_read_lock);
		list_move(&rail->node, &gone);
		spin_unlock(&weft_rails_read_lock);
	}
	weft_verbs_ops->rails_changed();
	mutex_unlock(&weft_rails_lock);
	/* Another rail may be waiting for a slot. */
	weft_rails_scan_soon();

	list_for_each_entry_safe(rail, next, &gone, node) {
		weft_verbs_ops->wait_conns(rail);
		kfree(rail);
	}
}

static int rails_network_event(struct notifier_block *block,
			       unsigned long event, void *arg)
{
	/* A bond's speed follows its members, with no event of its own. */
	if (event == NETDEV_UP || event == NETDEV_DOWN ||
	    event == NETDEV_CHANGE || event == NETDEV_CHANGENAME ||
	    event == NETDEV_BONDING_FAILOVER ||
	    event == NETDEV_CHANGELOWERSTATE)
		weft_rails_scan_soon();
	return NOTIFY_DONE;
}

static struct notifier_block on_netdev = { .notifier_call =
						   rails_network_event };
static struct notifier_block on_ipv4 = { .notifier_call = rails_network_event };
static struct notifier_block on_ipv6 = { .notifier_call = rails_network_event };

int weft_rails_init(void)
{
	int err = ib_register_client(&weft_client);

	if (err)
		return err;
	err = register_netdevice_notifier_net(&init_net, &on_netdev);
	if (err) {
		ib_unregister_client(&weft_client);
		cancel_delayed_work_sync(&scan_work);
		return err;
	}
	register_inetaddr_notifier(&on_ipv4);
	register_inet6addr_notifier(&on_ipv6);
	weft_rails_scan();
	return 0;
}

void weft_rails_exit(void)
{
	unregister_inet6addr_notifier(&on_ipv6);
	unregister_inetaddr_notifier(&on_ipv4);
	unregister_netdevice_notifier_net(&init_net, &on_netdev);
	ib_unregister_client(&weft_client);
	cancel_delayed_work_sync(&scan_work);
}
