// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Host names, as the C library resolves them. */
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdbool.h>
#include <string.h>

#include "host.h"

/* IPv4 is mapped.  Other families give zeroes. */
static struct in6_addr ip_of(const struct sockaddr *addr)
{
	const struct sockaddr_in6 *in6 = (const void *)addr;
	const struct sockaddr_in *in = (const void *)addr;
	struct in6_addr ip = {};

	if (addr && addr->sa_family == AF_INET6) {
		ip = in6->sin6_addr;
	} else if (addr && addr->sa_family == AF_INET) {
		ip.s6_addr16[5] = 0xffff;
		ip.s6_addr32[3] = in->sin_addr.s_addr;
	}
	return ip;
}

/* Debian gives a node's own name 127.0.1.1, which no interface lists. */
static bool ip_is_own(const struct in6_addr *ip, const struct ifaddrs *own)
{
	if (IN6_IS_ADDR_LOOPBACK(ip) ||
	    (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET))
		return true;
	for (; own; own = own->ifa_next) {
		struct in6_addr other = ip_of(own->ifa_addr);

		if (IN6_ARE_ADDR_EQUAL(ip, &other))
			return true;
	}
	return false;
}

static int host_take_ips(struct weft_lookup *lookup,
			 const struct addrinfo *found)
{
	struct ifaddrs *own;

	if (getifaddrs(&own))
		return -errno;
	for (lookup->nr_ips = 0; found; found = found->ai_next) {
		struct in6_addr ip = ip_of(found->ai_addr);

		if (ip_is_own(&ip, own)) {
			lookup->nr_ips = 0;
			break;
		}
		if (lookup->nr_ips < WEFT_LOOKUP_IPS)
			memcpy(lookup->ips[lookup->nr_ips++], &ip, sizeof(ip));
	}
	freeifaddrs(own);
	return 0;
}

int weft_host_find(const char *host, struct weft_lookup *lookup,
		   const char **reason)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int err = getaddrinfo(host, NULL, &hints, &found);

	if (err) {
		*reason = gai_strerror(err);
		return err == EAI_MEMORY ? -ENOMEM : -ENXIO;
	}
	err = host_take_ips(lookup, found);
	freeaddrinfo(found);
	return err;
}
