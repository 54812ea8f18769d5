// SPDX-License-Identifier: GPL-2.0
/*
 * Network addresses.  The transport keeps each as an IPv6 address, IPv4 being
 * mapped.  An endpoint's address holds only a few, which need only reach the
 * node: that then announces all its rails.
 */
#include <net/ipv6.h>

#include "address.h"
#include "rail.h"

struct sockaddr *weft_sockaddr(struct sockaddr_storage *storage,
			       const struct in6_addr *ip, u16 port)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	struct sockaddr_in *in = (struct sockaddr_in *)storage;

	memset(storage, 0, sizeof(*storage));
	if (ipv6_addr_v4mapped(ip)) {
		in->sin_family = AF_INET;
		in->sin_addr.s_addr = ip->s6_addr32[3];
		in->sin_port = htons(port);
	} else {
		in6->sin6_family = AF_INET6;
		in6->sin6_addr = *ip;
		in6->sin6_port = htons(port);
	}
	return (struct sockaddr *)storage;
}

void weft_sockaddr_ip(const struct sockaddr_storage *storage,
		      struct in6_addr *ip)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)storage;
	const struct sockaddr_in *in = (const struct sockaddr_in *)storage;

	if (storage->ss_family == AF_INET)
		ipv6_addr_set_v4mapped(in->sin_addr.s_addr, ip);
	else
		*ip = in6->sin6_addr;
}

/* A new id of rdma_cm, bound to an address of this node. */
struct rdma_cm_id *weft_bind_id(rdma_cm_event_handler handler, void *context,
				const struct in6_addr *ip, u16 port)
{
	struct sockaddr_storage addr;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, handler, context, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = rdma_bind_addr(id, weft_sockaddr(&addr, ip, port));
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

/*
 * Which of @rails, the fastest being first, an address can best do without: one
 * that is down, or else a slow one.  But the slowest stays, since a management
 * port may be all that some peer can reach.
 */
static unsigned int address_least_needed(struct weft_rail **rails,
					 unsigned int count)
{
	unsigned int i = count;

	while (i--)
		if (!rails[i]->up)
			return i;
	return count - 1 -
	       weft_is_slow(rails[count - 1]->speed, rails[0]->speed);
}

/* Put the best of this node's addresses in @addr, the fastest first. */
void weft_address_set_ips(struct weft_address *addr)
{
	struct weft_rail *rails[WEFT_MAX_RAILS], *ipv6 = NULL;
	unsigned int i, count, nr_ipv4 = 0, pos = 0;

	spin_lock(&weft_rails_read_lock);
	count = weft_rails_by_speed(rails);
	for (i = 0; i < count; i++) {
		if (ipv6_addr_v4mapped(&rails[i]->ip))
			rails[nr_ipv4++] = rails[i];
		else if (!ipv6 || rails[i]->up > ipv6->up)
			ipv6 = rails[i];
	}
	if (count) {
		addr->port = htons(weft_port);
		addr->route_type = ipv6 ? WEFT_ROUTE_IPV6 : WEFT_ROUTE_IPV4;
	}
	if (ipv6) {
		memcpy(addr->route, &ipv6->ip, sizeof(ipv6->ip));
		pos = sizeof(ipv6->ip);
	}
	while (pos + nr_ipv4 * sizeof(__be32) > WEFT_ROUTE_SIZE) {
		i = address_least_needed(rails, nr_ipv4--);
		memmove(&rails[i], &rails[i + 1],
			(nr_ipv4 - i) * sizeof(*rails));
	}
	for (i = 0; i < nr_ipv4; i++, pos += sizeof(__be32))
		memcpy(addr->route + pos, &rails[i]->ip.s6_addr32[3],
		       sizeof(__be32));
	spin_unlock(&weft_rails_read_lock);
}

/* Fills up to WEFT_MAX_RAILS addresses, and returns how many. */
int weft_address_get_ips(const struct weft_address *addr, struct in6_addr *ips)
{
	u8 type = addr->route_type;
	unsigned int pos = 0;
	int count = 0;
	__be32 ip;

	if (type == WEFT_ROUTE_NONE)
		return 0;
	if (type > WEFT_ROUTE_IPV6 || !addr->port)
		return -EINVAL;
	if (type == WEFT_ROUTE_IPV6) {
		memcpy(&ips[count++], addr->route, sizeof(*ips));
		pos = sizeof(*ips);
	}
	for (; pos < WEFT_ROUTE_SIZE; pos += sizeof(ip)) {
		memcpy(&ip, addr->route + pos, sizeof(ip));
		if (ip)
			ipv6_addr_set_v4mapped(ip, &ips[count++]);
	}
	return count ?: -EINVAL;
}
