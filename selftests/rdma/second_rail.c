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
}

CLUSTER_MAIN
