// SPDX-License-Identifier: GPL-2.0
/*
 * The node's addresses.  Each is bound in rdma_cm, which knows the port that it
 * belongs to on every kind of fabric, behind a VLAN or a bond too.
 */
#include <linux/ethtool.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "address.h"
#include "device.h"
#include "scan.h"

static bool scan_link_is_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

static void scan_note(struct weft_scan *scan, struct net_device *netdev,
		      const struct in6_addr *ip, unsigned int prefix)
{
	struct weft_node_addr *addr = scan->found + scan->count;

	if (scan->count == WEFT_MAX_ADDRESSES) {
		pr_warn_once("only the first %d IP addresses can be rails\n",
			     WEFT_MAX_ADDRESSES);
		return;
	}
	scan->count++;
	*addr = (struct weft_node_addr){
		.ip = *ip,
		.prefix = prefix,
		.ifindex = netdev->ifindex,
		.up = scan_link_is_up(netdev),
		.bonded = netif_is_bond_master(netdev),
	};
	strscpy(addr->ifname, netdev->name, sizeof(addr->ifname));
	weft_place_nic(&addr->place, netdev->dev.parent);
}

static void scan_note_ipv4(struct weft_scan *scan, struct net_device *netdev)
{
	struct in_device *in = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;
	struct in6_addr ip;

	if (!in)
		return;
	in_dev_for_each_ifa_rcu(ifa, in) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &ip);
		scan_note(scan, netdev, &ip, 96 + ifa->ifa_prefixlen);
	}
}

static void scan_note_ipv6(struct weft_scan *scan, struct net_device *netdev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *in6 = __in6_dev_get(netdev);
	struct inet6_ifaddr *ifa;

	if (!in6)
		return;
	read_lock_bh(&in6->lock);
	list_for_each_entry(ifa, &in6->addr_list, if_list) {
		u32 flags = READ_ONCE(ifa->flags);

		if (ifa->scope & (IFA_LINK | IFA_HOST) ||
		    flags & IFA_F_TEMPORARY)
			continue;
		if (!(flags & IFA_F_TENTATIVE))
			scan_note(scan, netdev, &ifa->addr, ifa->prefix_len);
		else if (!(flags & IFA_F_DADFAILED) && scan_link_is_up(netdev))
			scan->tentative = true;
	}
	read_unlock_bh(&in6->lock);
#endif
}

static int scan_ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static void scan_find_port(struct weft_node_addr *addr)
{
	struct rdma_cm_id *id = weft_bind_id(scan_ignore_event, NULL, &addr->ip,
					     0);

	if (IS_ERR(id))
		return;
	addr->ib = id->device;
	addr->port = id->port_num;
	rdma_destroy_id(id);
}

/*
 * IPoIB, VLANs and bonds all answer this.  ib_query_port() would round an
 * Ethernet speed to one of InfiniBand's, and make one up if it is unknown.
 */
static void scan_find_speed(struct weft_node_addr *addr)
{
	struct ethtool_link_ksettings link;
	struct net_device *netdev;

	rtnl_lock();
	netdev = __dev_get_by_index(&init_net, addr->ifindex);
	if (netdev && !__ethtool_get_link_ksettings(netdev, &link) &&
	    link.base.speed != (u32)SPEED_UNKNOWN)
		addr->speed = link.base.speed;
	rtnl_unlock();
}

/* Takes the RTNL. */
void weft_scan_addresses(struct weft_scan *scan)
{
	struct weft_node_addr *addr;
	struct net_device *netdev;

	scan->tentative = false;
	scan->count = 0;
	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev) {
		if (netdev->flags & IFF_LOOPBACK)
			continue;
		scan_note_ipv4(scan, netdev);
		scan_note_ipv6(scan, netdev);
	}
	rcu_read_unlock();
	weft_for_each_addr(addr, scan) {
		scan_find_port(addr);
		if (addr->ib && addr->up)
			scan_find_speed(addr);
	}
}
