/* SPDX-License-Identifier: GPL-2.0 */
/* Rails: the ports of this node's RDMA devices, with their addresses. */
#ifndef WEFT_RDMA_RAIL_H
#define WEFT_RDMA_RAIL_H

#include "address.h"
#include "device.h"
#include "place.h"
#include "qos.h"

/**
 * struct weft_rail - one port of a device; it outlives its connections
 * @node: in the list of all rails
 * @dev: the device
 * @port: its port
 * @index: its slot in weft_rails, or the last that it had
 * @ip: its address, IPv4 being mapped, or zero
 * @prefix: the length of its subnet's prefix, as an IPv6 address
 * @ifindex: of the interface that has the address, or 0
 * @ifname: of that interface
 * @up: it has an address, and the interface has carrier
 * @bonded: the interface is a bond
 * @excluded: by the parameter "rails"
 * @speed: in Mb/s, when it was last up; 0 if unknown
 * @qos: of its listener, and of the connections that it dials
 * @rebind: rdma_cm has said that the listener's binding is out of date
 * @listener: set once there is a slot and a key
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
	struct list_head node;
	struct weft_dev *dev;
	u32 port;
	unsigned int index;
	struct in6_addr ip;
	unsigned int prefix;
	int ifindex;
	char ifname[IFNAMSIZ];
	bool up;
	bool bonded;
	bool excluded;
	u32 speed;
	struct weft_qos qos;
	atomic_t rebind;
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

/* Those that have a slot. */
#define weft_for_each_rail(rail)                    \
	for (int i_ = 0; i_ < WEFT_MAX_RAILS; i_++) \
		for (rail = weft_rails[i_]; rail; rail = NULL)

static inline bool weft_rail_has_slot(const struct weft_rail *rail)
{
	return weft_rails[rail->index] == rail;
}

static inline bool weft_rail_has_name(const struct weft_rail *rail,
				      const struct weft_rail_name *name)
{
	return rail->port == name->port &&
	       !strncmp(rail->dev->ib->name, name->device,
			sizeof(name->device));
}

static inline bool weft_rail_wants_slot(const struct weft_rail *rail)
{
	return rail->ifindex && !rail->excluded && !weft_rail_has_slot(rail);
}

/*
 * What has at most half the speed of @other stands by while that works.  An
 * unknown speed, which is 0, is never slow.
 */
static inline bool weft_is_slow(u32 speed, u32 other)
{
	return speed && speed <= other / 2;
}

int weft_rails_init(void);
void weft_rails_exit(void);
void weft_rails_add(struct weft_dev *dev);
void weft_rails_remove(struct weft_dev *dev);
int weft_rails_scan(void);
void weft_rails_scan_soon(void);
unsigned int weft_rails_by_speed(struct weft_rail *rails[WEFT_MAX_RAILS]);
bool weft_rail_is_slow(const struct weft_rail *rail, bool of_up);
struct weft_rail *weft_rail_at(u32 position);
bool weft_is_own_address(const struct in6_addr *ip);

#endif /* WEFT_RDMA_RAIL_H */
