// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packed sends and receives, with each other and with plain ones. */
#include "../harness/packer.h"
#include "../harness/test.h"
#include "uapi/weft_ring.h"

ON_BOTH_LINKS(packed);

/* A record, the bulk area or a bounce buffer, and a stream on either link. */
static const size_t sizes[] = { 100, 40 * KIB + 1, 800 * KIB + 3 };
#define STREAMED sizes[ARRAY_SIZE(sizes) - 1]

static void send_packed(struct peer *peer, size_t len, uint32_t flags,
			int status)
{
	struct weft_msg msg = { .peer = peer->id, .tag = len };
	struct test_packer packer;
	void *buf = malloc(len);
	int err;

	pattern_fill(buf, len, len);
	err = weft_send_packed(peer->ep, &msg, packer_init(&packer, buf, len),
			       flags);
	CHECK_EQ(err ?: await(peer->ep).status, status);
	CHECK_LE(packer.largest, WEFT_STREAM_FRAGMENT_MAX);
	free(buf);
}

static void recv_packed(struct peer *peer, size_t len, struct weft_claim *claim)
{
	struct weft_msg msg = { .peer = peer->id, .tag = len };
	struct test_packer packer;
	void *buf = malloc(len);

	CHECK_EQ(weft_recv_packed(peer->ep, claim, &msg,
				  packer_init(&packer, buf, len), 0),
		 0);
	CHECK_EQ(await_status(peer->ep, 0).len, len);
	pattern_check(buf, len, len);
	CHECK_LE(packer.largest, WEFT_STREAM_FRAGMENT_MAX);
	free(buf);
}

static void send_each_kind(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		send_packed(test, sizes[i], WEFT_BUFFERED, 0);
		send_packed(test, sizes[i], WEFT_DELIVERY, 0);
		send_one(test, sizes[i], sizes[i]);
	}
}

TEST_F(packed, every_pairing)
{
	struct peer *peer = START(send_each_kind, 0);
	struct weft_claim *claim;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		recv_one(peer, sizes[i], sizes[i]);
		ASSERT_EQ(sizes[i], await_peek(peer, sizes[i], &claim).len);
		recv_packed(peer, sizes[i], claim);
		recv_packed(peer, sizes[i], NULL);
	}
}

static void send_packed_then_plain(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id, .tag = 1 };
	struct test_packer packer;

	msg.context = malloc(STREAMED);
	pattern_fill(msg.context, STREAMED, 1);
	exchange(test);
	peer_await_parked(test);
	CHECK_EQ(weft_send_packed(test->ep, &msg,
				  packer_init(&packer, msg.context, STREAMED),
				  0),
		 0);
	post_send(test, LARGE, 1);
	CHECK_EQ(finish(test->ep, 1).len, LARGE);
	peer_unpark(test);
	finish(test->ep, 1);
}

/* Look-ahead gives the stream its receive, and starts the send behind it. */
TEST_F(packed, a_stream_holds_up_no_rendezvous)
{
	struct peer *peer = START(send_packed_then_plain, 0);

	exchange(peer);
	post_recv(peer, STREAMED, 1);
	post_recv(peer, LARGE, 1);
	peer_park(peer);
	finish(peer->ep, 2);
}

static void post_and_stay_away(struct peer *test)
{
	exchange(test);
	post_send(test, STREAMED, 1);
	peer_park(test);
}

TEST_F(packed, a_receive_fails_if_its_sender_dies_before_streaming)
{
	struct peer *peer = START(post_and_stay_away, 0);
	struct weft_msg msg = { .tag = 1 };
	struct weft_claim *claim;
	struct test_packer packer;

	exchange(peer);
	peer_await_parked(peer);
	await_peek(peer, 1, &claim);
	ASSERT_EQ(0, weft_recv_packed(peer->ep, claim, &msg,
				      packer_init(&packer, NULL, STREAMED), 0));
	peer_kill(peer);
	await_status(peer->ep, -ECONNRESET);
}

CLUSTER_MAIN
