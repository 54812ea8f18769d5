// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Addresses that have changed, or are made up, and where a session dials. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/test.h"
#include "fabric.h"

#define OLD_NET 0
#define NEW_NET 9

FIXTURE(routes)
{
	struct peer peer;
};

FIXTURE_SETUP(routes)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(routes)
{
	weft_close(self->peer.ep);
	restore_node();
	restore_peer_rails();
}

/* Each node is off the fabric while the other moves, so neither is told. */
static void renumber(int net)
{
	shell("selftests/rdma/renumber none");
	AWAIT(!(rail(0).flags & (WEFT_RAIL_UP | WEFT_RAIL_LISTENING)));
	shell("rsh node1 selftests/rdma/renumber %d", net);
	shell("selftests/rdma/renumber %d", net);
}

static void await_net(int net)
{
	AWAIT(rail(0).ip[13] == net && rail(0).flags & WEFT_RAIL_LISTENING);
}

static void exchange_on_net(struct peer *test)
{
	await_net(test->arg);
	peer_meet(test, open_ep(NULL));
	exchange(test);
}

TEST_F(routes, renumbered_nodes_connect_and_old_channels_go_on)
{
	static const int nets[] = { NEW_NET, OLD_NET };
	struct peer *old = &self->peer, new;

	peer_start(old, open_ep(NULL), 1, follow_rounds, 0);
	whole_round(old);
	for (int i = 0; i < 2; i++) {
		renumber(nets[i]);
		round_begin(old);
		peer_spawn(&new, 1, exchange_on_net, nets[i]);
		new.arg = nets[i];
		exchange_on_net(&new);
		peer_join(&new);
		weft_close(new.ep);
		round_end(old);
	}
	no_more_rounds(old);
	peer_join(old);
}

/* Connect to @addr's node at an address that nobody has, and leave again. */
static void name_stray_address(struct weft_ep *ep, const void *addr, int n)
{
	uint32_t ip = htonl(ntohl(inet_addr("10.0.0.100")) + n % 150);
	struct weft_address stray;
	weft_peer_t id;

	memcpy(&stray, addr, sizeof(stray));
	memset(stray.route, 0, sizeof(stray.route));
	memcpy(stray.route, &ip, sizeof(ip));
	stray.id = n + 1;
	CHECK_EQ(weft_peer_add(ep, (void *)&stray, &id), 0);
	weft_inject(ep, id, NULL, 0, 0);
	CHECK_EQ(weft_peer_remove(ep, id), 0);
}

#define STRAYS 40

static void name_stray_addresses(struct peer *test)
{
	struct weft_addr addr;

	become_user(OTHER_USER, 8 * MIB);
	test->ep = open_ep(NULL);
	peer_read(test, &addr, sizeof(addr));
	for (int n = 0; n < STRAYS; n++)
		name_stray_address(test->ep, &addr, n);
	peer_sync(test);
}

/* It names no peer, so its node does not dial. */
static void receive_from_any(struct peer *test)
{
	post_recv_any(test->ep, SMALL, 1);
	finish(test->ep, 1);
}

TEST_F(routes, one_users_addresses_do_not_evict_anothers)
{
	struct peer *peer = &self->peer, other;

	unload_module();
	load_module(true);
	peer_spawn(&other, 0, name_stray_addresses, 0);
	peer_start(peer, open_ep(NULL), 1, receive_from_any, 0);
	shell("cable 0 0 out");
	AWAIT(!(rail(0).flags & WEFT_RAIL_UP));
	post_sendmsg(peer, SMALL, (struct weft_msg){ .tag = 1 }, WEFT_DELIVERY);
	peer_write(&other, &peer->addr, sizeof(peer->addr));
	peer_sync(&other);
	shell("cable 0 0 in");
	finish(peer->ep, 1);
	peer_join(&other);
	peer_join(peer);
}

TEST_F(routes, new_addresses_do_not_restart_the_time_out)
{
	struct weft_ep *ep = self->peer.ep = open_ep(NULL);
	struct weft_completion done;
	uint64_t since = now_ms();
	struct weft_address addr;
	weft_peer_t id;

	write_text(TIMEOUT_PARAM, "2");
	memcpy(&addr, weft_address(ep), sizeof(addr));
	addr.node++;
	addr.route[3] = 99;
	ASSERT_EQ(weft_peer_add(ep, (void *)&addr, &id), 0);
	ASSERT_EQ(weft_recv(ep, id, NULL, 0, 0, NULL), 0);
	for (int n = 0; weft_wait(ep, &done, 1, 100) < 1; n++) {
		name_stray_address(ep, &addr, n);
		check_hang(since, "the time-out");
	}
	EXPECT_EQ(done.status, -ETIMEDOUT);
}

CLUSTER_MAIN
