// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two equal rails: striping, and the loss and return of either. */
#include "two_rails.h"

#define PAIRS 3

static void take_pairs(struct peer *test)
{
	exchange(test);
	for (int i = 0; i < 2 * PAIRS; i++) {
		struct weft_msg msg = { .tag = 1, .label = i };

		post_recvmsg(test, 4 * MIB, msg, 0);
	}
	for (int i = 0; i < 2 * PAIRS; i++) {
		struct weft_completion done = finish(test->ep, 1);

		CHECK_EQ(done.data, done.label);
	}
}

TEST_F(rails, order_holds_with_one_delayed)
{
	struct peer *peer = &self->peer;
	uint64_t before[2];

	start_on_all_rails(peer, take_pairs);
	shell("tc qdisc replace dev eth1 root netem delay 20ms");
	for (int n = 0; n < 2; n++)
		before[n] = rail_bytes(n);
	for (int i = 0; i < 2 * PAIRS; i++)
		post_numbered(peer, i % 2 ? 4 * MIB : 8, 1, i);
	finish(peer->ep, 2 * PAIRS);

	/* The plain machine does not say where its NICs are. */
	for (int n = 0; n < 2; n++) {
		EXPECT_EQ(rail(n).numa_node, -1);
		EXPECT_GT(rail_bytes(n) - before[n], 256 * KIB);
	}
}

#define SENDERS 8

static void send_one_window(struct peer *test)
{
	peer_sync(test);
	send_one(test, 40 * KIB, 1);
}

TEST_F(rails, eight_processes_do_not_crowd_onto_one)
{
	struct peer senders[SENDERS];
	uint64_t before[2];

	start_on_all_rails(&self->peer, exchange);
	/* The rails count as equal once their measured rates have expired. */
	sleep_ms(2100);
	for (int n = 0; n < 2; n++)
		before[n] = rail_bytes(n);
	for (int i = 0; i < SENDERS; i++) {
		peer_start(&senders[i], self->peer.ep, 1, send_one_window, 0);
		peer_sync(&senders[i]);
		await_peek(&senders[i], 1, NULL);
	}
	/* Nothing lands until all have chosen. */
	for (int n = 0; n < 2; n++)
		shell("tc qdisc replace dev eth%d root netem delay 200ms", n);
	for (int i = 0; i < SENDERS; i++)
		post_recv(&senders[i], 40 * KIB, 1);
	finish(self->peer.ep, SENDERS);
	restore_rails();
	for (int n = 0; n < 2; n++)
		EXPECT_GT(rail_bytes(n) - before[n], 80 * KIB);
	for (int i = 0; i < SENDERS; i++)
		peer_join(&senders[i]);
}

/* One rail at this end, and the other where only the peer can see it. */
static void pull_cable(int n, bool on)
{
	shell("cable %d %d %s", n, n, on ? "out" : "in");
}

TEST_F(rails, lost_carrier)
{
	outlast(&self->peer, pull_cable);
}

CLUSTER_MAIN
