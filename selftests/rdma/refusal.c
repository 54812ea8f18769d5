// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Nodes that cannot be reached, or have gone, and what a user is told. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../harness/test.h"
#include "fabric.h"

#define RELOAD \
	"until rmmod weft 2>/dev/null; do sleep 0.05; done; modprobe weft"
#define OTHER_KEY \
	"umask 77; printf %%064d 7 >/tmp/key; weft key load --file /tmp/key"

FIXTURE(node)
{
	struct peer peer;
};

FIXTURE_SETUP(node)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(node)
{
	weft_close(self->peer.ep);
	restore_node();
}

static struct peer *start(struct peer *peer, peer_fn *fn)
{
	peer_start(peer, open_ep(NULL), 1, fn, 0);
	return peer;
}

/* What a send to @addr ends with, whether at once or later. */
static int try_address(struct weft_ep *ep, const void *addr)
{
	struct weft_msg msg = {};
	int ret;

	CHECK_EQ(weft_peer_add(ep, addr, &msg.peer), 0);
	ret = weft_sendmsg(ep, &msg, WEFT_DELIVERY) ?: await(ep).status;
	CHECK_EQ(weft_peer_remove(ep, msg.peer), 0);
	return ret;
}

static int try_changed(struct peer *peer, void (*change)(struct weft_address *))
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_address addr;
	int ret;

	memcpy(&addr, &peer->addr, sizeof(addr));
	change(&addr);
	ret = try_address(ep, &addr);
	weft_close(ep);
	return ret;
}

static void other_secret(struct weft_address *addr)
{
	addr->secret[3] ^= 1;
}

static void other_endpoint(struct weft_address *addr)
{
	addr->id ^= 2;
}

static void other_life(struct weft_address *addr)
{
	addr->node ^= 1;
}

static void not_listening(struct weft_address *addr)
{
	other_life(addr);
	addr->route_type = 0;
}

static void unknown_route(struct weft_address *addr)
{
	addr->route_type = 99;
}

TEST_F(node, a_wrong_address_fails_alone)
{
	struct peer *peer = start(&self->peer, follow_rounds);

	round_begin(peer);
	EXPECT_EQ(try_changed(peer, other_secret), -ECONNREFUSED);
	EXPECT_EQ(try_changed(peer, other_endpoint), -ECONNRESET);
	EXPECT_EQ(try_changed(peer, other_life), -ECONNRESET);
	EXPECT_EQ(try_changed(peer, not_listening), -EHOSTUNREACH);
	EXPECT_EQ(try_changed(peer, unknown_route), -EINVAL);
	round_end(peer);
	no_more_rounds(peer);
	peer_join(peer);
}

static void count_refusals(struct peer *test)
{
	uint64_t before = counter(NULL, "rdma.refusals");

	peer_sync(test);
	AWAIT(counter(NULL, "rdma.refusals") > before);
	shell("dmesg | grep -q 'weft: refused 10.0.*another cluster key'");
}

TEST_F(node, no_key_and_another_key)
{
	struct peer *peer = &self->peer;

	shell(RELOAD);
	start(peer, count_refusals);
	peer_sync(peer);
	EXPECT_FALSE(rail(0).flags & WEFT_RAIL_LISTENING);
	EXPECT_EQ(try_address(peer->ep, &peer->addr), -ENOKEY);
	shell(OTHER_KEY);
	EXPECT_EQ(try_address(peer->ep, &peer->addr), -EKEYREJECTED);
	EXPECT_GE(counter(NULL, "rdma.refusals"), 1);
	EXPECT_EQ(counter(NULL, "rdma.sessions"), 0);
	peer_join(peer);

	weft_close(peer->ep);
	shell("weft key load");
	exchange(start(peer, exchange));
	peer_join(peer);
}

static void send_twice(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	/* It never heard that the other side gave up. */
	post_send(test, LARGE, 1);
	free(await_status(test->ep, -ECONNRESET).context);
}

TEST_F(node, a_silent_node_times_out_and_can_return)
{
	struct peer *peer = start(&self->peer, send_twice), next;

	exchange(peer);
	post_recv(peer, SMALL, 1);
	set_loss(0, true);
	for (int i = 1; i < nr_rails(); i++)
		set_loss(i, true);
	write_text(TIMEOUT_PARAM, "2");
	free(await_status(peer->ep, -ETIMEDOUT).context);
	restore_node();
	peer_sync(peer);
	peer_join(peer);

	exchange(start(&next, exchange));
	peer_join(&next);
	weft_close(next.ep);
}

static void lose_the_node(struct peer *test)
{
	exchange(test);
	post_recv(test, SMALL, 1);
	post_send(test, LARGE, 1);
	peer_sync(test);
	for (int i = 0; i < 2; i++)
		free(await_status(test->ep, -ECONNRESET).context);
	CHECK_EQ(try_address(test->ep, &test->addr), -ECONNRESET);
}

/* The node is cut off first, so that it leaves with no word, as in a crash. */
TEST_F(node, a_restarted_node_is_not_its_old_self)
{
	struct peer *peer = start(&self->peer, lose_the_node), next;

	exchange(peer);
	peer_sync(peer);
	for (int i = 0; i < nr_rails(); i++)
		set_loss(i, true);
	weft_close(peer->ep);
	peer->ep = NULL;
	shell(RELOAD);
	restore_node();

	exchange(start(&next, exchange));
	peer_join(&next);
	weft_close(next.ep);
	peer_join(peer);
}

static void take_last_words(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < 20; i++) {
		post_recv_any(test->ep, 1000, 4);
		CHECK_EQ(finish(test->ep, 1).data, i);
	}
}

TEST_F(node, completed_sends_outlive_the_module)
{
	struct peer *peer = start(&self->peer, take_last_words);

	for (int i = 0; i < 20; i++)
		post_numbered(peer, 1000, 4, i);
	finish(peer->ep, 20);
	weft_close(peer->ep);
	peer->ep = NULL;
	shell(RELOAD);
	peer_sync(peer);
	peer_join(peer);
}

CLUSTER_MAIN
