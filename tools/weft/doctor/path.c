// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The path to another node.  A first probe checks the key and learns the node's
 * addresses.  Then each rail tries short and full-size packets to one of them.
 */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../rails.h"
#include "doctor.h"

/**
 * struct path - what the checks of one node share
 * @fd: the device
 * @host: the node's name, as a word for the shell
 * @rails: of this node
 * @nr_rails: in @rails
 * @target: the port and the addresses to probe
 */
struct path {
	int fd;
	char *host;
	struct weft_rail_info *rails;
	int nr_rails;
	struct weft_path_probe target;
};

/* A rail's short probe, and the statuses of its long ones. */
struct trial {
	struct weft_path_probe probe;
	int out;
	int back;
};

static void set_address(struct weft_path_probe *target,
			const struct sockaddr *host)
{
	const struct sockaddr_in6 *in6 = (const void *)host;
	const struct sockaddr_in *in = (const void *)host;
	uint8_t *ip = target->ips[0];

	target->nr_ips = 1;
	if (host->sa_family == AF_INET) {
		memset(ip + 10, 0xff, 2);
		memcpy(ip + 12, &in->sin_addr, sizeof(in->sin_addr));
	} else {
		memcpy(ip, &in6->sin6_addr, sizeof(in6->sin6_addr));
	}
}

static struct weft_path_probe probe(const struct path *path, int rail,
				    uint32_t flags)
{
	struct weft_path_probe arg = path->target;

	arg.rail = rail;
	arg.flags = flags;
	if (ioctl(path->fd, WEFT_IOC_PATH_PROBE, &arg))
		die("cannot probe the path: %s", strerror(errno));
	return arg;
}

static bool is_answer(int status)
{
	return !status || status == -EKEYREJECTED || status == -EPROTO;
}

static struct weft_path_probe first_answer(const struct path *path)
{
	struct weft_path_probe result = { .status = -EHOSTUNREACH };

	for (int i = 0; i < path->nr_rails && !is_answer(result.status); i++)
		result = probe(path, i, 0);
	return result;
}

static void report_answer(const struct path *path,
			  const struct weft_path_probe *result)
{
	const char *host = path->host;

	if (result->own) {
		finding(WARNING, "path",
			"%s is an address of this node, so no path was tried",
			host);
		remedy("give an address that only the other node has");
	} else if (!result->status) {
		finding(FINE, "path", "%s answers, and holds the same key",
			host);
	} else if (result->status == -EKEYREJECTED) {
		finding(FAULT, "path", "%s holds another key", host);
		remedy("sudo scp -p /etc/weft/key %s:/etc/weft/ && sudo ssh %s weft key load",
		       host, host);
	} else if (result->status == -EPROTO) {
		finding(FAULT, "path", "%s speaks another wire version", host);
		remedy("install the same release on both; compare: ssh %s weft --version",
		       host);
	} else {
		finding(FAULT, "path", "%s does not answer on RDMA port %u",
			host, path->target.port);
		remedy("give the name or address of its RDMA port, and see: ssh %s weft doctor",
		       host);
	}
}

static void report_shared(const struct path *path, uint32_t own)
{
	char text[INET6_ADDRSTRLEN];

	for (int i = 0; i < path->target.nr_ips; i++) {
		if (!(own >> i & 1))
			continue;
		finding(WARNING, "path",
			"both this node and %s have the address %s, so it is not used",
			path->host, ip_text(path->target.ips[i], text));
		remedy("give each node's port an address of its own, or take that one off the RDMA port");
	}
}

static struct trial try_rail(const struct path *path, int rail)
{
	struct trial trial = { .probe = probe(path, rail, 0) };

	if (!trial.probe.status) {
		trial.out = probe(path, rail, WEFT_PROBE_LONG_OUT).status;
		trial.back = probe(path, rail, WEFT_PROBE_LONG_BACK).status;
	}
	return trial;
}

/* Returns the directions in which long packets were lost, or NULL. */
static const char *losses(const struct trial *trial)
{
	if (trial->back)
		return trial->out ? "to and from" : "from";
	return trial->out ? "to" : NULL;
}

static void report_rail(const struct path *path,
			const struct weft_rail_info *rail,
			const struct trial *trial, enum verdict failure)
{
	char text[INET6_ADDRSTRLEN];
	const char *address = ip_text(trial->probe.dialed, text);

	/* It is down, which has been said, or the node is not on its subnet. */
	if (trial->probe.status == -EHOSTUNREACH)
		return;
	if (trial->probe.status) {
		finding(failure, "path", "%s/%u does not reach %s",
			rail->device, rail->port, address);
		remedy("check the cables and switches between them, and see: ssh %s weft doctor",
		       path->host);
	} else if (losses(trial)) {
		finding(failure, "path",
			"on %s/%u, full-size packets %s %s are lost: the MTU of a port or switch on the way is likely too small",
			rail->device, rail->port, losses(trial), address);
		remedy("allow jumbo frames on every port and switch between them, or on both nodes: sudo ip link set INTERFACE mtu 1500");
	} else {
		finding(FINE, "path", "%s/%u carries full-size packets %s %s",
			rail->device, rail->port,
			trial->back ? "to" : "to and from", address);
	}
}

static void check_rails(const struct path *path)
{
	struct trial *trials = zalloc(path->nr_rails, sizeof(*trials));
	bool any = false;

	for (int i = 0; i < path->nr_rails; i++) {
		trials[i] = try_rail(path, i);
		any |= !trials[i].probe.status && !losses(&trials[i]);
	}
	report_shared(path, trials[0].probe.own);
	for (int i = 0; i < path->nr_rails; i++)
		report_rail(path, &path->rails[i], &trials[i],
			    any ? WARNING : FAULT);
	free(trials);
}

static void check_address(struct path *path, const struct sockaddr *address)
{
	struct weft_path_probe result;
	struct weft_node_info node;

	path->fd = device_open(&node);
	path->nr_rails = rails_read(path->fd, 0, &path->rails);
	path->target.port = node.port;
	set_address(&path->target, address);

	result = first_answer(path);
	report_answer(path, &result);
	/* An earlier release lists no addresses. */
	if (!result.status && result.nr_ips) {
		path->target.nr_ips = result.nr_ips;
		memcpy(path->target.ips, result.ips, sizeof(result.ips));
	}
	if (!result.status)
		check_rails(path);
	free(path->rails);
	close(path->fd);
}

void check_path(const char *host)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM };
	int err = getaddrinfo(host, NULL, &hints, &found);
	struct path path = { .host = shell_quote(host) };

	if (err) {
		finding(FAULT, "path", "%s: %s", path.host, gai_strerror(err));
		remedy("weft doctor ADDRESS, or add the name to /etc/hosts");
	} else {
		check_address(&path, found->ai_addr);
		freeaddrinfo(found);
	}
	free(path.host);
}
