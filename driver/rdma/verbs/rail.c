// SPDX-License-Identifier: GPL-2.0
/*
 * Rails and their listeners.  After any change to the network, a scan binds
 * each of the node's addresses in rdma_cm, which knows the port that it belongs
 * to on every kind of fabric.
 */
#include <linux/inetdevice.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <net/addrconf.h>

#include "rail.h"

#define MAX_ADDRESSES 256
#define BACKLOG 128

unsigned short weft_port = 9338;
module_param_named(port, weft_port, ushort, 0444);
MODULE_PARM_DESC(port, "The rdma_cm port to listen on");

DEFINE_MUTEX(weft_rails_lock);
DEFINE_SPINLOCK(weft_rails_read_lock);
struct weft_rail *weft_rails[WEFT_MAX_RAILS];

/* An address of this node, and the rail that has it, if any. */
struct node_address {
	struct in6_addr ip;
	unsigned int prefix;
	struct weft_nic_place place;
	bool up;
	struct weft_rail *rail;
};

struct address_scan {
	int error;
	unsigned int count;
	struct node_address found[MAX_ADDRESSES];
};

static struct address_scan scan; /* under weft_rails_lock */

static void scan_note(struct net_device *netdev, const struct in6_addr *ip,
		      unsigned int prefix)
{
	if (scan.count == MAX_ADDRESSES) {
		pr_warn_once("only the first %d IP addresses can be rails\n",
			     MAX_ADDRESSES);
		return;
	}
	scan.found[scan.count] = (struct node_address){
		.ip = *ip,
		.prefix = prefix,
		.up = netif_running(netdev) && netif_carrier_ok(netdev),
	};
	weft_place_nic(&scan.found[scan.count++].place, netdev->dev.parent);
}

static void scan_note_ipv4(struct net_device *netdev)
{
	struct in_device *in = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;
	struct in6_addr ip;

	if (!in)
		return;
	in_dev_for_each_ifa_rcu(ifa, in) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &ip);
		scan_note(netdev, &ip, 96 + ifa->ifa_prefixlen);
	}
}

static void scan_note_ipv6(struct net_device *netdev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *in6 = __in6_dev_get(netdev);
	struct inet6_ifaddr *ifa;

	if (!in6)
		return;
	read_lock_bh(&in6->lock);
	list_for_each_entry(ifa, &in6->addr_list, if_list)
		if (!(ifa->scope & (IFA_LINK | IFA_HOST)) &&
		    !(ifa->flags & (IFA_F_TENTATIVE | IFA_F_TEMPORARY)))
			scan_note(netdev, &ifa->addr, ifa->prefix_len);
	read_unlock_bh(&in6->lock);
#endif
}

static struct rdma_cm_id *rail_bind_id(struct weft_rail *rail,
				       const struct in6_addr *ip, u16 port)
{
	struct sockaddr_storage addr;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_verbs_ops->listener_event, rail,
			    RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = rdma_bind_addr(id, weft_sockaddr(&addr, ip, port));
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static struct weft_rail *rail_with_ip(const struct in6_addr *ip)
{
	struct rdma_cm_id *id = rail_bind_id(NULL, ip, 0);
	struct weft_rail *rail, *found = NULL;

	if (IS_ERR(id))
		return NULL;
	weft_for_each_rail(rail)
		if (rail->dev->ib == id->device && rail->port == id->port_num)
			found = rail;
	rdma_destroy_id(id);
	return found;
}

static void scan_find_addresses(void)
{
	struct net_device *netdev;
	unsigned int i;

	scan.error = 0;
	scan.count = 0;
	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev) {
		if (netdev->flags & IFF_LOOPBACK)
			continue;
		scan_note_ipv4(netdev);
		scan_note_ipv6(netdev);
	}
	rcu_read_unlock();
	for (i = 0; i < scan.count; i++)
		scan.found[i].rail = rail_with_ip(&scan.found[i].ip);
}

/* Does any interface of this node have @ip, whether a rail's or not? */
bool weft_is_own_address(const struct in6_addr *ip)
{
	unsigned int i;

	lockdep_assert_held(&weft_rails_lock);
	for (i = 0; i < scan.count; i++)
		if (ipv6_addr_equal(&scan.found[i].ip, ip))
			return true;
	return false;
}

/* A rail keeps its address for as long as it can, and else takes the first. */
static const struct node_address *rail_choose_address(struct weft_rail *rail)
{
	static const struct node_address none;
	const struct node_address *addr, *first = NULL;

	for (addr = scan.found; addr < scan.found + scan.count; addr++) {
		if (addr->rail != rail)
			continue;
		if (ipv6_addr_equal(&addr->ip, &rail->ip))
			return addr;
		first = first ?: addr;
	}
	return first ?: &none;
}

static int rail_listen(struct weft_rail *rail)
{
	struct rdma_cm_id *id = rail_bind_id(rail, &rail->ip, weft_port);
	int err = IS_ERR(id) ? PTR_ERR(id) : rdma_listen(id, BACKLOG);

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

static void rail_stop_listening(struct weft_rail *rail)
{
	if (rail->listener)
		rdma_destroy_id(rail->listener);
	WRITE_ONCE(rail->listener, NULL);
}

/* Returns true if sessions must announce the rails anew, and dial again. */
static bool rail_update(struct weft_rail *rail, const struct node_address *addr)
{
	bool moved = !ipv6_addr_equal(&addr->ip, &rail->ip);
	bool changed = moved || addr->up != rail->up;

	if (moved)
		rail_stop_listening(rail);
	if (moved || (rail->up && !addr->up))
		weft_verbs_ops->close_conns(rail);
	spin_lock(&weft_rails_read_lock);
	rail->ip = addr->ip;
	rail->prefix = addr->prefix;
	rail->up = addr->up;
	/* A software device is where its network interface is. */
	if (moved && addr->rail && !rail->dev->ib->dev.parent)
		rail->place = addr->place;
	spin_unlock(&weft_rails_read_lock);
	if (!rail->listener && addr->rail && weft_verbs_ops->may_listen()) {
		scan.error = rail_listen(rail) ?: scan.error;
		changed = true;
	}
	return changed;
}

/* Returns why some rail cannot listen, or 0. */
int weft_rails_scan(void)
{
	struct weft_rail *rail;
	bool changed = false;
	int err;

	mutex_lock(&weft_rails_lock);
	scan_find_addresses();
	weft_for_each_rail(rail)
		changed |= rail_update(rail, rail_choose_address(rail));
	if (changed)
		weft_verbs_ops->rails_changed();
	err = scan.error;
	mutex_unlock(&weft_rails_lock);
	return err;
}

static void scan_work_fn(struct work_struct *work)
{
	weft_rails_scan();
}

static DECLARE_WORK(scan_work, scan_work_fn);

void weft_rails_scan_soon(void)
{
	queue_work(weft_conn_wq, &scan_work);
}

/* The addresses that listen: up to WEFT_MAX_RAILS.  Returns how many. */
unsigned int weft_rails_list(struct in6_addr *ips)
{
	struct weft_rail *rail;
	unsigned int count = 0;

	spin_lock(&weft_rails_read_lock);
	weft_for_each_rail(rail)
		if (READ_ONCE(rail->listener))
			ips[count++] = rail->ip;
	spin_unlock(&weft_rails_read_lock);
	return count;
}

/* Rails as user space counts them, with no gaps.  With either lock of rails. */
struct weft_rail *weft_rail_at(u32 position)
{
	struct weft_rail *rail;

	weft_for_each_rail(rail)
		if (!position--)
			return rail;
	return NULL;
}

static void rails_store(unsigned int index, struct weft_rail *rail)
{
	spin_lock(&weft_rails_read_lock);
	weft_rails[index] = rail;
	spin_unlock(&weft_rails_read_lock);
}

static int rail_add(struct weft_dev *dev, u32 port)
{
	struct weft_rail *rail;
	unsigned int index = 0;

	while (weft_rails[index])
		if (++index == WEFT_MAX_RAILS)
			return -ENOSPC;
	rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	if (!rail)
		return -ENOMEM;
	rail->dev = dev;
	rail->port = port;
	rail->index = index;
	weft_place_nic(&rail->place, dev->ib->dev.parent);
	INIT_LIST_HEAD(&rail->conns);
	rails_store(index, rail);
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
	struct weft_rail *rail, *gone[WEFT_MAX_RAILS];
	unsigned int count = 0;

	mutex_lock(&weft_rails_lock);
	weft_for_each_rail(rail) {
		if (rail->dev != dev)
			continue;
		rails_store(rail->index, NULL);
		rail_stop_listening(rail);
		weft_verbs_ops->close_conns(rail);
		gone[count++] = rail;
	}
	weft_verbs_ops->rails_changed();
	mutex_unlock(&weft_rails_lock);

	while (count--) {
		weft_verbs_ops->wait_conns(gone[count]);
		kfree(gone[count]);
	}
}

static int rails_network_event(struct notifier_block *block,
			       unsigned long event, void *arg)
{
	if (event == NETDEV_UP || event == NETDEV_DOWN ||
	    event == NETDEV_CHANGE)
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
		cancel_work_sync(&scan_work);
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
	cancel_work_sync(&scan_work);
}
