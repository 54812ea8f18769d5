/* SPDX-License-Identifier: GPL-2.0 */
/* Rails: the ports of this node's RDMA devices, with their addresses. */
#ifndef WEFT_RDMA_RAIL_H
#define WEFT_RDMA_RAIL_H

#include "address.h"
#include "device.h"
#include "place.h"

/**
 * struct weft_rail - one port of a device; it outlives its connections
 * @dev: the device
 * @port: its port
 * @index: in weft_rails
 * @ip: its address, IPv4 being mapped, or zero
 * @prefix: the length of its subnet's prefix, as an IPv6 address
 * @up: it has an address, and the interface has carrier
 * @listener: set once there is an address and a key
 * @place: of its hardware; constant while it has a usable connection
 * @conns: the session layer's list of connections; under weft_conns_lock
 * @bytes_sent: in packets and RDMA WRITEs
 * @bytes_received: in packets and RDMA WRITEs
 * @failovers: connections lost, whose traffic another rail took over
 * @lanes: how many it has been chosen for
 *
 * What may change is under weft_rails_lock, unless it says otherwise.
 */
struct weft_rail {
	struct weft_dev *dev;
	u32 port;
	unsigned int index;
	struct in6_addr ip;
	unsigned int prefix;
	bool up;
	struct rdma_cm_id *listener;
	struct weft_nic_place place;
	struct list_head conns;
	atomic64_t bytes_sent;
	atomic64_t bytes_received;
	atomic64_t failovers;
	atomic_t lanes;
};

/* Guards rails.  Its holder waits for rdma_cm handlers, so none takes it. */
extern struct mutex weft_rails_lock;
/*
 * For a job's thread, which may be throttled and so must not hold the mutex.
 * Both are held to change weft_rails, or a rail's address, state or place.
 */
extern spinlock_t weft_rails_read_lock;
extern struct weft_rail *weft_rails[WEFT_MAX_RAILS];
extern unsigned short weft_port;

#define weft_for_each_rail(rail)                    \
	for (int i_ = 0; i_ < WEFT_MAX_RAILS; i_++) \
		for (rail = weft_rails[i_]; rail; rail = NULL)

int weft_rails_init(void);
void weft_rails_exit(void);
void weft_rails_add(struct weft_dev *dev);
void weft_rails_remove(struct weft_dev *dev);
int weft_rails_scan(void);
void weft_rails_scan_soon(void);
unsigned int weft_rails_list(struct in6_addr *ips);
struct weft_rail *weft_rail_at(u32 position);
bool weft_is_own_address(const struct in6_addr *ip);

#endif /* WEFT_RDMA_RAIL_H */
