// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Remote medium messages, on a lane and through the kernel. */
#include <errno.h>

#include "../harness/test.h"
#include "ping.h"

#define MEDIUM (20 * KIB + 3)
#define TAG_DATA 2

FIXTURE(medium)
{
	struct peer peer;
};

FIXTURE_VARIANT(medium)
{
	bool by_lane;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(medium, lane) { true };
FIXTURE_VARIANT_ADD(medium, kernel) { false };
/* clang-format on */

FIXTURE_SETUP(medium)
{
	NEED_NODE(1);
	if (variant->by_lane && dma_bounces())
		SKIP(return, "there are no lanes behind bounce buffers");
	allow_lanes(variant->by_lane);
}

FIXTURE_TEARDOWN(medium)
{
	allow_lanes(true);
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

/* The peer sends, and its function begins with get_ready(). */
static struct peer *start(struct peer *peer, peer_fn *fn, bool by_lane)
{
	peer_start(peer, open_ep(NULL), 1, fn, by_lane);
	echo(peer);
	return peer;
}

static void get_ready(struct peer *test)
{
	if (test->arg)
		warm_up(test);
	ping(test, false);
}

static void post_medium(struct peer *test, uint64_t number)
{
	post_sendmsg(test, MEDIUM,
		     (struct weft_msg){ .tag = TAG_DATA, .data = number },
		     WEFT_BUFFERED | WEFT_DATA);
}

static void send_two(struct peer *test)
{
	get_ready(test);
	peer_await_parked(test);
	for (int i = 0; i < 2; i++)
		post_medium(test, i);
	finish(test->ep, 2);
	CHECK_EQ(counter(test->ep, "lane.medium_sent"), 2 * test->arg);
	peer_unpark(test);
}

TEST_F(medium, needs_no_receiver_and_outlives_its_sender)
{
	struct peer *peer = start(&self->peer, send_two, variant->by_lane);
	char *buf = map_pages(MEDIUM);

	peer_park(peer);
	peer_kill(peer);
	post_recv(peer, SMALL, TAG_PING);
	await_status(peer->ep, -ECONNRESET);
	EXPECT_GE(counter(peer->ep, "unexpected.bytes"), 2 * MEDIUM);

	ASSERT_EQ(0, weft_recv(peer->ep, peer->id, buf, 9000, TAG_DATA, NULL));
	ASSERT_EQ(MEDIUM, await_status(peer->ep, -EMSGSIZE).msg_len);
	pattern_check(buf, 9000, TAG_DATA);
	check_zero(buf + 9000, MEDIUM - 9000);
	post_recv(peer, MEDIUM, TAG_DATA);
	EXPECT_EQ(1, finish(peer->ep, 1).data);
	EXPECT_EQ(0, counter(peer->ep, "unexpected.bytes"));
}

/* More than a lane holds, and more than an inbox. */
#define MANY 16

static void send_many_then_large(struct peer *test)
{
	get_ready(test);
	peer_await_parked(test);
	for (int i = 0; i < MANY; i++)
		post_medium(test, i);
	post_numbered(test, LARGE, TAG_DATA, MANY);
	finish(test->ep, MANY + 1);
	peer_unpark(test);
}

TEST_F(medium, holds_up_no_rendezvous)
{
	struct peer *peer = start(&self->peer, send_many_then_large,
				  variant->by_lane);

	for (int i = 0; i <= MANY; i++)
		post_recvmsg(peer, LARGE,
			     (struct weft_msg){ .tag = TAG_DATA, .label = i },
			     0);
	peer_park(peer);
	for (int i = 0; i <= MANY; i++) {
		struct weft_completion done = finish(peer->ep, 1);

		EXPECT_EQ(done.label, done.data);
	}
}

/* Together they could fill an inbox. */
#define SENDERS 8

static void send_from_many_then_large(struct peer *test)
{
	struct weft_attr attr = { .share_rx = test->ep };
	struct peer views[SENDERS];

	get_ready(test);
	for (int i = 0; i < SENDERS; i++) {
		views[i] = *test;
		peer_meet(&views[i], open_ep(&attr));
	}
	peer_await_parked(test);
	for (int i = 0; i < 2 * SENDERS; i++)
		post_medium(&views[i % SENDERS], i);
	finish(test->ep, 2 * SENDERS);
	send_one(test, LARGE, TAG_PING);
	peer_unpark(test);
}

TEST_F(medium, nor_do_those_of_many_senders)
{
	struct peer *peer = start(&self->peer, send_from_many_then_large,
				  variant->by_lane);
	struct peer views[SENDERS];

	for (int i = 0; i < SENDERS; i++) {
		views[i] = *peer;
		peer_meet(&views[i], peer->ep);
	}
	post_recv(peer, LARGE, TAG_PING);
	peer_park(peer);
	finish(peer->ep, 1);
	for (int i = 0; i < 2 * SENDERS; i++) {
		post_recv(&views[i % SENDERS], MEDIUM, TAG_DATA);
		EXPECT_EQ(i, finish(peer->ep, 1).data);
	}
}

static void send_and_hold(struct peer *test)
{
	get_ready(test);
	post_send(test, MEDIUM, TAG_DATA);
	peer_sync_polling(test);
	check_quiet(test->ep);
	peer_unpark(test);
	finish(test->ep, 1);
}

TEST_F(medium, a_send_without_the_flag_waits_for_its_receive)
{
	struct peer *peer = start(&self->peer, send_and_hold, variant->by_lane);

	await_peek(peer, TAG_DATA, NULL);
	peer_park(peer);
	recv_one(peer, MEDIUM, TAG_DATA);
}

CLUSTER_MAIN
