// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A slow rail beside a fast one, with no settings.  On the machine "pcie" the
 * slow one, eth0, is also the nearer to this test and its peers.
 */
#include "network_test.h"

static void start_near_eth0(struct traffic *traffic)
{
	set_topology("plain", "");
	traffic_start(traffic);
	shell("taskset -ap 1 %d >/dev/null && rsh node1 taskset -ap 1 %d >/dev/null",
	      getpid(), traffic->rounds.pid);
}

static uint64_t bytes_on_eth0(struct traffic *traffic)
{
	int fd = capture_start("eth0");

	traffic_run(traffic);
	for (int i = 0; i < 100; i++)
		ping(&traffic->pings, true);
	return capture_end(fd).bytes;
}

TEST_F(network, a_slow_rail_takes_over_and_gives_back)
{
	struct traffic traffic;
	uint64_t failovers;

	for (int node = 0; node < 2; node++)
		set_speeds(node, 25, 400);
	start_near_eth0(&traffic);
	EXPECT_EQ(bytes_on_eth0(&traffic), 0);
	EXPECT_EQ(rail_bytes(0), 0);
	shell("weft info | grep -q ' eth0 .* 25 Gb/s .* standby '");

	round_begin(&traffic.rounds);
	await_traffic();
	shell("cable 0 1 out");
	round_end(&traffic.rounds);
	EXPECT_GT(bytes_on_eth0(&traffic), MIB);
	EXPECT_FALSE(rail(0).flags & WEFT_RAIL_STANDBY);

	shell("cable 0 1 in");
	AWAIT(rail(1).connections);
	/* On a busy machine the first probe of its long packets may be late. */
	AWAIT(bytes_on_eth0(&traffic) < IDLE_BYTES);

	/* Its loss is then no failover. */
	EXPECT_EQ(rail(0).connections, 1);
	failovers = rail(0).failovers;
	shell("echo ^eth0 >/sys/module/weft/parameters/rails");
	AWAIT(!rail(0).connections);
	whole_round(&traffic.rounds);
	EXPECT_EQ(rail(0).failovers, failovers);
	traffic_end(&traffic);
}

/* It names no peer, so its node does not dial. */
static void receive_from_any(struct peer *test)
{
	post_recv_any(test->ep, LARGE, 1);
	finish(test->ep, 1);
}

TEST_F(network, a_new_session_takes_the_slow_rail_if_the_fast_one_is_silent)
{
	struct peer peer;

	set_speeds(0, 25, 400);
	set_topology("plain", "timeout=16");
	shell("cable 1 1 out");
	peer_start(&peer, open_ep(NULL), 1, receive_from_any, 0);
	send_one(&peer, LARGE, 1);
	EXPECT_GT(rail_bytes(0), LARGE);
	peer_join(&peer);
	weft_close(peer.ep);
}

TEST_F(network, a_rail_is_as_slow_as_its_far_end)
{
	struct traffic traffic;

	set_speeds(0, 400, 400);
	set_speeds(1, 200, 400);
	start_near_eth0(&traffic);
	whole_round(&traffic.rounds);
	AWAIT(rail(1).connections);
	whole_round(&traffic.rounds);
	EXPECT_LT(bytes_on_eth0(&traffic), IDLE_BYTES);
	traffic_end(&traffic);
}

TEST_F(network, small_messages_take_the_faster_of_two_that_are_alike)
{
	struct traffic traffic;
	int fd;

	for (int node = 0; node < 2; node++)
		set_speeds(node, 56, 100);
	start_near_eth0(&traffic);
	whole_round(&traffic.rounds);
	await_rails();
	fd = capture_start("eth0");
	warm_up(&traffic.pings);
	for (int i = 0; i < 16; i++)
		burst(&traffic.pings);
	EXPECT_LT(capture_end(fd).bytes, IDLE_BYTES);
	traffic_end(&traffic);
}

TEST_F(network, a_slow_rail_takes_the_long_packets_that_a_fast_one_drops)
{
	struct traffic traffic;

	LEAVE_TO_FULL_RUN_IF(true);
	for (int node = 0; node < 2; node++) {
		set_speeds(node, 25, 400);
		drop_long_packets(node, 1, false);
	}
	start_near_eth0(&traffic);
	whole_round(&traffic.rounds);
	drop_long_packets(0, 1, true);
	whole_round(&traffic.rounds);
	AWAIT(rail(1).connections);
	whole_round(&traffic.rounds);
	drop_long_packets(0, 1, false);
	AWAIT(bytes_on_eth0(&traffic) < IDLE_BYTES);
	traffic_end(&traffic);
}
