// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ring allreduces in host memory, on two nodes with two rails. */
#include <limits.h>

#include "../harness/test.h"
#include "../rdma/fabric.h"
#include "cluster.h"

#define DEFAULT_TIMEOUT 30

FIXTURE(host)
{
	struct ring ring;
};

static void set_timeout(struct peer *test)
{
	write_number(TIMEOUT_PARAM, test->arg);
}

FIXTURE_SETUP(host)
{
	self->ring.plan = cluster_plan(11);
}

FIXTURE_TEARDOWN(host)
{
	if (_metadata->exit_code) {
		restore_rails();
		on_every_node(set_timeout, DEFAULT_TIMEOUT);
	}
}

TEST_F(host, sums_are_right_on_many_connections)
{
	check_sums_on_many_connections(&self->ring);
}

TEST_F(host, large_messages_leave_their_rail_only_while_it_is_down)
{
	check_pulled_rail(&self->ring, SLOT);
}

TEST_F(host, small_messages_do_likewise)
{
	check_pulled_rail(&self->ring, WEFT_INJECT_MAX);
}

TEST_F(host, a_killed_rank_is_an_error_on_every_other)
{
	check_killed_rank(&self->ring);
}

TEST_F(host, an_abort_does_not_wait_for_a_stopped_rank)
{
	struct ring *ring = &self->ring;

	ring->plan.ranks = 2;
	cluster_start(ring);
	cluster_begin_endless(ring);
	peer_stop(&ring->ranks[1]);
	ring_finish(ring, 0);
	peer_join(&ring->ranks[0]);
	peer_continue(&ring->ranks[1]);
	EXPECT_EQ(ring_await(ring, 1).result, NCCL_REMOTE_ERROR);
	cluster_finish(ring);
}

/* To each node it is as if the other had crashed. */
TEST_F(host, a_silent_node_is_an_error_on_every_rank)
{
	struct ring *ring = &self->ring;

	cluster_start(ring);
	cluster_begin_endless(ring);
	on_every_node(set_timeout, 2);
	shell("cable 0 0 out; cable 0 1 out");
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(ring_await(ring, i).result, NCCL_REMOTE_ERROR);
	restore_rails();
	for (int i = 2; i < 4; i++)
		EXPECT_EQ(ring_await(ring, i).result, NCCL_REMOTE_ERROR);
	/* ARP may have given the other node up for a moment. */
	AWAIT(!system("rsh node1 true 2>/dev/null"));
	on_every_node(set_timeout, DEFAULT_TIMEOUT);
	cluster_finish(ring);
}

/* A software device is where its interface is. */
TEST(devices_have_their_rails_paths_and_speeds)
{
	struct nccl_properties_v8 properties[2];
	char link[64], path[PATH_MAX];
	struct client client;
	int count;

	CHECK_NCCL(client_init(&client, 8));
	CHECK_NCCL(client.calls.devices(&count));
	ASSERT_EQ(count, 2);
	for (int n = 0; n < count; n++) {
		CHECK_NCCL(ncclNetPlugin_v8.properties(n, &properties[n]));
		EXPECT_STREQ(properties[n].name, rail(n).device);
		EXPECT_EQ(properties[n].speed, rail(n).speed);
		EXPECT_EQ(!(properties[n].memories & NCCL_MEMORY_DMABUF),
			  !!(rail(n).flags & WEFT_RAIL_COPIES));
		snprintf(link, sizeof(link), "/sys/class/net/eth%d/device/..",
			 n);
		ASSERT_NE(realpath(link, path), NULL);
		ASSERT_NE(properties[n].pci_path, NULL);
		EXPECT_STREQ(properties[n].pci_path, path);
	}
	EXPECT_NE(properties[0].guid, properties[1].guid);
}

CLUSTER_MAIN
