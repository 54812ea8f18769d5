// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../harness/check.h"
#include "fabric.h"
#include "network.h"
#include "ping.h"

#define ROCE_PORT 4791
#define CM_QUEUE_PAIR 1
#define CM_REQUEST 0x10

/* A RoCE packet, and behind its first header what a request of rdma_cm has. */
struct roce_packet {
	struct iphdr ip;
	struct udphdr udp;
	uint32_t opcode_and_key;
	uint32_t queue_pair;
	uint8_t other_headers[28];
	uint16_t attribute;
	uint8_t request[100];
	uint8_t level;
};

static void set_own_speeds(struct peer *test)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	for (int n = 0; n < 2; n++) {
		struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };
		struct ifreq request = { .ifr_data = (void *)&link };
		uint32_t mbps = (uint32_t)(test->arg >> 32 * n) * 1000;

		snprintf(request.ifr_name, IFNAMSIZ, "eth%d", n);
		CHECK_SYS(ioctl(fd, SIOCETHTOOL, &request));
		link.cmd = ETHTOOL_SSET;
		link.duplex = mbps ? DUPLEX_FULL : DUPLEX_UNKNOWN;
		ethtool_cmd_speed_set(&link, mbps ?: (uint32_t)SPEED_UNKNOWN);
		CHECK_SYS(ioctl(fd, SIOCETHTOOL, &request));
	}
	close(fd);
}

void set_speeds(int node, unsigned int eth0, unsigned int eth1)
{
	struct peer peer;

	peer_spawn(&peer, node, set_own_speeds, (uint64_t)eth1 << 32 | eth0);
	peer_join(&peer);
}

void set_topology(const char *name, const char *parameters)
{
	shell("set -- selftests/rdma/topology %s %s; rsh node1 \"$@\" & \"$@\" && wait $!",
	      name, parameters);
}

void restore_network(void)
{
	for (int node = 0; node < 2; node++)
		set_speeds(node, 0, 0);
	set_topology("plain", "");
}

void set_everywhere(const char *name, const char *value)
{
	shell("set -- sh -c \"echo '%s' >/sys/module/weft/parameters/%s\"; \"$@\" && rsh node1 \"$@\"",
	      value, name);
}

void traffic_start(struct traffic *traffic)
{
	peer_start(&traffic->rounds, open_ep(NULL), 1, follow_rounds, 0);
	peer_start(&traffic->pings, open_ep(NULL), 1, echo, 0);
}

void traffic_run(struct traffic *traffic)
{
	whole_round(&traffic->rounds);
	warm_up(&traffic->pings);
}

void traffic_end(struct traffic *traffic)
{
	no_more_rounds(&traffic->rounds);
	ping(&traffic->pings, false);
	peer_join(&traffic->rounds);
	peer_join(&traffic->pings);
	weft_close(traffic->rounds.ep);
	weft_close(traffic->pings.ep);
}

int capture_start(const char *interface)
{
	struct sockaddr_ll addr = { .sll_family = AF_PACKET,
				    .sll_protocol = htons(ETH_P_ALL),
				    .sll_ifindex = if_nametoindex(interface) };
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int room = 256 * MIB;

	CHECK_SYS(fd);
	CHECK(addr.sll_ifindex);
	CHECK_SYS(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room,
			     sizeof(room)));
	CHECK_SYS(bind(fd, (void *)&addr, sizeof(addr)));
	return fd;
}

static void tally_packet(struct tally *tally, const struct roce_packet *packet,
			 bool sent)
{
	if (packet->ip.protocol != IPPROTO_UDP ||
	    packet->udp.dest != htons(ROCE_PORT))
		return;
	if ((ntohl(packet->queue_pair) & 0xffffff) != CM_QUEUE_PAIR) {
		tally->bytes += ntohs(packet->ip.tot_len);
		(sent ? tally->sent : tally->received)[packet->ip.tos]++;
	} else if (packet->attribute == htons(CM_REQUEST)) {
		tally->requests[packet->level >> 4]++;
	}
}

struct tally capture_end(int fd)
{
	struct sockaddr_ll from = {};
	socklen_t len = sizeof(from);
	struct roce_packet packet;
	struct tally tally = {};

	while (recvfrom(fd, &packet, sizeof(packet), MSG_DONTWAIT,
			(void *)&from, &len) > 0)
		if (from.sll_protocol == htons(ETH_P_IP))
			tally_packet(&tally, &packet,
				     from.sll_pkttype == PACKET_OUTGOING);
	close(fd);
	return tally;
}
