// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Large messages move while one side, or both, is outside the library. */
#include "../harness/test.h"

#define BIG (MIB + 5)

ON_BOTH_LINKS(lookahead);

static void post_one_recv(struct peer *test)
{
	if (test->arg)
		post_recv_any(test->ep, BIG, 1);
	else
		post_recv(test, BIG, 1);
	peer_park(test);
	CHECK_EQ(finish(test->ep, 1).len, BIG);
	CHECK_EQ(counter(test->ep, "lookahead.hits"), 1);
}

static void send_to_parked(struct peer *peer)
{
	void *buf;

	peer_await_parked(peer);
	buf = post_send(peer, BIG, 1);
	await_status(peer->ep, 0);
	memset(buf, 0, BIG);
	peer_unpark(peer);
}

TEST_F(lookahead, receiver_away)
{
	send_to_parked(START(post_one_recv, false));
}

TEST_F(lookahead, receiver_away_before_any_contact)
{
	send_to_parked(START(post_one_recv, true));
}

static void post_first_send(struct peer *test)
{
	post_send(test, test->arg, 1);
	peer_park(test);
	finish(test->ep, 1);
}

static void recv_from_parked(struct peer *peer)
{
	peer_await_parked(peer);
	post_recv_any(peer->ep, peer->arg, 1);
	CHECK_EQ(finish(peer->ep, 1).len, peer->arg);
	peer_unpark(peer);
}

TEST_F(lookahead, sender_away_after_first_small_send)
{
	recv_from_parked(START(post_first_send, SMALL));
}

TEST_F(lookahead, sender_away_after_first_large_send)
{
	recv_from_parked(START(post_first_send, BIG));
}

/* Neither side calls weft: the test only watches the bytes come. */
TEST_F(lookahead, posting_starts_a_rendezvous_that_waits)
{
	struct peer *peer = START(post_first_send, BIG);
	void *buf;

	peer_await_parked(peer);
	if (variant->node)
		await_peek(peer, 1, NULL);
	buf = post_recv(peer, BIG, 1);
	AWAIT(pattern_has_arrived(buf, BIG, 1));
	finish(peer->ep, 1);
	peer_unpark(peer);
}

static void move_vector(struct peer *peer, int count, bool send, bool away)
{
	struct weft_msg msg = { .iov = scatter(BIG, count),
				.iov_count = count,
				.peer = peer->id };

	if (send)
		pattern_fill_iov(msg.iov, count, 1);
	CHECK_EQ((send ? weft_sendmsg : weft_recvmsg)(peer->ep, &msg, 0), 0);
	if (away)
		peer_park(peer);
	CHECK_EQ(await_status(peer->ep, 0).len, BIG);
	pattern_check_iov(msg.iov, count, 1);
}

static void post_vector(struct peer *test)
{
	move_vector(test, 17, test->arg, true);
}

TEST_F(lookahead, vector_receiver_away)
{
	struct peer *peer = START(post_vector, false);

	peer_await_parked(peer);
	move_vector(peer, 6, true, false);
	peer_unpark(peer);
}

TEST_F(lookahead, vector_sender_away)
{
	struct peer *peer = START(post_vector, true);

	peer_await_parked(peer);
	move_vector(peer, 6, false, false);
	peer_unpark(peer);
}

/* In the order sent.  Tag 2 has no receive until afterwards. */
static const struct {
	uint64_t tag;
	size_t len;
} sends[] = {
	{ 1, SMALL }, { 2, SMALL }, { 1, LARGE }, { 1, 100 },
	{ 2, LARGE }, { 1, 0 },	    { 1, BIG },
};

static void post_mixed(struct peer *test)
{
	int posted = 0;

	for (int i = 0; i < ARRAY_SIZE(sends); i++) {
		struct weft_msg msg = { .tag = 1, .label = i };

		if (sends[i].tag != 1)
			continue;
		/* A small message must be seen to use up a large receive. */
		post_recvmsg(test, i ? BIG : SMALL, msg, 0);
		posted++;
	}
	peer_park(test);
	while (posted--) {
		struct weft_completion done = finish(test->ep, 1);

		CHECK_EQ(done.data, done.label);
	}
	recv_one(test, SMALL, 2);
	recv_one(test, LARGE, 2);
}

TEST_F(lookahead, past_small_and_unmatched_messages)
{
	struct peer *peer = START(post_mixed, 0);

	peer_await_parked(peer);
	for (int i = 0; i < ARRAY_SIZE(sends); i++)
		post_numbered(peer, sends[i].len, sends[i].tag, i);
	finish(peer->ep, ARRAY_SIZE(sends) - 1);
	check_quiet(peer->ep);
	peer_unpark(peer);
	ASSERT_EQ(2, finish(peer->ep, 1).tag);
}

static void post_short_recv(struct peer *test)
{
	char *buf = map_pages(BIG);

	CHECK_EQ(weft_recv(test->ep, test->id, buf, LARGE, 1, buf), 0);
	peer_park(test);
	CHECK_EQ(weft_cancel(test->ep, buf), -ENOENT);
	CHECK_EQ(await_status(test->ep, -EMSGSIZE).msg_len, BIG);
	pattern_check(buf, LARGE, 1);
	check_zero(buf + LARGE, BIG - LARGE);
}

TEST_F(lookahead, truncates_and_cannot_be_cancelled)
{
	send_to_parked(START(post_short_recv, 0));
}

#define MANY 100

static void post_many(struct peer *test)
{
	for (int i = 0; i < MANY; i++)
		post_recv(test, 3 * PAGE, i);
	peer_park(test);
	finish(test->ep, MANY);
	CHECK_EQ(counter(test->ep, "lookahead.hits"), MANY);
}

TEST_F(lookahead, many_in_reverse)
{
	struct peer *peer = START(post_many, 0);

	peer_await_parked(peer);
	for (int i = MANY; i--;)
		post_send(peer, 3 * PAGE, i);
	finish(peer->ep, MANY);
	peer_unpark(peer);
}

/* The library has polled this sender's ring before, and stopped doing so. */
static void post_in_rounds(struct peer *test)
{
	for (int round = 0; round < 3; round++) {
		exchange(test);
		post_recv(test, BIG, 1);
		peer_park(test);
		finish(test->ep, 1);
	}
}

TEST_F(lookahead, between_ordinary_traffic)
{
	struct peer *peer = START(post_in_rounds, 0);

	for (int round = 0; round < 3; round++) {
		exchange(peer);
		send_to_parked(peer);
	}
}

#define BEYOND_THE_TABLE 1500

static void post_past_the_table(struct peer *test)
{
	for (int i = 0; i < BEYOND_THE_TABLE; i++)
		post_recv(test, SMALL, 2);
	post_recv(test, LARGE, 1);
	peer_sync(test);
	CHECK_EQ(finish(test->ep, 1).tag, 1);
}

TEST_F(lookahead, receive_that_the_kernel_cannot_see)
{
	struct peer *peer = START(post_past_the_table, 0);

	peer_sync(peer);
	send_one(peer, LARGE, 1);
}

CLUSTER_MAIN
