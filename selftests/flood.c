// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Floods of messages that nobody has asked for. */
#include "support/test.h"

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
	struct peer *peer = START_WITH(&capped, flood, PAST_THE_HEADER_CAP);

	allowed = allowance(CAP, variant->node, 1);
	peer_hear(peer);
	post_recv(peer, SMALL, 2);
	await_status(peer->ep, -ENOBUFS);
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

CLUSTER_MAIN
