// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peeking, claiming and discarding. */
#include "../harness/test.h"

ON_BOTH_LINKS(peek);

/* Two messages with one tag, and a third with another. */
static void send_three(struct peer *test)
{
	peer_sync(test);
	post_numbered(test, test->arg, 1, 10);
	post_numbered(test, test->arg, 1, 20);
	post_send(test, SMALL, 2);
	finish(test->ep, 3);
	peer_sync(test);
}

static void await_three(struct peer *peer)
{
	peer_sync(peer);
	recv_one(peer, SMALL, 2);
}

static void *take(struct peer *peer, struct weft_claim *claim, size_t room,
		  uint32_t flags)
{
	struct iovec iov = { calloc(1, room), room };
	struct weft_msg msg = {
		.iov = &iov, .iov_count = 1, .context = iov.iov_base, .label = 5
	};

	CHECK_EQ(weft_recv_claim(peer->ep, claim, &msg, flags), 0);
	return iov.iov_base;
}

TEST_F(peek, leaves_the_message)
{
	struct weft_msg msg = { .peer = WEFT_ANY_PEER, .ignore = 3 };
	struct peer *peer = START(send_three, LARGE);
	struct weft_completion info;

	ASSERT_EQ(-ENOMSG, weft_peek(peer->ep, &msg, 0, &info, NULL));
	await_three(peer);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, weft_peek(peer->ep, &msg, 0, &info, NULL));
		ASSERT_EQ(LARGE, info.msg_len);
		ASSERT_EQ(1, info.tag);
		ASSERT_EQ(10, info.data);
		ASSERT_EQ(peer->id, info.peer);
		ASSERT_EQ(WEFT_RECV | WEFT_DATA, info.flags);
	}
	for (int i = 1; i <= 2; i++) {
		post_recv(peer, LARGE, 1);
		ASSERT_EQ(10 * i, finish(peer->ep, 1).data);
	}
	ASSERT_EQ(-ENOMSG, weft_peek(peer->ep, &msg, 0, &info, NULL));
	peer_sync(peer);
}

static void claim_two(struct peer *peer)
{
	struct weft_claim *first, *second;
	struct weft_completion done;
	void *bystander;

	await_three(peer);
	CHECK_EQ(await_peek(peer, 1, &first).data, 10);
	CHECK_EQ(await_peek(peer, 1, &second).data, 20);
	bystander = post_recv(peer, peer->arg, 1);

	take(peer, second, peer->arg, 0);
	done = finish(peer->ep, 1);
	CHECK_EQ(done.data, 20);
	CHECK_EQ(done.label, 5);
	CHECK_EQ(done.len, peer->arg);
	take(peer, first, peer->arg, 0);
	CHECK_EQ(finish(peer->ep, 1).data, 10);
	CHECK_EQ(weft_cancel(peer->ep, bystander), 0);
	peer_sync(peer);
}

TEST_F(peek, claim_two_large_and_take_the_second_first)
{
	claim_two(START(send_three, LARGE));
}

TEST_F(peek, claim_two_small_and_take_the_second_first)
{
	claim_two(START(send_three, SMALL));
}

static void discard_first(struct peer *peer)
{
	struct weft_claim *claim;

	await_three(peer);
	await_peek(peer, 1, &claim);
	CHECK_EQ(weft_discard(peer->ep, claim), 0);
	post_recv(peer, peer->arg, 1);
	CHECK_EQ(finish(peer->ep, 1).data, 20);
	peer_sync_polling(peer);
	check_quiet(peer->ep);
	CHECK_EQ(counter(peer->ep, "unexpected.bytes"), 0);
}

TEST_F(peek, discard_large)
{
	discard_first(START(send_three, LARGE));
}

TEST_F(peek, discard_small)
{
	discard_first(START(send_three, SMALL));
}

TEST_F(peek, silent_claims_report_truncation)
{
	struct peer *peer = START(send_three, LARGE);
	struct weft_claim *claim;
	void *whole, *cut;

	await_three(peer);
	await_peek(peer, 1, &claim);
	whole = take(peer, claim, LARGE, WEFT_SILENT);
	await_peek(peer, 1, &claim);
	cut = take(peer, claim, 100, WEFT_SILENT);
	ASSERT_EQ(LARGE, await_status(peer->ep, -EMSGSIZE).msg_len);
	peer_sync_polling(peer);
	check_quiet(peer->ep);
	pattern_check(whole, LARGE, 1 + 10);
	pattern_check(cut, 100, 1 + 20);
}

TEST_F(peek, claim_outlives_its_sender)
{
	struct peer *peer = START(send_three, LARGE);
	struct weft_msg msg = { .peer = peer->id, .tag = 3 };
	struct weft_claim *small, *large;
	struct weft_completion info;
	int ret;

	peer_sync(peer);
	await_peek(peer, 1, &large);
	await_peek(peer, 2, &small);
	peer_kill(peer);
	AWAIT((ret = weft_peek(peer->ep, &msg, 0, &info, NULL)) != -ENOMSG);
	ASSERT_EQ(-ECONNRESET, ret);

	take(peer, large, LARGE, 0);
	await_status(peer->ep, -ECONNRESET);
	take(peer, small, SMALL, 0);
	ASSERT_EQ(SMALL, finish(peer->ep, 1).len);
}

CLUSTER_MAIN
