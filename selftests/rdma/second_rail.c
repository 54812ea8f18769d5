// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two rails, of which one has been set up wrongly. */
#include "two_rails.h"

#define SHARE_ADDRESS \
	"sh -c 'ip addr flush dev eth1 && ip addr add 172.17.0.1/16 dev eth1'"

static void follow_with_shared_address(struct peer *test)
{
	AWAIT(rail(1).ip[12] == 172);
	follow_rounds(test);
}

/* Every node that runs Docker has that address. */
TEST_F(rails, an_address_that_both_nodes_have_is_not_the_peer)
{
	struct peer *peer = &self->peer;

	shell(SHARE_ADDRESS " && rsh node1 " SHARE_ADDRESS);
	AWAIT(rail(1).ip[12] == 172);
	peer_start(peer, open_ep(NULL), 1, follow_with_shared_address, 0);
	whole_round(peer);
	shell("cable 0 0 out");
	AWAIT(!rail(0).connections);
	round_begin(peer);
	sleep_ms(3000);
	shell("cable 0 0 in");
	round_end(peer);
	no_more_rounds(peer);
	shell("weft doctor node1 | grep -q '^warning .*both.* 172.17.0.1'");
}

static void exchange_and_follow(struct peer *test)
{
	exchange(test);
	follow_rounds(test);
}

static void drop_on_first_rail(bool drop)
{
	for (int node = 0; node < 2; node++)
		drop_long_packets(node, 0, drop);
}

TEST_F(rails, nothing_fails_if_one_drops_long_packets)
{
	struct peer *peer = &self->peer;
	struct weft_rail_info before;
	uint64_t reconnects, since;

	start_on_all_rails(peer, exchange_and_follow);
	whole_round(peer);
	/* This leaves the small messages of both nodes on the first rail. */
	reconnects = counter(NULL, "rdma.reconnects");
	write_text(BREAK_FILE, "2");
	AWAIT(counter(NULL, "rdma.reconnects") > reconnects);

	drop_on_first_rail(true);
	whole_round(peer);
	AWAIT(rail(0).connections);
	whole_round(peer);
	shell("weft doctor node1 | grep -q '^warning .* %s0/.*to and from.*MTU'",
	      soft_driver());

	drop_on_first_rail(false);
	before = rail(0);
	since = now_ms();
	do {
		check_hang(since, "the mended rail");
		whole_round(peer);
	} while (rail(0).bytes_sent - before.bytes_sent < 256 * KIB ||
		 rail(0).bytes_received - before.bytes_received < 256 * KIB);
	no_more_rounds(peer);
}

CLUSTER_MAIN
