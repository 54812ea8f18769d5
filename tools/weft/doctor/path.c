// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The path to another node.  The module is made to dial it for an endpoint that
 * is not there: it learns that only after both nodes have proved the key.
 */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "doctor.h"

#define PATIENCE_MS 8000

static void route_to(const struct sockaddr *host, struct weft_address *address)
{
	const struct sockaddr_in6 *in6 = (const void *)host;
	const struct sockaddr_in *in = (const void *)host;

	if (host->sa_family == AF_INET) {
		address->route_type = WEFT_ROUTE_IPV4;
		memcpy(address->route, &in->sin_addr, sizeof(in->sin_addr));
	} else {
		address->route_type = WEFT_ROUTE_IPV6;
		memcpy(address->route, &in6->sin6_addr, sizeof(in6->sin6_addr));
	}
}

static int dial(const struct weft_node_info *node, const struct sockaddr *host)
{
	struct weft_address address = { .version = WEFT_ADDRESS_VERSION,
					.port = htons(node->port) };
	struct weft_completion done = { .status = -ETIMEDOUT };
	struct weft_ep *ep;
	weft_peer_t peer;
	int err;

	route_to(host, &address);
	arc4random_buf(&address.node, sizeof(address.node));
	address.id = address.node;

	check(weft_open(&ep, NULL), "cannot open an endpoint");
	err = weft_peer_add(ep, (void *)&address, &peer) ?:
		      weft_recv(ep, peer, NULL, 0, 0, NULL);
	if (!err)
		check(weft_wait(ep, &done, 1, PATIENCE_MS), "cannot wait");
	weft_close(ep);
	return err ?: done.status;
}

static void judge(int err, const char *host, unsigned int port)
{
	switch (err) {
	case -ECONNRESET:
		finding(FINE, "path", "%s answers, and holds the same key",
			host);
		break;
	case -EKEYREJECTED:
		finding(FAULT, "path", "%s holds another key", host);
		remedy("sudo scp -p /etc/weft/key %s:/etc/weft/ && sudo ssh %s weft key load",
		       host, host);
		break;
	case -EPROTO:
		finding(FAULT, "path", "%s speaks another wire version", host);
		remedy("install the same release on both; compare: ssh %s weft --version",
		       host);
		break;
	default:
		finding(FAULT, "path", "%s does not answer on RDMA port %u",
			host, port);
		remedy("give the name or address of its RDMA port, and see: ssh %s weft doctor",
		       host);
	}
}

void check_path(const struct weft_node_info *node, const char *host)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM };
	int err = getaddrinfo(host, NULL, &hints, &found);
	char *word = shell_quote(host);

	if (err) {
		finding(FAULT, "path", "%s: %s", word, gai_strerror(err));
		remedy("weft doctor ADDRESS, or add the name to /etc/hosts");
	} else {
		judge(dial(node, found->ai_addr), word, node->port);
		freeaddrinfo(found);
	}
	free(word);
}
