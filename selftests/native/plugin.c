// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The owner's public interface, as a plug-in link uses it. */
#include <poll.h>

#include "endpoints.h"
#include "kselftest_harness.h"
#include "pipe_link.h"

#define LARGE (4 * WEFT_INJECT_MAX)

static char out[LARGE], in[LARGE];

/* The plug-in joins a and b.  Each is the other's peer 0. */
FIXTURE(plugin)
{
	struct weft_ep *a;
	struct weft_ep *b;
};

FIXTURE_SETUP(plugin)
{
	uint64_t seed = 1;

	for (int i = 0; i < LARGE; i++)
		out[i] = 1 + draw(&seed, 255);
	self->a = open_on(0, NULL);
	self->b = open_on(0, NULL);
	pipe_link_join(self->a, self->b);
	add_peer(self->a, self->b);
	add_peer(self->b, self->a);
	check_path(self->a, self->b);
}

FIXTURE_TEARDOWN(plugin)
{
	weft_close(self->a);
	weft_close(self->b);
	EXPECT_EQ(pipe_link_ends, 0);
}

TEST_F(plugin, goes_ahead_of_the_built_in_links)
{
	check_path(self->b, self->a);
	EXPECT_EQ(counter(self->a, "local.messages_sent"), 0);
	EXPECT_EQ(counter(self->b, "local.messages_sent"), 0);
}

TEST_F(plugin, shares_the_queue_and_the_receives)
{
	struct weft_ep *senders[] = { self->a, open_on(0, NULL),
				      open_on(1, NULL) };

	for (int i = 0; i < 3; i++)
		ASSERT_EQ(weft_recv(self->b, WEFT_ANY_PEER, &in[i], 1, 0, NULL),
			  0);
	for (int i = 0; i < 3; i++) {
		weft_peer_t b = add_peer(senders[i], self->b);

		ASSERT_EQ(weft_inject(senders[i], b, &out[i], 1, 0), 0);
		EXPECT_EQ(next_completion(self->b).peer,
			  add_peer(self->b, senders[i]));
		EXPECT_EQ(in[i], out[i]);
	}
	weft_close(senders[1]);
	weft_close(senders[2]);
}

TEST_F(plugin, unexpected_offer_is_started_and_truncated)
{
	struct iovec iov[] = { { in, 100 }, { in + 100, LARGE / 2 - 100 } };
	struct weft_msg msg = { iov, .iov_count = 2 };
	struct weft_completion done;

	ASSERT_EQ(weft_send(self->a, 0, out, LARGE, 0, NULL), 0);
	ASSERT_EQ(weft_poll(self->b, &done, 1), 0);
	ASSERT_EQ(weft_poll(self->a, &done, 1), 0);
	ASSERT_EQ(weft_recvmsg(self->b, &msg, 0), 0);
	done = next_completion(self->b);
	EXPECT_EQ(done.status, -EMSGSIZE);
	EXPECT_EQ(done.msg_len, LARGE);
	EXPECT_EQ(memcmp(in, out, LARGE / 2), 0);
	EXPECT_EQ(in[LARGE / 2], 0);
	EXPECT_EQ(next_completion(self->a).status, 0);
}

TEST_F(plugin, discarded_offer_completes_its_send)
{
	struct weft_completion info;
	struct weft_claim *claim;
	struct weft_msg msg = {};

	ASSERT_EQ(weft_send(self->a, 0, out, LARGE, 0, NULL), 0);
	ASSERT_EQ(weft_peek(self->b, &msg, 0, &info, &claim), 0);
	ASSERT_EQ(weft_discard(self->b, claim), 0);
	EXPECT_EQ(next_completion(self->a).status, 0);
	EXPECT_EQ(weft_poll(self->b, &info, 1), 0);
}

TEST_F(plugin, owner_queues_sends_while_it_is_full)
{
	const int count = 5 * PIPE_DEPTH;

	for (int i = 0; i < count; i++)
		ASSERT_EQ(weft_send(self->a, 0, &out[i], 1, 0, NULL), 0);
	EXPECT_EQ(weft_inject(self->a, 0, out, 1, 0), -EAGAIN);
	for (int i = 0; i < count; i++) {
		ASSERT_EQ(next_completion(self->a).status, 0);
		ASSERT_EQ(weft_recv(self->b, 0, &in[i], 1, 0, NULL), 0);
		ASSERT_EQ(next_completion(self->b).status, 0);
	}
	EXPECT_EQ(memcmp(in, out, count), 0);
}

TEST_F(plugin, its_descriptor_wakes_the_queue)
{
	struct pollfd pfd = { .fd = weft_fd(self->b), .events = POLLIN };

	ASSERT_EQ(weft_arm(self->b), 0);
	ASSERT_EQ(poll(&pfd, 1, 0), 0);
	ASSERT_EQ(weft_inject(self->a, 0, out, 1, 0), 0);
	EXPECT_EQ(poll(&pfd, 1, 0), 1);
}

TEST_F(plugin, end_of_a_channel_fails_what_waits)
{
	ASSERT_EQ(weft_recv(self->b, 0, in, 1, 1, NULL), 0);
	ASSERT_EQ(weft_send(self->b, 0, out, LARGE, 2, NULL), 0);
	weft_close(self->a);
	self->a = NULL;
	EXPECT_EQ(next_completion(self->b).status, -ECONNRESET);
	EXPECT_EQ(next_completion(self->b).status, -ECONNRESET);
	EXPECT_EQ(weft_inject(self->b, 0, out, 1, 0), -ECONNRESET);
}

TEST_HARNESS_MAIN
