// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Floods of messages that nobody has asked for. */
#include "../harness/test.h"

#define CAP (256 * KIB)
#define SENDERS 8

ON_BOTH_LINKS(flood);

static const struct weft_attr capped = { .unexpected_max = CAP };

static size_t flood_size(int number)
{
	return number % 4 ? SMALL : WEFT_INJECT_MAX;
}

/* Posts them all, then one with tag 2, and says so. */
static void flood(struct peer *test)
{
	for (int i = 0; i < test->arg; i++)
		post_numbered(test, flood_size(i), 1, i);
	post_send(test, SMALL, 2);
	peer_tell(test, 0);
	finish(test->ep, test->arg + 1);
}

/* What is on the wire cannot be held back; a header costs under 256 bytes. */
static size_t allowance(size_t cap, int node, int senders)
{
	return cap + (node ? senders * 1024 * 256 : 0);
}

static size_t allowed;

static void check_cap(struct weft_ep *ep)
{
	CHECK_LE(counter(ep, "unexpected.bytes"), allowed);
}

static void drain(struct peer *peer)
{
	for (int posted = 0, left = peer->arg; left; left--) {
		struct weft_completion done;

		while (posted < peer->arg && posted < peer->arg - left + 64) {
			struct weft_msg msg = { .tag = 1, .label = posted };

			post_recvmsg(peer, flood_size(posted++), msg, 0);
		}
		done = finish(peer->ep, 1);
		CHECK_EQ(done.data, done.label);
		check_cap(peer->ep);
	}
}

/* Take messages in until their number stays the same for a while. */
static void absorb(struct weft_ep *ep)
{
	struct weft_completion done;
	uint64_t before;

	do {
		before = counter(ep, "unexpected.messages");
		CHECK_EQ(weft_wait(ep, &done, 1, 100), 0);
		check_cap(ep);
	} while (!before || counter(ep, "unexpected.messages") != before);
}

TEST_F(flood, eight_senders_stay_under_the_cap)
{
	struct weft_ep *ep = open_ep(&capped);
	struct peer senders[SENDERS];

	allowed = allowance(CAP, variant->node, SENDERS);
	for (int i = 0; i < SENDERS; i++)
		peer_start(&senders[i], ep, variant->node, flood, 200);
	for (int i = 0; i < SENDERS; i++)
		peer_hear(&senders[i]);
	absorb(ep);
	for (int i = 0; i < SENDERS; i++) {
		drain(&senders[i]);
		recv_one(&senders[i], SMALL, 2);
		peer_join(&senders[i]);
	}
	ASSERT_EQ(0, counter(ep, "unexpected.bytes"));
	weft_close(ep);
}

/* Their bytes exceed the cap, but their headers do not. */
TEST_F(flood, receive_behind_a_flood_gets_its_message)
{
	struct weft_attr attr = { .unexpected_max = 2 * MIB };
	struct peer *peer = START_WITH(&attr, flood, 1200);

	allowed = attr.unexpected_max;
	peer_hear(peer);
	recv_one(peer, SMALL, 2);
	check_cap(peer->ep);
	drain(peer);
}

#define PAST_THE_HEADER_CAP 2000

TEST_F(flood, receive_behind_a_larger_one_gets_a_limit_error)
{
	struct peer *peer;

	/* While the receiver sets up a lane, its inbox could take them all. */
	allow_lanes(false);
	peer = START_WITH(&capped, flood, PAST_THE_HEADER_CAP);
	allowed = allowance(CAP, variant->node, 1);
	peer_hear(peer);
	post_recv(peer, SMALL, 2);
	await_status(peer->ep, -ENOBUFS);
	allow_lanes(true);
	post_recv_any(peer->ep, SMALL, 2);
	await_status(peer->ep, -ENOBUFS);
	check_cap(peer->ep);
	ASSERT_TRUE(strstr(weft_strerror(-ENOBUFS), "unexpected_max"));

	drain(peer);
	recv_one(peer, SMALL, 2);
}

TEST_F(flood, other_peers_get_past_it)
{
	struct peer *peer = START_WITH(&capped, flood, PAST_THE_HEADER_CAP);
	struct peer other;

	allowed = allowance(CAP, variant->node, 1);
	peer_hear(peer);
	absorb(peer->ep);
	peer_start(&other, peer->ep, variant->node, exchange, 0);
	exchange(&other);
	peer_join(&other);
	check_cap(peer->ep);

	peer_kill(peer);
	ASSERT_EQ(0, weft_peer_remove(peer->ep, peer->id));
	ASSERT_EQ(0, counter(peer->ep, "unexpected.bytes"));
}

/* Remote, the two share a connection. */
TEST_F(flood, full_endpoint_stalls_no_other)
{
	struct peer *peer = START(flood, 1000), other;

	peer_hear(peer);
	peer_start(&other, open_ep(NULL), variant->node, exchange, 0);
	exchange(&other);
	peer_join(&other);
	weft_close(other.ep);
	peer_kill(peer);
}

/* Their bytes are more than a sender's part of the default quota. */
#define PAST_THE_QUOTA 2200
#define STOP 2

static void send_numbered_and_wait(struct peer *test, int number,
				   uint32_t flags)
{
	struct weft_msg msg = { .tag = 1, .data = number };

	post_sendmsg(test, WEFT_INJECT_MAX, msg, flags | WEFT_DATA);
	finish(test->ep, 1);
}

static void send_blocking(struct peer *test)
{
	for (int i = 0; i < PAST_THE_QUOTA; i++)
		send_numbered_and_wait(test, i, test->arg);
	send_one(test, SMALL, STOP);
}

static void receive_in_order(struct peer *peer, int count)
{
	for (int i = 0; i < count; i++) {
		post_recv(peer, WEFT_INJECT_MAX, 1);
		CHECK_EQ(finish(peer->ep, 1).data, i);
	}
}

TEST_F(flood, by_default_a_receive_behind_injects_gets_its_message)
{
	struct peer *peer = START(send_blocking, WEFT_INJECT);

	recv_one(peer, SMALL, STOP);
	receive_in_order(peer, PAST_THE_QUOTA);
}

/* Their bytes are more than a sender may have kept whole, at first. */
#define PAST_THE_SHARE 600

static void send_and_exit(struct peer *test)
{
	for (int i = 0; i < PAST_THE_SHARE; i++)
		send_numbered_and_wait(test, i, 0);
	send_one(test, SMALL, STOP);
}

TEST_F(flood, by_default_small_sends_complete_before_their_receives)
{
	struct peer *peer = START(send_and_exit, 0);

	recv_one(peer, SMALL, STOP);
	peer_join(peer);
	receive_in_order(peer, PAST_THE_SHARE);
}

/* Their headers alone are more than a sender's part of the default quota. */
#define MANY_SENDS 120000
/* More than 18 bits can number. */
#define MANY_RECEIVES 270000

static uint32_t numbers[MANY_RECEIVES];

static void await_successes(struct weft_ep *ep, int count)
{
	while (count--)
		await_status(ep, 0);
}

static void send_numbers(struct peer *test)
{
	peer_sync(test);
	for (uint32_t i = 0; i < test->arg; i++) {
		struct iovec iov = { &numbers[i], sizeof(*numbers) };
		struct weft_msg msg = { &iov, 1, test->id, .tag = 1 };

		numbers[i] = i;
		CHECK_EQ(weft_sendmsg(test->ep, &msg, WEFT_MORE), 0);
	}
	CHECK_EQ(weft_send(test->ep, test->id, NULL, 0, STOP, NULL), 0);
	await_successes(test->ep, (int)test->arg + 1);
}

static void post_numbers(struct peer *peer, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		CHECK_EQ(weft_recv(peer->ep, peer->id, &numbers[i],
				   sizeof(*numbers), 1, NULL),
			 0);
}

static void check_numbers(struct peer *peer, uint32_t count)
{
	await_successes(peer->ep, (int)count);
	for (uint32_t i = 0; i < count; i++)
		CHECK_EQ(numbers[i], i);
}

TEST_F(flood, by_default_a_receive_behind_many_sends_gets_its_message)
{
	struct peer *peer = START(send_numbers, MANY_SENDS);

	peer_sync(peer);
	post_recv_any(peer->ep, 0, STOP);
	finish(peer->ep, 1);
	post_numbers(peer, MANY_SENDS);
	check_numbers(peer, MANY_SENDS);
}

/* The wire is slow under emulation, so only the slow cases fill them all. */
TEST_F(flood, many_receives_can_be_posted)
{
	bool all = !variant->node || is_full_run();
	struct peer *peer = START(send_numbers, all ? MANY_RECEIVES : 1000);

	post_numbers(peer, MANY_RECEIVES);
	peer_sync(peer);
	check_numbers(peer, peer->arg);
}

CLUSTER_MAIN
