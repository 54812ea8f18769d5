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

void weft_address_set_ips(struct weft_address *addr, const struct in6_addr *ips,
			  unsigned int count)
{
	unsigned int i, pos = 0;

	if (!count)
		return;
	addr->port = htons(weft_port);
	addr->route_type = WEFT_ROUTE_IPV4;
	for (i = 0; i < count && !pos; i++) {
		if (ipv6_addr_v4mapped(&ips[i]))
			continue;
		addr->route_type = WEFT_ROUTE_IPV6;
		memcpy(addr->route, &ips[i], sizeof(ips[i]));
		pos = sizeof(ips[i]);
	}
	for (i = 0; i < count && pos < WEFT_ROUTE_SIZE; i++) {
		if (!ipv6_addr_v4mapped(&ips[i]))
			continue;
		memcpy(addr->route + pos, &ips[i].s6_addr32[3], sizeof(__be32));
		pos += sizeof(__be32);
	}
}

/* Fills up to WEFT_MAX_RAILS addresses, and returns how many. */
int weft_address_get_ips(const struct weft_address *addr, struct in6_addr *ips)
{
	unsigned int pos = 0;
	int count = 0;
	__be32 ip;

	if (addr->route_type == WEFT_ROUTE_NONE)
		return 0;
	if (addr->route_type > WEFT_ROUTE_IPV6 || !addr->port)
		return -EINVAL;
	if (addr->route_type == WEFT_ROUTE_IPV6) {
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
