// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults of the fabric that no user may notice. */
#include <errno.h>
#include <stdlib.h>

#include "../harness/test.h"
#include "fabric.h"

#define ALL_RAILS "65535"

FIXTURE(fabric)
{
	struct peer peer;
};

FIXTURE_SETUP(fabric)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(fabric)
{
	allow_lanes(true);
	if (_metadata->exit_code)
		restore_node();
	else if (self->peer.pid)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(struct peer *peer, peer_fn *fn)
{
	peer_start(peer, open_ep(NULL), 1, fn, 0);
	return peer;
}

TEST_F(fabric, large_messages_are_not_copied)
{
	struct peer *peer = start(&self->peer, exchange);

	exchange(peer);
	EXPECT_EQ(counter(peer->ep, "rdma.bytes_direct"), 2 * LARGE);
	EXPECT_EQ(counter(peer->ep, "rdma.bytes_copied"), 0);
}

TEST_F(fabric, endpoints_share_one_connection)
{
	uint64_t sessions;
	struct peer others[3];

	exchange(start(&self->peer, exchange));
	sessions = counter(NULL, "rdma.sessions");
	for (int i = 0; i < 3; i++)
		exchange(start(&others[i], exchange));
	EXPECT_EQ(counter(NULL, "rdma.sessions"), sessions);
	EXPECT_EQ(rail(0).connections, 1);
	for (int i = 0; i < 3; i++) {
		peer_join(&others[i]);
		weft_close(others[i].ep);
	}
}

TEST_F(fabric, broken_queue_pairs_lose_nothing)
{
	struct peer *peer = start(&self->peer, follow_rounds);
	uint64_t reconnects, seed = 1;

	whole_round(peer);
	for (int i = 0; i < 6; i++) {
		AWAIT(rail(0).connections);
		reconnects = counter(NULL, "rdma.reconnects");
		round_begin(peer);
		sleep_ms(random_next(&seed) % (1 + i * 20));
		write_text(BREAK_FILE, ALL_RAILS);
		round_end(peer);
		AWAIT(counter(NULL, "rdma.reconnects") > reconnects);
	}
	no_more_rounds(peer);
}

#define SRQ_CONNS DEBUG_DIR "srq_conns"

static long receive_queues(void)
{
	shell("rdma resource show srq | grep weft | wc -l >/tmp/srqs");
	return read_number("/tmp/srqs", "");
}

TEST_F(fabric, a_full_receive_queue_gets_another)
{
	struct peer *peer = start(&self->peer, follow_rounds);
	long before;

	whole_round(peer);
	before = receive_queues();
	if (!before) {
		no_more_rounds(peer);
		SKIP(return, "the device has no shared receive queues");
	}
	write_text(SRQ_CONNS, "0");
	write_text(BREAK_FILE, ALL_RAILS);
	whole_round(peer);
	write_text(SRQ_CONNS, "4294967295");
	EXPECT_GT(receive_queues(), before);
	no_more_rounds(peer);
}

#define FLOOD 3000

static void take_flood(struct peer *test)
{
	for (int i = 0; i < FLOOD; i++) {
		post_recv(test, 3000, 7);
		CHECK_EQ(finish(test->ep, 1).data, i);
	}
}

TEST_F(fabric, small_messages_are_replayed_once)
{
	struct peer *peer = start(&self->peer, take_flood);

	allow_lanes(false);
	for (int i = 0; i < FLOOD; i++) {
		post_numbered(peer, i % 10 ? 8 : 3000, 7, i);
		if (i % 600 == 599)
			write_text(BREAK_FILE, ALL_RAILS);
		finish(peer->ep, 1);
	}
}

TEST_F(fabric, a_silent_wire_is_waited_out)
{
	struct peer *peer = start(&self->peer, follow_rounds);

	whole_round(peer);
	set_loss(0, true);
	round_begin(peer);
	sleep_ms(1000);
	set_loss(0, false);
	round_end(peer);
	no_more_rounds(peer);
}

TEST_F(fabric, a_device_goes_and_returns_under_load)
{
	struct peer *peer = start(&self->peer, follow_rounds);
	const char *driver = soft_driver();

	allow_lanes(false);
	round_begin(peer);
	await_traffic();
	shell("rdma link delete %s0", driver);
	EXPECT_FALSE(rail(0).port);
	shell("rdma link add %s0 type %s netdev eth0", driver, driver);
	round_end(peer);
	whole_round(peer);
	no_more_rounds(peer);
	AWAIT((rail(0).flags & ~WEFT_RAIL_COPIES) ==
	      (WEFT_RAIL_UP | WEFT_RAIL_LISTENING));
}

#define LIVES 200

/* Takes what each life of the channel sent, and sees no life twice. */
static void outlast_channels(struct peer *test)
{
	struct weft_completion done;
	uint64_t next = 0;

	while (next < LIVES) {
		post_recv_any(test->ep, SMALL, 3);
		done = finish(test->ep, 1);
		CHECK_EQ(done.data, next++);
	}
}

TEST_F(fabric, a_new_channel_is_not_taken_for_the_last)
{
	struct peer *peer = start(&self->peer, outlast_channels);

	for (int i = 0; i < LIVES; i++) {
		post_numbered(peer, SMALL, 3, i);
		finish(peer->ep, 1);
		ASSERT_EQ(weft_peer_remove(peer->ep, peer->id), 0);
		ASSERT_EQ(weft_peer_add(peer->ep, &peer->addr, &peer->id), 0);
	}
}

CLUSTER_MAIN
