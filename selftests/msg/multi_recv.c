// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Multi-receive buffers. */
#include "../harness/test.h"

ON_BOTH_LINKS(multi);

static const size_t sizes[] = { 1, 0, 8, 1001, LARGE, 13, 3 * PAGE, 24 };

#define COUNT ARRAY_SIZE(sizes)
#define PADDED(len) (((len) + 7) & ~7UL)
#define MIN_FREE 64

static void send_sizes(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < COUNT; i++)
		post_numbered(test, sizes[i], 1, i);
	post_send(test, SMALL, 2);
	finish(test->ep, COUNT + 1);
}

static size_t offset_of(int index)
{
	return index ? offset_of(index - 1) + PADDED(sizes[index - 1]) : 0;
}

static char *post_multi(struct peer *peer, size_t len)
{
	struct weft_msg msg = { .tag = 1, .min_free = MIN_FREE };

	return post_recvmsg(peer, len, msg, WEFT_MULTI);
}

/* Messages @first to @last - 1 fill @buf, which is released after them all. */
static void check_filled(struct peer *peer, char *buf, int first, int last,
			 int release_status)
{
	struct weft_completion done;
	unsigned int seen = 0;

	for (int i = first; i < last; i++) {
		done = await_status(peer->ep, 0);
		CHECK_EQ(done.flags, WEFT_RECV | WEFT_MULTI | WEFT_DATA);
		CHECK(done.context == buf && done.data < COUNT);
		CHECK_EQ((char *)done.buf - buf,
			 offset_of(done.data) - offset_of(first));
		CHECK_EQ(done.len, sizes[done.data]);
		pattern_check(done.buf, done.len, 1 + done.data);
		seen |= 1 << done.data;
	}
	CHECK_EQ(seen, (1 << last) - (1 << first));
	if (release_status)
		CHECK_EQ(weft_cancel(peer->ep, buf), 0);
	done = await_status(peer->ep, release_status);
	CHECK(done.flags & WEFT_RELEASED && done.context == buf);
}

TEST_F(multi, posted_first)
{
	struct peer *peer = START(send_sizes, 0);
	char *buf = post_multi(peer, offset_of(COUNT) + MIN_FREE - 8);

	peer_sync(peer);
	check_filled(peer, buf, 0, COUNT, 0);
	recv_one(peer, SMALL, 2);
}

TEST_F(multi, takes_unexpected_messages_until_full)
{
	struct peer *peer = START(send_sizes, 0);
	char *buf;

	peer_sync(peer);
	recv_one(peer, SMALL, 2);
	buf = post_multi(peer, offset_of(5) + MIN_FREE - 8);
	check_filled(peer, buf, 0, 5, 0);
	buf = post_multi(peer, MIB);
	check_filled(peer, buf, 5, COUNT, -ECANCELED);
}

TEST_F(multi, keeps_its_place_among_receives)
{
	struct peer *peer = START(send_sizes, 0);
	void *older = post_recv(peer, LARGE, 1);
	char *buf = post_multi(peer, MIB);
	void *younger = post_recv(peer, LARGE, 1);

	peer_sync(peer);
	ASSERT_EQ(older, finish(peer->ep, 1).context);
	check_filled(peer, buf, 1, COUNT, -ECANCELED);
	ASSERT_EQ(0, weft_cancel(peer->ep, younger));
	check_zero(younger, LARGE);
}

TEST_F(multi, released_when_its_sender_dies)
{
	struct peer *peer = START(stay_idle, 0);
	char *buf = post_multi(peer, MIB);
	struct weft_completion done;

	peer_kill(peer);
	done = await_status(peer->ep, -ECONNRESET);
	ASSERT_TRUE(done.flags & WEFT_RELEASED);
	ASSERT_EQ(buf, done.context);
}

CLUSTER_MAIN
