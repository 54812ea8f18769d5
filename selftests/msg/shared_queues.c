// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints that share a completion queue or a receive context. */
#include "../harness/test.h"

ON_BOTH_LINKS(share);

static void send_both_sizes(struct peer *test)
{
	peer_sync(test);
	send_one(test, SMALL, 1);
	send_one(test, LARGE, 1);
}

static void start_sharing(struct peer *peer, const struct weft_attr *attr,
			  peer_fn *fn)
{
	peer_start(peer, open_ep(attr), 0, fn, 0);
}

TEST_F(share, queue_joins_completions_but_not_receives)
{
	struct peer *first = START(send_both_sizes, 0), second;
	struct weft_attr attr = { .share_cq = first->ep };
	void *waiting = post_recv_any(first->ep, LARGE, 1);

	start_sharing(&second, &attr, send_both_sizes);
	ASSERT_EQ(weft_fd(first->ep), weft_fd(second.ep));
	peer_sync(&second);
	for (int i = 0; i < 2; i++) {
		void *buf = post_recv_any(second.ep, LARGE, 1);

		ASSERT_EQ(buf, finish(first->ep, 1).context);
	}
	peer_sync(first);
	ASSERT_EQ(waiting, finish(second.ep, 1).context);
	peer_join(&second);
	weft_close(second.ep);
	recv_one(first, LARGE, 1);
}

TEST_F(share, context_takes_from_all_endpoints)
{
	struct peer *first = START(send_both_sizes, 0), second;
	struct weft_attr attr = { .share_rx = first->ep };
	size_t bytes[2] = {};

	start_sharing(&second, &attr, send_both_sizes);
	ASSERT_NE(first->id, second.id);
	for (int i = 0; i < 4; i++)
		post_recv_any(i % 2 ? first->ep : second.ep, LARGE, 1);
	peer_sync(first);
	peer_sync(&second);
	for (int i = 0; i < 4; i++) {
		struct weft_completion done = finish(second.ep, 1);

		bytes[done.peer == first->id] += done.len;
	}
	ASSERT_EQ(SMALL + LARGE, bytes[0]);
	ASSERT_EQ(SMALL + LARGE, bytes[1]);
	peer_join(&second);
	weft_close(second.ep);
}

static void outlive(struct peer *first, struct peer *second,
		    const struct weft_attr *attr)
{
	peer_start(second, open_ep(attr), first->node, send_both_sizes, 0);
	post_recv_any(attr->share_rx ?: second->ep, SMALL, 1);
	weft_close(first->ep);
	first->ep = NULL;

	peer_sync(second);
	CHECK_EQ(finish(second->ep, 1).len, SMALL);
	recv_one(second, LARGE, 1);
	peer_join(second);
	weft_close(second->ep);
}

TEST_F(share, queue_outlives_its_first_endpoint)
{
	struct peer *first = START(stay_idle, 0), second;

	outlive(first, &second, &(struct weft_attr){ .share_cq = first->ep });
}

TEST_F(share, receives_outlive_their_endpoint)
{
	struct peer *first = START(stay_idle, 0), second;

	outlive(first, &second, &(struct weft_attr){ .share_rx = first->ep });
}

TEST_F(share, closing_cancels_into_the_shared_queue)
{
	struct peer *first = START(stay_idle, 0), second;
	struct weft_attr attr = { .share_cq = first->ep };
	uint32_t seen = 0;

	peer_start(&second, open_ep(&attr), variant->node, stay_idle, 0);
	post_recv(&second, LARGE, 1);
	post_send(&second, LARGE, 2);
	weft_close(second.ep);
	for (int i = 0; i < 2; i++)
		seen |= await_status(first->ep, -ECANCELED).flags;
	ASSERT_EQ(WEFT_SEND | WEFT_RECV, seen);
	peer_join(&second);
}

static void tell_two_senders_apart(struct peer *test)
{
	struct peer second = *test;

	peer_meet(&second, test->ep);
	CHECK(second.id != test->id);
	recv_one(&second, LARGE, 1);
	recv_one(test, SMALL, 1);
	post_recv(&second, SMALL, 1);
	await_status(test->ep, -ECONNRESET);
	exchange(test);
}

TEST_F(share, each_endpoint_is_its_own_source)
{
	struct peer *peer = START(tell_two_senders_apart, 0), second = *peer;

	peer_meet(&second,
		  open_ep(&(struct weft_attr){ .share_rx = peer->ep }));
	ASSERT_EQ(peer->id, second.id);
	send_one(peer, SMALL, 1);
	send_one(&second, LARGE, 1);
	weft_close(second.ep);
	exchange(peer);
}

static void post_on_the_other_endpoint(struct peer *test)
{
	struct weft_attr attr = { .share_rx = test->ep };
	struct weft_ep *other = open_ep(&attr);

	post_recv_any(other, LARGE, 1);
	peer_park(test);
	finish(other, 1);
	weft_close(other);
}

TEST_F(share, lookahead_covers_the_whole_context)
{
	struct peer *peer = START(post_on_the_other_endpoint, 0);

	peer_await_parked(peer);
	send_one(peer, LARGE, 1);
	peer_unpark(peer);
}

CLUSTER_MAIN
