// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Networks as clusters have them, and the settings for rails and classes. */
#include <arpa/inet.h>

#include "network_test.h"

static bool listens_on(int n, const char *interface)
{
	struct weft_rail_info info = rail(n);

	return info.flags & WEFT_RAIL_LISTENING &&
	       !strcmp(info.interface, interface);
}

/* The IPv4 address at @position in a new endpoint's address. */
static uint32_t ip_in_address(int position)
{
	struct weft_ep *ep = open_ep(NULL);
	const struct weft_address *addr = (const void *)weft_address(ep);
	uint32_t ip;

	memcpy(&ip, addr->route + position * sizeof(ip), sizeof(ip));
	weft_close(ep);
	return ip;
}

/* eth0 is a flat management network. */
TEST_F(network, routed_rails_come_before_a_slow_flat_one)
{
	struct traffic traffic;
	int fd;

	NEED_MODULE("macvlan");
	for (int node = 0; node < 2; node++)
		set_speeds(node, 25, 400);
	set_topology("routed", "");
	fd = capture_start("eth0");
	traffic_start(&traffic);
	traffic_run(&traffic);
	ASSERT_EQ(capture_end(fd).bytes, 0);
	while (rail_bytes(1) < MIB || rail_bytes(2) < MIB) {
		AWAIT(rail(1).connections && rail(2).connections);
		whole_round(&traffic.rounds);
	}
	EXPECT_EQ(rail_bytes(0), 0);

	shell("cable 0 1 out");
	AWAIT(!rail(1).connections && !rail(2).connections);
	whole_round(&traffic.rounds);
	EXPECT_GT(rail_bytes(0), MIB);
	traffic_end(&traffic);
}

/* rxe18 is on eth1. */
TEST_F(network, slots_and_addresses_go_to_the_fastest_ports)
{
	int surplus = 0;

	NEED_MODULE("dummy");
	set_speeds(0, 25, 400);
	shell("selftests/rdma/topology crowded");
	ASSERT_TRUE(rail(18).flags & WEFT_RAIL_LISTENING);
	EXPECT_EQ(nr_rails(), 19);

	shell("for n in $(seq 17); do echo address add 10.$n.0.1/24 dev port$n; done | ip -batch -");
	AWAIT(rail(17).flags & WEFT_RAIL_UP);
	/* With all slots taken, a faster port displaces another. */
	shell("echo ^eth1 >/sys/module/weft/parameters/rails");
	shell("echo >/sys/module/weft/parameters/rails");
	EXPECT_TRUE(listens_on(18, "eth1"));
	for (int n = 0; n <= 18; n++)
		surplus += !!(rail(n).flags & WEFT_RAIL_SURPLUS);
	EXPECT_EQ(surplus, 3);
	EXPECT_EQ(ip_in_address(0), inet_addr("10.0.1.1"));
}

TEST_F(network, a_full_address_keeps_its_last_place_for_a_slow_port)
{
	NEED_MODULE("macvlan");
	set_speeds(0, 25, 400);
	shell("selftests/rdma/topology wide");
	AWAIT(listens_on(8, "port8"));
	EXPECT_EQ(ip_in_address(0), inet_addr("10.1.0.1"));
	EXPECT_EQ(ip_in_address(5), inet_addr("10.6.0.1"));
	EXPECT_EQ(ip_in_address(6), inet_addr("10.0.0.1"));
}

TEST_F(network, rails_are_chosen_by_interface_subnet_or_device)
{
	struct traffic traffic;
	int eth0, vlan;

	NEED_MODULE("8021q");
	set_topology("vlan", "rails=eth1.100");
	eth0 = capture_start("eth0");
	vlan = capture_start("eth1.100");
	traffic_start(&traffic);
	whole_round(&traffic.rounds);
	ASSERT_EQ(capture_end(eth0).bytes, 0);
	EXPECT_GT(capture_end(vlan).bytes, MIB);
	shell("weft info | grep -q ' eth0 .* excluded '");

	/* The nodes keep one rail in common while their settings change. */
	set_everywhere("rails", "10.100.0.0/16, rxe0/1");
	EXPECT_TRUE(listens_on(1, "eth1.100"));
	await_rails();
	round_begin(&traffic.rounds);
	set_everywhere("rails", "^rxe1");
	round_end(&traffic.rounds);
	EXPECT_EQ(rail(1).flags & ~WEFT_RAIL_COPIES,
		  WEFT_RAIL_UP | WEFT_RAIL_EXCLUDED);
	vlan = capture_start("eth1.100");
	whole_round(&traffic.rounds);
	EXPECT_EQ(capture_end(vlan).bytes, 0);

	set_everywhere("rails", "eth1.*,rxe*");
	EXPECT_TRUE(listens_on(1, "eth1.100"));
	set_everywhere("rails", "");
	EXPECT_TRUE(listens_on(1, "eth1"));
	await_rails();
	traffic_end(&traffic);
}

/* The routing table would send a lane out of port1. */
TEST_F(network, a_lane_leaves_by_its_own_rail_of_a_shared_subnet)
{
	struct traffic traffic;
	int port1, port2;

	NEED_MODULE("macvlan");
	set_topology("shared", "rails=port2");
	port1 = capture_start("port1");
	port2 = capture_start("port2");
	traffic_start(&traffic);
	warm_up(&traffic.pings);
	EXPECT_EQ(capture_end(port1).bytes, 0);
	EXPECT_GT(capture_end(port2).bytes, IDLE_BYTES);
	traffic_end(&traffic);
}

static void check_all_in_class(const struct tally *tally, int class)
{
	for (int i = 0; i < 256; i++) {
		CHECK_EQ(!!tally->sent[i], i == class);
		CHECK_EQ(!!tally->received[i], i == class);
	}
}

TEST_F(network, sessions_and_lanes_keep_to_the_class_and_the_level)
{
	struct traffic traffic;
	struct tally tally;
	int fd;

	set_topology("plain", "rails=eth1 traffic_class=106 service_level=3");
	fd = capture_start("eth1");
	traffic_start(&traffic);
	traffic_run(&traffic);
	tally = capture_end(fd);
	check_all_in_class(&tally, 106);
	/* At least the session's and the lane's. */
	EXPECT_GE(tally.requests[3], 2);
	EXPECT_EQ(tally.requests[0], 0);
	shell("weft info | grep -q ' eth1 .* 106/SL3 '");

	set_everywhere("service_level", "-1");
	set_everywhere("traffic_class", "162");
	whole_round(&traffic.rounds);
	/* The library closes a broken lane once it is called. */
	ping(&traffic.pings, true);
	fd = capture_start("eth1");
	traffic_run(&traffic);
	tally = capture_end(fd);
	check_all_in_class(&tally, 162);
	traffic_end(&traffic);
}

static void fail_over_to(int port)
{
	shell("echo port%d >/sys/class/net/weftbond/bonding/active_slave",
	      port);
}

/* rdma_cm numbers its ids, so this tells one listener from the next. */
static long listener_number(void)
{
	shell("rdma resource show cm_id link rxe1/1 state LISTEN | sed 's/.*cm-idn//' >/tmp/listener");
	return read_number("/tmp/listener", "");
}

TEST_F(network, a_bond_fails_over_under_traffic)
{
	struct traffic traffic;
	long listener;
	int fd;

	NEED_MODULE("bonding");
	NEED_MODULE("macvlan");
	set_topology("bond", "rails=weftbond");
	AWAIT(rail(1).flags & WEFT_RAIL_UP);
	traffic_start(&traffic);
	whole_round(&traffic.rounds);
	listener = listener_number();
	round_begin(&traffic.rounds);
	await_traffic();
	fail_over_to(2);
	round_end(&traffic.rounds);

	fd = capture_start("port2");
	whole_round(&traffic.rounds);
	EXPECT_GT(capture_end(fd).bytes, MIB);
	EXPECT_NE(listener_number(), listener);
	traffic_end(&traffic);
}

/* As with IPoIB.  Soft-RoCE cannot receive below a bond, so nothing is sent. */
TEST_F(network, a_listener_follows_a_bond_from_port_to_port)
{
	NEED_MODULE("bonding");
	NEED_MODULE("macvlan");
	shell("selftests/rdma/topology members");
	for (int turn = 0; turn < 4; turn++) {
		int port = 2 - turn % 2;

		fail_over_to(port);
		AWAIT(listens_on(port, "weftbond"));
		EXPECT_FALSE(rail(3 - port).flags & WEFT_RAIL_LISTENING);
	}
}

static void receive_until_told(struct peer *test)
{
	while (peer_hear(test))
		recv_one(test, 20 * MIB, 0);
}

/* Are there two lines in a node's list of connections with 4 MiB as @field? */
static bool rails_were_full(int node, const char *field)
{
	char command[256];

	sprintf(command,
		"rsh node%d grep -o '%s [0-9]*' " DEBUG_DIR
		"sessions | awk '{ n += $2 >= 4194304 } END { exit n < 2 }'",
		node, field);
	return !system(command);
}

TEST_F(network, each_fast_rail_has_4_mib_in_flight)
{
	struct peer peer;

	for (int node = 0; node < 2; node++)
		set_speeds(node, 400, 400);
	set_topology("plain", "");
	peer_start(&peer, open_ep(NULL), 1, receive_until_told, 0);
	AWAIT((peer_tell(&peer, true), send_one(&peer, 20 * MIB, 0),
	       rails_were_full(1, "asked") && rails_were_full(0, "posted")));
	peer_tell(&peer, false);
	peer_join(&peer);
	weft_close(peer.ep);
}
