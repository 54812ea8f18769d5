/* SPDX-License-Identifier: GPL-2.0 */
/* The node's IP addresses, and the RDMA ports that they belong to. */
#ifndef WEFT_RDMA_SCAN_H
#define WEFT_RDMA_SCAN_H

#include <linux/if.h>
#include <linux/in6.h>

#include "place.h"

#define WEFT_MAX_ADDRESSES 256

struct ib_device;

/**
 * struct weft_node_addr - an address of this node
 * @ip: IPv4 being mapped
 * @prefix: the length of its subnet's prefix, as an IPv6 address
 * @ifindex: of its interface
 * @ifname: of its interface
 * @up: the interface has carrier
 * @bonded: the interface is a bond
 * @speed: of the interface, in Mb/s, or 0 if that is unknown
 * @place: of the interface's hardware
 * @ib: its RDMA device, or NULL; not held, so only for comparing
 * @port: of @ib
 */
struct weft_node_addr {
	struct in6_addr ip;
	unsigned int prefix;
	int ifindex;
	char ifname[IFNAMSIZ];
	bool up;
	bool bonded;
	u32 speed;
	struct weft_nic_place place;
	const struct ib_device *ib;
	u32 port;
};

/**
 * struct weft_scan - the addresses that can be bound
 * @tentative: another is left out until duplicate address detection has ended
 * @count: of @found
 * @found: in the order of the interfaces, and on each IPv4 first
 */
struct weft_scan {
	bool tentative;
	unsigned int count;
	struct weft_node_addr found[WEFT_MAX_ADDRESSES];
};

#define weft_for_each_addr(addr, scan) \
	for (addr = (scan)->found; addr < (scan)->found + (scan)->count; addr++)

void weft_scan_addresses(struct weft_scan *scan);

#endif /* WEFT_RDMA_SCAN_H */
